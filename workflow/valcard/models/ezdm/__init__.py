"""The hierarchical EZ diffusion model."""

from valcard.models.ezdm.definition import model

__all__ = ["model"]

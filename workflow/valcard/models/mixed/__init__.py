"""Linear and logistic mixed models with crossed subjects and items."""

from valcard.models.mixed.model import MixedModel

__all__ = ["MixedModel"]

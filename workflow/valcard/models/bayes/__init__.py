"""Hierarchical Bayesian models: the interface behind the diffusion model and users' own."""

from valcard.models.bayes.declarations import Parameter, PriorStatistic
from valcard.models.bayes.model import HierarchicalModel

__all__ = ["HierarchicalModel", "Parameter", "PriorStatistic"]

"""Two parameters that enter only through their sum, with exact posterior draws."""

import numpy as np

from valcard import HierarchicalModel, Parameter


def simulate(values, trials, rng):
    return {"y": rng.normal(values["a"] + values["b"], 1, (len(values["a"]), trials))}


def fit(problem, effort, rng):
    y = problem.data["y"]
    covariance = np.linalg.inv(np.eye(2) + len(y))
    mean = covariance.sum(axis=1) * y.sum()
    return {"population": rng.multivariate_normal(mean, covariance, (effort.chains, effort.draws))}


model = HierarchicalModel(
    name="model of a sum",
    parameters=[Parameter(name, prior="normal(0, 1)", sd_prior=None) for name in "ab"],
    simulate=simulate,
    fit=fit,
)

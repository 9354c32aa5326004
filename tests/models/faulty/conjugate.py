"""A correct model with exact, independent posterior draws: normal trials around normal subjects.

It needs normal priors for the mean and a design without factors. The mean and the subjects are
integrated out, so the SD has a one-dimensional posterior, which is drawn from a fine grid.
"""

import numpy as np

from valcard import HierarchicalModel, Parameter, PriorStatistic


def simulate(values, trials, rng):
    return {"y": rng.normal(values["mean"], 1, (len(values["mean"]), trials))}


def log_likelihood(values, data):
    return -((data["y"] - values["mean"]) ** 2) / 2


def fit(problem, effort, rng):
    (prior,), (sd_prior,) = problem.prior.population, problem.prior.sd
    count = np.bincount(problem.layout.cell)
    seen = np.bincount(problem.layout.cell, problem.data["y"]) / count - prior.location

    def given(sd):
        weight = 1 / (sd[..., None] ** 2 + 1 / count)
        precision = weight.sum(axis=-1) + prior.scale**-2
        return weight, precision, weight @ seen / precision

    edges = np.linspace(0, sd_prior.quantile(1 - 1e-7), 4001)
    grid = (edges[1:] + edges[:-1]) / 2
    weight, precision, centre = given(grid)
    fitness = np.log(weight).sum(axis=1) - np.log(precision) - weight @ seen**2
    density = sd_prior.log_density(grid) + (fitness + precision * centre**2) / 2
    below = np.append(0, np.exp(density - density.max()).cumsum())
    sd = np.interp(rng.random((effort.chains, effort.draws)), below / below[-1], edges)

    weight, precision, centre = given(sd)
    mean = rng.normal(centre, precision**-0.5)[..., None]
    shrinkage = weight * sd[..., None] ** 2
    deviation = rng.normal(shrinkage * (seen - mean), np.sqrt(shrinkage / count))
    return {
        "population": prior.location + mean,
        "sd": sd[..., None],
        "deviation": deviation[:, :, None],
    }


model = HierarchicalModel(
    name="conjugate normal model",
    parameters=[Parameter("mean", prior="normal(0, 2)", sd_prior="normal(0, 1)")],
    simulate=simulate,
    log_likelihood=log_likelihood,
    fit=fit,
    statistics={"y": PriorStatistic("Mean response", lambda data: data["y"], (-10, 10))},
)

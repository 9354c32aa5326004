"""Visual working memory: a report is the remembered angle plus von Mises noise, or a guess."""

import numpy as np

from valcard import HierarchicalModel, Parameter, PriorStatistic


def simulate(values, trials, rng):
    shape = (len(values["kappa"]), trials)
    remembered = rng.random(shape) < values["memory"]
    noise, guess = rng.vonmises(0, values["kappa"], shape), rng.uniform(-np.pi, np.pi, shape)
    return {"error": np.where(remembered, noise, guess)}


def log_likelihood(values, data):
    kappa, memory = values["kappa"], values["memory"]
    return np.log(memory * np.exp(kappa * np.cos(data["error"])) / np.i0(kappa) + 1 - memory)


model = HierarchicalModel(
    name="two-parameter mixture model",
    parameters=[
        Parameter("kappa", link="log", prior="normal(2, 0.7)", sd_prior="normal(0, 0.4)"),
        Parameter("memory", link="logit", prior="normal(1, 0.8)", sd_prior="normal(0, 0.6)"),
    ],
    simulate=simulate,
    log_likelihood=log_likelihood,
    stan="mixture.stan",
    optimise=True,
    statistics={
        "error": PriorStatistic(
            "Mean absolute error (degrees)", lambda data: np.degrees(abs(data["error"])), (3, 85)
        )
    },
)

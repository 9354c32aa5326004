"""The distribution of a cell's summaries, as in stan/ezdm.stan."""

from collections.abc import Mapping
from math import lgamma
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from valcard.models.ezdm.cumulants import cumulants
from valcard.models.ezdm.trials import upper_probability
from valcard.rows import Data, Floats


class _Moments(NamedTuple):
    """var_rt ~ Gamma(shape, rate), and mean_rt ~ Normal(intercept + slope * var_rt, variance)."""

    x: Floats
    shape: Floats
    rate: Floats
    intercept: Floats
    slope: Floats
    variance: Floats


def _moments(values: Mapping[str, Floats], n: Floats, higher_cumulants: Floats | int) -> _Moments:
    x, unit = values["drift"] * values["bound"] / 2, values["bound"] ** 2 / 4
    k1, k2, k3, k4 = cumulants(x) * unit ** np.arange(1, 5)[:, None]
    W = higher_cumulants * k4 / n + 2 * k2**2 / (n - 1)
    slope = higher_cumulants * k3 / (n * W)
    intercept = values["ndt"] + k1 - slope * k2
    return _Moments(x, k2**2 / W, k2 / W, intercept, slope, (k2 - slope * k3) / n)


def log_likelihood(values: Mapping[str, Floats], data: Data) -> Floats:
    """Of each row, without the terms that depend on the data alone."""
    x, shape, rate, intercept, slope, variance = _moments(
        values, data["n_trials"], data["higher_cumulants"]
    )
    choices = 2 * x * data["n_upper"] - data["n_trials"] * np.logaddexp(0, 2 * x)
    scaled = rate * data["var_rt"]
    normaliser = [lgamma(each) if each > 0 else np.nan for each in shape.tolist()]
    spread = shape * np.log(scaled) - scaled - normaliser
    residual = data["mean_rt"] - intercept - slope * data["var_rt"]
    return choices + spread - (residual**2 / variance + np.log(variance)) / 2


def draw_summaries(
    values: Mapping[str, Floats], n_trials: Floats, higher_cumulants: int, rng: Generator
) -> Data:
    x, shape, rate, intercept, slope, variance = _moments(
        values, np.maximum(n_trials, 2), higher_cumulants
    )
    var_rt = rng.gamma(shape, 1 / rate)
    return {
        "n_trials": n_trials,
        "n_upper": rng.binomial(n_trials.astype(int), upper_probability(x)),
        "mean_rt": rng.normal(intercept + slope * var_rt, np.sqrt(variance)),
        "var_rt": np.where(n_trials > 1, var_rt, np.nan),
    }

"""Single trials of a diffusion that starts midway, with no time step."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from valcard.models.ezdm.cumulants import cumulants
from valcard.rows import Data, Floats

_FEWEST_TERMS = 6
_MOST_TERMS = 40


def upper_probability(x: Floats) -> Floats:
    return (1 + np.tanh(x)) / 2


def simulate_trials(values: Mapping[str, Floats], trials: int, rng: Generator) -> Data:
    """`values` are columns with a row per cell, and the result is cells x trials."""
    half_bound = values["bound"] / 2
    x = values["drift"] * half_bound
    shape = (len(x), trials)
    # The decision time is a sum of exponentials. Draw the longest, and the rest as one shifted
    # gamma variable with their first three cumulants.
    time, rest = np.zeros(shape), cumulants(x)[:3]
    for j in range(int(np.fmin(_FEWEST_TERMS + np.abs(x).max(), _MOST_TERMS))):
        mean = 2 / (x**2 + (np.pi * (j + 0.5)) ** 2)
        time += mean * rng.standard_exponential(shape)
        rest -= [mean, mean**2, 2 * mean**3]
    scale = rest[2] / (2 * rest[1])
    time += rest[0] - rest[1] / scale + scale * rng.standard_gamma(rest[1] / scale**2, shape)
    return {
        "rt": values["ndt"] + half_bound**2 * time,
        "upper": rng.random(shape) < upper_probability(x),
    }

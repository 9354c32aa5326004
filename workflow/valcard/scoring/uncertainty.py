"""Monte Carlo error of means and shares. Replications lie on the last axis; NaN is left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from valcard.rows import Floats

Z = float(ndtri(0.975))


class Measure(NamedTuple):
    """A value with its Monte Carlo standard error and 95% interval, from `n` replications."""

    value: Floats
    mcse: Floats
    lower: Floats
    upper: Floats
    n: Floats


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """The quotient, missing where the denominator is not positive."""
    return np.asarray(top) / np.where(np.asarray(bottom) > 0, bottom, np.nan)


def mean(values: Floats) -> Measure:
    n = np.sum(~np.isnan(values), axis=-1).astype(float)
    value = ratio(np.nansum(values, axis=-1), n)
    squares = np.nansum((values - value[..., None]) ** 2, axis=-1)
    mcse = np.sqrt(ratio(squares, n * (n - 1)))
    margin = stdtrit(n - 1, 0.975) * mcse
    return Measure(value, mcse, value - margin, value + margin, n)


def root_mean(squares: Floats) -> Measure:
    """The root of a mean, with its error by the delta method."""
    square = mean(squares)
    value = np.sqrt(square.value)
    mcse = ratio(square.mcse, 2 * value)
    margin = stdtrit(square.n - 1, 0.975) * mcse
    return Measure(value, mcse, np.maximum(value - margin, 0), value + margin, square.n)


def standard_deviation(values: Floats) -> Measure:
    centre = mean(values)
    unbiased = ratio(centre.n, centre.n - 1)[..., None]
    return root_mean((values - centre.value[..., None]) ** 2 * unbiased)


def wilson(share: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    p, pull = np.asarray(share), ratio(Z**2, n)
    margin = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
    lower, upper = (p + pull / 2 - margin) / (1 + pull), (p + pull / 2 + margin) / (1 + pull)
    return np.clip(lower, 0, p), np.clip(upper, p, 1)


def exact_bounds(share: ArrayLike, n: ArrayLike, tail: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson bounds, each wrong with probability at most `tail`.

    Verdicts use these: far in the tails, Wilson's bounds are wrong much more often than stated.
    """
    hits, misses = np.multiply(share, n), np.multiply(1 - np.asarray(share), n)
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0)
    upper = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return lower, upper


def effective_size(
    value: Floats | float,
    mcse: Floats | float,
    n: Floats | float,
    units: ArrayLike,
    tail: float = 0.025,
) -> Floats:
    """How many independent trials a mean of shares is worth, given `units` trials in all.

    Korn and Graubard's size: it follows from the spread between replications, and shrinks when
    few replications estimate that spread. It lies between the replications and the trials.
    """
    binomial = value * (1 - value)
    size = np.fmin(ratio(binomial, mcse**2), units)
    size = size * (ndtri(tail) / stdtrit(n - 1, tail)) ** 2
    return np.where(binomial > 0, np.fmax(size, n), n)


def share(shares: Floats, units: Floats) -> Measure:
    """A share with its Wilson interval, where each replication holds `units` dependent trials."""
    average = mean(shares)
    total = np.sum(units * ~np.isnan(shares), axis=-1)
    binomial = np.sqrt(ratio(average.value * (1 - average.value), average.n))
    mcse = np.where(total > average.n, average.mcse, binomial)
    lower, upper = wilson(
        average.value, effective_size(average.value, average.mcse, average.n, total)
    )
    return Measure(average.value, mcse, lower, upper, average.n)


def correlation(r: Floats, units: Floats) -> Measure:
    """The mean of correlations on Fisher's z scale, each weighted by its `units` - 3."""
    weights = np.where(np.isnan(r), 0, np.maximum(units - 3, 0))
    total = weights.sum(axis=-1)
    z = ratio(np.nansum(weights * np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12)), axis=-1), total)
    error = np.sqrt(ratio(1, total))
    value, n = np.tanh(z), np.sum(weights > 0, axis=-1).astype(float)
    return Measure(value, (1 - value**2) * error, np.tanh(z - Z * error), np.tanh(z + Z * error), n)

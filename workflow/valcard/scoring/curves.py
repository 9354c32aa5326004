"""Where a monotone curve through a metric crosses its target.

Each metric is turned into a signal-to-noise ratio, which grows nearly in proportion to the root of
a sample size and to an effect. There the curve is an isotonic fit joined by straight lines.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from valcard.rows import Floats
from valcard.scoring.uncertainty import Z, ratio

DRAWS = 1000
_SHIFTS = np.linspace(0, 7, 1401)


def power_at(shift: ArrayLike, alpha: float) -> Floats:
    """The power of a two-sided z test of an effect that lies `shift` standard errors from 0."""
    critical = ndtri(alpha / 2)
    return ndtr(critical + shift) + ndtr(critical - np.asarray(shift))


@cache
def _powers(alpha: float) -> Floats:
    return power_at(_SHIFTS, alpha)


def signal(target: str, values: ArrayLike, alpha: float) -> Floats:
    if target == "width":
        return ratio(1, np.maximum(values, 1e-300))
    if target == "r":
        r = np.clip(values, -1 + 1e-9, 1 - 1e-9)
        return r / np.sqrt(1 - r**2)
    return np.interp(np.asarray(values), _powers(alpha), _SHIFTS)


def plausible_curves(
    target: str, x: Floats, value: Floats, cautious: Floats, n: Floats, alpha: float, seed: int
) -> Floats:
    """The observed signal at each x, then DRAWS more that Monte Carlo error allows."""
    rng = np.random.default_rng(seed)
    centre = signal(
        target, np.minimum(value, 1 - 0.5 / (n + 1)) if target == "power" else value, alpha
    )
    error = np.abs(centre - signal(target, cautious, alpha)) / Z
    curves = centre + np.nan_to_num(error) * rng.standard_normal((DRAWS + 1, len(x)))
    curves[0] = centre
    if target == "power":
        # A power of 1 only bounds the signal from below. It may have grown in full proportion.
        for index in np.flatnonzero((value[1:] == 1) & (x[:-1] > 0)) + 1:
            proportional = curves[:, index - 1] * x[index] / x[index - 1]
            part = np.r_[0.5, rng.uniform(0, 1.2, DRAWS).clip(max=1)]
            curves[:, index] += part * np.maximum(proportional - curves[:, index], 0)
    return curves


def isotonic(curves: Floats) -> Floats:
    """The least-squares non-decreasing fit to each row: the max-min of its running means."""
    fit = np.full_like(curves, -np.inf)
    for start in range(curves.shape[1]):
        means = curves[:, start:].cumsum(axis=1) / np.arange(1, curves.shape[1] - start + 1)
        lowest_ahead = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        fit[:, start:] = np.maximum(fit[:, start:], lowest_ahead)
    return fit


def crossings(x: Floats, curves: Floats, level: float) -> Floats:
    """Where each curve reaches the level: -inf if before the first x, inf if after the last."""
    fit = isotonic(curves)
    after = np.sum(fit < level, axis=1)
    right = after.clip(max=len(x) - 1)
    left = (right - 1).clip(min=0)
    low, high = (fit[np.arange(len(fit)), side] for side in (left, right))
    between = x[left] + ratio(level - low, high - low) * (x[right] - x[left])
    return np.select([after == 0, after == len(x)], [-np.inf, np.inf], between)

"""R-hat and effective sample sizes (Vehtari et al. 2021), for many quantities at once.

arviz-stats gives the same numbers, but importing it costs more than a fit. Draws are arrays of
quantities x chains x iterations. A quantity that is constant or not finite gets NaN.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from valcard.rows import Floats

_BLOCK_NUMBERS = 50_000  # small enough to stay in the processor's cache


class Diagnostics(NamedTuple):
    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats


def diagnose(draws: Floats) -> Diagnostics:
    size = max(1, _BLOCK_NUMBERS // draws[0].size)
    with np.errstate(invalid="ignore", divide="ignore"):
        blocks = [_diagnose(draws[at : at + size]) for at in range(0, len(draws), size)]
    return Diagnostics(*np.concatenate(blocks, axis=1))


def _diagnose(draws: Floats) -> Floats:
    half = draws.shape[2] // 2
    split = np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)
    scores, ordered = _normal_scores(split)
    middle = ordered.shape[1] // 2
    median = (ordered[:, middle - 1, None, None] + ordered[:, middle, None, None]) / 2
    if draws.shape[2] % 2:  # splitting lost the middle draws
        ordered = np.sort(draws.reshape(len(draws), -1))
    low, high = sorted_quantiles(ordered, (0.05, 0.95))[:, :, None, None]
    folded, _ = _normal_scores(np.abs(split - median))
    rhat = np.maximum(_rhat(scores), _rhat(folded))
    tail = np.minimum(_ess(1.0 * (split <= low)), _ess(1.0 * (split <= high)))
    spread = ordered[:, -1] - ordered[:, 0]
    return np.where(np.isfinite(spread) & (spread > 0), [rhat, _ess(scores), tail], np.nan)


def sorted_quantiles(ordered: Floats, shares: tuple[float, ...]) -> Floats:
    """numpy.quantile, as shares x rows, for rows that are already sorted."""
    position = np.array(shares) * (ordered.shape[1] - 1)
    below = position.astype(int)
    return (ordered[:, below] + (position - below) * (ordered[:, below + 1] - ordered[:, below])).T


@lru_cache
def _score_table(count: int) -> Floats:
    """The normal scores of the ranks 1, 1.5, 2, ... count."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _normal_scores(draws: Floats) -> tuple[Floats, Floats]:
    """Each draw's normal score, with ties sharing their mean rank, and the sorted draws."""
    count = draws[0].size
    order = draws.reshape(-1, count).argsort(axis=1) + count * np.arange(len(draws))[:, None]
    ordered = draws.ravel()[order]
    starts_run = np.ones(ordered.shape, dtype=bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts_run)
    length = np.diff(first, append=draws.size)
    table = _score_table(count)
    scores = np.empty(draws.size)
    scores[order.ravel()] = table[2 * (first % count) + length - 1].repeat(length)
    return scores.reshape(draws.shape), ordered


def _rhat(draws: Floats) -> Floats:
    length = draws.shape[2]
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt((length - 1) / length + draws.mean(axis=2).var(axis=1, ddof=1) / within)


def _ess(draws: Floats) -> Floats:
    _, chains, length = draws.shape
    means = draws.mean(axis=2)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(draws - means[:, :, None], padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power)[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1)[:, None])
    rho[:, 0] = 1
    # Geyer's initial monotone sequence: sum the pairs of lags until one is not positive.
    end = 2 * ((length - 1) // 2)
    pairs = rho[:, 0:end:2] + rho[:, 1:end:2]
    pairs[:, -1] = 0
    counted = np.minimum.accumulate(pairs, axis=1).clip(min=0)
    next_lag = rho[np.arange(len(rho)), 2 * (counted > 0).sum(axis=1)].clip(min=0)
    time = 2 * counted.sum(axis=1) - 1 + next_lag
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))

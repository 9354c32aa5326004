"""Simulation-based calibration: are the ranks of the true values uniform?"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr, gammaln

from valcard.rows import RANK_DRAWS, Floats

_BINS = RANK_DRAWS + 1
_UNIFORM = np.arange(1, _BINS) / _BINS


def _poisson(counts: Floats, mean: float) -> Floats:
    return np.exp(counts * np.log(mean) - mean - gammaln(counts + 1))


def _chance_inside(lower: Floats, upper: Floats, n: int) -> float:
    """The probability that the cumulative counts of n uniform ranks stay within the limits.

    The counts of the bins are independent Poisson variables, given that they sum to n.
    """
    limits = list(zip([*lower.astype(int), n], [*upper.astype(int), n], strict=True))
    step = _poisson(np.arange(n / _BINS + 10 * np.sqrt(n / _BINS) + 20), n / _BINS)
    chances, start = np.ones(1), 0
    for low, high in limits:
        chances, start = np.convolve(chances, step)[low - start : high - start + 1], low
        if not len(chances):
            return 0.0
    return float(chances[0] / _poisson(np.array(n), n))


@cache
def band(n: int, level: float) -> tuple[Floats, Floats]:
    """Limits of the cumulative counts that n uniform ranks leave with probability <= `level`.

    These are pointwise binomial limits, at the largest tail probability that keeps the level.
    """
    reach = int(4 * np.sqrt(n)) + 10
    counts = (np.round(n * _UNIFORM)[:, None] + np.arange(-reach, reach + 1)).clip(0, n)
    below = bdtr(counts, n, _UNIFORM[:, None])

    def limits(tail: float) -> tuple[Floats, Floats]:
        rows = np.arange(len(counts))
        lower = counts[rows, np.argmax(below > tail, axis=1)]
        return lower, n - lower[::-1]

    safe, unsafe = level / (2 * len(_UNIFORM)), level
    for _ in range(12):
        tail = np.sqrt(safe * unsafe)
        if _chance_inside(*limits(tail), n) >= 1 - level:
            safe = tail
        else:
            unsafe = tail
    return limits(safe)


def ecdf_table(ranks: pd.DataFrame, level: float) -> pd.DataFrame:
    """Each quantity's ECDF of ranks minus the uniform one, with a band of that level."""
    tables = []
    for quantity, own in ranks.groupby("quantity", sort=False, observed=True)["rank"]:
        n = len(own)
        counts = np.bincount(own.to_numpy(dtype=int), minlength=_BINS).cumsum()[:-1]
        lower, upper = band(n, level)
        columns = {
            "quantity": quantity,
            "position": _UNIFORM,
            "difference": counts / n - _UNIFORM,
            "lower": lower / n - _UNIFORM,
            "upper": upper / n - _UNIFORM,
            "outside": (counts < lower) | (counts > upper),
            "n": n,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)

"""Shares pooled over designs: coverage of intervals, and false positives."""

import numpy as np
import pandas as pd

from valcard.scoring.grid import QUANTITY
from valcard.scoring.replications import Replications
from valcard.scoring.uncertainty import effective_size, ratio, wilson

_SUMS = ["n", "units", "total", "squares"]


def share_sums(replications: Replications, name: str) -> pd.DataFrame:
    """The sums over one design's replications that pooling needs, by quantity."""
    shares = replications.values[name]
    known = ~np.isnan(shares)
    return replications.quantities.assign(
        n=known.sum(axis=1),
        units=(replications.units * known).sum(axis=1).astype(int),
        total=np.nansum(shares, axis=1),
        squares=np.nansum(shares**2, axis=1),
    )


def pool(sums: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean share over all replications, with its error and Wilson interval."""
    table = sums.groupby(by, sort=False)[_SUMS].sum().reset_index()
    n, units, total, squares = table[_SUMS].to_numpy(dtype=float).T
    value = ratio(total, n).clip(0, 1)
    between = np.sqrt(ratio(np.maximum(squares - n * value**2, 0), n * (n - 1)))
    mcse = np.where(units > n, between, np.sqrt(ratio(value * (1 - value), n)))
    lower, upper = wilson(value, effective_size(value, between, n, units))
    measured = {"value": value, "mcse": mcse, "lower": lower, "upper": upper}
    return table[by].assign(**measured, n=table["n"], units=table["units"])


def coverage_sums(replications: Replications) -> pd.DataFrame:
    parts = [
        share_sums(replications, name).assign(nominal=nominal)
        for name, nominal in (("covered", 0.95), ("covered50", 0.5))
    ]
    return pd.concat(parts).query("n > 0")


def pooled_coverage(sums: pd.DataFrame) -> pd.DataFrame:
    return pool(sums, [*QUANTITY, "nominal"])


def null_sums(replications: Replications, effects: list[str]) -> pd.DataFrame:
    sums = share_sums(replications, "detected")
    return sums[(sums["level"] == "population") & sums["term"].isin(effects) & (sums["n"] > 0)]

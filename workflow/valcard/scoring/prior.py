"""The prior predictive check: what data does the prior expect?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from valcard.scoring.pooling import pool

_BINS = 40


def prior_table(predictions: pd.DataFrame, statistics: Mapping[str, Any]) -> pd.DataFrame:
    """Each statistic's quantiles, and the share of subjects outside its plausible range."""
    tables = []
    for name, rows in predictions.groupby("statistic", sort=False, observed=True):
        plausible = statistics.get(name, {}).get("plausible")
        low, high = plausible or (np.nan, np.nan)
        # A value that overflowed or is undefined is not plausible either.
        outside = (~rows["value"].between(low, high)).groupby(rows["replication"]).mean()
        sums = {
            "n": len(outside),
            "units": len(rows),
            "total": outside.sum() if plausible else np.nan,
        }
        table = pool(
            pd.DataFrame([{"statistic": name, **sums, "squares": (outside**2).sum()}]),
            ["statistic"],
        )
        if not plausible:
            table[["value", "mcse", "lower", "upper"]] = np.nan
        q05, median, q95 = rows["value"].quantile([0.05, 0.5, 0.95], interpolation="nearest")
        tables.append(
            table.assign(plausible_from=low, plausible_to=high, q05=q05, median=median, q95=q95)
        )
    return pd.concat(tables, ignore_index=True)


def prior_histograms(predictions: pd.DataFrame, statistics: Mapping[str, Any]) -> pd.DataFrame:
    """Shares of subjects by bin. The outer bins also hold the most extreme 0.5% on their side."""
    rows: list[tuple[str, float, float, float]] = []
    for name, column in predictions.groupby("statistic", sort=False, observed=True)["value"]:
        logarithmic = statistics.get(name, {}).get("log_axis", False)
        values = column.to_numpy(dtype=float)
        values = values[np.isfinite(values) & ((values > 0) | (not logarithmic))]
        if not len(values):
            continue
        scaled = np.log(values) if logarithmic else values
        counts, edges = np.histogram(scaled.clip(*np.quantile(scaled, [0.005, 0.995])), _BINS)
        edges = np.exp(edges) if logarithmic else edges
        rows += zip([name] * _BINS, edges[:-1], edges[1:], counts / len(column), strict=True)
    return pd.DataFrame(rows, columns=["statistic", "left", "right", "share"])

"""The few raw estimates that the card draws, so that it never needs the `estimates` table."""

import numpy as np
import pandas as pd

_SUBJECTS = 200
_BINS = 30


def example_table(estimates: pd.DataFrame) -> pd.DataFrame:
    """The subjects of the first replication that has any, from one design and analysis."""
    rows = estimates[(estimates["level"] == "subject") & estimates["truth"].notna()]
    rows = rows[rows["replication"] == rows["replication"].min()]
    rows = rows.groupby("term", observed=True).head(_SUBJECTS)
    columns = ["design", "replication", "term", "unit", "truth", "estimate", "lower", "upper"]
    return rows.reindex(columns=columns).astype({"term": str, "unit": str})


def distribution_table(estimates: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Histograms of the population estimates of one design and analysis."""
    own = estimates[(estimates["level"] == "population") & np.isfinite(estimates["estimate"])]
    rows = []
    for (design, term), one in own.groupby(["design", "term"], sort=False, observed=True):
        values = one["estimate"].to_numpy()
        bins = int(np.clip(np.sqrt(len(values)) + 2, 5, _BINS))
        counts, edges = np.histogram(values, bins)
        detected = np.histogram(values[one["p"] < alpha], edges)[0]
        truth = one["truth"].iloc[0]
        rows += [
            (design, term, truth, *each)
            for each in zip(edges[:-1], edges[1:], counts, detected, strict=True)
        ]
    columns = ["design", "term", "truth", "left", "right", "count", "detected"]
    return pd.DataFrame(rows, columns=columns)

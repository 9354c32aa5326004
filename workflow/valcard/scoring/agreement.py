"""How far the other analyses agree with the judged one, on the same data sets."""

import pandas as pd

_KEYS = ["replication", "level", "term", "unit"]
_COLUMNS = ["analysis", "level", "term", "correlation", "difference", "same_decision", "n"]


def agreement_table(estimates: pd.DataFrame, judged: str, alpha: float) -> pd.DataFrame:
    """One design's agreement in population and subject estimates, and in significance."""
    own = estimates.loc[
        estimates["level"].isin(["population", "subject"]), ["analysis", *_KEYS, "estimate", "p"]
    ]
    first = own["analysis"] == judged
    pairs = own[~first].merge(
        own[first].drop(columns="analysis"), on=_KEYS, suffixes=("", "_first")
    )
    rows = []
    for key, one in pairs.groupby(["analysis", "level", "term"], sort=False, observed=True):
        both = one[["estimate", "estimate_first"]]
        tested = one[["p", "p_first"]].dropna() < alpha
        rows.append(
            (
                *key,
                both.corr().iloc[0, 1],
                (one["estimate"] - one["estimate_first"]).mean(),
                (tested["p"] == tested["p_first"]).mean(),
                one["replication"].nunique(),
            )
        )
    return pd.DataFrame(rows, columns=_COLUMNS)

"""Do the data inform each parameter, and can they tell the parameters apart?"""

import pandas as pd

from valcard.scoring.uncertainty import mean

COLUMNS = ["design", "level", "group", "term", "metric", "value", "mcse", "n"]


def identifiability_table(metrics: pd.DataFrame, tradeoffs: pd.DataFrame | None) -> pd.DataFrame:
    """Contraction, z score and posterior correlations, from one design's rows of one analysis."""
    own = metrics[metrics["level"].isin(["population", "sd"])]
    contraction = own[own["metric"].isin(["contraction", "quantile_contraction"])]
    # `contraction` comes first in the metrics, so quantiles stand in only where it is missing.
    parts = [contraction.drop_duplicates(["level", "group", "term"]), own[own["metric"] == "z"]]
    if tradeoffs is not None and len(own):
        pairs = tradeoffs.groupby("term", sort=False, observed=True)["correlation"]
        rows = [
            (
                own["design"].iloc[0],
                "population",
                "",
                term,
                "tradeoff",
                float(m.value),
                float(m.mcse),
                int(m.n),
            )
            for term, values in pairs
            if (m := mean(values.to_numpy(dtype=float))).n
        ]
        parts += [pd.DataFrame(rows, columns=COLUMNS)] if rows else []
    return pd.concat([part[COLUMNS] for part in parts], ignore_index=True)

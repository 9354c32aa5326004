"""The `metrics` table: how well each quantity is recovered, design by design."""

import numpy as np
import pandas as pd

from valcard.scoring.grid import QUANTITY, lines
from valcard.scoring.replications import Replications, by_replication
from valcard.scoring.uncertainty import (
    Measure,
    correlation,
    mean,
    root_mean,
    share,
    standard_deviation,
)


def _measures(replications: Replications) -> dict[str, Measure]:
    values, units = replications.values, replications.units
    single = np.where(replications.quantities[["level"]] == "subject", np.nan, 1.0)
    return {
        "bias": mean(values["error"]),
        "rmse": root_mean(values["squared_error"]),
        "width": mean(values["width"]),
        "coverage": share(values["covered"], units),
        "coverage50": share(values["covered50"], units),
        "detection": share(values["detected"], units),
        "contraction": mean(values["contraction"]),
        "quantile_contraction": mean(values["quantile_contraction"]),
        "z": mean(values["z"]),
        "r": correlation(values["r"], units),
        "reliability_true": mean(values["reliability_true"]),
        "reliability_model": mean(values["reliability_model"]),
        "reliability_gap": mean(values["reliability_model"] - values["reliability_true"]),
        "in_sample": mean(values["in_sample"]),
        "mean_estimate": mean(values["estimate"] * single),
        "mean_se": mean(values["se"] * single),
        "empirical_se": standard_deviation(values["estimate"] * single),
        "sign_error": share(values["wrong_sign"], units),
        "exaggeration": mean(values["exaggeration"]),
    }


def _column(measures: dict[str, Measure], name: str) -> np.ndarray:
    """One field of all measures, quantity by quantity."""
    return np.column_stack([getattr(measure, name) for measure in measures.values()]).ravel()


def design_metrics(replications: Replications, fits: pd.DataFrame | None = None) -> pd.DataFrame:
    """One design's metrics. With its `fits`, also their values without the doubtful fits."""
    measures, quantities = _measures(replications), replications.quantities
    truth = pd.DataFrame(replications.values["truth"]).max(axis=1)
    table = quantities.assign(truth=truth.where(quantities["level"] != "subject"))
    table = table.loc[table.index.repeat(len(measures))].reset_index(drop=True)
    table.insert(len(QUANTITY), "metric", list(measures) * len(quantities))
    for name in Measure._fields:
        table[name] = _column(measures, name)
    if fits is not None:
        converged = fits["status"] == "ok"
        regular = converged & (fits.reindex(columns=["singular"])["singular"].astype(float) != 1)
        for name, kept in (("value_converged", converged), ("value_regular", regular)):
            without = measures if kept.all() else _measures(replications.only(fits[kept]))
            table[name] = _column(without, "value")
    return table[table["value"].notna()].astype({"n": int})


def metrics_table(
    estimates: pd.DataFrame, fits: pd.DataFrame | None = None, alpha: float = 0.05
) -> pd.DataFrame:
    """The metrics of an `estimates` table. The columns before `replication` tell designs apart."""
    columns = list(estimates.columns[: estimates.columns.get_loc("replication")])
    columns = [column for column in columns if column not in QUANTITY]
    tables = []
    for design, rows in list(lines(estimates, columns)) or [({}, estimates)]:
        own = fits
        if fits is not None:
            own = fits[(fits[list(design)] == pd.Series(design)).all(axis=1)]
        table = design_metrics(by_replication(rows, alpha), own)
        tables.append(table.assign(**design)[[*design, *table.columns]])
    return pd.concat(tables, ignore_index=True)

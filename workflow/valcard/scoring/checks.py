"""The comparisons that each check makes, and the `comparisons` table."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from valcard.scoring.calibration import ecdf_table
from valcard.scoring.grid import Run, judged_analysis, quantity_name
from valcard.scoring.judge import ERROR_RATE, Comparison, Mean, Share

type Tables = Mapping[str, pd.DataFrame]

GROSS_SHARE = 0.85
FEWEST_SIMULATIONS = 20
"""Below this, the calibration band is too wide to rule out a gross fault."""
COLUMNS = [
    *("check", "quantity", "metric", "stage", "outcome", "value", "n", "lower", "upper", "bound"),
    *("tolerance", "gross", "slack", "needed"),
]


def compare(tables: Tables, ranks: pd.DataFrame | None, run: Run) -> dict[str, pd.DataFrame]:
    """The `comparisons` table, and `calibration`, whose band depends on how many there are."""
    checks = (_computation, _coverage, _false_positives, _prior, _identifiability)
    comparisons = [comparison for check in checks for comparison in check(tables, run)]
    count = len(comparisons) + (0 if ranks is None else ranks["quantity"].nunique())
    rows = [comparison.judge(count) for comparison in comparisons]
    found = {}
    if ranks is not None and len(ranks):
        found["calibration"] = ecdf_table(ranks, ERROR_RATE / count)
        rows += _calibration(found["calibration"], run)
    elif "calibration" in run["stages"]["run"]:
        empty = {"quantity": "", "metric": "", "outcome": "undecided", "n": 0}
        rows.append({"check": "calibration", "stage": "calibration", **empty})
    return found | {"comparisons": pd.DataFrame(rows, columns=COLUMNS)}


def _judged_rows(tables: Tables, name: str, run: Run) -> list[Any]:
    table = tables.get(name)
    return (
        [] if table is None else list(table[table["analysis"] == judged_analysis(run)].itertuples())
    )


def _measured(row: Any) -> dict[str, Any]:
    return {"value": row.value, "mcse": row.mcse, "n": row.n, "units": row.units}


def _computation(tables: Tables, run: Run) -> Iterator[Comparison]:
    tolerance = run["study"]["criteria"]["computation"]
    for row in _judged_rows(tables, "stages", run):
        yield Share(
            check="computation",
            quantity=f"{row.stage.replace('_', '-').removesuffix('s')} fits",
            metric="converged",
            stage=row.stage,
            value=row.converged / row.fits,
            mcse=np.nan,
            n=row.fits,
            units=row.fits,
            replications=row.fits if row.stage == "calibration" else run["study"]["replications"],
            side=1,
            tolerance=tolerance,
            gross=min(GROSS_SHARE, tolerance),
            sound=max(0.99, tolerance),
        )


def _coverage(tables: Tables, run: Run) -> Iterator[Comparison]:
    tolerance = run["study"]["criteria"]["coverage"]
    for row in _judged_rows(tables, "coverage", run):
        if row.nominal == 0.95 and (row.level != "subject" or run["analyses"][0]["bayesian"]):
            yield Share(
                check="coverage",
                quantity=quantity_name(row.level, row.group, row.term),
                metric="coverage",
                stage="recovery",
                **_measured(row),
                replications=run["study"]["replications"],
                side=1,
                tolerance=tolerance,
                gross=min(GROSS_SHARE, tolerance),
                sound=0.95,
            )


def _false_positives(tables: Tables, run: Run) -> Iterator[Comparison]:
    alpha, multiple = run["study"]["targets"]["alpha"], run["study"]["criteria"]["false_positives"]
    for row in _judged_rows(tables, "false_positives", run):
        yield Share(
            check="false positives",
            quantity=row.term,
            metric="detection",
            stage="null_effects",
            **_measured(row),
            replications=run["study"]["replications"],
            side=-1,
            tolerance=multiple * alpha,
            gross=max(2, multiple) * alpha,
            sound=alpha,
        )


def _prior(tables: Tables, run: Run) -> Iterator[Comparison]:
    tolerance = run["study"]["criteria"]["prior"]
    for row in tables["prior"].dropna(subset="value").itertuples() if "prior" in tables else ():
        yield Share(
            check="prior",
            quantity=run["model"]["statistics"][row.statistic]["label"],
            metric="implausible",
            stage="prior",
            **_measured(row),
            replications=row.n,
            side=-1,
            tolerance=tolerance,
            gross=2 * tolerance,
            sound=tolerance / 2,
        )


def _identifiability(tables: Tables, run: Run) -> Iterator[Comparison]:
    limit = run["study"]["criteria"]
    for row in tables["identifiability"].itertuples() if "identifiability" in tables else ():
        metric = row.metric.removeprefix("quantile_")
        side, gross = {
            "contraction": (1, limit["contraction"] / 2),
            "z": (-1, 2 * limit["z"]),
            "tradeoff": (-1, (1 + limit["tradeoff"]) / 2),
        }[metric]
        yield Mean(
            check="identifiability",
            quantity=row.term
            if metric == "tradeoff"
            else quantity_name(row.level, row.group, row.term),
            metric=metric,
            stage="recovery",
            value=row.value if side > 0 else abs(row.value),
            mcse=row.mcse,
            n=row.n,
            replications=run["study"]["replications"],
            side=side,
            tolerance=limit[metric],
            gross=gross,
        )


def _calibration(ecdfs: pd.DataFrame, run: Run) -> Iterator[dict[str, Any]]:
    for quantity, ecdf in ecdfs.groupby("quantity", sort=False):
        n, distance = ecdf["n"].iloc[0], ecdf["difference"].abs()
        outcome = "passed" if n >= FEWEST_SIMULATIONS else "undecided"
        if ecdf["outside"].any():
            outcome = "failed"
        simulations = run["calibration"]["simulations"]
        yield {
            "check": "calibration",
            "quantity": quantity,
            "metric": "ecdf",
            "stage": "calibration",
            "outcome": outcome,
            "value": distance.max(),
            "n": n,
            "tolerance": ecdf["upper"].max(),
            "slack": -distance.max(),
            "needed": np.ceil(FEWEST_SIMULATIONS * simulations / n)
            if outcome == "undecided"
            else np.nan,
        }

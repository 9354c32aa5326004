"""What moved since an earlier run of a study."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from valcard.results import Results
from valcard.scoring.grid import QUANTITY, Run, flatten, judged_analysis
from valcard.scoring.uncertainty import Z, ratio
from valcard.scoring.verdicts import headline

_COMPARED = [
    "bias",
    "rmse",
    "width",
    "coverage",
    "coverage50",
    "detection",
    "contraction",
    "r",
    "reliability_true",
    "reliability_model",
]
_SHARES = ["coverage", "coverage50", "detection"]
_COLUMNS = ["design", *QUANTITY, "metric", "earlier", "value", "error", "z", "beyond_chance"]


def _design_keys(run: Run, columns: list[str]) -> list[tuple[Any, ...]]:
    """Each design's values in the columns, of which some may be swept in the other run only."""
    settings = [
        flatten(design["design"]) | flatten(design["truth"]) | design["values"]
        for design in run["designs"]
    ]
    return [tuple(setting.get(column) or 0 for column in columns) for setting in settings]


def _with_error(metrics: pd.DataFrame) -> pd.DataFrame:
    rows = metrics[metrics["metric"].isin(_COMPARED)]
    # The MCSE of a share vanishes at 0 and 1, where its interval does not.
    error = rows["mcse"].mask(
        rows["metric"].isin(_SHARES), (rows["upper"] - rows["lower"]) / (2 * Z)
    )
    return rows[["design", *QUANTITY, "metric", "value"]].assign(error=error)


def _moved(metrics: pd.DataFrame, run: Run, earlier: Results) -> tuple[pd.DataFrame, int]:
    columns = list(dict.fromkeys([*run["design_columns"], *earlier.run["design_columns"]]))
    index = {key: design for design, key in enumerate(_design_keys(run, columns))}
    same_design = {
        design: index.get(key, -1) for design, key in enumerate(_design_keys(earlier.run, columns))
    }
    old = _with_error(earlier.read("metrics"))
    old["design"] = old["design"].map(same_design)
    old_judged, judged = judged_analysis(earlier.run), judged_analysis(run)
    if judged not in set(old["analysis"]):
        old = pd.concat([old, old[old["analysis"] == old_judged].assign(analysis=judged)])
    both = _with_error(metrics).merge(
        old.rename(columns={"value": "earlier", "error": "earlier_error"}),
        on=["design", *QUANTITY, "metric"],
    )
    both["error"] = np.hypot(both["error"], both["earlier_error"])
    both["z"] = ratio(both["value"] - both["earlier"], both["error"])
    compared = int(both["z"].notna().sum())
    both["beyond_chance"] = both["z"].abs() > -ndtri(0.025 / max(compared, 1))
    return both.loc[both["z"].abs() > Z, _COLUMNS], compared


def change_tables(
    metrics: pd.DataFrame | None, verdicts: pd.DataFrame, run: Run, earlier: Results
) -> dict[str, pd.DataFrame]:
    """`changes`, the metrics that moved, and `earlier`, what they were compared with."""
    moved, compared = pd.DataFrame(columns=_COLUMNS).astype({"design": int}), 0
    if metrics is not None and earlier.has("metrics"):
        moved, compared = _moved(metrics, run, earlier)
    old = earlier.read("verdicts")
    before, now = (
        dict(zip(table["check"], table["outcome"], strict=True)) for table in (old, verdicts)
    )
    changed = [
        f"{check} from {before.get(check, 'not run')} to {now.get(check, 'not run')}"
        for check in before | now
        if before.get(check) != now.get(check)
    ]
    overview = {
        "name": earlier.run["name"],
        "headline": headline(old, earlier.run),
        "changed_checks": "; ".join(changed),
        "compared": compared,
    }
    return {"changes": moved, "earlier": pd.DataFrame([overview])}

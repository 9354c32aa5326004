"""From comparisons to one verdict per check, and from verdicts to the headline."""

import numpy as np
import pandas as pd

from valcard.scoring.grid import Run

OUTCOMES = ("failed", "undecided", "passed")
"""From worst to best."""
COLUMNS = [
    "check",
    "outcome",
    "criterion",
    "value",
    "quantity",
    "bound",
    "n",
    "needed",
    "comparisons",
]


def round_up(replications: float) -> float:
    """A count of replications, rounded up to two significant digits."""
    step = 10 ** np.maximum(np.floor(np.log10(replications)) - 1, 0)
    return float(np.ceil(replications / step) * step)


def criteria_text(run: Run) -> dict[str, str]:
    """What each check asks, in the order in which the card lists them."""
    limit, alpha = run["study"]["criteria"], run["study"]["targets"]["alpha"]
    false_positives = 100 * limit["false_positives"] * alpha
    return {
        "computation": f"At least {100 * limit['computation']:g}% of fits converge",
        "coverage": f"95% intervals cover at least {100 * limit['coverage']:g}% of the time",
        "false positives": f"An effect of 0 is found at most {false_positives:g}% of the time",
        "calibration": "Ranks of the true values stay inside a simultaneous band",
        "prior": f"At most {100 * limit['prior']:g}% of subjects from the prior are implausible",
        "identifiability": (
            f"Contraction above {limit['contraction']:g}, mean z within ±{limit['z']:g}, "
            f"posterior correlations within ±{limit['tradeoff']:g}"
        ),
    }


def worst_first(comparisons: pd.DataFrame) -> pd.DataFrame:
    severity = comparisons["outcome"].map(OUTCOMES.index)
    return comparisons.assign(severity=severity).sort_values(["severity", "slack"], kind="stable")


def verdict_table(comparisons: pd.DataFrame, run: Run) -> pd.DataFrame:
    """Each check that applies, represented by its worst comparison."""
    rows = []
    for check, criterion in criteria_text(run).items():
        own = worst_first(comparisons[comparisons["check"] == check])
        if len(own):
            worst = own.iloc[0].to_dict()
            needed = own["needed"].max() if worst["outcome"] == "undecided" else np.nan
            rows.append(worst | {"criterion": criterion, "needed": needed, "comparisons": len(own)})
    return pd.DataFrame(rows, columns=COLUMNS)


def missing_stages(run: Run) -> list[str]:
    return [stage for stage in run["stages"]["applicable"] if stage not in run["stages"]["run"]]


def headline(verdicts: pd.DataFrame, run: Run) -> str:
    outcomes = set(verdicts["outcome"])
    if "failed" in outcomes:
        return "not validated"
    if missing_stages(run):
        return "incomplete"
    return "validated" if outcomes == {"passed"} else "undecided"

"""Power averaged over the uncertainty of a pilot's effect."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from valcard.scoring import curves
from valcard.scoring.grid import Run, effect_columns, judged_analysis, lines

_COLUMNS = ["design", "term", "estimate", "se", "value", "lower", "upper", "n", "outside"]
_QUANTILES = ndtri((np.arange(400) + 0.5) / 400)


def assurance_table(metrics: pd.DataFrame, run: Run) -> pd.DataFrame:
    """One row per swept effect and setting of the other columns, under its first `design`.

    Beyond the sweep the power is held at its nearest simulated value. The interval adds, to the
    Monte Carlo error, the most by which that can be wrong.
    """
    targets, swept = run["study"]["targets"], effect_columns(run)
    tests = metrics[
        (metrics["analysis"] == judged_analysis(run))
        & (metrics["level"] == "population")
        & (metrics["metric"] == "detection")
    ]
    rows = []
    for term, pilot in targets["assurance"].items():
        if term not in swept:
            continue
        held = [column for column in run["design_columns"] if column != swept[term]]
        for values, line in lines(tests[tests["term"] == term].sort_values(swept[term]), held):
            if len(line) > 1:
                average = _average(
                    line[swept[term]].to_numpy(dtype=float), line, pilot, targets["alpha"]
                )
                rows.append(
                    {**values, "design": line["design"].min(), "term": term, **pilot, **average}
                )
    return pd.DataFrame(rows, columns=[*run["design_columns"], *_COLUMNS])


def _average(
    effects: np.ndarray, line: pd.DataFrame, pilot: dict[str, float], alpha: float
) -> dict[str, float]:
    power, n = line["value"].to_numpy(), line["n"].to_numpy()
    possible = pilot["estimate"] + pilot["se"] * _QUANTILES

    def averaged(powers: np.ndarray) -> float:
        shifts = np.sign(effects) * curves.signal("power", powers, alpha)
        return float(curves.power_at(np.interp(possible, effects, shifts), alpha).mean())

    drawn = np.random.default_rng(0).beta(power * n + 0.5, (1 - power) * n + 0.5, (200, len(n)))
    value = averaged(np.minimum(power, 1 - 0.5 / (n + 1)))
    lower, upper = np.quantile([averaged(powers) for powers in drawn], [0.025, 0.975])
    ends, end_power = effects[[0, -1]], power[[0, -1]]
    beyond = ndtr(np.array([1, -1]) * (ends - pilot["estimate"]) / pilot["se"])
    # Past an end that leads away from 0 the power can only rise; past any other it may also fall.
    towards_zero = ends * np.array([1, -1]) > 0
    return {
        "value": value,
        "lower": max(min(lower, value) - np.sum(beyond * end_power * towards_zero), 0),
        "upper": min(max(upper, value) + np.sum(beyond * (1 - end_power)), 1),
        "n": n.min(),
        "outside": beyond.sum(),
    }

"""The most power that a set of items allows, however many subjects respond to them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import nctdtr, stdtrit

from valcard import limits
from valcard.design.terms import INTERCEPT, contrast_codes, design_terms
from valcard.scoring.grid import Run
from valcard.study.schema import Design


def ceiling_table(run: Run) -> pd.DataFrame:
    """By design and effect: its standard error and power with infinitely many subjects.

    Each item's own effects are then known exactly, so the test is a regression over the items.
    """
    rows, targets = [], run["study"]["targets"]
    for index, point in enumerate(run["designs"]):
        item_sd = point["truth"].get("item", {}).get("sd", {})
        if not item_sd:
            continue
        for term, within, variance, df in _item_regressions(Design.model_validate(point["design"])):
            effect = point["truth"].get("population", {}).get(term)
            if term in run["effects"] and effect and item_sd.get(within) and df > 0:
                se = item_sd[within] * np.sqrt(variance)
                items, shift = point["design"]["items"], abs(effect) / se
                power = _t_power(shift, df, targets["alpha"])
                rows.append((index, term, se, power, _fewest_items(shift, df, items, targets)))
    return pd.DataFrame(rows, columns=["design", "term", "se", "power", "fewest_items"])


def _t_power(shift: float, df: int, alpha: float) -> float:
    critical = stdtrit(df, 1 - alpha / 2)
    # SciPy gives NaN where a tail underflows.
    below, within = np.nan_to_num(nctdtr(df, shift, [-critical, critical]))
    return float(1 - within + below)


def _fewest_items(shift: float, df: int, items: int, targets: Mapping[str, Any]) -> float:
    """The fewest items whose ceiling reaches the target power."""

    def enough(count: int) -> bool:
        power = _t_power(shift * np.sqrt(count / items), df + count - items, targets["alpha"])
        return bool(power >= targets["power"])

    counts = range(items - df + 1, limits.ITEMS + 1)
    first = bisect_left(counts, True, key=enough)
    return counts[first] if first < len(counts) else np.nan


def _item_regressions(design: Design) -> Iterator[tuple[str, str, float, int]]:
    """Each term, the item-level term that it explains, its variance per unit of that, and df."""
    inflation: dict[str, dict[str, float]] = {}
    for name, factor in design.factors.items():
        if factor.between == "item":
            codes = contrast_codes(name, factor)
            shares = np.array([factor.shares.get(level, 1.0) for level in factor.levels])
            matrix = np.array([np.ones(len(shares)), *codes.values()])
            variances = np.linalg.inv(matrix * shares / shares.sum() @ matrix.T).diagonal()
            inflation[name] = dict(zip([INTERCEPT, *codes], variances, strict=True))
    for name, covariate in design.covariates.items():
        if covariate.between == "item":
            inflation[name] = {
                INTERCEPT: 1 + (covariate.mean / covariate.sd) ** 2,
                name: covariate.sd**-2,
            }
    items = design.items or 0
    df = items - prod(map(len, inflation.values()))
    for term in design_terms(design):
        parts = dict(zip(term.variables, term.parts, strict=True))
        within = ":".join(part for name, part in parts.items() if name not in inflation)
        variance = prod(by_part[parts.get(name, INTERCEPT)] for name, by_part in inflation.items())
        yield term.name, within or INTERCEPT, variance / items, df

"""Response times: their unit, and those that no decision can have taken."""

from collections.abc import Callable
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from valcard.errors import InputError, suggest
from valcard.pilot.table import name_key


class Unit(NamedTuple):
    name: str
    to_seconds: Callable[[Any], Any]
    from_seconds: Callable[[Any], Any]


UNITS = {
    "s": Unit("seconds", lambda rt: rt, lambda s: s),
    "ms": Unit("milliseconds", lambda rt: rt / 1000, lambda s: s * 1000),
    "log-ms": Unit("log milliseconds", lambda rt: np.exp(rt) / 1000, lambda s: np.log(s * 1000)),
    "log10-ms": Unit("log10 milliseconds", lambda rt: 10**rt / 1000, lambda s: np.log10(s * 1000)),
    "log-s": Unit("log seconds", np.exp, np.log),
}
FASTEST = 0.1
"""Seconds. Seeing and pressing a key take longer than this."""
TYPICAL = (0.15, 30.0)
"""Seconds. The median RT of any task that the model suits lies in between."""


def settle_unit(rt: pd.Series, spread: float, given: str | None) -> Unit:
    """`spread` is the width of the RTs' middle half, which is narrow for logarithms."""
    median = rt.median()
    with np.errstate(over="ignore"):
        seconds = {key: unit.to_seconds(median) for key, unit in UNITS.items()}
    possible = [key for key in UNITS if TYPICAL[0] <= seconds[key] <= TYPICAL[1]]
    if given is not None:
        if given not in UNITS:
            raise InputError(f"'{given}' is not a unit of RTs. {suggest(given, UNITS)}")
        if not FASTEST < seconds[given] < 600:
            raise InputError(
                f"in {UNITS[given].name}, the median of column '{rt.name}' would be "
                f"{seconds[given]:.3g} s. Check --rt-unit."
            )
        return UNITS[given]
    named_log = name_key(str(rt.name)).startswith("ln") or "log" in name_key(str(rt.name))
    signed = (rt < 0).mean() > 0.05 and rt[rt < 0].nunique() > 2  # one value is a timeout's code
    if "ms" in possible and not signed:
        return UNITS["ms"]
    wide = median < 2 or (median < 4.5 and spread > 0.2 * median)
    if "s" in possible and wide and not (named_log or signed):
        return UNITS["s"]
    if named_log and "log-ms" in possible:
        return UNITS["log-ms"]
    choices = [f"--rt-unit {key} (a median of {seconds[key]:.3g} s)" for key in possible]
    cure = f"Choose {' or '.join(choices)}." if choices else "Convert it to seconds."
    if signed:
        cure += " If a minus sign marks the lower boundary, move it to a response column."
    raise InputError(f"the unit of column '{rt.name}' is unclear: its median is {median:g}. {cure}")


def check_plausible(rt: pd.Series, unit: Unit, subjects: pd.Series, *, is_trimmed: bool) -> None:
    """Stops at RTs that would ruin a variance. After a trim, only impossible ones still stop."""
    with np.errstate(over="ignore"):
        seconds = unit.to_seconds(rt)
    ceiling = pd.Series(max(60.0, 20 * seconds.median()), rt.index)
    if not is_trimmed and seconds.max() > 5:
        # Decision times have an exponential tail, which passes 20 IQRs once in a billion trials.
        quartiles = seconds.groupby(subjects, observed=False).quantile([0.25, 0.5, 0.75]).unstack()
        spread = (quartiles[0.75] - quartiles[0.25]).clip(lower=middle_half(seconds))
        far = (quartiles[0.5] + 20 * spread).to_numpy()[subjects.cat.codes]
        ceiling = ceiling.clip(upper=far.clip(min=5))
    fast, slow = seconds <= 0 if is_trimmed else seconds < FASTEST, seconds > ceiling
    if not (fast | slow).any():
        return
    row = seconds[slow].idxmax() if slow.any() else seconds.idxmin()
    low = _rounded(unit.from_seconds(FASTEST), ceil)
    high = _rounded(unit.from_seconds(ceiling[slow if slow.any() else slice(None)].min()), floor)
    raise InputError(
        f"row {row}: an RT of {seconds[row]:.4g} s in column '{rt.name}' is implausible "
        f"({fast.sum():,} too fast, {slow.sum():,} too slow), and one such RT can ruin a subject's "
        f"variance. Choose a trim in {unit.name}, such as --trim {low:g} {high:g}, which drops "
        f"{(~rt.between(low, high)).sum():,} of {len(rt):,} trials."
    )


def middle_half(values: pd.Series) -> float:
    return float(np.ptp(values.quantile([0.25, 0.75])))


def _rounded(value: float, towards: Callable[[float], int]) -> float:
    step = 10.0 ** (floor(log10(abs(value))) - 1)
    return float(f"{towards(round(value / step, 6)) * step:.2g}")

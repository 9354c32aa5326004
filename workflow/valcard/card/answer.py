"""The answer to the study's design question, in sentences."""

from typing import Any

import pandas as pd

from valcard.card.stored import Stored, extreme, where
from valcard.card.words import counted, given, number, percent, with_interval
from valcard.scoring.grid import ALL_TERMS, SIZES, design_frame

_SIZE_TO_RAISE = {"r": ("trials", "items", "subjects")}
_USUAL_SIZE = ("subjects", "items", "trials")


def along_size(stored: Stored, target: str) -> str:
    """The size that best serves a target, among those that vary."""
    order = _SIZE_TO_RAISE.get(target, _USUAL_SIZE)
    return next((size for size in order if size in stored.varying), "subjects")


def typical(stored: Stored, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the setting that is nearest to the largest design."""
    for column, wanted in stored.values(stored.largest).items():
        if rows[column].notna().any():
            rows = where(rows, **{column: extreme(rows, -(rows[column] - wanted).abs())[column]})
    return rows


def asked(stored: Stored, target: str) -> pd.DataFrame:
    """The typical setting's answers for a target: one per term, then one for all together."""
    rows = stored.rows("answers", target=target, along=along_size(stored, target))
    if rows.empty:
        return rows
    rows = where(rows, threshold=rows["threshold"].iloc[0])
    if target == "assurance":
        rows = where(rows, term=rows["term"].iloc[0])
    return typical(stored, rows)


def leading_target(stored: Stored) -> str | None:
    answered = set(stored["answers"].get("target", ()))
    return next((name for name in ("assurance", "power", "width", "r") if name in answered), None)


def goal(target: str, threshold: float) -> str:
    return {
        "power": f"{percent(threshold)} power",
        "assurance": f"{percent(threshold)} average power",
        "width": f"95% intervals no wider than {given(threshold)}",
        "r": f"r ≥ {threshold:.{2 if round(threshold, 2) == threshold else 3}f}",
    }[target]


def crossing(row: Any) -> str:
    """Where the curve meets the target. An end of its interval may lie outside the grid."""
    if pd.isna(row.crossing):
        return ""
    value, lower, upper = (
        given(round(end)) if row.along in SIZES and pd.notna(end) else number(end)
        for end in (row.crossing, row.crossing_lower, row.crossing_upper)
    )
    unit = f" {row.along}" * (row.along in SIZES)
    interval = {
        (True, True): f" ({lower} to {upper})" * (lower != upper),
        (True, False): f" ({lower} or more)",
        (False, True): f" (up to {upper})",
        (False, False): " (very roughly)",
    }[pd.notna(row.crossing_lower), pd.notna(row.crossing_upper)]
    return f"about {value}{unit}{interval}"


def _measured(row: Any) -> str:
    what = {
        "power": f"power for {row.limiting_term}",
        "assurance": f"power for {row.limiting_term}, averaged over the pilot’s uncertainty,",
        "width": f"the 95% interval’s width for {row.limiting_term}",
        "r": f"r between subjects’ true and estimated {row.limiting_term}",
    }[row.target]
    return f"{what} is {with_interval(row, row.target in ('power', 'assurance'))}"


def _aim(row: Any, terms: int) -> str:
    whom = row.limiting_term
    if terms > 1:
        noun = {"power": "effects", "r": "parameters"}.get(row.target, "terms")
        whom = f"both {noun}" if terms == 2 else f"all {terms} {noun}"
    return goal(row.target, row.threshold) + {
        "r": f" between subjects’ true and estimated values of {whom}",
        "assurance": f" for {whom} over the pilot’s uncertainty",
    }.get(row.target, f" for {whom}")


def _settling(row: Any) -> str:
    if pd.isna(row.needed):
        return ""
    return f"; about {counted(row.needed, 'replication')} would settle it"


def _opening(stored: Stored, values: Any, rest: str) -> str:
    held = stored.settings(values, varying_only=False)
    return f"With {held}, {rest}." if held else f"{rest[0].upper()}{rest[1:]}."


def size_sentence(stored: Stored, target: str) -> str:
    rows = asked(stored, target)
    if rows.empty:
        return ""
    row, terms = rows.iloc[-1], int((rows["term"] != ALL_TERMS).sum())
    size, aim = stored.setting(row.along, row["at"]), _aim(row, terms)
    if row.along not in stored.varying:
        relation = {"not reached": "misses", "undecided": "cannot yet be told from"}
        verdict = f"which {relation.get(row.status, 'meets')} the target of "
        rest = f"{_measured(row)}, {verdict}{aim if terms > 1 else goal(target, row.threshold)}"
        return _opening(stored, {**row, row.along: row["at"]}, rest + _settling(row))
    if row.status == "met" and crossing(row):
        rest = (
            f"it takes {crossing(row)} to reach {aim}; "
            f"the smallest simulated number that clearly does is {given(row.smallest)}"
        )
    elif row.status == "met":
        rest = f"{size} are the fewest simulated that clearly give {aim}"
    elif row.status == "not reached":
        rest = f"even {size} do not give {aim}: {_measured(row)}"
    elif row.status == "undecided":
        rest = (
            f"it is too close to call whether {size} give {aim}: {_measured(row)}{_settling(row)}"
        )
    else:
        rest = f"the smallest design simulated, {size}, already gives {aim}: {_measured(row)}"
    return _opening(stored, row, rest)


def effect_answers(stored: Stored) -> pd.DataFrame:
    """The answers along those effects that were simulated at several sizes other than 0."""
    designs = design_frame(stored.run)
    columns = [c for c in stored.swept_effects.values() if len(set(designs[c]) - {0}) > 1]
    return stored.rows("answers", along=columns)


def effect_sentence(stored: Stored) -> str:
    rows = effect_answers(stored)
    if rows.empty:
        return ""
    row = typical(stored, where(rows, term=rows["term"].iloc[0])).iloc[0]
    power, effect = goal("power", row.threshold), given(row["at"])
    if crossing(row):
        rest = f"the smallest effect of {row.term} detectable with {power} is {crossing(row)}"
    elif row.status == "not reached":
        rest = f"even the largest effect simulated, {effect}, lacks {power}: {_measured(row)}"
    elif row.status == "undecided":
        rest = (
            f"it is too close to call whether an effect of {effect} has {power}: {_measured(row)}"
        )
    else:
        rest = f"the smallest simulated effect of {row.term} that clearly has {power} is {effect}"
    return _opening(stored, row, rest + _settling(row))


def item_limit(stored: Stored) -> str:
    """Says so when items hold the power of the typical design under the target."""
    ceilings, rows = stored["ceilings"], asked(stored, "power")
    if ceilings.empty or rows.empty:
        return ""
    held = rows.iloc[0][stored.varying].dropna()
    ceilings = where(ceilings, **held)
    if ceilings.empty:
        return ""
    ceilings = ceilings[ceilings["items"] == ceilings["items"].max()]
    worst, target = extreme(ceilings, -ceilings["power"]), stored.targets["power"]
    if worst.power >= target:
        return ""
    cure = f" Reaching {percent(target)} takes at least {counted(worst.fewest_items, 'item')}."
    return (
        f"More subjects cannot close the gap: with {counted(worst['items'], 'item')}, a valid test "
        f"of {worst.term} has at most {percent(worst.power)} power, however many take part."
    ) + cure * bool(pd.notna(worst.fewest_items))


def answer(stored: Stored) -> str:
    target = leading_target(stored)
    if target is None:
        if stored.own("metrics").empty:
            return "There is no answer on the size of the study, since there are no estimates."
        return "There is no answer on the size of the study: nothing simulated has a target."
    sizes_vary = any(size in stored.varying for size in SIZES)
    if target == "power" and not sizes_vary and (sentence := effect_sentence(stored)):
        return sentence
    return size_sentence(stored, target)

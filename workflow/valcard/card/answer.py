"""The answer to the study's design question, in sentences."""

from typing import Any

import pandas as pd

from valcard.card.stored import Stored, extreme, where
from valcard.card.words import capital, counted, given, number, paragraph, percent, with_interval
from valcard.scoring.grid import ALL_TERMS, SIZES, design_frame

_WORTH_RUNNING = 10_000
"""A result that needs more replications than this lies as good as on its target."""
_SIZE_TO_RAISE = {"r": ("trials", "items", "subjects")}
_USUAL_SIZE = ("subjects", "items", "trials")


def along_size(stored: Stored, target: str) -> str:
    """The size that best serves a target, among those that vary."""
    order = _SIZE_TO_RAISE.get(target, _USUAL_SIZE)
    return next((size for size in order if size in stored.varying), "subjects")


def _leading(stored: Stored, rows: pd.DataFrame) -> Any:
    """The answer with the least of the other sizes that meets the target, or else the most."""
    rows = stored.typical(rows, stored.varying_truths).sort_values(stored.varying_sizes)
    met = rows[rows["smallest"].notna()]
    return met.iloc[0] if len(met) else rows.iloc[-1]


def _asked(stored: Stored, target: str) -> tuple[Any, list[str]] | None:
    """The leading answer for a target, and the terms it speaks for: a swept effect, or all."""
    rows = stored.rows("answers", target=target, along=along_size(stored, target))
    if rows.empty:
        return None
    rows = where(rows, threshold=rows["threshold"].iloc[0])
    swept = [term for term in stored.swept_effects if term in set(rows["term"])]
    if swept and target in ("power", "assurance"):
        return _leading(stored, where(rows, term=swept[0])), swept[:1]
    row = _leading(stored, where(rows, term=ALL_TERMS))
    beside = where(rows, **row[stored.varying].dropna())["term"]
    return row, list(beside[beside != ALL_TERMS])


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


def _measured(row: Any, named: bool = True) -> str:
    what = {"assurance": "average power", "width": "the width"}.get(row.target, row.target)
    value = with_interval(row, row.target in ("power", "assurance"))
    return f"{what} for {row.limiting_term} is {value}" if named else f"{what} is {value}"


def _aim(row: Any, terms: list[str]) -> str:
    noun = {"power": "real effects", "r": "parameters"}.get(row.target, "terms")
    whom = {1: terms[0], 2: f"both {noun}"}.get(len(terms), f"all {len(terms)} {noun}")
    return f"{goal(row.target, row.threshold)} for {whom}"


def _settling(row: Any) -> str:
    if not row.needed <= _WORTH_RUNNING:
        return ""
    return f"; about {counted(row.needed, 'replication')} could settle it"


def _opening(stored: Stored, values: Any, rest: str) -> str:
    held = stored.settings(values, prose=True)
    return f"With {held}, {rest}." if held else f"{capital(rest)}."


def size_sentence(stored: Stored, target: str) -> str:
    if not (asked := _asked(stored, target)):
        return ""
    row, terms = asked
    size, aim = stored.setting(row.along, row["at"]), _aim(row, terms)
    measured = _measured(row, named=len(terms) > 1)
    if row.along not in stored.varying:
        relation = {"not reached": "misses", "undecided": "cannot be told from"}
        rest = (
            f"{_measured(row)}, which {relation.get(row.status, 'meets')} the target of "
            f"{aim if len(terms) > 1 else goal(target, row.threshold)}{_settling(row)}"
        )
        return _opening(stored, {**row, row.along: row["at"]}, rest)
    if row.status == "met" and crossing(row):
        rest = (
            f"it takes {crossing(row)} to reach {aim}; "
            f"the smallest simulated number that clearly does is {given(row.smallest)}"
        )
    elif row.status == "met":
        rest = f"{size} are the fewest simulated that clearly give {aim}"
    elif row.status == "not reached":
        rest = f"even {size} do not give {aim}: {measured}"
    elif row.status == "undecided":
        rest = f"it is too close to call whether {size} give {aim}: {measured}{_settling(row)}"
    else:
        fewest = f"the fewest {row.along} simulated ({given(row.smallest)})"
        rest = f"{fewest} already give {aim}: {measured}"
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
    row = _leading(stored, where(rows, term=rows["term"].iloc[0]))
    power, effect = goal("power", row.threshold), f"{row.term} = {number(row['at'], 4)}"
    measured = _measured(row, named=False)
    if crossing(row):
        rest = f"the smallest effect of {row.term} detectable with {power} is {crossing(row)}"
    elif row.status == "not reached":
        rest = f"even the largest effect simulated, {effect}, lacks {power}: {measured}"
    elif row.status == "undecided":
        rest = f"it is too close to call whether {effect} has {power}: {measured}{_settling(row)}"
    elif row.status == "met":
        rest = f"the smallest simulated effect that clearly has {power} is {effect}"
    else:
        rest = f"the smallest effect simulated, {effect}, already has {power}: {measured}"
    return _opening(stored, row, rest)


def item_limit(stored: Stored, **wanted: Any) -> str:
    """Says so when items hold the power under the target, in the wanted rows of `ceilings`."""
    ceilings, target = stored.rows("ceilings", **wanted), stored.targets["power"]
    if ceilings.empty:
        return ""
    ceilings = stored.typical(ceilings, stored.varying_truths)
    limiting = stored.typical(ceilings[ceilings["power"] < target], stored.varying_sizes)
    if limiting.empty:
        return ""
    worst = extreme(limiting, -limiting["power"])
    cure = f" It takes at least {counted(worst.fewest_items, 'item')}."
    return (
        f"More subjects alone cannot reach {percent(target)}: with "
        f"{counted(worst['items'], 'item')}, "
        f"a valid test of {worst.term} has at most {percent(worst.power)} power, however many "
        "take part."
    ) + cure * bool(pd.notna(worst.fewest_items))


def answer(stored: Stored) -> str:
    target = leading_target(stored)
    if target is None:
        if stored.own("metrics").empty:
            return "There is no answer on the size of the study, since there are no estimates."
        return "There is no answer on the size of the study: nothing simulated has a target."
    if target == "power" and not stored.varying_sizes and (sentence := effect_sentence(stored)):
        return sentence
    return size_sentence(stored, target)


def remark(stored: Stored) -> str:
    """What a reader needs to know beside the answer."""
    target = leading_target(stored)
    if not (target and (asked := _asked(stored, target))):
        return ""
    row, terms = asked
    if target == "r":
        hardest = f"; {row.limiting_term} is the hardest to measure" * (len(terms) > 1)
        futile = row.along == "subjects" and pd.isna(row.smallest)
        return paragraph(
            f"r is the correlation between subjects’ estimated and true values{hardest}.",
            "It grows with each subject’s trials, and hardly with the number of subjects." * futile,
        )
    averaged = ""
    if target == "assurance":
        pilot = stored.targets["assurance"][row.term]
        averaged = (
            f"Power is averaged over what the pilot leaves open: {row.term} = "
            f"{number(pilot['estimate'])} with a standard error of {number(pilot['se'])}."
        )
    unmet = target != "width" and pd.isna(row.smallest)
    return paragraph(averaged, item_limit(stored, term=terms, design=stored.largest) * unmet)

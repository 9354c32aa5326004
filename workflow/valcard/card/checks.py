"""The headline and the table of checks, in words."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from valcard.card.stored import Stored, extreme, where
from valcard.card.words import capital, counted, fixed, listed, number, paragraph, part_of, percent
from valcard.scoring import verdicts

_CHECK_OF_STAGE = {
    "recovery": "coverage",
    "null_effects": "false positives",
    "calibration": "calibration",
    "prior": "prior",
}
_CURES = {
    "coverage": "The intervals are too narrow or off centre. Look for a source of variation that "
    "the analysis leaves out, a likelihood that does not match the data, or a prior far from the "
    "true values.",
    "false positives": "The test finds effects that are not there, so its power means little. "
    "Give the analysis a random intercept for subjects and for items, and a slope for each effect "
    "that varies over them. With few subjects or items, add more.",
    "calibration": "The fit does not compute the posterior of the model that made the data. "
    "Compare the priors and likelihood of the two, and look for a missing Jacobian.",
    "prior": "The priors expect data that no one would see. Check their units and link scales, "
    "and narrow them under “priors”.",
    "identifiability": "The data cannot pin these parameters down. Fix one, reparameterise, "
    "or add a condition that separates them. For a large z, check the prior against the truth.",
}
_COMPUTATION_CURES = {
    True: "Read the fits’ messages below. Raise “warmup” and “draws” under “sampler”, or tighten "
    "the priors of the parameters with the lowest effective sample size.",
    False: "Read the fits’ messages below. Drop correlations or slopes that the design can barely "
    "estimate, or add subjects and items.",
}
_IDENTIFYING = {"contraction": "contraction", "z": "z", "tradeoff": "correlation"}
_AT_LEAST = ("converged", "coverage", "contraction")


class Check(NamedTuple):
    name: str
    outcome: str
    criterion: str
    found: str
    ruled_out: str
    advice: str
    """What to do now, or, for a check that passed, what to do if it fails."""


def _ruled_out(rows: pd.DataFrame, show: Callable[[float], str], step: float) -> str:
    """What Monte Carlo error leaves open for comparisons that share a metric and an outcome."""
    row = rows.iloc[0]
    at_least = row.metric in _AT_LEAST

    def outwards(bound: float, down: bool) -> str:
        return show((np.floor if down else np.ceil)(round(bound / step, 6)) * step)

    if row.outcome == "failed":
        bound = outwards(row.upper if at_least else row.lower, not at_least)
        return f"at {'most' if at_least else 'least'} {bound}"
    if row.outcome == "undecided" and rows["n"].min() < 2:
        return "could be anything"
    bound = outwards(rows["bound"].min() if at_least else rows["bound"].max(), at_least)
    if row.outcome == "passed":
        return f"not {'below' if at_least else 'above'} {bound}"
    return f"could be as {'low' if at_least else 'high'} as {bound}"


def _share(rows: pd.DataFrame) -> tuple[str, str]:
    row = rows.iloc[0]
    alike, at_least = rows[rows["outcome"] == row.outcome], row.metric in _AT_LEAST
    if row.check == "computation":
        counts = (
            part_of(round(each.value * each.n), each.n, each.quantity.removesuffix("s"))
            for each in rows.sort_index().itertuples()
        )
        found = ", ".join(counts)
    else:
        trials = counted(row.n, "simulation" if row.check == "prior" else "fit")
        found = f"{percent(row.value)} for {row.quantity}, over {trials}"
        if len(alike) == len(rows) > 1:
            found += f" (the {'lowest' if at_least else 'highest'} of {len(rows)})"
        elif len(rows) > 1:
            found += f" ({len(alike)} of {len(rows)} {row.outcome})"
    ruled_out = _ruled_out(alike, percent, 0.001)
    if row.outcome == "passed" and row.slack < 0:
        ruled_out = f"no clear miss, and {ruled_out}"
    return found, capital(ruled_out)


def _identifiability(rows: pd.DataFrame) -> tuple[str, str]:
    found, bounds = [], []
    for metric, name in _IDENTIFYING.items():
        if len(own := where(rows, outcome=rows["outcome"].iloc[0], metric=metric)):
            row = own.iloc[0]
            found.append(
                f"{name} {number(row.value)}" + f" for {row.quantity}" * (row.outcome == "failed")
            )
            bounds.append(f"{name} {_ruled_out(own, fixed, 0.01)}")
    return f"At worst: {', '.join(found)}", capital(", ".join(bounds))


def _calibration(rows: pd.DataFrame) -> tuple[str, str]:
    outside, widest = rows[rows["outcome"] == "failed"], extreme(rows, rows["value"])
    simulations = counted(widest.n, "simulation")
    gap = f"Largest gap {fixed(widest.value)}; the band allows at most {fixed(widest.tolerance)}"
    if len(outside):
        return f"Outside the band: {listed(outside['quantity'], 4)}, over {simulations}", gap
    inside = part_of(len(rows), len(rows), "quantity", "quantities")
    return f"{inside} inside, over {simulations}", gap


def _setting(stage: str) -> str:
    return f"{stage} simulation" if stage in ("calibration", "prior") else "replication"


def _needs(undecided: pd.DataFrame) -> str:
    """Such as "about 190 replications"."""
    if undecided["needed"].isna().any():
        return ""
    most = undecided["needed"].groupby(undecided["stage"].map(_setting), sort=False).max()
    return f"about {listed(counted(count, noun) for noun, count in most.items())}"


def _check(stored: Stored, verdict: Any) -> Check:
    rows = verdicts.worst_first(stored.rows("comparisons", check=verdict.check))
    describe = {"identifiability": _identifiability, "calibration": _calibration}
    found, ruled_out = "No fit gave a result", ""
    if verdict.n:
        found, ruled_out = describe.get(verdict.check, _share)(rows)
    advice = _CURES.get(verdict.check) or _COMPUTATION_CURES[stored.bayesian]
    if verdict.outcome == "undecided":
        needs = _needs(rows[rows["outcome"] == "undecided"])
        advice = f"Run {needs} to settle this." if needs else "Run more replications."
        advice = advice if verdict.n else "Find out why the fits failed, then run again."
    return Check(verdict.check, verdict.outcome, verdict.criterion, found, ruled_out, advice)


def check_rows(stored: Stored) -> list[Check]:
    """The checks that ran, and those whose stage was left out."""
    rows = {verdict.check: _check(stored, verdict) for verdict in stored["verdicts"].itertuples()}
    criteria = verdicts.criteria_text(stored.run)
    for stage in verdicts.missing_stages(stored.run):
        check, advice = _CHECK_OF_STAGE[stage], f"Add “{stage}” to “stages” in the study file."
        rows.setdefault(check, Check(check, "not run", criteria[check], "", "", advice))
    return [rows[check] for check in criteria if check in rows]


def named_checks(checks: list[str]) -> str:
    return f"the {listed(checks)} check{'s' * (len(checks) > 1)}"


def headline(stored: Stored) -> tuple[str, str]:
    """The headline, and the reason for it."""
    table = stored["verdicts"]
    word = verdicts.headline(table, stored.run)
    failed, undecided, passed = (
        list(table["check"][table["outcome"] == outcome]) for outcome in verdicts.OUTCOMES
    )
    if word == "validated":
        every = "The one check that applies" if len(passed) == 1 else f"All {len(passed)} checks"
        return (
            word,
            f"{every.replace('All 2', 'Both')} passed, for the designs and values simulated here.",
        )
    if failed:
        return (
            word,
            f"{capital(named_checks(failed))} failed. Do not plan on the answer below until that "
            "is "
            "fixed.",
        )
    stages = verdicts.missing_stages(stored.run)
    open_checks = ""
    if undecided:
        needs = _needs(stored.rows("comparisons", outcome="undecided"))
        open_checks = f"There are too few results to settle {named_checks(undecided)}"
        open_checks += f": that takes {needs}." if needs else "."
    return word, paragraph(
        f"The {listed(stages)} stage{'s' * (len(stages) > 1)} did not run." * bool(stages),
        open_checks
        or (f"{capital(named_checks(passed))} passed." if passed else "No check was made."),
    )

"""The headline and the table of checks, in words."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from valcard.card.stored import Stored, extreme
from valcard.card.words import capital, counted, fixed, listed, paragraph, part_of, percent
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
_IDENTIFYING = {"contraction": "contraction", "z": "|mean z|", "tradeoff": "|correlation|"}


class Check(NamedTuple):
    name: str
    outcome: str
    criterion: str
    found: str
    ruled_out: str
    advice: str
    """What to do now, or, for a check that passed, what to do if it fails."""


def _bounds(row: Any, show: Callable[[float], str]) -> str:
    """What the Monte Carlo error of a comparison leaves open."""
    at_least = row.metric in ("converged", "coverage", "contraction")
    if row.outcome == "failed":
        return f"{'at most ' + show(row.upper) if at_least else 'at least ' + show(row.lower)}"
    if row.outcome == "passed":
        return f"not {'below' if at_least else 'above'} {show(row.bound)}"
    if row.n < 2:
        return "nothing ruled out"
    return f"could be as {'low' if at_least else 'high'} as {show(row.bound)}"


def _share(rows: pd.DataFrame) -> tuple[str, str]:
    row = rows.iloc[0]
    if row.check == "computation":
        found = f"{part_of(round(row.value * row.n), row.n, row.quantity.removesuffix('s'))}"
    else:
        trials = counted(row.n, "simulation" if row.check == "prior" else "fit")
        found = f"{percent(row.value)} for {row.quantity}, over {trials}"
    if len(rows) > 1:
        failed = int((rows["outcome"] == "failed").sum())
        found += f" ({failed} of {len(rows)} fail)" if failed > 1 else f" (weakest of {len(rows)})"
    side = 1 if row.metric in ("converged", "coverage") else -1
    short = row.outcome == "passed" and side * (row.value - row.tolerance) < 0
    return found, capital(_bounds(row, percent)) + "; the miss is within chance" * bool(short)


def _identifiability(rows: pd.DataFrame) -> tuple[str, str]:
    worst = list(
        rows[rows["outcome"] == rows["outcome"].iloc[0]].drop_duplicates("metric").itertuples()
    )
    worst.sort(key=lambda row: list(_IDENTIFYING).index(row.metric))
    found = [
        f"{_IDENTIFYING[row.metric]} {fixed(row.value)}"
        + f" for {row.quantity}" * (row.outcome == "failed")
        for row in worst
    ]
    bounds = dict.fromkeys(_bounds(row, fixed) for row in worst)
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
    return "calibration simulation" if stage in ("calibration", "prior") else "replication"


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
        check, advice = _CHECK_OF_STAGE[stage], f"Add “{stage}” to “stages”, or remove that key."
        rows.setdefault(check, Check(check, "not run", criteria[check], "", "", advice))
    return [rows[check] for check in criteria if check in rows]


def _named(checks: list[str]) -> str:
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
            f"{capital(_named(failed))} failed. Do not plan on the answer below until that is "
            "fixed.",
        )
    stages = verdicts.missing_stages(stored.run)
    open_checks = ""
    if undecided:
        needs = _needs(stored.rows("comparisons", outcome="undecided"))
        open_checks = f"There are too few results to settle {_named(undecided)}"
        open_checks += f": that takes {needs}." if needs else "."
    return word, paragraph(
        f"The {listed(stages)} stage{'s' * (len(stages) > 1)} did not run." * bool(stages),
        open_checks or (f"{capital(_named(passed))} passed." if passed else "No check was made."),
    )

"""How the fits went: convergence, singular fits, errors and time."""

from typing import Any

import numpy as np
import pandas as pd

from valcard.card import figures
from valcard.card.blocks import Block, Figure, Section, Table, Tile
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, where
from valcard.card.tables import by_design, is_short
from valcard.card.words import counted, fixed, given, listed, number, paragraph, part_of, percent
from valcard.gate import GATE, STRICT_RHAT

_STAGES = {"recovery": "recovery", "null_effects": "null-effect", "calibration": "calibration"}
_COUNTS = {
    "fits": "fits",
    "converged": "converged",
    "unconverged": "unconverged",
    "errors": "errors",
    "singular": "singular",
    "separation": "separation",
    "strict": f"converged with R-hat ≤ {STRICT_RHAT}",
    "any_divergence": "with any divergence",
    "rerun": "rerun",
    "lowest_ess_bulk": "lowest bulk ESS",
    "lowest_ess_tail": "lowest tail ESS",
}
_KINDS = {
    "population": "a population value",
    "sd": "an SD",
    "correlation": "a correlation",
    "subject": "a subject’s value",
    "lp__": "the log posterior",
}


def _counts(stages: pd.DataFrame) -> str:
    converged = listed(
        part_of(row.converged, row.fits, f"{_STAGES[row.stage]} fit") for row in stages.itertuples()
    )
    errors = stages["errors"].sum()
    failed = (
        f"{counted(errors, 'fit')} ended in an error. Such a data set is never drawn again, and "
        "counts towards no rate but this one."
    )
    return paragraph(f"{converged} converged.", failed * bool(errors))


def _gate(stored: Stored, row: Any) -> str:
    if pd.isna(row.high_rhat):
        return "An unconverged fit is one whose optimiser stopped short of an optimum." * bool(
            row.unconverged
        )
    reasons = {"R-hat": row.high_rhat, "bulk ESS": row.low_ess, "divergences": row.divergent}
    missed = listed(f"{given(count)} on {reason}" for reason, count in reasons.items() if count > 0)
    kinds = stored.own("fits").get("lowest_ess", pd.Series()).dropna().astype(str).value_counts()
    lowest = ""
    if len(kinds := kinds.drop("", errors="ignore")):
        kind = _KINDS.get(str(kinds.index[0]), kinds.index[0])
        lowest = (
            f"The lowest bulk ESS most often belongs to {kind} ({counted(kinds.iloc[0], 'fit')})."
        )
    return paragraph(
        f"A fit converges when, over all its parameters, the chains agree (R-hat ≤ {GATE.rhat}), "
        f"they are worth at least {GATE.ess_bulk} independent draws (bulk ESS) and at most "
        f"{GATE.divergences} steps diverged.",
        f"Of the recovery fits, {given(row.strict)} would also pass at R-hat ≤ {STRICT_RHAT}"
        + f", and {given(row.rerun)} had to be rerun with more effort" * bool(row.rerun > 0)
        + ".",
        f"Misses: {missed}." * bool(missed),
        lowest,
        f"The lowest tail ESS, which is not gated, is {number(row.lowest_ess_tail)}."
        * bool(pd.notna(row.lowest_ess_tail)),
    )


def _singular(row: Any) -> str:
    singular = (
        f"{part_of(row.singular, row.fits, 'recovery fit')} ({percent(row.singular / row.fits)}) "
        f"{'was' if row.singular == 1 else 'were'} singular: an SD came out as 0, or the "
        "correlations at their limit. That is a valid optimum and no failure; it is common when a "
        "true SD is small or the model has many random terms for its data."
    )
    separation = (
        f"In {counted(row.separation, 'fit')} a predictor separated the responses perfectly, so "
        "its estimate and test mean little."
    )
    return paragraph(singular * bool(row.singular > 0), separation * bool(row.separation > 0))


def _leaving_out(stored: Stored, column: str, which: str) -> str:
    """How far the results would move without some of the fits."""
    moves = []
    for level, metric, name in (
        ("population", "detection", "a detection rate"),
        ("population", "coverage", "a population term’s coverage"),
        ("subject", "r", "subjects’ r"),
    ):
        rows = stored.own("metrics", level=level, metric=metric)
        if metric == "detection":
            rows = where(rows, term=stored.run["effects"])
        if len(rows) and pd.notna(move := (rows[column] - rows["value"]).abs().max()):
            size = f"{fixed(np.ceil(1000 * move) / 10, 1)} percentage points"
            if metric == "r":
                size = fixed(np.ceil(1000 * move) / 1000, 3)
            moves.append(f"{name} by at most {size}" if move else f"{name} not at all")
    if not moves:
        return ""
    counts = stored.own("convergence")
    left = (counts["converged"] - counts["singular"].fillna(0) * (column == "value_regular")).min()
    few = f"Much of that is chance, since one design would keep only {counted(left, 'fit')}."
    return paragraph(
        f"The results include the {which} fits. Leaving them out would change {listed(moves)}.",
        few * bool(0 < left < min(30, counts["fits"].max() / 2)),
        "One design would have hardly any fits left, or none." * bool(left <= 0),
    )


def _tiles(stored: Stored, rows: pd.DataFrame) -> Figure | None:
    if not stored.varying:
        return None
    maps = []
    for column, title in (("converged", "Converged"), ("singular", "Singular")):
        if rows[column].notna().any():

            def tile(row: Any, column: str = column) -> Tile:
                share = getattr(row, column) / row.fits
                return Tile(number(getattr(row, column)), 0 if pd.isna(share) else share)

            maps += figures.heat_maps(stored, rows, title, tile)
    reading = (
        f"Each tile counts fits out of a design’s {given(rows['fits'].max())}; darker is more."
    )
    return figures.tile_figure("Fits by design", maps, reading, folded=not is_short(rows))


def _seconds(stored: Stored) -> Figure | None:
    fits = stored.own("fits")
    if fits.empty or not stored.varying:
        return None
    seconds = fits.groupby(stored.varying)["cpu_seconds"]
    rows = seconds.agg(value="mean", lower="min", upper="max").reset_index()
    return figures.profile(
        stored,
        rows,
        figures.profile_column(stored),
        "Time per fit by design",
        Scale("CPU seconds", include=(0,)),
        "A point is the mean, and its bar runs from the quickest fit to the slowest.",
        folded=True,
        name=lambda _: "",
    )


def _tables(stored: Stored) -> list[Block]:
    blocks: list[Block] = []
    if len(messages := stored["messages"]):
        shown = messages[["stage", "analysis", "status", "fits", "message"]].astype(str)
        folded = where(messages, status="error").empty
        blocks.append(Table("The commonest messages of the fits", shown, messages, folded=folded))
    if len(rows := stored["convergence"]):
        cells: dict[str, Any] = {"analysis": rows["analysis"]}
        cells |= {
            name: map(number, rows[c]) for c, name in _COUNTS.items() if rows[c].notna().any()
        }
        cells["CPU seconds per fit"] = map(number, rows["cpu_seconds"] / rows["fits"])
        blocks.append(Table("The convergence numbers", by_design(stored, rows, cells), rows))
    return blocks


def computation(stored: Stored) -> Section | None:
    stages = stored.own("stages")
    if stages.empty:
        return None
    blocks: list[Block] = [_counts(stages)]
    for row in where(stages, stage="recovery").itertuples():
        unconverged = _leaving_out(stored, "value_converged", "unconverged") * bool(row.unconverged)
        doubtful = "singular and unconverged" if row.unconverged else "singular"
        singular = _leaving_out(stored, "value_regular", doubtful) * bool(row.singular > 0)
        blocks += [
            paragraph(_gate(stored, row), unconverged),
            paragraph(_singular(row), singular),
            _tiles(stored, stored.own("convergence")),
            _seconds(stored),
        ]
    return Section("Computation", "Did the fits converge?", [*blocks, *_tables(stored)])

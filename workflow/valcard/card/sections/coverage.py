"""Whether intervals hold the truth as often as they claim."""

import pandas as pd

from valcard.card import plots
from valcard.card.blocks import Block, Figure, Section, Table
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, extreme, name_of, where
from valcard.card.tables import by_design, share_cell
from valcard.card.words import number, paragraph, part_of, percent, spanned, with_interval

_LEVELS = {
    "population": "Population",
    "sd": "SDs",
    "correlation": "Correlations",
    "subject": "Subjects",
}


def _finding(rows: pd.DataFrame, nominal: float) -> str:
    if rows.empty:
        return ""
    off = rows[(rows["upper"] < nominal) | (rows["lower"] > nominal)]
    text = (
        f"The {percent(nominal)} intervals hold the truth "
        f"{spanned(map(percent, rows['value'].sort_values()))} of the time"
    )
    if off.empty:
        return f"{text}, which is within Monte Carlo error of {percent(nominal)}."
    text += (
        f". They miss {percent(nominal)} by more than Monte Carlo error for "
        f"{part_of(len(off), len(rows), 'quantity', 'quantities')}, "
        f"where chance alone would give {number(0.05 * len(rows), 2)}."
    )
    worst = extreme(off, (off["value"] - nominal).abs())
    side = "too often" if worst.value > nominal else "too rarely"
    return f"{text} The furthest off is {name_of(worst)}, covered {side}: {with_interval(worst)}."


def _figure(stored: Stored, rows: pd.DataFrame, nominal: float) -> Figure | None:
    if rows.empty:
        return None
    guides = [nominal, *[stored.study["criteria"]["coverage"]] * (nominal == 0.95)]
    reach = (min(rows["lower"].min(), nominal - 0.1), max(rows["upper"].max(), nominal + 0.05))
    scale = Scale(f"coverage of {percent(nominal)} intervals", share=True, include=reach)
    rows = rows.assign(label=list(map(name_of, rows.itertuples())))
    panels = [
        plots.dots(title, {"": own}, scale, guides)
        for level, title in _LEVELS.items()
        if len(own := where(rows, level=level))
    ]
    reading = paragraph(
        "All designs are pooled, which assumes that they share one coverage."
        * bool(stored.varying),
        f"Bars are 95% Monte Carlo intervals. The dashed line is {percent(nominal)}"
        + f" and the dotted line the tolerance, {percent(guides[-1])}" * (len(guides) > 1)
        + ". Coverage is low when intervals are too narrow or off centre.",
    )
    return Figure(
        f"Coverage of {percent(nominal)} intervals", panels, reading, folded=nominal != 0.95
    )


def coverage(stored: Stored) -> Section | None:
    rows = stored.own("coverage")
    if rows.empty:
        return None
    judged = rows if stored.bayesian else rows[rows["level"] != "subject"]
    plug_in = where(rows, level="subject", nominal=0.95)[: 0 if stored.bayesian else None]
    every = stored["coverage"]
    cells = {
        "analysis": every["analysis"],
        "quantity": map(name_of, every.itertuples()),
        "interval": map(percent, every["nominal"]),
        "coverage": map(share_cell, every.itertuples()),
    }
    note = "Counts are of fits. The intervals allow for the dependence among one fit’s subjects."
    blocks: list[Block] = [
        _finding(where(judged, nominal=nominal), nominal) for nominal in (0.95, 0.5)
    ]
    if len(plug_in):
        blocks.append(
            "Intervals for single subjects treat the estimated SDs as known, so they are not "
            "judged. "
            f"They cover {spanned(map(percent, plug_in['value'].sort_values()))} of the time."
        )
    blocks += [_figure(stored, where(judged, nominal=nominal), nominal) for nominal in (0.95, 0.5)]
    blocks.append(
        Table("The pooled coverage numbers", by_design(stored, every, cells), every, note)
    )
    return Section("Coverage", "Do the intervals hold the truth as often as they claim?", blocks)

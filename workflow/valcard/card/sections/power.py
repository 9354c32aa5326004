"""How often real effects are detected."""

from typing import Any

import pandas as pd

from valcard.card import figures, plots
from valcard.card.blocks import Block, Figure, Section, Table, Tile
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, extreme, where
from valcard.card.tables import by_design, metric_table, share_cell
from valcard.card.words import counted, given, listed, number, paragraph, percent, with_interval
from valcard.scoring.grid import real_effects

_POWER = Scale("power", share=True, include=(0, 1))
_COLUMNS = {
    "detection": "detected",
    "mean_estimate": "mean estimate",
    "mean_se": "mean SE",
    "empirical_se": "SD of estimates",
    "sign_error": "wrong sign",
    "exaggeration": "exaggeration",
}
_NOTE = (
    "Where the truth is 0, “detected” is a false-positive rate. A mean SE below the SD of the "
    "estimates makes a test overconfident. Wrong sign and exaggeration (the size of the estimate "
    "over that of the truth) are among the fits that detected the effect."
)


def _finding(stored: Stored, rows: pd.DataFrame) -> str:
    design = stored.largest if stored.largest in set(rows["design"]) else rows["design"].max()
    own = where(rows, design=design)
    powers = (
        f"{with_interval(row) if len(own) <= 3 else percent(row.value)} for {row.term}"
        for row in own.itertuples()
    )
    rule = f"p < {given(stored.targets['alpha'])}"
    if stored.bayesian:
        rule = f"its {percent(1 - stored.targets['alpha'])} posterior interval excludes 0"
    return (
        f"With {stored.design_name(design)}, power is {listed(powers, 10)}, over "
        f"{counted(own['n'].min(), 'fit')}. An effect counts as detected when {rule}."
    ) + " Fits that gave no test are left out of the count, never taken as misses." * bool(
        rows["n"].min() < stored.study["replications"]
    )


def _exaggeration(stored: Stored, effects: pd.DataFrame) -> str:
    rows = where(effects, metric="exaggeration")
    if rows.empty or not len(rows := rows[(rows["n"] >= 10) & (rows["lower"] > 1.1)]):
        return ""
    worst = extreme(rows, rows["value"])
    return (
        "The estimates that reach significance overstate the effect, at worst by a factor of "
        f"{number(worst.value, 2)} on average for {worst.term}{stored.at(worst.design)}."
    )


def _curves(stored: Stored, tests: pd.DataFrame, real: pd.DataFrame) -> list[Block]:
    target = stored.targets["power"]
    reading = (
        f"Bars are 95% Monte Carlo intervals. The dashed line is the target, {percent(target)}."
    )
    blocks: list[Block] = []
    for along in figures.axis_columns(stored):
        swept = [term for term, column in stored.swept_effects.items() if column == along]
        rows = where(tests, term=swept) if swept else real
        if len(rows) and rows[along].nunique() > (2 if swept else 1):
            title = f"Power by {'the size of the effect' if swept else stored.column_name(along)}"
            extra = " At 0 the curve shows the false-positive rate." * bool(
                swept and (rows[along] == 0).any()
            )
            folded = bool(blocks) and not swept
            blocks.append(
                figures.profile(
                    stored, rows, along, title, _POWER, reading + extra, [target], folded=folded
                )
            )
    if blocks:
        return blocks
    labels = [f"{row.term}{stored.at(row.design)}" for row in real.itertuples()]
    panel = plots.dots("", {"": real.drop(columns="truth").assign(label=labels)}, _POWER, [target])
    return [Figure("Power for each effect", [panel], reading)]


def _heat_map(stored: Stored, real: pd.DataFrame) -> Figure | None:
    if sum(real[column].nunique() > 1 for column in stored.varying) < 2:
        return None

    if len(stored.varying_sizes) > 1:
        real = stored.typical(real, stored.varying_truths)
    real = real.sort_values(
        "term", key=lambda terms: ~terms.isin(list(stored.swept_effects)), kind="stable"
    )

    def tile(row: Any) -> Tile:
        return Tile(
            str(int(round(100 * row.value, 6))), row.value, row.lower >= stored.targets["power"]
        )

    maps = [
        one
        for term, rows in real.groupby("term", sort=False)
        for one in figures.heat_maps(stored, rows, str(term), tile)
    ]
    reading = (
        "Each tile is a design’s power in percent, rounded down; darker is higher. Bold, "
        "underlined numbers "
        "clearly meet the target. Move in the direction in which the tiles darken fastest."
    )
    reading = paragraph(reading, figures.in_common(stored, real))
    return figures.tile_figure("Power over the grid", maps, reading)


def _assurance(stored: Stored) -> list[Block]:
    rows = stored["assurance"]
    if rows.empty:
        return []
    pilots = (
        f"{row.term} at {number(row.estimate)} (SE {number(row.se)})"
        for row in rows.drop_duplicates("term").itertuples()
    )
    text = paragraph(
        f"The pilot put {listed(pilots)}. Power at that one value ignores that the true effect may "
        "be smaller, so it is also averaged over a normal distribution with that mean and SE.",
        f"Up to {percent(rows['outside'].max())} of that distribution lies outside the effects "
        "simulated; the intervals widen to allow for it.",
    )
    cells = {"effect": rows["term"], "average power": map(with_interval, rows.itertuples())}
    along = figures.axis_columns(stored)[0] if stored.varying_sizes else None
    title, reading = "Power averaged over the pilot’s uncertainty", "The dashed line is the target."
    figure = figures.profile(
        stored,
        rows,
        along,
        title,
        _POWER,
        reading,
        [stored.targets["power"]],
        name=lambda row: row.term,
    )
    table = Table(
        "The average power by design", by_design(stored, rows, cells), rows, folded=bool(figure)
    )
    return [text, figure, table]


def _ceilings(stored: Stored, real: pd.DataFrame) -> Table | None:
    if stored["ceilings"].empty:
        return None
    rows = stored["ceilings"].merge(real[["design", "term", "value", "lower", "upper", "n"]])
    cells = {
        "effect": rows["term"],
        "power": map(share_cell, rows.itertuples()),
        "with unlimited subjects": map(percent, rows["power"]),
        "fewest items for the target": map(given, rows["fewest_items"]),
    }
    note = (
        "With unlimited subjects each item’s mean is known exactly, but the items are still a "
        "sample. The ceiling is the power of a t test over them, computed from the true values."
    )
    return Table("How far items limit the power", by_design(stored, rows, cells), rows, note)


def model_comparison(stored: Stored) -> Section | None:
    """A test of two models that differ in more than one effect has no true value."""
    rows = stored.rows("metrics", level="population", metric="detection")
    if rows.empty or (rows := rows[rows["truth"].isna()]).empty:
        return None
    findings = [
        f"With {stored.design_name(row.design)}, “{row.analysis}” rejects the smaller model in "
        f"{with_interval(row)} of {counted(row.n, 'fit')}."
        for row in where(rows, design=stored.largest).itertuples()
    ]
    reading = (
        "That is power where the smaller model is wrong, and the false-positive rate where it is "
        "right. No check judges it."
    )
    table = metric_table(stored, rows, "The rejection rates", {"detection": "rejected"})
    blocks = [paragraph(*findings, reading), table]
    return Section("Comparison", "How often is the smaller model rejected?", blocks)


def power(stored: Stored) -> Section | None:
    effects = stored.own("metrics", level="population", term=stored.run["effects"])
    tests = where(effects, metric="detection")
    if tests.empty or (real := real_effects(tests, stored.run)).empty:
        return None
    blocks = [
        paragraph(_finding(stored, real), _exaggeration(stored, effects)),
        *_curves(stored, tests, real),
        _heat_map(stored, real),
        *_assurance(stored),
        metric_table(stored, effects, "The power numbers", _COLUMNS, _NOTE),
        _ceilings(stored, real),
    ]
    return Section("Power", "How often is a real effect detected?", blocks)

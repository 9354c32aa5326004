"""False positives of every analysis, and how the others compare with the judged one."""

import pandas as pd

from valcard.card import figures, plots
from valcard.card.blocks import Block, Figure, Section, Table
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, extreme, name_of, where
from valcard.card.tables import by_design, metric_table, share_cell
from valcard.card.words import (
    counted,
    fixed,
    listed,
    number,
    paragraph,
    percent,
    spanned,
    with_error,
    with_interval,
)
from valcard.scoring.grid import real_effects

_COLUMNS = {
    "bias": "bias",
    "rmse": "RMSE",
    "coverage": "coverage",
    "detection": "detected",
    "r": "r",
}


def _tolerance(stored: Stored) -> float:
    return float(stored.targets["alpha"] * stored.study["criteria"]["false_positives"])


def _inflated(stored: Stored) -> list[str]:
    """The analyses whose false positives clearly exceed the tolerance."""
    rows = stored["false_positives"]
    return list(rows["analysis"][rows["lower"] > _tolerance(stored)].unique()) if len(rows) else []


def _rates(stored: Stored) -> str:
    rows, rates = stored["false_positives"], []
    for analysis, own in rows.groupby("analysis", sort=False):
        worst = extreme(own, own["value"])
        rate = f"{with_interval(worst)} of {counted(worst.n, 'fit')}"
        by = f" by the analysis “{analysis}”" * (len(stored.run["analyses"]) > 1)
        rates.append(f"{rate}{by}" + f" for {worst.term}" * (len(own) > 1))
    several = rows["term"].nunique() > 1
    opening = (
        "With every effect set to 0, one was still found at worst"
        if several
        else (f"With {rows['term'].iloc[0]} set to 0, it was still found")
    )
    return f"{opening} in {listed(rates)}. A valid test gives {percent(stored.targets['alpha'])}."


def _worst_design(stored: Stored) -> str:
    """Pooling can hide a design at which the test fails."""
    rows = stored.own("null_rates")
    if rows.empty or rows["design"].nunique() < 2:
        return ""
    worst = extreme(rows, rows["value"])
    design = stored.settings(worst.drop(list(stored.swept_effects.values())))
    highest = (
        f"These rates pool {rows['design'].nunique()} designs. The highest of the {len(rows)} "
        "single "
        f"rates is {with_interval(worst)}, for {worst.term} with {design}"
    )
    if worst.lower > _tolerance(stored):
        return f"{highest}, which is above the tolerance: be wary of that design."
    return f"{highest}; the highest of several is bound to look high."


def false_positives(stored: Stored) -> Section | None:
    rows, by_null_design = stored["false_positives"], stored["null_rates"]
    if rows.empty:
        return None
    guides = [stored.targets["alpha"], _tolerance(stored)]
    scale = Scale("false-positive rate", share=True, include=(0, 2 * guides[0]))
    by, label = ("term", "analysis") if len(stored.run["analyses"]) > 1 else ("analysis", "term")
    groups = list(rows.groupby(by, sort=False))
    panels = [
        plots.dots(str(name) * (by == "term"), {"": own.assign(label=own[label])}, scale, guides)
        for name, own in groups[: figures.MOST_PANELS]
    ]
    reading = paragraph(
        f"Bars are 95% Monte Carlo intervals. The dashed line is alpha, {percent(guides[0])}, and "
        f"the dotted line the tolerance, {percent(guides[1])}.",
        figures.left_out(len(panels), len(groups), "panels"),
    )
    cells = {
        "analysis": by_null_design["analysis"],
        "effect": by_null_design["term"],
        "false positives": map(share_cell, by_null_design.itertuples()),
    }
    inflated = listed(f"“{name}”" for name in _inflated(stored))
    blocks: list[Block] = [
        paragraph(
            _rates(stored),
            f"A significant result from {inflated} cannot be taken at face value." * bool(inflated),
        ),
        _worst_design(stored),
        Figure("False positives", panels, reading),
        Table(
            "The false positives by design",
            by_design(stored, by_null_design, cells),
            by_null_design,
        ),
    ]
    return Section("False positives", "How often is an effect found that is not there?", blocks)


def _comparison(stored: Stored, other: str, rows: pd.DataFrame) -> str:
    """One sentence on each thing that both analyses give."""
    own, theirs = where(rows, analysis=stored.judged), where(rows, analysis=other)
    key = ["design", "level", "term", "metric"]
    both = own.merge(theirs[[*key, "value"]], on=key, suffixes=("", "_other"))
    agreement = stored.rows("agreement", analysis=other)
    sentences = []
    tests = where(both, level="population", metric="detection", term=stored.run["effects"])
    if len(tests) and len(real := real_effects(tests, stored.run)):
        row = extreme(real, (real["value"] - real["value_other"]).abs())
        sentences.append(
            f"It detects {row.term} in {percent(row.value_other)} of its "
            f"fits{stored.at(row.design)}, "
            f"against {percent(row.value)}"
            + ", the largest gap" * (len(real) > 1)
            + ", but its false positives make that no real power" * (other in _inflated(stored))
            + "."
        )
    if len(agreement) and len(same := agreement["same_decision"].dropna().sort_values()):
        sentences.append(
            f"The two agree on significance in {spanned(map(percent, same))} of data sets."
        )
    if len(errors := where(both, level="subject", metric="rmse")):
        ratios = (errors["value_other"] / errors["value"]).sort_values()
        sentences.append(
            f"Its error in subjects’ values (RMSE) is {spanned(map(fixed, ratios))} times that of "
            f"“{stored.judged}”."
        )
    if len(ranks := where(both, metric="r")):
        row = extreme(ranks, (ranks["value"] - ranks["value_other"]).abs())
        sentences.append(
            f"Its r with the truth differs most for {row.term}{stored.at(row.design)}: "
            f"{fixed(row.value_other)} against {fixed(row.value)}."
        )
    return paragraph(f"“{other}” against “{stored.judged}”:", *sentences) if sentences else ""


def _side_by_side(stored: Stored, rows: pd.DataFrame, title: str, scale: Scale) -> Figure | None:
    """Every analysis at the smallest and the largest design that has the metric."""
    if rows.empty or rows["analysis"].nunique() < 2:
        return None
    designs = [
        design
        for design in dict.fromkeys([stored.smallest, stored.largest])
        if design in set(rows["design"])
    ]
    rows = rows.drop(columns="truth").assign(label=rows["analysis"])
    groups = list(where(rows, design=designs).groupby("term", sort=False))
    panels = [
        plots.dots(str(term), {stored.design_name(d): where(own, design=d) for d in designs}, scale)
        for term, own in groups[: figures.MOST_PANELS]
    ]
    reading = paragraph(
        "Bars are 95% Monte Carlo intervals.", figures.left_out(len(panels), len(groups), "panels")
    )
    return (
        Figure(title, panels, reading, list(map(stored.design_name, designs))) if panels else None
    )


def agreement(stored: Stored) -> Section | None:
    rows, pairs = stored.rows("metrics", level=["population", "subject"]), stored["agreement"]
    if pairs.empty:
        return None
    others = [analysis["name"] for analysis in stored.run["analyses"][1:]]
    tests = where(rows, level="population", metric="detection", term=stored.run["effects"])
    cells = {
        "analysis": pairs["analysis"],
        "quantity": map(name_of, pairs.assign(group="").itertuples()),
        "correlation of estimates": (number(value) for value in pairs["correlation"]),
        "mean difference": (
            with_error(value, float("nan")) for value in pairs["difference"].round(9)
        ),
        "same significance": map(percent, pairs["same_decision"]),
        "data sets": map(number, pairs["n"]),
    }
    blocks: list[Block] = [
        "Every analysis saw the same data sets. The checks and the answer concern "
        f"“{stored.judged}”.",
        *(_comparison(stored, other, rows) for other in others),
        _side_by_side(
            stored,
            real_effects(tests, stored.run),
            "Detection of real effects by analysis",
            Scale("share detected", share=True, include=(0, 1)),
        ),
        _side_by_side(
            stored,
            where(rows, level="subject", metric="rmse"),
            "Error in subjects’ values by analysis",
            Scale("RMSE (lower is better)", include=(0,)),
        ),
        metric_table(stored, rows, "The numbers of every analysis", _COLUMNS),
        Table(f"Agreement with “{stored.judged}”", by_design(stored, pairs, cells), pairs),
    ]
    return Section("Analyses", "Do other analyses agree?", blocks)

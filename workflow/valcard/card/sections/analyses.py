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


def _too_high(stored: Stored, rows: pd.DataFrame) -> pd.DataFrame:
    """The rates that clearly exceed the tolerance. Wilson's bound is too bold on a few hits."""
    return rows[(rows["lower"] > _tolerance(stored)) & (rows["value"] * rows["n"] >= 5)]


def _inflated(stored: Stored) -> list[str]:
    rows = stored["false_positives"]
    return list(_too_high(stored, rows)["analysis"].unique()) if len(rows) else []


def _rates(stored: Stored) -> str:
    rows, alpha = stored["false_positives"], percent(stored.targets["alpha"])
    terms, rates = rows["term"].unique(), []
    for analysis, own in rows.groupby("analysis", sort=False):
        worst = extreme(own, own["value"])
        who = f"“{analysis}”" if len(stored.run["analyses"]) > 1 else "This analysis"
        what = f"{worst.term} most often," if len(own) > 1 else worst.term
        rates.append(f"{who} finds {what} in {with_interval(worst)} of {counted(worst.n, 'fit')}.")
    null = "every effect set to 0, a valid test still finds each"
    if len(terms) == 1:
        null = f"{terms[0]} set to 0, a valid test still finds it"
    return paragraph(f"With {null} in {alpha} of data sets.", *rates)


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
    if worst.name in _too_high(stored, rows).index:
        return f"{highest}, which is above the tolerance: be wary of that design."
    return highest + ", which chance can explain" * bool(worst.value > _tolerance(stored)) + "."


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
    both["gap"] = (both["value"] - both["value_other"]).abs()
    clauses = []
    if len(real := real_effects(where(both, level="population", metric="detection"), stored.run)):
        row = extreme(real, real["gap"])
        clauses.append(
            f"detects {row.term} in {percent(row.value_other)} of fits against {percent(row.value)}"
            + f" where the two differ most{stored.at(row.design)}" * (len(real) > 1)
            + ", but given its false positives that is no real power" * (other in _inflated(stored))
        )
    tests = stored.rows("agreement", analysis=other, level="population", term=stored.run["effects"])
    if len(same := tests["same_decision"].dropna().sort_values()):
        clauses.append(f"agrees on significance in {spanned(map(percent, same))} of data sets")
    if len(errors := where(both, level="subject", metric="rmse")):
        ratios = spanned(map(fixed, (errors["value_other"] / errors["value"]).sort_values()))
        clauses.append(f"has {ratios} times the error in subjects’ values (RMSE)")
    if len(ranks := where(both, metric="r")):
        row = extreme(ranks, ranks["gap"])
        clauses.append(
            f"reaches r = {fixed(row.value_other)} against {fixed(row.value)} for {row.term}"
            + f" where the two differ most{stored.at(row.design)}" * (len(ranks) > 1)
        )
    return f"Beside “{stored.judged}”, “{other}” {'. It '.join(clauses)}." * bool(clauses)


def _side_by_side(stored: Stored, rows: pd.DataFrame, title: str, scale: Scale) -> Figure | None:
    """Every analysis at the smallest and the largest design that has the metric."""
    if rows.empty or rows["analysis"].nunique() < 2:
        return None
    designs = [design for design in stored.extremes if design in set(rows["design"])]
    rows = rows.drop(columns="truth").assign(label=rows["analysis"])
    groups = list(where(rows, design=designs).groupby("term", sort=False))
    panels = [
        plots.dots(
            str(term), {stored.design_label(d): where(own, design=d) for d in designs}, scale
        )
        for term, own in groups[: figures.MOST_PANELS]
    ]
    reading = paragraph(
        "Bars are 95% Monte Carlo intervals.", figures.left_out(len(panels), len(groups), "panels")
    )
    return Figure(title, panels, reading, stored.legend(designs)) if panels else None


def agreement(stored: Stored) -> Section | None:
    rows, pairs = stored.rows("metrics", level=["population", "subject"]), stored["agreement"]
    if pairs.empty:
        return None
    others = [analysis["name"] for analysis in stored.run["analyses"][1:]]
    tests = where(rows, level="population", metric="detection", term=stored.run["effects"])
    cells = {
        "analysis": pairs["analysis"],
        "quantity": map(name_of, pairs.assign(group="").itertuples()),
        "correlation of estimates": map(number, pairs["correlation"]),
        "mean difference": map(number, pairs["difference"].round(9)),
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

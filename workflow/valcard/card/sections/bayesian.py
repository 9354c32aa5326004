"""The checks that only a model with priors has: calibration, the prior, identifiability."""

import pandas as pd

from valcard.card import figures, plots
from valcard.card.blocks import Block, Figure, Section, Table
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, extreme, name_of, where
from valcard.card.tables import share_cell
from valcard.card.words import (
    MISSING,
    counted,
    fixed,
    given,
    in_sentence,
    listed,
    number,
    paragraph,
    with_error,
    with_interval,
)
from valcard.scoring.verdicts import worst_first

_MOST_ECDFS = 15


def _drawn(stage: dict[str, float]) -> str:
    return (
        f"{counted(stage['simulations'], 'data set')} of {counted(stage['subjects'], 'subject')} "
        f"and {counted(stage['trials'], 'trial')}"
    )


def calibration(stored: Stored) -> Section | None:
    rows, stage = stored["calibration"], stored.run["calibration"]
    if rows.empty:
        return None
    judged = stored.rows("comparisons", check="calibration")
    outside = where(judged, outcome="failed")["quantity"]
    finding = (
        f"The ranks stay inside the band for {'every' if len(judged) > 1 else 'the one'} quantity."
    )
    if len(outside):
        finding = f"The ranks leave the band for {listed(outside)}: the posterior is wrong."
    drawn = where(rows, quantity=list(worst_first(judged)["quantity"][:_MOST_ECDFS]))
    panels = [
        plots.ecdf_difference(str(name), own) for name, own in drawn.groupby("quantity", sort=False)
    ]
    reading = paragraph(
        "The line is the cumulative share of ranks minus that of uniform ranks. A correct fit "
        "leaves the band anywhere, in any panel, on at most one card in twenty. A hump means "
        "estimates are too high and a dip too low; up then down means posteriors are too narrow, "
        "and down then up too wide.",
        figures.left_out(len(panels), len(judged), "panels, those with the largest gaps,"),
    )
    shown = pd.DataFrame(
        {
            "quantity": judged["quantity"],
            "outcome": judged["outcome"],
            "largest gap": judged["value"].map(fixed),
            "band at its widest": judged["tolerance"].map(fixed),
            "simulations": judged["n"].map(given),
        }
    )
    blocks: list[Block] = [
        f"{finding} Simulation-based calibration drew true values from the prior, for "
        f"{_drawn(stage)}, and ranked each among its posterior draws. If the fit is right, every "
        "rank is equally likely. This tests the code, not whether the model suits real data.",
        Figure("Ranks of the true values", panels, reading),
        f"Calibration ran with settings of its own. {stage['method']}"
        * (stage["method"] != stored.run["analyses"][0]["method"]),
        Table("The calibration numbers", shown, rows),
    ]
    return Section("Calibration", "Does the fit compute the right posterior?", blocks)


def prior(stored: Stored) -> Section | None:
    rows, statistics = stored["prior"], stored.run["model"]["statistics"]
    if rows.empty:
        return None
    labels = [statistics.get(name, {}).get("label", name) for name in rows["statistic"]]
    each, panels, findings = list(rows.assign(label=labels).itertuples()), [], []
    for row in each:
        ends = [end for end in (row.plausible_from, row.plausible_to) if pd.notna(end)]
        if ends:
            findings.append(
                f"Under the prior, {in_sentence(row.label)} is outside the plausible range, "
                f"{given(ends[0])} to "
                f"{given(ends[1])}, for {with_interval(row)} of subjects."
            )
        if len(bins := stored.rows("prior_histograms", statistic=row.statistic)):
            scale = Scale(row.label, log=statistics.get(row.statistic, {}).get("log_axis", False))
            marks = [end for end in ends if abs(end) < float("inf") and (end > 0 or not scale.log)]
            panels.append(plots.histogram(row.label, bins, ["share"], scale, marks))
    typical = (
        f"{in_sentence(row.label)} from {number(row.q05)} to {number(row.q95)}" for row in each
    )
    shown = pd.DataFrame(
        {
            "statistic": labels,
            "5%": rows["q05"].map(number),
            "median": rows["median"].map(number),
            "95%": rows["q95"].map(number),
            "implausible": [share_cell(row) if pd.notna(row.value) else MISSING for row in each],
        }
    )
    reading = (
        f"Subjects from {_drawn(stored.run['prior'])}, drawn from the prior alone. Dashed lines "
        "bound "
        "the plausible range. The outermost bars also hold the most extreme 0.5% on their side."
    )
    blocks: list[Block] = [
        paragraph(*findings, f"The middle 90% of simulated subjects have {listed(typical)}."),
        Figure("What the prior predicts", panels, reading) if panels else None,
        Table("The prior’s numbers", shown, rows),
    ]
    return Section("Prior", "Does the prior predict plausible data?", blocks)


def identifiability(stored: Stored) -> Section | None:
    rows, limit = stored["identifiability"], stored.study["criteria"]
    if rows.empty:
        return None
    names = [row.term if row.metric == "tradeoff" else name_of(row) for row in rows.itertuples()]
    named = rows.assign(label=names)
    shrunk = where(named, metric=["contraction", "quantile_contraction"])
    shifted, pairs = where(named, metric="z"), where(named, metric="tradeoff")
    findings, panels, legend = [], [], []
    if len(shrunk):
        least = extreme(shrunk, -shrunk["value"])
        findings.append(f"the data inform {least.label} least (contraction {number(least.value)})")
    if len(shifted):
        most = extreme(shifted, shifted["value"].abs())
        findings.append(f"{most.label} lies furthest from the truth (mean z {fixed(most.value)})")
    if len(shrunk) and len(shifted):
        both = shifted.merge(shrunk[["label", "value"]].rename(columns={"value": "x"}))
        series = {
            name: where(both, level=level)
            for level, name in (("population", "population values"), ("sd", "SDs"))
        }
        x, y = Scale("contraction", include=(0, 1)), Scale("mean z")
        panels.append(
            plots.points("Contraction against z", series, x, y, (limit["contraction"], limit["z"]))
        )
        legend = list(series)
    if len(pairs):
        pairs = pairs.sort_values("value", key=abs, ascending=False).assign(
            lower=float("nan"), upper=float("nan")
        )
        strongest = pairs.iloc[0]
        findings.append(
            f"the pair {strongest.label} trades off most (posterior correlation "
            f"{fixed(strongest.value)})"
        )
        scale = Scale("mean posterior correlation", include=(-1, 1))
        panels.append(
            plots.dots("Trade-offs", {"": pairs}, scale, [-limit["tradeoff"], limit["tradeoff"]])
        )
    reading = (
        "Contraction is the share of the prior’s variance that the data remove (by interval widths "
        "where the prior has no SD). z is the posterior mean’s distance from the truth in "
        "posterior "
        "SDs. A well identified parameter lies at the right, near z = 0. Two parameters with a "
        "posterior correlation near ±1 cannot be told apart. Broken lines are the tolerances."
    )
    shown = pd.DataFrame(
        {
            "quantity": names,
            "measure": rows["metric"].str.replace("_", " "),
            "mean": list(map(with_error, rows["value"], rows["mcse"])),
            "fits": rows["n"].map(given),
        }
    )
    blocks: list[Block] = [
        f"With {stored.design_name(stored.largest)}, {listed(findings)}.",
        Figure("What the data say about each parameter", panels, reading, legend)
        if panels
        else None,
        Table("The identifiability numbers", shown, rows),
    ]
    return Section("Identifiability", "Do the data inform every parameter?", blocks)

"""How well population values, SDs and correlations are recovered."""

from dataclasses import replace

import pandas as pd

from valcard.card import figures, plots
from valcard.card.blocks import Block, Figure, Section
from valcard.card.canvas import Scale
from valcard.card.stored import Stored, extreme, name_of, where
from valcard.card.tables import is_short, metric_table
from valcard.card.words import (
    counted,
    listed,
    number,
    paragraph,
    part_of,
    percent,
    spanned,
    with_error,
    with_interval,
)

PROFILES = {
    "bias": (
        "Bias",
        Scale("bias"),
        [0.0],
        "Bias is the mean of estimate minus truth; the dashed line is 0.",
    ),
    "rmse": (
        "Typical error",
        Scale("RMSE", include=(0,)),
        [],
        "RMSE is the root of the mean squared error: how far one study’s estimate typically lands "
        "from the truth.",
    ),
    "width": (
        "Interval width",
        Scale("width", include=(0,)),
        [],
        "The mean width of the 95% interval.",
    ),
    "coverage": (
        "Coverage",
        Scale("coverage", share=True, include=(0.8, 1)),
        [0.95],
        "The share of 95% intervals that hold the truth; the dashed line is 95%.",
    ),
    "detection": (
        "Detection",
        Scale("share detected", share=True, include=(0, 1)),
        [],
        "The share of intervals that exclude 0: power, or the false-positive rate where the truth "
        "is 0.",
    ),
}
_COLUMNS = {
    "in_sample": "in the sample",
    "mean_estimate": "mean estimate",
    "bias": "bias",
    "rmse": "RMSE",
    "width": "width",
    "coverage": "coverage",
}
_NOTE = (
    "± is one Monte Carlo standard error. Shares have their 95% interval and the number of fits."
)
_CONTRACTION = (
    "Contraction is 1 − (posterior SD / prior SD)² on the link scale: near 1 when the data decide, "
    "and missing where the prior has no SD."
)
_SAMPLE = "“In the sample” is the mean value among the subjects or items actually drawn."


def profiles(stored: Stored, rows: pd.DataFrame, metrics: dict[str, bool]) -> list[Block]:
    """A profile of each metric, folded unless it maps to True and has few panels."""
    along, blocks = figures.profile_column(stored), list[Block]()
    for metric, shown in metrics.items():
        title, scale, guides, reading = PROFILES[metric]
        reading += " Bars are 95% Monte Carlo intervals. Each panel has its own y axis."
        own = where(rows, metric=metric)
        few = len(own.drop_duplicates(["group", "term"])) <= 4
        blocks.append(
            figures.profile(
                stored,
                own,
                along,
                f"{title} by design",
                scale,
                reading,
                guides,
                folded=not (shown and few),
            )
        )
    return blocks


def _bias(stored: Stored, rows: pd.DataFrame) -> str:
    # An SD of 0 can only be overestimated.
    bias = rows[(rows["metric"] == "bias") & ((rows["level"] != "sd") | (rows["truth"] > 0))]
    if bias.empty:
        return ""
    bias = bias.dropna(subset="mcse")
    if bias.empty:
        return "One fit per design cannot tell bias from chance."
    clear = bias[(bias["lower"] > 0) | (bias["upper"] < 0)]
    if clear.empty:
        return "No bias stands out from Monte Carlo error."
    worst = extreme(clear, (clear["value"] / clear["mcse"]).abs())
    size = f", or {percent(abs(worst.value / worst.truth))} of the truth" if worst.truth else ""
    return (
        f"Bias stands out from Monte Carlo error in {part_of(len(clear), len(bias), 'case')}, "
        "where "
        f"chance alone would give {number(0.05 * len(bias), 2)}. It is clearest for "
        f"{name_of(worst)}{stored.at(worst.design)}: {with_error(worst.value, worst.mcse)}{size}."
    )


def _precision(stored: Stored, rows: pd.DataFrame) -> str:
    errors = where(rows, metric="rmse", design=stored.largest)
    if errors.empty:
        return ""
    if len(errors) > 5 and 0 < (errors["truth"] != 0).sum() <= 5:
        errors = errors[errors["truth"] != 0]
    if len(errors) > 5:
        sizes = spanned(number(value, 2) for value in errors["value"].sort_values())
    else:
        sizes = listed(f"{number(row.value, 2)} for {name_of(row)}" for row in errors.itertuples())
    design = stored.design_name(stored.largest)
    return f"With {design}, a study’s estimate is typically off by {sizes} (RMSE)."


def _distributions(stored: Stored) -> Figure | None:
    rows = stored.rows("distributions", design=stored.largest)
    if rows.empty or rows.groupby("term")["count"].sum().max() < 20:
        return None
    groups, panels = list(rows.groupby("term", sort=False)), []
    for term, bins in groups[: figures.MOST_PANELS]:
        layers = ["count", "detected"] if term in stored.run["effects"] else ["count"]
        panels.append(
            plots.histogram(str(term), bins, layers, Scale("estimate"), bins["truth"].dropna()[:1])
        )
    tested = rows["term"].isin(stored.run["effects"]).any()
    reading = paragraph(
        f"The estimates of all replications with {stored.design_name(stored.largest)}. The dashed "
        "line is the truth.",
        "For an effect, dark bars are the studies that detected it and pale ones those that did "
        "not." * bool(tested),
        figures.left_out(len(panels), len(groups), "panels"),
    )
    return Figure("What single studies would find", panels, reading)


def _overview(stored: Stored, rows: pd.DataFrame, title: str, scale: Scale) -> Figure | None:
    """Mean estimates beside the truth, at the smallest and the largest design."""
    designs = stored.extremes
    means = where(rows, metric="mean_estimate", design=designs)
    if means.empty:
        return None
    spreads = rows.loc[rows["metric"] == "empirical_se", ["design", "group", "term", "value"]]
    means = means.merge(spreads.rename(columns={"value": "spread"}), how="left")
    means = means.assign(
        lower=means["value"] - means["spread"],
        upper=means["value"] + means["spread"],
        label=means["term"].mask(means["group"] == "residual", "residual"),
    )
    panels = [
        plots.dots(
            "Trials" if group == "residual" else f"{str(group).capitalize()}s",
            {stored.design_label(design): where(own, design=design) for design in designs},
            scale,
        )
        for group, own in means.groupby("group", sort=False)
    ]
    reading = (
        "A point is the mean estimate and the black tick the truth. The bar is ± one SD of the "
        "estimates: about two studies in three land on it."
    )
    return Figure(title, panels, reading, stored.legend(designs))


def population(stored: Stored) -> Section | None:
    rows = stored.own("metrics", level="population")
    if where(rows, metric="bias").empty:
        return None
    note = paragraph(_NOTE, f"Estimates are posterior medians. {_CONTRACTION}" * stored.bayesian)
    table = metric_table(
        stored, rows, "The population numbers", _COLUMNS | {"contraction": "contraction"}, note
    )
    drawn = profiles(
        stored, rows, {"bias": True, "width": stored.bayesian, "rmse": False, "coverage": False}
    )
    if table and not any(drawn):
        table = replace(table, folded=not is_short(table.shown))
    blocks = [
        paragraph(_precision(stored, rows), _bias(stored, rows)),
        _distributions(stored),
        *drawn,
        table,
    ]
    return Section("Population", "Are population means and effects recovered?", blocks)


def standard_deviations(stored: Stored) -> Section | None:
    rows = stored.own("metrics", level="sd")
    if rows.empty:
        return None
    zero = dict.fromkeys(map(name_of, where(rows, truth=0, metric="bias").itertuples()))
    boundary = (
        f"The truth is 0 for {listed(zero, 4)}. No estimate can fall below that and no interval "
        "can cover it, so it is left out of coverage, with the correlations and r that depend on "
        "it."
    )
    linked = set(stored.run["model"]["scales"].values()) - {"identity"}
    blocks = [
        paragraph(
            _precision(stored, rows),
            _bias(stored, rows),
            "SDs are on the link scale." * bool(linked),
            boundary * bool(zero),
        ),
        _overview(stored, rows, "Estimated and true SDs", Scale("SD", include=(0,))),
        *profiles(stored, rows, dict.fromkeys(["bias", "rmse", "width", "coverage"], False)),
        metric_table(
            stored,
            rows,
            "The SD numbers",
            _COLUMNS | {"contraction": "contraction"},
            paragraph(_NOTE, _SAMPLE, _CONTRACTION * stored.bayesian),
        ),
    ]
    groups = "subjects and items" if "item" in set(rows["group"]) else "subjects"
    return Section("SDs", f"Is the variation between {groups} recovered?", blocks)


def _detected(stored: Stored, rows: pd.DataFrame) -> str:
    tests = where(rows, metric="detection")
    if tests.empty or (real := tests[tests["truth"] != 0]).empty:
        return ""
    best = extreme(real, real["value"])
    return (
        f"At best{stored.at(best.design)}, the true {best.term} correlation of "
        f"{number(best.truth)} is detected in {with_interval(best)} of {counted(best.n, 'fit')}."
    )


def correlations(stored: Stored) -> Section | None:
    rows = stored.own("metrics", level="correlation")
    # A correlation with a term that does not vary has no true value.
    if rows.empty or (rows := rows.dropna(subset="truth")).empty:
        return None
    pulled = "With little data, a prior pulls a correlation towards 0." * stored.bayesian
    blocks = [
        paragraph(_detected(stored, rows) or _precision(stored, rows), _bias(stored, rows), pulled),
        _overview(
            stored,
            rows,
            "Estimated and true correlations",
            Scale("correlation", include=(-0.5, 0.5)),
        ),
        *profiles(
            stored, rows, {"detection": True, "bias": False, "width": False, "coverage": False}
        ),
        metric_table(
            stored,
            rows,
            "The correlation numbers",
            _COLUMNS | {"detection": "detected"},
            f"{_NOTE} {_SAMPLE}",
        ),
    ]
    return Section("Correlations", "Are the correlations recovered?", blocks)

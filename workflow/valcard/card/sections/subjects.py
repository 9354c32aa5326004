"""How well single subjects are measured."""

import pandas as pd

from valcard.card import answer, figures, plots
from valcard.card.blocks import Figure, Section
from valcard.card.canvas import Scale
from valcard.card.sections.recovery import profiles
from valcard.card.stored import Stored, extreme, where
from valcard.card.tables import metric_table
from valcard.card.words import fixed, listed, paragraph, with_error
from valcard.scoring.grid import lines

_COLUMNS = {
    "r": "r",
    "reliability_true": "reliability, from the truth",
    "reliability_model": "reliability, from the model",
    "reliability_gap": "gap",
    "rmse": "RMSE",
    "coverage": "coverage",
}
_RELIABILITY = (
    "Reliability from the truth is the squared correlation of subjects’ estimates with their true "
    "values, on the link scale. Reliability from the model needs no truth, so a real study can "
    "report it: the variance of the estimates, over itself plus their mean error variance."
)


def _finding(stored: Stored, rows: pd.DataFrame) -> str:
    sentences: list[str] = []
    for design in stored.extremes:
        if len(own := where(rows, metric="r", design=design)):
            each = listed(f"{fixed(row.value)} for {row.term}" for row in own.itertuples())
            what = (
                "r is"
                if sentences
                else "subjects’ estimates correlate with their true values at r ="
            )
            sentences.append(f"With {stored.design_name(design)}, {what} {each}.")
    if len(gaps := where(rows, metric="reliability_gap")):
        worst = extreme(gaps, gaps["value"].abs())
        sentences.append(
            "The reliability that a study would compute from its own fit is furthest from the true "
            f"one for {worst.term}{stored.at(worst.design)}, by "
            f"{with_error(worst.value, worst.mcse)}."
        )
    return paragraph(*sentences)


def _examples(stored: Stored, rows: pd.DataFrame) -> Figure | None:
    varied = list(where(rows, metric="r")["term"].unique())
    designs = stored.extremes if len(varied) <= 3 else stored.largest
    examples = stored.rows("examples", term=varied[:6], design=designs)
    if examples.empty:
        return None
    panels = [
        plots.against_truth(f"{values['term']}{stored.at(values['design'])}", own)
        for values, own in lines(examples, ["design", "term"])
    ]
    reading = paragraph(
        "Each panel is one simulated study: every subject’s estimate and 95% interval against the "
        "true "
        "value. On the dashed line they are equal. A flatter cloud is shrinkage towards the mean, "
        "which is right when each subject’s data say little.",
        figures.left_out(min(len(varied), 6), len(varied), "terms"),
    )
    return Figure("Subjects’ estimates against the truth", panels, reading)


def subjects(stored: Stored) -> Section | None:
    rows = stored.own("metrics", level="subject")
    if rows.empty:
        return None
    along, target = answer.along_size(stored, "r"), stored.targets["r"][0]

    def profile(metric: str, title: str, label: str, reading: str) -> Figure | None:
        return figures.profile(
            stored,
            where(rows, metric=metric),
            along if along in stored.varying else figures.profile_column(stored),
            title,
            Scale(label, include=(0.5, 1)),
            f"{reading} Bars are 95% Monte Carlo intervals.",
            [target] * (metric == "r"),
            folded=metric != "r",
            name=lambda row: row.term,
        )

    plug_in = (
        "These intervals treat the estimated SDs as known, so they tend to be too narrow. Their "
        "coverage is reported and not judged."
    )
    blocks = [
        _finding(stored, rows),
        profile(
            "r",
            "Correlation with the truth by design",
            "r",
            "r says how well one study ranks its subjects. The dashed line is the target, "
            f"{fixed(target)}.",
        ),
        _examples(stored, rows),
        profile(
            "reliability_model", "Reliability by design", "reliability from the model", _RELIABILITY
        ),
        *profiles(stored, rows, {"coverage": False}),
        metric_table(
            stored,
            rows,
            "The subject numbers",
            _COLUMNS,
            paragraph(_RELIABILITY, plug_in * (not stored.bayesian)),
        ),
    ]
    return Section("Subjects", "How well is each subject measured?", blocks)

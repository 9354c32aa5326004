"""Answers to the three open questions on diffusion recovery, from the published tables."""

from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

import pandas as pd

from valcard.card.stored import Stored
from valcard.card.words import fixed, listed, percent, with_interval
from valcard.paths import ROOT
from valcard.results import Results
from valcard.scoring.grid import ALL_TERMS

_TRIALS = 300


def open_questions() -> str:
    stored = Stored(Results(ROOT / "results/published/ezdm-fine-grid"))
    return "\n\n".join([*_sd_bias(stored), *_ndt_intervals(stored), *_trials_needed(stored)])


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _signed(row: Any) -> str:
    return f"{fixed(row.value, 4)} ({fixed(row.lower, 4)} to {fixed(row.upper, 4)})"


def _sd_bias(stored: Stored) -> list[str]:
    bias, coverage = (
        stored.own("metrics", level="sd", metric=metric, trials=_TRIALS)
        for metric in ("bias", "coverage")
    )
    corrected = NormalDist().inv_cdf(1 - 0.025 / len(bias))
    above = bias[bias["value"] > corrected * bias["mcse"]]
    largest = (bias["upper"] / bias["truth"]).max()
    named = listed(
        f"{term} ({listed(map(str, rows['subjects']))} subjects)"
        for term, rows in above.groupby("term", observed=True)
    )
    shares = above["value"] / above["truth"]
    size = f"by {percent(shares.min())} to {percent(shares.max())}"
    return [
        f"## 1. Are between-subject SDs overestimated at {_TRIALS} trials?",
        (f"**Yes, {size}, for {named}.** " if len(above) else "**Not detectably.** ")
        + f"That allows for the {len(bias)} comparisons below. Each has {bias['n'].min():.0f} "
        f"replications, and no interval reaches above {percent(largest)} "
        f"of the true SD. The 95% intervals of the SDs covered the truth in "
        f"{percent(coverage['value'].mean())} of these fits.",
        _table(
            ["Subjects", "SD of", "Truth", "Bias of the median", "Coverage of 95% intervals"],
            (
                (row.subjects, row.term, row.truth, _signed(row), with_interval(covered))
                for row, covered in zip(bias.itertuples(), coverage.itertuples(), strict=True)
            ),
        ),
    ]


def _ndt_intervals(stored: Stored) -> list[str]:
    (pooled,) = stored.own("coverage", level="population", term="ndt", nominal=0.5).itertuples()
    by_design = stored.own("metrics", level="population", term="ndt", metric="coverage50")
    answer = "Yes." if pooled.lower > 0.5 else "No." if pooled.upper >= 0.5 else "No, too narrow."
    return [
        "## 2. Are the 50% intervals of the population ndt too wide?",
        f"**{answer}** Over {pooled.n:,} fits they covered the truth {with_interval(pooled)} "
        "of the time, where the right width gives 50%. The earlier study saw 42 of 60.",
        _table(
            ["Trials", *(f"{count} subjects" for count in by_design["subjects"].unique())],
            (
                (trials, *map(with_interval, rows.itertuples()))
                for trials, rows in by_design.groupby("trials")
            ),
        ),
    ]


def _crossing(row: Any) -> str:
    if pd.isna(row.crossing):
        return "outside the grid"
    ends = (row.crossing_lower, row.crossing_upper)
    lower, upper = ("the grid's edge" if pd.isna(end) else f"{end:.0f}" for end in ends)
    return f"{row.crossing:.0f} ({lower} to {upper})"


def _trials_needed(stored: Stored) -> list[str]:
    answers = stored.rows(
        "answers", target="r", along="trials", term=ALL_TERMS, threshold=[0.7, 0.8]
    )
    answers = answers.sort_values(["threshold", "subjects"])
    enough = answers.groupby("threshold")["smallest"].max(skipna=False)
    return [
        "## 3. Does r ≥ 0.70 need 100 or 300 trials, and how many does 0.80 need?",
        f"**{enough[0.7]:.0f} trials are enough for 0.70, and {enough[0.8]:.0f} for 0.80.** "
        "These are the smallest simulated numbers at which the lower bound of r reaches the "
        "threshold for all three parameters, with either number of subjects. A monotone curve "
        "through the grid places the crossing itself.",
        _table(
            ["r", "Subjects", "Smallest simulated", "Crossing", "Limited by"],
            (
                (
                    fixed(r.threshold),
                    int(r.subjects),
                    fixed(r.smallest, 0),
                    _crossing(r),
                    r.limiting_term,
                )
                for r in answers.itertuples()
            ),
        ),
    ]

"""The `answers` table: the smallest design, or effect, that meets each target."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from valcard.rows import Floats
from valcard.scoring import curves
from valcard.scoring.grid import (
    ALL_TERMS,
    SIZES,
    Run,
    design_frame,
    effect_columns,
    judged_analysis,
    lines,
    real_effects,
    varying_columns,
)
from valcard.scoring.uncertainty import Z
from valcard.scoring.verdicts import round_up

COLUMNS = [
    *("target", "threshold", "term", "along", "smallest", "status", "below", "smallest_by_value"),
    *("smallest_with_coverage", "crossing", "crossing_lower", "crossing_upper"),
    *("limiting_term", "at", "value", "lower", "upper", "n", "needed"),
]
_MEASURE = ["value", "lower", "upper", "n"]


@dataclass(frozen=True)
class _Question:
    target: str
    threshold: float
    rows: pd.DataFrame
    """The metric that must meet the threshold, by design and term."""


@dataclass(frozen=True)
class _Line:
    """One term's metric at rising values of a design column."""

    term: str
    value: Floats
    lower: Floats
    upper: Floats
    n: Floats
    crossings: Floats


def answers_table(metrics: pd.DataFrame, assurance: pd.DataFrame, run: Run) -> pd.DataFrame:
    own = metrics[metrics["analysis"] == judged_analysis(run)]
    designs = design_frame(run).assign(
        covers=lambda frame: ~frame["design"].isin(_miscovering(own))
    )
    sizes = [column for column in varying_columns(run) if column in SIZES] or ["subjects"]
    answers: list[dict[str, Any]] = []
    for question in _questions(own, assurance, run):
        grid = designs
        if question.target == "assurance":
            grid = designs[designs["design"].isin(question.rows["design"])]
            grid = grid.assign(**{effect_columns(run)[question.rows["term"].iloc[0]]: np.nan})
        for along in sizes:
            answers += _answers_along(question, along, grid, run)
        for term, along in effect_columns(run).items() if question.target == "power" else ():
            # A sweep through 0 is answered on the side that reaches further.
            side = np.sign(max(designs[along], key=lambda effect: (abs(effect), effect)))
            one = _Question(
                "power", question.threshold, question.rows[question.rows["term"] == term]
            )
            answers += _answers_along(one, along, designs[designs[along] * side > 0], run)
    table = pd.DataFrame(answers, columns=[*run["design_columns"], *COLUMNS])
    text = ["target", "term", "along", "status", "limiting_term"]
    return table.astype({column: str if column in text else float for column in table})


def _miscovering(metrics: pd.DataFrame) -> pd.Series:
    """The designs where a population term's coverage is over one MCSE from 0.95."""
    rows = metrics[(metrics["level"] == "population") & (metrics["metric"] == "coverage")]
    return rows["design"][(rows["value"] - 0.95).abs() > np.sqrt(0.95 * 0.05 / rows["n"])]


def _questions(metrics: pd.DataFrame, assurance: pd.DataFrame, run: Run) -> Iterator[_Question]:
    targets = run["study"]["targets"]
    population = metrics[metrics["level"] == "population"]
    tests = population[population["metric"] == "detection"]
    yield _Question("power", targets["power"], real_effects(tests, run))
    for _, rows in assurance.groupby("term", sort=False):
        yield _Question("assurance", targets["power"], rows)
    for threshold in dict.fromkeys(targets["r"]):
        yield _Question("r", threshold, metrics[metrics["metric"] == "r"])
    if width := targets["width"]:
        widths = population[population["metric"] == "width"]
        by_term = width if isinstance(width, dict) else dict.fromkeys(widths["term"], width)
        for threshold, rows in widths.groupby(widths["term"].map(by_term), sort=False):
            yield _Question("width", threshold, rows)


def _answers_along(
    question: _Question, along: str, designs: pd.DataFrame, run: Run
) -> Iterator[dict[str, Any]]:
    alpha, seeds = run["study"]["targets"]["alpha"], count()
    level = float(curves.signal(question.target, question.threshold, alpha))
    measures = {}
    for term, rows in question.rows.groupby("term", sort=False):
        measures[term] = np.full((len(run["designs"]), len(_MEASURE)), np.nan)
        measures[term][rows["design"]] = rows[_MEASURE]
    held = [column for column in run["design_columns"] if column != along]
    for values, points in lines(designs.sort_values(along, key=abs, kind="stable"), held):
        grid, indices = points[along].to_numpy(dtype=float), points["design"].to_numpy()
        x = np.sqrt(grid) if along in SIZES else np.abs(grid)
        found = []
        for term, measure in measures.items():
            value, lower, upper, n = measure[indices].T
            if (known := ~np.isnan(value)).any():
                cautious = upper if question.target == "width" else lower
                drawn = curves.plausible_curves(
                    question.target,
                    x[known],
                    value[known],
                    cautious[known],
                    n[known],
                    alpha,
                    next(seeds),
                )
                found.append(
                    _Line(term, value, lower, upper, n, curves.crossings(x[known], drawn, level))
                )
        groups = [(line.term, [line]) for line in found]
        if found and along in SIZES and question.target != "assurance":
            groups.append((ALL_TERMS, found))
        for term, group in groups:
            asked = {"target": question.target, "threshold": question.threshold, "along": along}
            answer = _grid_answer(question, grid, group, points["covers"].to_numpy())
            crossing = (
                _crossing(group) ** 2 if along in SIZES else _crossing(group) * np.sign(grid[0])
            )
            ends = dict(
                zip(("crossing", "crossing_lower", "crossing_upper"), crossing, strict=True)
            )
            yield {**values, **asked, "term": term, **answer, **ends}


def _first_lasting(holds: np.ndarray) -> int:
    """The first index from which all hold; the length if the last does not."""
    return int(np.flatnonzero(~holds).max(initial=-1)) + 1


def _grid_answer(
    question: _Question, grid: Floats, group: list[_Line], covers: np.ndarray
) -> dict[str, Any]:
    """The answer for all of the group's terms together."""
    sign = -1 if question.target == "width" else 1
    value, lower, upper = (
        sign * (np.array([getattr(line, name) for line in group]) - question.threshold)
        for name in ("value", "lower", "upper")
    )
    cautious, hopeful = (upper, lower) if sign < 0 else (lower, upper)
    first = _first_lasting((cautious >= 0).all(axis=0))
    padded = np.append(grid, np.nan)
    at = min(first, len(grid) - 1)
    worst = int(np.argmin(np.nan_to_num(value[:, at], nan=-np.inf)))
    line, needed = group[worst], np.nan
    if first < len(grid):
        status = "met" if first else "met at the smallest design"
    elif (hopeful[:, -1] < 0).any():
        status = "not reached"
    else:
        status = "undecided"
        if gap := abs(value[worst, -1]):
            facing = cautious if value[worst, -1] > 0 else hopeful
            margin = abs(facing[worst, -1] - value[worst, -1])
            if question.target == "power":
                # Wilson's interval excludes a share by that share's own standard error.
                margin = Z * np.sqrt(question.threshold * (1 - question.threshold) / line.n[-1])
            needed = round_up(np.maximum(line.n[-1] * (margin / gap) ** 2, line.n[-1] + 1))
    return {
        "smallest": padded[first],
        "status": status,
        "below": padded[first - 1],
        "smallest_by_value": padded[_first_lasting((value >= 0).all(axis=0))],
        "smallest_with_coverage": next(iter(grid[first:][covers[first:]]), np.nan),
        "limiting_term": line.term,
        "at": grid[at],
        **{name: getattr(line, name)[at] for name in _MEASURE},
        "needed": needed,
    }


def _crossing(group: list[_Line]) -> Floats:
    """Where the last term crosses, with a 95% interval. What lies outside the grid is missing."""
    last = np.max([line.crossings for line in group], axis=0)
    found = np.r_[last[0], np.quantile(last[1:], [0.025, 0.975], method="nearest")]
    return np.where(np.isfinite(found) & np.isfinite(last[0]), found, np.nan)

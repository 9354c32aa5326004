"""The designs of a run, as scoring and the card see them in `run.json`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

type Run = Mapping[str, Any]

SIZES = ("subjects", "trials", "items")
QUANTITY = ["analysis", "level", "group", "term"]
ALL_TERMS = "(all)"


def judged_analysis(run: Run) -> str:
    return str(run["analyses"][0]["name"])


def flatten(mapping: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their paths, as design columns are named."""
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def design_frame(run: Run, key: str = "designs") -> pd.DataFrame:
    """The design columns and `design`, one row per design."""
    frame = pd.DataFrame([design["values"] for design in run[key]], columns=run["design_columns"])
    return frame.assign(design=range(len(frame)))


def with_design_columns(table: pd.DataFrame, run: Run, key: str = "designs") -> pd.DataFrame:
    return design_frame(run, key).merge(table, on="design")


def varying_columns(run: Run) -> list[str]:
    return [
        column
        for column in run["design_columns"]
        if len({design["values"][column] for design in run["designs"]}) > 1
    ]


def lines(
    table: pd.DataFrame, held: Iterable[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows that share a value in each held column, with those values."""
    if columns := list(held):
        for values, rows in table.groupby(columns, sort=False, dropna=False):
            yield dict(zip(columns, values, strict=True)), rows
    elif len(table):
        yield {}, table


def _is_zero(term: str, design: Mapping[str, Any]) -> bool:
    """Whether an effect is truly 0. A factor's name stands for all of its contrasts."""
    contrasts = re.compile(":".join(rf"{re.escape(part)}(\[[^:]*\])?" for part in term.split(":")))
    population = design["truth"].get("population", {})
    return not any(value and contrasts.fullmatch(name) for name, value in population.items())


def real_effects(rows: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The rows of effects that are not 0 at their design."""
    real = [
        term in run["effects"] and not _is_zero(term, run["designs"][design])
        for term, design in zip(rows["term"], rows["design"], strict=True)
    ]
    return rows.loc[real]


def effect_columns(run: Run) -> dict[str, str]:
    """The design column that sweeps each effect. The study may have spelt its term otherwise."""

    def letters(term: str) -> list[str]:
        return sorted(part.strip() for part in re.split(r"[.:]", term))

    return {
        term: column
        for column in varying_columns(run)
        for term in run["effects"]
        if column.startswith("population.")
        and letters(column.removeprefix("population.")) == letters(term)
    }


def extreme_designs(run: Run) -> tuple[int, int]:
    """The smallest and the largest design, at the middle of whatever else varies.

    A swept effect is taken nearest to a pilot's estimate, or amid its values other than 0.
    """
    pilots = run["study"]["targets"]["assurance"]
    effects = {column: pilots.get(term) for term, column in effect_columns(run).items()}

    def pick(end: int) -> int:
        designs = design_frame(run)
        for column in varying_columns(run):
            values = sorted(set(designs[column]))
            if column in effects:
                values = [value for value in values if value] or values
            if pilot := effects.get(column):
                values = [min((abs(value - pilot["estimate"]), value) for value in values)[1]]
            chosen = values[end if column in SIZES else (len(values) - 1) // 2]
            designs = designs[designs[column] == chosen]
        return int(designs["design"].iloc[0])

    return pick(0), pick(-1)


def quantity_name(level: str, group: str, term: str) -> str:
    """How sentences and tables name an estimated quantity."""
    if level == "sd":
        return "residual SD" if group == "residual" else f"{group} SD of {term}"
    if level == "correlation":
        return f"{group} correlation {term}"
    return f"subjects’ {term}" if level == "subject" else term

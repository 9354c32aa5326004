"""The tables that a card is made from, and the names of their designs."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from valcard.card.words import counted, listed, number
from valcard.results import Results
from valcard.scoring import grid
from valcard.scoring.summaries import SUMMARY_TABLES

TABLES = (*SUMMARY_TABLES, "fits")
"""With `run.json`, all that the card reads. One that does not apply to a study is absent."""


class Stored:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.run = results.run
        self._tables = {"verdicts": results.read("verdicts")}
        self.study = self.run["study"]
        self.targets = self.study["targets"]
        self.judged = grid.judged_analysis(self.run)
        self.bayesian = bool(self.run["analyses"][0]["bayesian"])
        self.varying = grid.varying_columns(self.run)
        self.varying_sizes = [column for column in self.varying if column in grid.SIZES]
        self.varying_truths = [column for column in self.varying if column not in grid.SIZES]
        self.swept_effects = grid.effect_columns(self.run)
        self.smallest, self.largest = grid.extreme_designs(self.run)

    @property
    def extremes(self) -> list[int]:
        return list(dict.fromkeys([self.smallest, self.largest]))

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A table. An absent one has no rows and no columns."""
        if name not in self._tables:
            present = name in TABLES and self._results.has(name)
            self._tables[name] = self._results.read(name) if present else pd.DataFrame()
        return self._tables[name]

    def rows(self, name: str, **wanted: Any) -> pd.DataFrame:
        """A table's rows that have the wanted value, or one of a list, in each column."""
        return where(self[name], **wanted)

    def own(self, name: str, **wanted: Any) -> pd.DataFrame:
        """The same, of the analysis that the card judges."""
        return self.rows(name, analysis=self.judged, **wanted)

    def values(self, design: int) -> dict[str, float]:
        return dict(self.run["designs"][design]["values"])

    def column_name(self, column: str) -> str:
        kind, _, rest = column.partition(".")
        part, _, term = rest.partition(".")
        if kind == "population":
            return rest
        if part in ("sd", "correlation"):
            return grid.quantity_name(part, kind, term)
        return "share of lost trials" if column == "missing" else column

    def setting(self, column: str, value: float, prose: bool = False) -> str:
        if column in grid.SIZES:
            return counted(value, column.removesuffix("s"))
        name, shown = self.column_name(column), number(value, 4)
        if prose and column in self.swept_effects.values():
            return f"a true {name} effect of {shown}"
        return f"{name} = {shown}"

    def settings(self, values: Mapping[str, Any], prose: bool = False) -> str:
        """The columns that vary, as a label; or all columns, as part of a sentence."""
        columns = self.run["design_columns"] if prose else self.varying
        known = [self.setting(c, values[c], prose) for c in columns if pd.notna(values.get(c))]
        return listed(known) if prose else ", ".join(known)

    def design_name(self, design: int) -> str:
        return self.settings(self.values(design), prose=True)

    def design_label(self, design: int) -> str:
        return self.settings(self.values(design))

    def legend(self, designs: Iterable[int]) -> list[str]:
        return [self.design_label(design) for design in designs if self.varying]

    def at(self, design: int) -> str:
        """Where in the grid something was seen, to follow a clause. Empty for a single design."""
        return f" ({self.design_label(design)})" if self.varying else ""

    def typical(self, rows: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
        """The rows that are nearest to the largest design in these columns."""
        for column in columns:
            if rows[column].notna().any():
                distance = (rows[column] - self.values(self.largest)[column]).abs()
                rows = rows[rows[column] == extreme(rows, -distance)[column]]
        return rows


def where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    for column, value in wanted.items():
        if len(table):
            table = table[table[column].isin(value if isinstance(value, list) else [value])]
    return table


def name_of(row: Any) -> str:
    return grid.quantity_name(row.level, row.group, row.term)


def extreme(rows: pd.DataFrame, by: "pd.Series[float]") -> Any:
    """The row at which `by` is largest."""
    return rows.iloc[by.fillna(float("-inf")).argmax()]

"""The tables that a card is made from, and the names of their designs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from valcard.card.words import counted, given, listed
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
        self.swept_effects = grid.effect_columns(self.run)
        self.smallest, self.largest = grid.extreme_designs(self.run)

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

    def setting(self, column: str, value: float) -> str:
        if column in grid.SIZES:
            return counted(value, column.removesuffix("s"))
        return f"{self.column_name(column)} = {given(value)}"

    def settings(self, values: Mapping[str, Any], varying_only: bool = True) -> str:
        """Such as "20 subjects and 30 trials". Columns without a value are left out."""
        columns = self.varying if varying_only else self.run["design_columns"]
        known = [column for column in columns if pd.notna(values.get(column))]
        return listed(self.setting(column, values[column]) for column in known)

    def design_name(self, design: int) -> str:
        return self.settings(self.values(design), varying_only=False)

    def at(self, design: int) -> str:
        """Where in the grid something was seen, to follow a clause. Empty for a single design."""
        return f" with {self.settings(self.values(design))}" if self.varying else ""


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

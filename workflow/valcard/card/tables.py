"""Stored tables, formatted for reading."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from valcard.card.blocks import Table
from valcard.card.stored import Stored, name_of
from valcard.card.words import MISSING, SHARES, given, number, with_error, with_interval

MOST_ROWS = 120
"""The page shows no more rows of a table. Its download holds them all."""
_FEW_ROWS = 12


def by_design(stored: Stored, rows: pd.DataFrame, cells: Mapping[str, Any]) -> pd.DataFrame:
    """The design columns that vary, then the given columns, each with a value per row."""
    varying = [column for column in stored.varying if column in rows and rows[column].notna().any()]
    columns = [(stored.column_name(column), map(given, rows[column])) for column in varying]
    # A user's term may share its name with another column, so names are set last.
    columns += cells.items()
    table = pd.DataFrame({place: list(values) for place, (_, values) in enumerate(columns)})
    return table.set_axis([name for name, _ in columns], axis=1)


def share_cell(row: Any) -> str:
    return f"{with_interval(row)} of {given(row.n)}"


def _cell(row: Any) -> str:
    if row.metric in SHARES:
        return share_cell(row)
    return with_interval(row, False) if row.metric == "r" else with_error(row.value, row.mcse)


def metric_table(
    stored: Stored, rows: pd.DataFrame, title: str, columns: Mapping[str, str], note: str = ""
) -> Table | None:
    """A row per design and quantity, and a column for each of the named metrics that exists."""
    if rows.empty:
        return None
    key = ["design", "analysis", "level", "group", "term"]
    named = rows[rows["metric"].isin(list(columns))]
    if named.empty:
        return None
    heads = named.drop_duplicates(key)[: MOST_ROWS + 1]
    found = {
        (*row[: len(key)], row.metric): _cell(row)
        for row in heads[key].merge(named, on=key).itertuples(index=False)
    }
    cells: dict[str, Any] = (
        {"analysis": heads["analysis"]} if rows["analysis"].nunique() > 1 else {}
    )
    cells["quantity"] = map(name_of, heads.itertuples())
    if heads["truth"].notna().any():
        cells["truth"] = map(number, heads["truth"])
    keys = list(heads[key].itertuples(index=False, name=None))
    for metric, heading in columns.items():
        if any((*each, metric) in found for each in keys):
            cells[heading] = [found.get((*each, metric), MISSING) for each in keys]
    return Table(title, by_design(stored, heads, cells), rows, note)


def is_short(rows: pd.DataFrame) -> bool:
    """Whether a table is short enough to stand unfolded."""
    return len(rows) <= _FEW_ROWS

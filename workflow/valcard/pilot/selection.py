"""Choosing rows. A filter is matched against one pattern and is never evaluated as code."""

import operator
import re

import pandas as pd

from valcard.errors import InputError, suggest
from valcard.pilot.numerals import MISSING
from valcard.pilot.options import Options, listed
from valcard.pilot.table import Table, folded

_FILTER = re.compile(r"(.+?)(==|!=|<=|>=|<|>|=)(.*)", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def apply_filters(table: Table, options: Options) -> None:
    written = {}
    for text in listed(options.keep):
        if not (parts := _FILTER.fullmatch(text)):
            raise InputError(
                f"cannot read the filter '{text}'. Write COLUMN, one of == != < <= > >=, and a "
                "value, as in 'block != practice'."
            )
        column, test, value = table.column(_unquoted(parts[1])), parts[2], parts[3]
        # Values are looked up before any row goes, so that one filter cannot hide another's.
        written[text] = (column, test, value, None if test in _ORDER else _is(table, column, value))
    for text, (column, test, value, equal) in written.items():
        if equal is None:
            passes = _ORDER[test](table.numbers(column), _bound(text, value))
        else:
            passes = (~equal if test == "!=" else equal)[table.cells.index]
        table.drop(~passes, f"that fail '{text}'")


def _unquoted(text: str) -> str:
    return text.strip().strip("'\"`")


def _bound(text: str, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise InputError(
            f"the filter '{text}' must end in one number. Give each test its own --keep."
        ) from None


def _is(table: Table, column: str, values: str) -> pd.Series:
    """Which rows hold one of the comma-separated values. A value that none holds is a typo."""
    texts = table.texts(column)
    known = list(texts.cat.categories)
    chosen = []
    for value in map(_unquoted, [values] if _unquoted(values) in known else values.split(",")):
        found = [""] if value in MISSING else [t for t in known if folded(t) == folded(value)]
        found = found or [text for text in known if _same_number(text, value)]
        if not found:
            raise InputError(
                f"a filter names '{value}', which column '{column}' never holds. "
                f"{suggest(value, known[:40])}"
            )
        chosen += found
    return texts.isin(chosen)


def _same_number(text: str, value: str) -> bool:
    """0.5 matches `0,50`. Whole numbers match as written, since they may be ids."""
    try:
        return "." in value and float(text.replace(",", ".")) == float(value)
    except ValueError:
        return False


def trimmed(table: Table, values: pd.Series, trim: tuple[float, float] | None) -> pd.Series:
    """The values, with NaN for those outside the trim. Counts these and the missing ones."""
    table.count_lost(values.isna(), f"with no value in '{values.name}'")
    if trim is not None:
        low, high = trim
        kept = values.between(low, high)
        if not kept.any():
            raise InputError(
                f"--trim {low:g} {high:g} leaves nothing of column '{values.name}', which runs "
                f"from {values.min():g} to {values.max():g}. Give LOW and HIGH in that unit."
            )
        table.count_lost(values < low, f"with '{values.name}' below {low:g}")
        table.count_lost(values > high, f"with '{values.name}' above {high:g}")
        values = values.where(kept)
    return values


def complete_rows(table: Table, columns: list[str]) -> None:
    """Drops the rows that cannot be placed in the design, such as PsychoPy's instruction rows."""
    for column in columns:
        table.drop(table.texts(column) == "", f"with no value in '{column}'")


def check_varies(values: pd.Series, what: str, cure: str) -> None:
    distinct = values.dropna().unique()
    if len(distinct) == 0:
        raise InputError(f"column '{values.name}' has no values. {cure}")
    if len(distinct) == 1:
        raise InputError(f"{what}: column '{values.name}' is always {distinct[0]}. {cure}")


def check_subjects(ids: pd.Series) -> None:
    check_varies(ids, "there is only one subject", "Put all subjects' data in one file.")

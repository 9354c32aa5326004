"""A user's table: its columns by name, read as numbers or labels, and a record of what is lost."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from valcard.errors import InputError, suggest
from valcard.pilot import numerals
from valcard.pilot.formats import check_rows, numbered, read_cells
from valcard.pilot.options import Options

type Source = str | Path | pd.DataFrame

SLIP_SHARE = 0.1
"""A spelling that is rarer than this, beside the usual one, is taken for a typing slip."""
_TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt|mittelwert):?")


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")


def name_key(name: str) -> str:
    """Makes `Subj ID`, `subj.id` and `subj_id` the same."""
    return re.sub(r"[\W_]", "", folded(name)) or name


def some(names: Iterable[str], most: int = 40) -> str:
    names = list(names)
    return ", ".join(f"{name:.60}" for name in names[:most]) + (", ..." * (len(names) > most))


class Table:
    """Raises InputError without the file's name, which the caller adds."""

    def __init__(self, source: Source, options: Options) -> None:
        if isinstance(source, pd.DataFrame):
            check_rows(len(source))
            cells, separator = numbered(source), ""
        else:
            cells, separator = read_cells(Path(source), options)
        self.notes: list[str] = []
        self._decimal = options.decimal
        self._usual_mark = numerals.usual_mark(cells, separator)
        names = [unicodedata.normalize("NFC", str(name)).strip() for name in cells.columns]
        self.cells = cells.set_axis(names, axis="columns").loc[:, [bool(name) for name in names]]
        self.cells = self.cells.rename(
            columns={self.column(old): new for old, new in options.rename.items()}
        )
        self._drop_empty_rows()
        if not len(self.cells):
            raise InputError("there are no rows of data below the header. Export the data again.")

    def _drop_empty_rows(self) -> None:
        empty = self.cells
        for at in range(empty.shape[1]):
            empty = empty[_stripped(empty.iloc[:, at]) == ""]
        if len(empty):
            self.cells = self.cells.drop(empty.index)

    def matching(self, name: str) -> list[str]:
        """The columns of that name or, if there is none, those that differ only in spelling."""
        exact = [column for column in self.cells if column == name]
        return exact or [column for column in self.cells if name_key(column) == name_key(name)]

    def column(self, name: str) -> str:
        found = self.matching(name)
        if len(found) > 1:
            raise InputError(f"several columns are named '{name}': {some(found)}. Rename one.")
        if not found:
            cure = suggest(name, self.cells)
            nearest = f"{cure} " if cure.startswith("Did") else ""
            raise InputError(f"there is no column '{name}'. {nearest}{self.listing()}")
        return found[0]

    def listing(self) -> str:
        return f"The columns are: {some(self.cells, 200)}."

    def is_numeric(self, column: str) -> bool:
        cells = self.cells[column]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return False
        return _holds_numbers(cells) or numerals.mostly_numbers(_stripped(cells))

    def numbers(self, column: str) -> pd.Series:
        cells = self.cells[column]
        if _holds_numbers(cells):
            values = cells.astype(np.float64)
        else:
            values = numerals.parse_numbers(_stripped(cells), self._decimal, self._usual_mark)
        if (infinite := np.isinf(values)).any():
            raise numerals.not_a_number(cells, infinite.idxmax())
        return values

    def texts(self, column: str) -> pd.Series:
        """Each cell as written, but that 7.0 is 7 and a missing value is empty. Categorical."""
        cells = self.cells[column]
        if cells.dtype == object:
            cells = _stripped(cells)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        texts = _stripped(pd.Series(distinct)).str.normalize("NFC")
        texts = texts.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
        # `valcard simulate` puts an apostrophe before what a spreadsheet would take for a formula.
        texts = texts.str.replace("^'([-+=@])", r"\1", regex=True)
        merged, names = pd.factorize(texts.mask(texts.isin(numerals.MISSING), ""))
        return pd.Series(pd.Categorical.from_codes(merged[codes], names), cells.index, name=column)

    def labels(self, column: str) -> pd.Series:
        """Categories, sorted as R sorts them unless the column already has an order."""
        texts = self.texts(column)
        if _TOTALS.fullmatch(folded(last := texts.iloc[-1])) and (texts == last).sum() == 1:
            raise InputError(
                f"row {texts.index[-1]} looks like a row of totals ('{last}' in column "
                f"'{column}'). Remove it."
            )
        names = sorted(set(texts.cat.categories) - {""}, key=_sort_key)
        if isinstance(dtype := self.cells[column].dtype, pd.CategoricalDtype):
            given = [name for name in dtype.categories.astype(str) if name in names]
            names = list(dict.fromkeys([*given, *names]))
        return self._one_spelling(texts.cat.set_categories(names))

    def _one_spelling(self, labels: pd.Series) -> pd.Series:
        counts = labels.value_counts()
        spellings = defaultdict(list)
        for name in counts.index:
            spellings[folded(name)].append(name)
        for usual, *others in spellings.values():
            for other in others:
                slips = labels == other
                found = f"row {slips.idxmax()}: column '{labels.name}' has '{other}'"
                if counts[other] > SLIP_SHARE * counts[usual]:
                    raise InputError(
                        f"{found}, and elsewhere '{usual}'. Spell them alike if they are the "
                        "same, and rename one if they are not."
                    )
                self.notes.append(f"In {found}, read as '{usual}' ({rows(counts[other])}).")
                labels = labels.mask(slips, usual).cat.remove_categories(other)
        return labels

    def count_lost(self, lost: pd.Series, reason: str) -> None:
        if lost.any():
            self.notes.append(f"Dropped {rows(lost.sum())} {reason} (first: row {lost.idxmax()}).")

    def drop(self, lost: pd.Series, reason: str) -> None:
        if lost.all():
            raise InputError(f"nothing is left after dropping the rows {reason}.")
        self.count_lost(lost, reason)
        if lost.any():
            self.cells = self.cells[~lost]


def rows(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"


def _sort_key(name: str) -> tuple[float, str, str]:
    number = float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf
    return number, name.casefold(), name


def _holds_numbers(cells: pd.Series) -> bool:
    return bool(pd.api.types.is_any_real_numeric_dtype(cells))


def _stripped(cells: pd.Series) -> pd.Series:
    return cells.astype("string[pyarrow]").fillna("").str.strip().str.strip("\0")

"""From a CSV, TSV, Excel or Parquet file to its cells, indexed by their rows in the file."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from valcard import limits
from valcard.errors import InputError, suggest
from valcard.pilot.options import Options

SEPARATORS = "\t;,| "
TOP_ROWS = 60
"""The separator and the header are looked for in this many rows."""
_NUMERAL = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def read_cells(path: Path, options: Options) -> tuple[pd.DataFrame, str]:
    """The cells under the header, and the separator if the file is text."""
    content = _content(path)
    if content.startswith(b"PAR1"):
        return _parquet(content), ""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(content, options.sheet), ""
    return _delimited(_text(content, options.encoding))


def _content(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size until it is read.
            content = file.read(None if path.is_file() else limits.DATA_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from None
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > limits.DATA_BYTES:
        raise InputError(
            f"the data take more than {limits.DATA_BYTES:,} bytes, the limit. "
            "Save only the columns that the model uses."
        )


def check_rows(count: int) -> None:
    if count > limits.ROWS:
        raise InputError(f"{count:,} rows are more than the limit of {limits.ROWS:,}. Use fewer.")


def _parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(BytesIO(content))
        check_rows(file.metadata.num_rows)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups))
        return numbered(file.read().to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Export it again.") from None


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Counts rows from 1. A named index, as `groupby` leaves it, becomes columns."""
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).set_axis(range(1, len(frame) + 1))


def _workbook(content: bytes, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _check_size(sum(part.file_size for part in zipfile.ZipFile(BytesIO(content)).filelist))
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=True)
            for name in ([sheet] if sheet else book.sheet_names)
        )
        filled = [candidate for candidate in sheets if candidate.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not a readable workbook ({error}). Export it again.") from None
    filled = [candidate for candidate in filled if _holds_data(candidate)] or filled
    if len(filled) > 1:
        names = ", ".join(candidate.name for candidate in filled)
        raise InputError(f"several sheets hold data: {names}. Choose one with --sheet.")
    texts = _sheet_texts(filled[0]) if filled else []
    at = _header_row(texts[:TOP_ROWS])
    below = range(at + 2, len(texts) + 1)
    return pd.DataFrame(texts[at + 1 :], columns=texts[at], index=below, dtype="string")


def _holds_data(sheet: Any) -> bool:
    """Tells a table, which has numbers in several rows, from a sheet of notes."""
    top = sheet.to_python(nrows=TOP_ROWS)
    return sum(any(_NUMERAL.fullmatch(_cell_text(cell)) for cell in row) for row in top) > 1


def _sheet_texts(sheet: Any) -> list[list[str]]:
    check_rows(sheet.height - 1)
    _check_size(8 * (sheet.end[0] + 1) * (sheet.end[1] + 1))
    texts = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in texts[top + 1 : bottom + 1]:  # a subject's id, merged over their trials
            row[left : left + 1] = texts[top][left : left + 1]
    return texts


def _cell_text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _text(content: bytes, encoding: str | None) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1)["encoding"]
    try:
        return content.decode(encoding or found or "").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise InputError(
            f"this is not {encoding or 'plain'} text, an Excel workbook or a Parquet file. "
            "Export the data as CSV, or name the text's encoding with --encoding."
        ) from None


def _split(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(StringIO(text, newline=""), delimiter=separator)
    try:
        return list(islice(rows, TOP_ROWS))
    except csv.Error:
        return []


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of fields above 1, and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1 and "".join(row).strip())
    return widths.most_common(1)[0] if widths else (1, 0)


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The row with the most different words: titles above it have fewer, and data have numbers."""
    words = [
        len({text for cell in row if (text := cell.strip()) and not _NUMERAL.fullmatch(text)})
        for row in rows
    ]
    if not any(cell.strip(SEPARATORS) for row in rows for cell in row):
        raise InputError("the file is empty. Export the data again.")
    if not any(words):
        raise InputError("there is no header. Put the columns' names in the first row.")
    return words.index(max(words))


def _delimited(text: str) -> tuple[pd.DataFrame, str]:
    check_rows(max(text.count("\n"), text.count("\r")) - 1)
    tops = {separator: _split(text[:2_000_000], separator) for separator in SEPARATORS}
    # Spaces also stand in titles and after commas, so they separate only if nothing else does.
    votes = {mark: _usual_width(rows)[1] / (2 if mark == " " else 1) for mark, rows in tops.items()}
    separator = max(votes, key=votes.__getitem__)
    at = _header_row(tops[separator])
    header, below = tops[separator][at], tops[separator][at + 1 :]
    width, filled = _usual_width(below)
    if not filled or width > len(header) + 1 or any(name.strip() for name in header[width:]):
        width = len(header)  # so that the first row that differs is reported
    elif width > len(header) and any(row[-1].strip() for row in below if len(row) == width):
        # R's write.table gives row names no heading. An unquoted decimal comma adds a field too.
        firsts = [row[0] for row in below if len(row) == width]
        header = ["", *header] if len(set(firsts)) == len(firsts) else header
        width = len(header)
    cells = _parse(text, separator, width, at + 1)
    return cells.set_axis([*header, ""][:width], axis="columns"), separator


def _parse(text: str, separator: str, width: int, header_row: int) -> pd.DataFrame:
    skipped: list[int] = []
    faults: list[Any] = []

    def judge(row: Any) -> str:
        if row.number <= header_row or not row.text.strip(SEPARATORS):
            skipped.append(row.number)
            return "skip"
        faults.append(row)
        return "error"

    names = [str(at) for at in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            # Rows are numbered only when one thread reads them.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        if not faults:
            raise InputError(f"this is not a table ({error}). Export it again as CSV.") from None
        raise InputError(
            f"row {faults[0].number} has {faults[0].actual_columns} fields where the table has "
            f"{width}: {faults[0].text!r:.80}. Remove or complete the row, and put quotes around "
            f"values that hold {separator!r}."
        ) from None
    cells.index = pd.RangeIndex(1, len(cells) + len(skipped) + 1).difference(skipped)
    # The parser ends an open quote at the end of the file, and all later rows vanish into one cell.
    if len(cells) and text.count('"') % 2 and re.search(r"[\r\n].", cells.iloc[-1, -1].strip()):
        raise InputError(f"row {cells.index[-1]} opens a quote that is never closed. Remove it.")
    return cells.loc[header_row + 1 :]

"""Numbers as spreadsheets write them in any locale."""

import numpy as np
import pandas as pd

from valcard.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "#NULL!")
"""What stands for no value in any column."""
NO_NUMBER = (*(text.lower() for text in MISSING), "none", "null", ".", "--", "[]")
"""The same among numbers, in lower case. Elsewhere, `none` may name a condition."""
_SPACERS = " \u00a0\u202f'’"
_GROUPING = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_GROUPING[mark]}{_SPACERS}][0-9]{{3}})+"
    return rf"[-+]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def usual_mark(cells: pd.DataFrame, separator: str) -> str:
    """The decimal mark that the top of a file suggests, for columns that allow both."""
    if separator in ("", ","):
        return "."
    comma = r"-?\d+,\d+" if separator == ";" else r"-?(0,\d+|\d+,(\d\d?|\d{4,}))"
    top = cells.head(200)
    return (
        "," if any(text.str.strip().str.fullmatch(comma).any() for _, text in top.items()) else "."
    )


def _numerals(texts: pd.Series) -> pd.Series:
    """The cells that hold something, without the brackets of PsychoPy's one-element lists."""
    given = texts[~texts.str.lower().isin(NO_NUMBER)]
    return given.str.strip("[]").str.replace("−", "-")


def mostly_numbers(texts: pd.Series) -> bool:
    """Tells numbers with a mistyped cell from levels such as `1`, `2` and `many`."""
    given = _numerals(texts)
    either = f"{_pattern('.')}|{_pattern(',')}"
    fits = given.str.fullmatch(either)
    if fits.any() and not fits.all():
        fits = given.str.strip("()-").str.fullmatch(either)  # negatives as accountants write them
    share = fits.sum() / max(1, len(fits))
    return bool(share > 0.9 or (share > 0.5 and given[fits].nunique() > 5))


def parse_numbers(texts: pd.Series, chosen: str | None, usual: str) -> pd.Series:
    """Floats, with NaN where a value is missing. `chosen` is the user's decimal mark, if any."""
    given = _numerals(texts)
    mark = chosen or usual
    fits = given.str.fullmatch(_pattern(mark))
    if not chosen:
        other = given.str.fullmatch(_pattern(_GROUPING[mark]))
        if other.all() and fits.all():
            _refuse_ambiguity(given, usual)
        elif other.sum() > fits.sum():
            mark, fits = _GROUPING[mark], other
    if not fits.all():
        raise not_a_number(texts, fits.idxmin())
    plain = given.str.replace(f"[{_GROUPING[mark]}{_SPACERS}]", "", regex=True).str.replace(
        mark, "."
    )
    return plain.astype("float64[pyarrow]").astype(np.float64).reindex(texts.index)


def not_a_number(cells: pd.Series, row: int) -> InputError:
    return InputError(
        f"row {row}: column '{cells.name}' holds {str(cells[row])!r:.60}, which is not a number "
        "like the others. Correct it, or leave the cell empty."
    )


def _refuse_ambiguity(given: pd.Series, usual: str) -> None:
    """Every mark here has three digits after it, so it may be a thousands mark."""
    marked = given.str.contains("[.,]")
    if not marked.any():
        return
    beside_hundreds = given[~marked].str.fullmatch(r"-?\d{3}").any()
    row = marked.idxmax()
    if beside_hundreds or usual not in given[row]:
        raise InputError(
            f"row {row}: '{given[row]}' in column '{given.name}' may have a decimal mark or a "
            "thousands mark. Name the file's decimal mark with --decimal . or --decimal ,"
        )

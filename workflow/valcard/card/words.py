"""Numbers and lists as they stand in sentences and tables."""

from collections.abc import Iterable
from math import floor, isfinite, log10
from typing import Any

MISSING = "–"
SHARES = ("coverage", "coverage50", "detection", "sign_error")


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - floor(log10(abs(value))), 0) if value else 0


def fixed(value: float, decimals: int = 2) -> str:
    if not isfinite(value):
        return MISSING
    # Adding 0 turns a rounded -0 into 0.
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, but never to the left of the decimal point."""
    if not isfinite(value):
        return MISSING
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "−")
    text = fixed(value, _decimals(value, digits))
    return text.rstrip("0").rstrip(".") if "." in text else text


def given(value: float) -> str:
    """A value from the study file."""
    return number(value, 6)


def percent(share: float) -> str:
    """Never 0% or 100% unless exactly so."""
    if not isfinite(share):
        return MISSING
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{fixed(100 * share, 1).removesuffix('.0')}%"


def with_error(value: float, error: float) -> str:
    if not (isfinite(error) and error > 1e-6 * abs(value)):
        return number(value)
    decimals = min(_decimals(error, 2), 8)
    return f"{fixed(value, decimals)} ± {fixed(error, decimals)}"


def with_interval(row: Any, as_share: bool = True) -> str:
    """A row's `value`, with its `lower` and `upper` where it has them."""
    show = percent if as_share else number
    if not isfinite(row.lower + row.upper) or show(row.lower) == show(row.upper):
        return show(row.value)
    return f"{show(row.value)} ({show(row.lower)} to {show(row.upper)})"


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{given(count)} {noun if count == 1 else plural or noun + 's'}"


def part_of(part: float, total: float, noun: str, plural: str = "") -> str:
    """Such as "3 of 10 fits"."""
    return f"{given(part)} of {counted(total, noun, plural)}"


def listed(items: Iterable[str], most: int = 6) -> str:
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spanned(values: Iterable[str]) -> str:
    """From the first of some formatted values to the last."""
    ordered = list(values)
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(label: str) -> str:
    """A label without its capital, unless that belongs to an abbreviation."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))

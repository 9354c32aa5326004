"""From the lists under `design` and `truth` to the points of the grid."""

from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from itertools import product
from math import prod
from operator import getitem
from typing import Any

from valcard import limits
from valcard.errors import InputError
from valcard.study.schema import Point

type Keys = tuple[str, ...]
type Values = dict[str, float | None]

_SIZES = ("subjects", "items", "trials")


def grid_points(written: dict[str, Any]) -> list[tuple[Values, Point]]:
    """Every point, with its value in each design column. The last list changes fastest."""
    axes = dict(_lists(written, ()))
    if (count := prod(len(values) for values in axes.values())) > limits.DESIGNS:
        raise InputError(
            f"the lists make {count:,} designs; the limit is {limits.DESIGNS:,}. Shorten them."
        )
    points, chosen = [], deepcopy(written)
    for combination in product(*axes.values()):
        for keys, value in zip(axes, combination, strict=True):
            reduce(getitem, keys[:-1], chosen)[keys[-1]] = value
        point = Point.read(chosen)
        points.append((_column_values(point, list(axes)), point))
    return points


def _lists(section: dict[str, Any], above: Keys) -> Iterator[tuple[Keys, list[Any]]]:
    for key, value in section.items():
        keys = (*above, key)
        if isinstance(value, dict):
            yield from _lists(value, keys)
        elif isinstance(value, list) and not (len(keys) == 4 and key.casefold() == "levels"):
            _check_axis(value, keys)
            yield keys, value


def _check_axis(values: list[Any], keys: Keys) -> None:
    try:
        distinct = {float(value) for value in values}
    except (TypeError, ValueError, OverflowError):
        raise InputError("only numbers can be listed here, as in [20, 50].", keys) from None
    if not values or len(distinct) < len(values):
        raise InputError(
            "a list needs at least one value and none twice. Decimals take a point, not a comma.",
            keys,
        )


def _column_values(point: Point, axes: list[Keys]) -> Values:
    design, resolved = point.design, point.model_dump()
    shown = design.model_fields_set | {"trials" if design.items is None else "items"}
    values: Values = {size: getattr(design, size) for size in _SIZES if size in shown}
    for keys in axes:
        value: Any = resolved
        names = []
        for key in keys:
            names.append(key if key in value else key.casefold())
            value = value[names[-1]]
        values[".".join(names[1:])] = value
    return values

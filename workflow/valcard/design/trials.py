"""Who meets what under which condition: the table of trials of one design."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valcard import limits
from valcard.errors import InputError
from valcard.rows import Data
from valcard.study.schema import Design, Factor

RESERVED_NAMES = ("subject", "item", "trial", "Intercept")


def cell_table(factors: Mapping[str, Factor]) -> dict[str, NDArray[np.str_]]:
    """Every combination of levels, with the last factor changing fastest."""
    cells = list(product(*(factor.levels for factor in factors.values())))
    return {name: np.array([cell[at] for cell in cells]) for at, name in enumerate(factors)}


def _kinds(design: Design) -> dict[str, dict[str, Factor]]:
    kinds: dict[str, dict[str, Factor]] = {"subject": {}, "item": {}, "lists": {}, "within": {}}
    for name, factor in design.factors.items():
        kinds[factor.between or ("lists" if factor.counterbalanced else "within")][name] = factor
    return kinds


def _cell_count(factors: Mapping[str, Factor]) -> int:
    return prod(len(factor.levels) for factor in factors.values())


def row_count(design: Design) -> int:
    within = _cell_count(_kinds(design)["within"])
    return design.subjects * (design.items or 1) * within * design.trials


def group_sizes(total: int, factors: Mapping[str, Factor]) -> NDArray[np.int64]:
    """Splits `total` over the cells by their shares; the largest remainders get the rest."""
    shares = [[f.shares.get(level, 1.0) for level in f.levels] for f in factors.values()]
    weights = np.array([prod(cell) for cell in product(*shares)], dtype=float)
    exact = np.round(total * weights / weights.sum(), 9)
    sizes = exact.astype(np.int64)
    sizes[np.argsort(sizes - exact, kind="stable")[: total - sizes.sum()]] += 1
    return sizes


def check_design(design: Design) -> None:
    """Refuses a design that cannot be built, without building it."""
    for section in ("factors", "covariates"):
        for name, variable in getattr(design, section).items():
            place = ("design", section, name)
            if name in RESERVED_NAMES or (name in design.factors and name in design.covariates):
                raise InputError(f"the name '{name}' is taken. Choose another.", place)
            on_items = variable.between == "item" or getattr(variable, "counterbalanced", False)
            if on_items and not design.items:
                raise InputError("this needs items. Add `items` to the design.", place)
    if row_count(design) > limits.ROWS:
        raise InputError(
            f"one data set would have {row_count(design):,} trials; the limit is {limits.ROWS:,}. "
            "Lower `subjects`, `items` or `trials`.",
            ("design",),
        )
    kinds = _kinds(design)
    lists = _cell_count(kinds["lists"])
    for group, total in (("subject", design.subjects), ("item", design.items)):
        needed = max(2, lists)
        cells = _cell_count(kinds[group])
        if total and (total < cells * needed or group_sizes(total, kinds[group]).min() < needed):
            reason = f"the {lists} counterbalancing lists need" if lists > 2 else "it takes"
            raise InputError(
                f"{total} {group}s are too few: {reason} at least {needed} in each group. "
                "Raise the number.",
                ("design", f"{group}s"),
            )


def trial_table(design: Design, *, one_row_per_condition: bool = False) -> Data:
    """The columns `subject`, `item` (if any), the factors, and `trial` (if repeated)."""
    kinds = _kinds(design)
    repeats = 1 if one_row_per_condition else design.trials
    shape = (design.subjects, design.items or 1, _cell_count(kinds["within"]), repeats)
    subject, item, within, trial = np.indices(shape).reshape(4, -1)
    cell_of_row = {"within": within, "lists": (subject + item) % _cell_count(kinds["lists"])}
    for group, total, unit in (("subject", shape[0], subject), ("item", shape[1], item)):
        sizes = group_sizes(total, kinds[group])
        cell_of_row[group] = np.repeat(np.arange(len(sizes)), sizes)[unit]
    levels = {
        name: column[cell_of_row[kind]]
        for kind, factors in kinds.items()
        for name, column in cell_table(factors).items()
    }
    table: dict[str, NDArray[Any]] = {"subject": subject + 1}
    if design.items:
        table["item"] = item + 1
    table |= {name: levels[name] for name in design.factors}
    if repeats > 1:
        table["trial"] = trial + 1
    return table


def draw_covariates(design: Design, table: Data, rng: np.random.Generator) -> Data:
    drawn = {}
    for name, covariate in design.covariates.items():
        rows = np.arange(len(table["subject"]))
        unit = table[covariate.between] - 1 if covariate.between else rows
        drawn[name] = rng.normal(covariate.mean, covariate.sd, unit.max() + 1)[unit]
    return drawn

"""Refusing a model that its data could not determine, and saying which term is at fault."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from valcard.design.terms import Term
from valcard.engines.mixed.structure import Grouping
from valcard.errors import InputError
from valcard.models.mixed.layout import Group, Layout
from valcard.rows import Floats

LARGEST_BORDER = 50_000_000
"""The entries of the dense part of the equations. A fit needs about 80 bytes for each."""
MOST_PARAMETERS = 1_200


def border_size(random_effects: Sequence[int], fixed_effects: int) -> tuple[int, int]:
    """The rows and columns of the dense part, given each grouping's number of random effects."""
    total = sum(random_effects) + fixed_effects + 1
    return total, total - max(random_effects, default=0)


def check_size(layout: Layout, units: Sequence[int]) -> None:
    sizes = [count * len(group.terms) for group, count in zip(layout.groups, units, strict=True)]
    rows, columns = border_size(sizes, len(layout.fixed))
    if rows * columns > LARGEST_BORDER:
        raise InputError(
            f"the model is too large: its {rows:,} effects times the {columns:,} outside the "
            f"largest grouping exceed {LARGEST_BORDER:,}, the limit. Use fewer slopes or units."
        )
    if layout.parameter_count > MOST_PARAMETERS:
        raise InputError(
            f"the model has {layout.parameter_count:,} parameters; the limit is "
            f"{MOST_PARAMETERS:,}. Write a formula with fewer slopes, or with `||`."
        )


def check_identified(layout: Layout, fixed: Floats, groupings: Sequence[Grouping]) -> None:
    if len(fixed) <= len(layout.fixed):
        raise InputError(
            f"{len(fixed)} trials are too few for {len(layout.fixed)} fixed effects. Remove terms."
        )
    _check_independent(layout.fixed, fixed)
    for group, grouping in zip(layout.groups, groupings, strict=True):
        _check_group(group, grouping)


def _check_independent(terms: Sequence[Term], matrix: Floats) -> None:
    triangle = np.linalg.qr(matrix, mode="r")
    norms = np.linalg.norm(triangle, axis=0)
    for at, term in enumerate(terms):
        if abs(triangle[at, at]) > 1e-9 * norms[at]:
            continue
        shares = np.abs(np.linalg.solve(triangle[:at, :at], triangle[:at, at])) * norms[:at]
        others = [
            f"'{terms[other].name}'" for other in range(at) if shares[other] > 1e-6 * norms[at]
        ]
        fault = f"collinear with {' and '.join(others)}" if others else "0 in every trial"
        raise InputError(f"'{term.name}' is {fault}, so it cannot be estimated. Remove it.")


def _check_group(group: Group, grouping: Grouping) -> None:
    terms, units, matrix = group.terms, grouping.units, grouping.matrix
    for first, second in combinations(terms, 2):
        if first == second:
            raise InputError(
                f"'{first.name}' varies by '{group.name}' twice. Remove one; a random term has an "
                "intercept unless it starts with `0 +`."
            )
    if grouping.count < 2:
        raise InputError(f"'{group.name}' has one level only. Remove its random term.")
    if len(terms) < len(matrix):
        _check_independent(terms, matrix)
    if grouping.count < len(matrix):
        squares = [np.bincount(units, column**2) for column in matrix.T]
        for a, b in combinations(range(len(terms)), 2):
            # Within a unit, column b less its regression on column a.
            slopes = np.bincount(units, matrix[:, a] * matrix[:, b]) / np.maximum(
                squares[a], 1e-300
            )
            left = matrix[:, b] - slopes[units] * matrix[:, a]
            if left @ left < 1e-18 * squares[b].sum():
                apart = f" apart from '{terms[a].name}'" if terms[a].variables else ""
                raise InputError(
                    f"'{terms[b].name}' does not vary{apart} within any one '{group.name}', so it "
                    f"cannot have a slope by '{group.name}'. Remove it from that random term."
                )
    if grouping.count * len(terms) >= len(matrix):
        raise InputError(
            f"'{group.name}' has {len(terms)} random effect(s) for every "
            f"{len(matrix) / grouping.count:.3g} trial(s), so they cannot be told from noise. "
            "Remove its highest term, or add trials."
        )


def check_nested(full: Layout, reduced: Layout) -> None:
    blocks = [(set(group.columns), set(block)) for group in full.groups for block in group.blocks]
    extra = [f"'{term.name}'" for term in reduced.fixed if term not in full.fixed]
    extra += [
        f"({' + '.join(term.name for term in block)} | {group.name})"
        for group in reduced.groups
        for block in group.blocks
        if not any(set(group.columns) == columns and set(block) <= its for columns, its in blocks)
    ]
    if extra:
        raise InputError(
            f"this model must be nested in the formula's, which lacks {extra[0]}. Remove that."
        )
    if reduced.parameter_count == full.parameter_count:
        raise InputError("this is the formula's own model. Leave out the terms to be tested.")

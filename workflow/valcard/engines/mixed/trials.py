"""Products with the model matrix [Z X], over the trials that have a response."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from valcard.engines.mixed.jit import INDICES, INTEGER, MATRIX, VECTOR, kernel
from valcard.engines.mixed.search import eigen
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.rows import Floats

type Columns = NDArray[np.int32]


class Blocks(NamedTuple):
    """A symmetric matrix shaped like the cross-product of [Z X], without its structural zeros."""

    diagonal: Floats
    """A: the first grouping's blocks, one under the other."""
    border: Floats
    """B over C: all the columns after the first grouping's."""


@kernel(INDICES, MATRIX, MATRIX, VECTOR, MATRIX, MATRIX)
def _accumulate(
    columns: Columns,
    random: Floats,
    fixed: Floats,
    weights: Floats,
    diagonal: Floats,
    border: Floats,
) -> None:
    """Fills the rows of Z. Indices are unsigned, so that no test for negative ones is compiled."""
    first, size = diagonal.shape
    rest = border.shape[1] - len(fixed)
    for a in range(len(random)):
        rows, weighted = columns[a], weights * random[a]
        for b in range(a, size):
            for i in range(len(rows)):
                diagonal[np.uint64(rows[i]), b] += weighted[i] * random[b, i]
        for b in range(max(a, size), len(random)):
            for i in range(len(rows)):
                column = np.uint64(columns[b, i] - first)
                border[np.uint64(rows[i]), column] += weighted[i] * random[b, i]
        for b in range(len(fixed)):
            for i in range(len(rows)):
                border[np.uint64(rows[i]), np.uint64(rest + b)] += weighted[i] * fixed[b, i]
    for row in range(first):
        for b in range(row % size):
            diagonal[row, b] = diagonal[row - row % size + b, row % size]
    for a in range(border.shape[1]):
        for b in range(min(a, rest)):
            border[first + a, b] = border[first + b, a]


@kernel(INDICES, MATRIX, VECTOR)
def _combine(columns: Columns, random: Floats, coefficients: Floats) -> Floats:
    totals = np.zeros(random.shape[1])
    for a in range(len(random)):
        for i in range(len(totals)):
            totals[i] += random[a, i] * coefficients[np.uint64(columns[a, i])]
    return totals


@kernel(INDICES, MATRIX, MATRIX, VECTOR, INTEGER)
def _collect(
    columns: Columns, random: Floats, fixed: Floats, by_trial: Floats, count: int
) -> Floats:
    totals = np.zeros(count + len(fixed))
    for i in range(len(by_trial)):
        for a in range(len(random)):
            totals[np.uint64(columns[a, i])] += random[a, i] * by_trial[i]
    for b in range(len(fixed)):
        total = 0.0
        for i in range(len(by_trial)):
            total += fixed[b, i] * by_trial[i]
        totals[count + b] = total
    return totals


@kernel(INDICES, MATRIX, MATRIX, MATRIX)
def _quadratic_forms(columns: Columns, random: Floats, diagonal: Floats, border: Floats) -> Floats:
    first, size = diagonal.shape
    totals = np.zeros(random.shape[1])
    for a in range(len(random)):
        for b in range(a, len(random)):
            times = 1.0 if a == b else 2.0
            for i in range(len(totals)):
                row = np.uint64(columns[a, i])
                entry = (
                    diagonal[row, b] if b < size else border[row, np.uint64(columns[b, i] - first)]
                )
                totals[i] += times * entry * random[a, i] * random[b, i]
    return totals


class Trials:
    """Raises UnfittableError unless the observed trials determine the fixed effects."""

    def __init__(self, structure: Structure, observed: NDArray[np.bool_]) -> None:
        self.structure, kept = structure, np.flatnonzero(observed)
        self.count = len(kept)
        self._columns, self._random = structure.columns, structure.random
        self.fixed = structure.fixed
        if self.count < len(observed):
            self._columns = self._columns.take(kept, axis=1)
            self._random, self.fixed = (
                self._random.take(kept, axis=1),
                self.fixed.take(kept, axis=1),
            )
        if self.count <= len(self.fixed):
            raise UnfittableError("too few trials are left to fit the model")
        values, vectors = eigen(self.fixed @ self.fixed.T)
        if len(values) and values[0] < 1e-10 * self.count:
            raise UnfittableError("the predictors are collinear in the trials that are left")
        self._inverse = vectors / values @ vectors.T

    def least_squares(self, response: Floats) -> Floats:
        return self._inverse @ (self.fixed @ response)

    def cross_products(self, weights: Floats) -> Blocks:
        structure = self.structure
        first, count = structure.first, structure.random_count
        total = count + len(self.fixed)
        cross = Blocks(np.zeros((first, structure.groups[0, 1])), np.zeros((total, total - first)))
        _accumulate(self._columns, self._random, self.fixed, weights, *cross)
        cross.border[count:, count - first :] = self.fixed * weights @ self.fixed.T
        return cross

    def random_part(self, modes: Floats) -> Floats:
        """Z @ modes."""
        return _combine(self._columns, self._random, modes)

    def collect(self, by_trial: Floats) -> Floats:
        """[Z X]' @ by_trial."""
        count = self.structure.random_count
        return _collect(self._columns, self._random, self.fixed, by_trial, count)

    def quadratic_forms(self, matrix: Blocks) -> Floats:
        """The diagonal of Z @ matrix @ Z'."""
        return _quadratic_forms(self._columns, self._random, *matrix)

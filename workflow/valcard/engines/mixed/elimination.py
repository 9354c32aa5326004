"""Factorising the mixed-model equations: the largest grouping unit by unit, the rest at once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from valcard.engines.mixed.jit import INDICES, INTEGER, MATRIX, TABLE, VECTOR, kernel
from valcard.engines.mixed.structure import Structure
from valcard.rows import Floats


class CrossProducts(NamedTuple):
    """The weighted cross-product of [Z X], or of [Z X y], without its structural zeros."""

    diagonal: Floats
    """A: the first grouping's blocks, one under the other."""
    border: Floats
    """B over C: all the columns after the first grouping's."""


@kernel(INDICES, MATRIX, VECTOR, INTEGER, MATRIX, MATRIX)
def _accumulate(
    columns: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    first: int,
    diagonal: Floats,
    border: Floats,
) -> None:
    size, width = diagonal.shape[1], values.shape[1]
    for i in range(len(values)):
        if weights[i] == 0:
            continue
        for a in range(width):
            row, weighted = np.uint64(columns[i, a]), weights[i] * values[i, a]
            if a < size:
                for b in range(size):
                    diagonal[row, b] += weighted * values[i, b]
            for b in range(max(a, size), width):
                border[row, np.uint64(columns[i, b] - first)] += weighted * values[i, b]
    for a in range(border.shape[1]):
        for b in range(a):
            border[first + a, b] = border[first + b, a]


def cross_products(
    structure: Structure, columns: NDArray[np.int32], values: Floats, weights: Floats
) -> CrossProducts:
    total = structure.random_count + values.shape[1] - structure.term_count
    first = structure.first
    cross = CrossProducts(
        np.zeros((first, structure.groups[0, 1])), np.zeros((total, total - first))
    )
    _accumulate(columns, values, weights, first, *cross)
    return cross


@kernel(MATRIX, MATRIX, MATRIX)
def _eliminate(
    diagonal: Floats, border: Floats, root: Floats
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """With L L' = I + root' A root and R = L^-1 root' for each unit, so that K = R'R.

    Returns the log determinant, K, A - A K A, R B, and B - A K B over C.
    """
    first, size = diagonal.shape
    width = border.shape[1]
    variance, inner = np.zeros((first, size)), diagonal.copy()
    scaled, reduced = np.zeros((first, width)), border.copy()
    lower, r, ar = np.empty((size, size)), np.empty((size, size)), np.empty((size, size))
    log_determinant = 0.0
    for at in range(0, first, max(size, 1)):
        for a in range(size):
            for b in range(size):
                total = 0.0
                for c in range(size):
                    total += diagonal[at + a, c] * root[c, b]
                ar[a, b] = total
        determinant = 1.0
        for a in range(size):
            for b in range(a + 1):
                total = 1.0 if a == b else 0.0
                for c in range(size):
                    total += root[c, a] * ar[c, b]
                for c in range(b):
                    total -= lower[a, c] * lower[b, c]
                lower[a, b] = np.sqrt(total) if a == b else total / lower[b, b]
            determinant *= lower[a, a]
        for a in range(size):  # forward substitution, which also turns A root into A R'
            for b in range(size):
                total, product = root[b, a], ar[b, a]
                for c in range(a):
                    total -= lower[a, c] * r[c, b]
                    product -= lower[a, c] * ar[b, c]
                r[a, b], ar[b, a] = total / lower[a, a], product / lower[a, a]
        log_determinant += 2 * np.log(determinant)
        for a in range(size):
            for b in range(size):
                weight = r[a, b]
                for m in range(width):
                    scaled[at + a, m] += weight * border[at + b, m]
                for c in range(size):
                    variance[at + a, b] += r[c, a] * r[c, b]
                    inner[at + a, b] -= ar[a, c] * ar[b, c]
        for a in range(size):
            for b in range(size):
                weight = ar[a, b]
                for m in range(width):
                    reduced[at + a, m] -= weight * scaled[at + b, m]
    return log_determinant, variance, inner, scaled, reduced


@kernel(MATRIX, MATRIX, TABLE)
def by_unit(small: Floats, matrix: Floats, groups: NDArray[np.int64]) -> Floats:
    """Multiplies each unit's rows by its grouping's block of `small`. Later rows are kept."""
    product = matrix.copy()
    at = 0
    for group in range(len(groups)):
        size, term = groups[group, 1], groups[group, 3]
        for _ in range(groups[group, 0]):
            for a in range(size):
                for m in range(matrix.shape[1]):
                    product[at + a, m] = 0
                for b in range(size):
                    weight = small[term + a, term + b]
                    for m in range(matrix.shape[1]):
                        product[at + a, m] += weight * matrix[at + b, m]
            at += size
    return product


class Factor:
    """The equations at one relative covariance, root @ root.T, with V = I + Z covariance Z'.

    Raises LinAlgError where rounding has made them indefinite.
    """

    def __init__(self, structure: Structure, cross: CrossProducts, root: Floats) -> None:
        self.structure, self.root, self.cross = structure, root, cross
        self.rest = structure.random_count - structure.first
        """How many columns of the border are random effects."""
        self._log_determinant, self.variance, self.inner, scaled, self.reduced = _eliminate(
            *cross, root
        )
        schur = self.reduced[structure.first :]
        schur -= scaled.T @ scaled
        others, transposed = structure.groups[1:], root.T.copy()
        system = by_unit(transposed, by_unit(transposed, schur, others).T.copy(), others)
        system.ravel()[: self.rest * len(system) : len(system) + 1] += 1
        lower, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the mixed-model equations are numerically singular")
        self.pivots = lower.diagonal().copy()
        if len(lower):
            lower, _ = lapack.dtrtri(lower, lower=True, overwrite_c=True)
        self.basis = by_unit(root, lower.T, others)
        """U: the border's columns times U are orthonormal, once the first grouping is taken out."""

    def log_determinant(self, used: int) -> float:
        """Of the equations for the first grouping and `used` columns of the border."""
        return self._log_determinant + 2 * float(np.log(self.pivots[:used]).sum())

    @cached_property
    def loadings(self) -> Floats:
        """Y: the product of every column of the model with each orthonormal column."""
        return self.reduced @ self.basis

    def times_covariance(self, matrix: Floats) -> Floats:
        """Multiplies the rows of the random effects by their relative covariance."""
        return by_unit(self.root @ self.root.T, matrix, self.structure.groups)

    def error_loadings(self, group: int) -> Floats:
        """A grouping's prediction errors as loadings on independent noise, apart from K."""
        count, size, start, _ = self.structure.groups[group]
        if group == 0:
            minus = -self.root @ self.root.T
            return by_unit(minus, self.loadings[: count * size], self.structure.groups[:1])
        return self.basis[start - self.structure.first :][: count * size]

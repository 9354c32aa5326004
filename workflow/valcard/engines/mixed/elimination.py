"""Factorising the mixed-model equations: the largest grouping unit by unit, the rest at once."""

from functools import cached_property
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from valcard.engines.mixed.jit import INTEGER, MATRIX, TABLE, VECTOR, kernel
from valcard.engines.mixed.structure import Structure
from valcard.engines.mixed.trials import Blocks
from valcard.rows import Floats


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


@kernel(MATRIX, MATRIX, TABLE, INTEGER)
def _system(schur: Floats, root: Floats, groups: NDArray[np.int64], rest: int) -> Floats:
    """root' D root for the border, plus the identity for its random effects."""
    transposed = root.T.copy()
    system = by_unit(transposed, by_unit(transposed, schur, groups).T.copy(), groups)
    for m in range(rest):
        system[m, m] += 1
    return system


@kernel(MATRIX, MATRIX, MATRIX, MATRIX, MATRIX, VECTOR, INTEGER)
def _discount(
    diagonal: Floats,
    border: Floats,
    variance: Floats,
    reduced: Floats,
    basis: Floats,
    totals: Floats,
    used: int,
) -> tuple[Floats, Floats, float]:
    first, size = diagonal.shape
    left, explained = totals.copy(), 0.0
    loadings, coefficients, tail = np.zeros(used), np.zeros(len(basis)), left[first:]
    for row in range(first):
        at, absorbed = row - row % size, 0.0
        for b in range(size):
            absorbed += variance[row, b] * totals[at + b]
        explained += absorbed * totals[row]
        for b in range(size):
            left[at + b] -= diagonal[row, b] * absorbed
        for m in range(len(tail)):
            tail[m] -= border[row, m] * absorbed
    for m in range(len(basis)):
        for n in range(used):
            loadings[n] += basis[m, n] * tail[m]
    for m in range(len(basis)):
        total = 0.0
        for n in range(used):
            total += basis[m, n] * loadings[n]
        coefficients[m] = total
        explained += total * tail[m]
    for row in range(len(left)):
        total = 0.0
        for m in range(len(basis)):
            total += reduced[row, m] * coefficients[m]
        left[row] -= total
    return left, loadings, explained


class Factor:
    """The equations at one relative covariance, root @ root.T, with V = I + Z covariance Z'.

    Raises LinAlgError where rounding has made them indefinite.
    """

    def __init__(self, structure: Structure, cross: Blocks, root: Floats) -> None:
        self.structure, self.root, self.cross = structure, root, cross
        self.rest = structure.random_count - structure.first
        """How many columns of the border are random effects."""
        self._log_determinant, self.variance, self.inner, scaled, self.reduced = _eliminate(
            *cross, root
        )
        schur = self.reduced[structure.first :]
        schur -= scaled.T @ scaled
        others = structure.groups[1:]
        system = _system(schur, root, others, self.rest)
        lower, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the mixed-model equations are numerically singular")
        self._pivots = lower.diagonal().tolist()
        if len(lower):
            lower, _ = lapack.dtrtri(lower, lower=True, overwrite_c=True)
        self.basis = by_unit(root, lower.T, others)
        """U: the border's columns times U are orthonormal, once the first grouping is taken out."""

    def log_determinant(self, used: int) -> float:
        """Of the equations for the first grouping and `used` columns of the border."""
        return self._log_determinant + 2 * sum(map(log, self._pivots[:used]))

    @cached_property
    def loadings(self) -> Floats:
        """Y: the product of every column of the model with each orthonormal column."""
        return self.reduced @ self.basis

    def discount(self, totals: Floats, used: int) -> tuple[Floats, Floats, float]:
        """Takes out of v what the first grouping and `used` columns of the border explain.

        Given [Z X]'v, returns [Z X]'Pv, v's loadings on those columns, and v'v - v'Pv.
        """
        return _discount(*self.cross, self.variance, self.reduced, self.basis, totals, used)

    def times_covariance(self, scores: Floats) -> Floats:
        """The modes of the random effects, from Z'Py."""
        column = scores[: self.structure.random_count].reshape(-1, 1)
        return by_unit(self.root @ self.root.T, column, self.structure.groups).ravel()

    def error_loadings(self, group: int) -> Floats:
        """A grouping's prediction errors as loadings on independent noise, apart from K."""
        count, size, start, _ = self.structure.groups[group]
        if group == 0:
            minus = -self.root @ self.root.T
            return by_unit(minus, self.loadings[: count * size], self.structure.groups[:1])
        return self.basis[start - self.structure.first :][: count * size]

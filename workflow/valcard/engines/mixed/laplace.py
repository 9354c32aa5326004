"""The Laplace approximation to a logistic mixed model's deviance, and its derivatives."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from valcard.engines.mixed.derivatives import directions, pair_traces, project, traces
from valcard.engines.mixed.elimination import Factor, cross_products
from valcard.engines.mixed.jit import INDICES, INTEGER, MATRIX, VECTOR, kernel
from valcard.engines.mixed.search import Position
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.rows import Floats


@kernel(INDICES, MATRIX, VECTOR)
def _combine(columns: NDArray[np.int32], values: Floats, coefficients: Floats) -> Floats:
    """[Z X] @ coefficients."""
    totals = np.zeros(len(values))
    for i in range(len(values)):
        for a in range(values.shape[1]):
            totals[i] += values[i, a] * coefficients[np.uint64(columns[i, a])]
    return totals


@kernel(INDICES, MATRIX, VECTOR, INTEGER)
def _collect(columns: NDArray[np.int32], values: Floats, by_row: Floats, count: int) -> Floats:
    """[Z X]' @ by_row."""
    totals = np.zeros(count)
    for i in range(len(values)):
        for a in range(values.shape[1]):
            totals[np.uint64(columns[i, a])] += values[i, a] * by_row[i]
    return totals


@kernel(INDICES, MATRIX, INTEGER, MATRIX, MATRIX)
def _row_variances(
    columns: NDArray[np.int32], values: Floats, terms: int, diagonal: Floats, border: Floats
) -> Floats:
    """The diagonal of Z H Z', where H is stored like the cross-products."""
    first, size = diagonal.shape
    totals = np.zeros(len(values))
    for i in range(len(values)):
        for a in range(terms):
            row, total = columns[i, a], 0.0
            if a < size:
                for b in range(size):
                    total += diagonal[row, b] * values[i, b]
            for b in range(size, terms):
                total += (2 if a < size else 1) * border[row, columns[i, b] - first] * values[i, b]
            totals[i] += total * values[i, a]
    return totals


class Likelihood:
    """One binary response, with the operations that the approximation needs."""

    def __init__(self, structure: Structure, response: Floats) -> None:
        self.structure = structure
        observed = ~np.isnan(response)
        structure.fixed_cross_product(observed)
        self.columns, self.values = structure.columns[observed], structure.values[observed]
        self.fixed, self.signs = structure.fixed[observed], 2 * response[observed] - 1
        if np.ptp(self.signs) == 0:
            raise UnfittableError("every response is the same")

    def random_part(self, modes: Floats) -> Floats:
        padded = np.concatenate([modes, np.zeros(self.structure.fixed_count)])
        return _combine(self.columns, self.values, padded)

    def collect(self, by_row: Floats) -> Floats:
        total = self.structure.random_count + self.structure.fixed_count
        return _collect(self.columns, self.values, by_row, total)

    def deviance(self, logits: Floats) -> float:
        margins = self.signs * logits
        return 2 * float(np.log1p(np.exp(-np.abs(margins))).sum() - margins.clip(max=0).sum())

    def start(self) -> Position:
        """Moderate variances, and a few steps of an ordinary logistic regression."""
        fixed = np.zeros(self.structure.fixed_count)
        for _ in range(3):
            other = expit(-self.signs * (self.fixed @ fixed))
            information = self.fixed.T * (other * (1 - other)) @ self.fixed
            fixed += np.linalg.solve(information, (self.signs * other) @ self.fixed)
        return Position(self.structure, 0.25 * np.eye(self.structure.term_count), fixed)


def _discount(factor: Factor, totals: Floats) -> Floats:
    """Given [Z X]'v, returns [Z X]'(v - W Z H Z'v): v less what the random effects absorb."""
    first, size = factor.variance.shape
    shape = (factor.structure.groups[0, 0], size, size)
    absorbed = np.einsum(
        "jab,jb->ja", factor.variance.reshape(shape), totals[:first].reshape(shape[:2])
    )
    own = np.einsum("jab,jb->ja", factor.cross.diagonal.reshape(shape), absorbed)
    left = totals - np.concatenate([own.ravel(), absorbed.ravel() @ factor.cross.border[:first]])
    basis = factor.basis[:, : factor.rest]
    return left - factor.reduced @ (basis @ (left[first:] @ basis))


class Laplace:
    """The Laplace deviance at one root and one set of fixed effects."""

    def __init__(self, likelihood: Likelihood, root: Floats, fixed: Floats, guess: Floats) -> None:
        """Finds the modes by penalised IRLS, from a guess at the random part of the logits."""
        self.likelihood, structure = likelihood, likelihood.structure
        offset, count = likelihood.fixed @ fixed, structure.random_count
        self.random_part, scores, self.modes = guess, np.zeros(count), np.zeros(count)
        for iteration in range(100):
            other = expit(-likelihood.signs * (offset + self.random_part))
            self.residuals = likelihood.signs * other
            # The floor keeps the equations definite when separation drives weights to 0.
            self.weights = np.maximum(other * (1 - other), 1e-13)
            cross = cross_products(structure, likelihood.columns, likelihood.values, self.weights)
            self.factor = Factor(structure, cross, root)
            working = likelihood.collect(self.weights * self.random_part + self.residuals)
            next_scores = _discount(self.factor, working)[:count]
            next_modes = self.factor.times_covariance(next_scores[:, None].copy())[:, 0]
            change = likelihood.random_part(next_modes) - self.random_part
            largest = np.abs(change).max()
            if iteration and largest > 0.5:  # a shorter Newton step is sure to descend
                before = likelihood.deviance(offset + self.random_part) + scores @ self.modes
                while largest > 0.5 and before < (
                    likelihood.deviance(offset + self.random_part + change)
                    + next_scores @ next_modes
                ):
                    next_scores, next_modes = (
                        (scores + next_scores) / 2,
                        (self.modes + next_modes) / 2,
                    )
                    change, largest = change / 2, largest / 2
            scores, self.modes, self.random_part = (
                next_scores,
                next_modes,
                self.random_part + change,
            )
            if largest < 1e-8:
                break
        else:
            raise np.linalg.LinAlgError("the modes of the random effects were not found")
        self.criterion = float(
            likelihood.deviance(offset + self.random_part)
            + scores @ self.modes
            + self.factor.log_determinant(self.factor.rest)
        )

    def _logit_variances(self) -> Floats:
        """The conditional variance of each row's logit."""
        factor, likelihood, structure = self.factor, self.likelihood, self.factor.structure
        count, size = structure.groups[0, :2]
        basis = factor.basis[: factor.rest, : factor.rest]
        errors = factor.error_loadings(0)[:, : factor.rest]
        blocks = errors.reshape(count, size, factor.rest)
        diagonal = factor.variance + (blocks @ blocks.mT).reshape(count * size, size)
        border = np.concatenate([errors, basis]) @ basis.T
        terms = structure.term_count
        return _row_variances(likelihood.columns, likelihood.values, terms, diagonal, border)

    @cached_property
    def _moved(self) -> Floats:
        structure = self.factor.structure
        scores = self.likelihood.collect(self.residuals)
        return directions(scores, structure.groups, structure.entries)

    @cached_property
    def gradient(self) -> Floats:
        """The exact gradient, by the entries of the covariance and then by the fixed effects."""
        factor, likelihood = self.factor, self.likelihood
        count = factor.structure.random_count
        weight_slopes = self.weights * (2 * self.residuals - likelihood.signs)
        through_weights = _discount(
            factor, likelihood.collect(self._logit_variances() * weight_slopes)
        )
        scores = likelihood.collect(self.residuals)
        by_variance = traces(factor, factor.rest) + (through_weights - scores) @ self._moved
        return np.concatenate([by_variance, (through_weights - 2 * scores)[count:]])

    def working_hessian(self) -> Floats:
        """The Hessian if the weights stood still: close enough to steer by."""
        factor, structure = self.factor, self.factor.structure
        variances = len(structure.entries)
        fixed = np.eye(len(self._moved), structure.fixed_count, -structure.random_count)
        moved = np.hstack([self._moved, fixed])
        hessian = 2 * moved.T @ project(factor, moved, factor.rest)
        hessian[:variances, :variances] -= pair_traces(factor, factor.rest)
        return hessian

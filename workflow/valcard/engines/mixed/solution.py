"""A fitted model on the caller's scales: its estimates, tests and predictions."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from valcard.engines.mixed.elimination import Factor
from valcard.engines.mixed.jit import MATRIX, kernel
from valcard.engines.mixed.search import Outcome, Position
from valcard.rows import Floats

SINGULAR = 1e-4
"""A relative SD below this, along any direction of whitened terms, is 0."""


def final_covariance(outcome: Outcome) -> tuple[Floats, bool]:
    """The relative covariance of all the caller's random terms, and whether it is singular.

    One more Newton step is free, and takes a variance that is heading for 0 the rest of the way.
    """
    position: Position = outcome.best.position
    step, length, _ = outcome.quadratic.step(1.0)
    if outcome.converged and length < 0.01:
        position = position.after(step)
    kept = position.lengths >= SINGULAR
    root = position.structure.unwhitener @ (position.root * kept)
    return root @ root.T, not kept.all()


@kernel(MATRIX, MATRIX, MATRIX, MATRIX)
def _prediction_sds(errors: Floats, own: Floats, whitener: Floats, shared: Floats) -> Floats:
    """Without and with the last columns of `errors`, to which the fixed effects add `shared`."""
    size, rest = len(whitener), errors.shape[1] - shared.shape[1]
    sds, loadings = np.empty((2, len(errors) // size, size)), np.empty(errors.shape[1])
    for unit in range(sds.shape[1]):
        for a in range(size):
            variance = 0.0
            loadings[:] = 0
            for b in range(size):
                for m in range(len(loadings)):
                    loadings[m] += whitener[a, b] * errors[unit * size + b, m]
                for c in range(size):
                    variance += whitener[a, b] * own[unit * size + b, c] * whitener[a, c]
            for m in range(rest):
                variance += loadings[m] ** 2
            sds[0, unit, a] = np.sqrt(max(variance, 0.0))
            for m in range(shared.shape[1]):
                variance += (loadings[rest + m] + shared[a, m]) ** 2
            sds[1, unit, a] = np.sqrt(max(variance, 0.0))
    return sds


class Prediction(NamedTuple):
    """One grouping's random effects, as units x terms."""

    modes: Floats
    sds: Floats
    """Given the fixed effects, like lme4's conditional SDs."""
    total_sds: Floats
    """Of each mode plus its fixed effect, with the uncertainty of the fixed effects."""


@dataclass(frozen=True)
class Solution:
    criterion: float
    """-2 log-likelihood, or the REML criterion."""
    converged: bool
    singular: bool
    fixed: Floats
    covariance: Floats
    """Of the fixed effects."""
    scale: float
    """The residual SD, which is 1 for a binomial response."""
    random_covariance: Floats
    """Of all random terms, with one block for each grouping."""
    factor: Factor
    modes: Floats
    """Of all random effects, whitened and in the structure's order."""
    residual_df: float = np.inf
    covariance_errors: Floats | None = None
    """Independent errors that the estimated variance ratios give `covariance`, over sqrt(2)."""
    unbounded: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """Which fixed effects separation sends to infinity."""

    @property
    def separated(self) -> bool:
        return bool(self.unbounded.any())

    def group_covariance(self, grouping: int) -> Floats:
        structure = self.factor.structure
        sizes = structure.groups[structure.position, 1]
        terms = slice(sizes[:grouping].sum(), sizes[: grouping + 1].sum())
        return self.random_covariance[terms, terms]

    def degrees_of_freedom(self, contrasts: Floats) -> Floats:
        """Satterthwaite's, for each row of contrasts. Infinite for a binomial response."""
        if self.covariance_errors is None:
            return np.full(len(contrasts), np.inf)
        variances = (contrasts @ self.covariance * contrasts).sum(axis=-1)
        errors = (contrasts @ self.covariance_errors * contrasts).sum(axis=-1) / variances
        return 1 / (1 / self.residual_df + (errors**2).sum(axis=0))

    def joint_test(self, terms: list[int]) -> tuple[float, float, float]:
        """F, its denominator df and p, that these fixed effects are all 0.

        With infinite df, F times the number of terms is Wald's chi-square.
        """
        count = len(terms)
        variances, vectors = np.linalg.eigh(self.covariance[np.ix_(terms, terms)])
        contrasts = vectors.T @ np.eye(len(self.fixed))[terms]
        statistic = float(np.mean((contrasts @ self.fixed) ** 2 / variances))
        if self.covariance_errors is None:
            return statistic, np.inf, float(special.chdtrc(count, count * statistic))
        each = self.degrees_of_freedom(contrasts)
        if np.ptp(each) < 1e-8:
            df = float(each.mean())
        else:  # Fai and Cornelius: the F distribution with the same mean, if there is one
            df = 2 + count / float(np.sum(1 / (each - 2))) if each.min() > 2 else 2.0
        return statistic, df, float(special.fdtrc(count, df, statistic))

    def predict(self, grouping: int, fixed_of_term: Floats) -> Prediction:
        """`fixed_of_term` is terms x fixed effects, with a 1 where the two are the same term."""
        factor, structure = self.factor, self.factor.structure
        group = structure.position[grouping]
        count, size, start, term = structure.groups[group].tolist()
        whitener = structure.whitener[term : term + size, term : term + size].copy()
        shared = (
            fixed_of_term @ structure.fixed_whitener @ factor.basis[factor.rest :, factor.rest :]
        )
        own = factor.variance if group == 0 else np.zeros((count * size, size))
        sds = _prediction_sds(factor.error_loadings(group), own, whitener, shared)
        modes = self.modes[start : start + count * size].reshape(count, size) @ whitener.T
        return Prediction(modes, self.scale * sds[0], self.scale * sds[1])

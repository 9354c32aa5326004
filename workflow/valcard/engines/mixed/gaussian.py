"""Linear mixed models by REML or ML, with the fixed effects and the residual SD profiled out."""

from functools import cached_property
from math import log, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from valcard.engines.mixed.derivatives import directions, pair_traces, project, slopes, traces
from valcard.engines.mixed.elimination import Factor
from valcard.engines.mixed.search import FLAT, TOLERANCE, Outcome, Position, eigen, minimise
from valcard.engines.mixed.solution import Solution, final_covariance
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.engines.mixed.trials import Trials
from valcard.rows import Floats

NO_FIXED = np.empty(0)
FEW_UNITS = 10
"""With fewer units in a grouping, the criterion now and then has a second minimum."""


class Sample:
    """All that depends on which trials were observed, but not on their responses."""

    def __init__(self, structure: Structure, observed: NDArray[np.bool_], reml: bool) -> None:
        self.structure, self.trials = structure, Trials(structure, observed)
        self.cross = self.trials.cross_products(np.ones(self.trials.count))
        self.df = df = self.trials.count - reml * structure.fixed_count
        self.used = structure.random_count - structure.first + reml * structure.fixed_count
        self.constant = df * (1 + log(2 * pi / df)) - reml * structure.log_scaling
        # The left side of the moment equations, weighted by a guess at the variances.
        variances = structure.resolution.copy()
        variances[structure.blocks[:, 0]] *= 8  # intercepts usually vary more than slopes
        self.guess = Factor(structure, self.cross, np.diag(np.sqrt(variances)))
        self.traces = traces(self.guess, self.used)
        equations = pair_traces(self.guess, self.used) - self.traces[:, None] * self.traces / df
        values, vectors = eigen(equations)
        self.inverse = vectors * (values / (values**2 + FLAT)) @ vectors.T


class Profile:
    """The criterion of one response as a function of the relative covariance."""

    def __init__(self, sample: Sample, response: Floats) -> None:
        """`response` holds the observed trials only."""
        self.sample, trials = sample, sample.trials
        # Fitting the least-squares residuals keeps a large mean from swamping the sums of squares.
        self.shift = trials.least_squares(response)
        residuals = response - self.shift @ trials.fixed
        self._totals, self._squares = trials.collect(residuals), float(residuals @ residuals)
        if self._squares <= 1e-26 * (response @ response):
            raise UnfittableError("the fixed effects explain the response exactly")

    def residuals(self, factor: Factor) -> tuple[float, Floats, Floats]:
        """rho, [Z X]'Py / rho, and the response's loadings on the orthonormal columns."""
        scores, loadings, explained = factor.discount(self._totals, len(factor.basis))
        if not self._squares - explained > 1e-13 * self._squares:
            raise np.linalg.LinAlgError("the random effects explain the response exactly")
        norm = sqrt(self._squares - explained)
        return norm, scores / norm, loadings

    def start(self) -> Position:
        """Moment estimates (MINQUE), which a balanced design makes REML's unless singular."""
        sample, structure = self.sample, self.sample.structure
        _, scores, _ = self.residuals(sample.guess)
        squares = directions(scores, structure.groups, structure.entries) @ scores
        change = sample.inverse @ (squares - sample.traces / sample.df)
        residual_variance = (1 - sample.traces @ change) / sample.df
        half = sample.guess.root**2 / 2
        if residual_variance > 0:  # with few trials it may not be; then start from the guess
            half[structure.pairs[:, 0], structure.pairs[:, 1]] += change / residual_variance
        return Position(structure, half + half.T, NO_FIXED)


class Point:
    """The profile at one position."""

    def __init__(self, profile: Profile, position: Position) -> None:
        self.sample = sample = profile.sample
        self.position, self.factor = position, Factor(sample.structure, sample.cross, position.root)
        self.norm, self.scores, self.loadings = profile.residuals(self.factor)
        log_determinant = self.factor.log_determinant(sample.used)
        self.criterion = log_determinant + 2 * sample.df * log(self.norm) + sample.constant

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the exact Hessian by the entries of the relative covariance."""
        factor, structure = self.factor, self.factor.structure
        df, used = self.sample.df, self.sample.used
        moved = directions(self.scores, structure.groups, structure.entries)
        self.squares = squares = moved @ self.scores
        hessian = df * (2 * project(factor, moved, len(factor.basis)) - squares[:, None] * squares)
        return traces(factor, used) - df * squares, hessian - pair_traces(factor, used)


def search(profile: Profile, start: Position) -> Outcome[Point]:
    return minimise(
        Point(profile, start),
        lambda position, _: Point(profile, position),
        lambda point: point.position.expansion(*point.derivatives()),
    )


class GaussianFitter:
    """Fits responses to one structure. Rows whose response is NaN are left out."""

    def __init__(self, structure: Structure, reml: bool = True) -> None:
        self._structure, self._reml = structure, reml
        few = structure.term_count and structure.groups[:, 0].min() < FEW_UNITS
        self._other_starts = [
            Position(structure, variance * np.eye(structure.term_count), NO_FIXED)
            for variance in ((0.0, 4.0) if few else ())
        ]

    @cached_property
    def _complete(self) -> Sample:
        return Sample(self._structure, np.ones(self._structure.fixed.shape[1], bool), self._reml)

    def profile(self, response: Floats) -> Profile:
        observed = ~np.isnan(response)
        if observed.all():
            return Profile(self._complete, response)
        return Profile(Sample(self._structure, observed, self._reml), response[observed])

    def __call__(self, response: Floats) -> Solution:
        profile, structure = self.profile(response), self._structure
        outcome = search(profile, profile.start())
        for start in self._other_starts:
            other = search(profile, start)
            if other.best.criterion < outcome.best.criterion - 10 * TOLERANCE:
                outcome = other
        best, factor, rest = outcome.best, outcome.best.factor, outcome.best.factor.rest
        scale = best.norm / sqrt(best.sample.df)
        basis = structure.fixed_whitener @ factor.basis[rest:, rest:]
        covariance = scale**2 * basis @ basis.T

        by_fixed = factor.loadings[:, rest:] @ (scale * basis.T)
        by_parameter = slopes(by_fixed, structure.groups, structure.entries)
        by_parameter -= best.squares[:, None, None] * covariance
        jacobian, _ = best.position.chart(best.squares)
        errors = by_parameter.T @ (jacobian @ outcome.quadratic.inverse_root())

        relative_covariance, singular = final_covariance(outcome)
        return Solution(
            criterion=best.criterion,
            converged=outcome.converged,
            singular=singular,
            fixed=structure.fixed_whitener @ profile.shift + basis @ best.loadings[rest:],
            covariance=covariance,
            scale=scale,
            random_covariance=scale**2 * relative_covariance,
            factor=factor,
            modes=factor.times_covariance(best.norm * best.scores),
            residual_df=best.sample.df,
            covariance_errors=errors.T,
        )

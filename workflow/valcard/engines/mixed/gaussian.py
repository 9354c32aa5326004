"""Linear mixed models by REML or ML, with the fixed effects and the residual SD profiled out."""

from math import log, pi

import numpy as np

from valcard.engines.mixed.derivatives import (
    directions,
    pair_traces,
    project,
    quadratic_forms,
    traces,
)
from valcard.engines.mixed.elimination import Factor, cross_products
from valcard.engines.mixed.search import FLAT, Outcome, Position, eigen, minimise
from valcard.engines.mixed.solution import Solution, final_covariance
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.rows import Floats

NO_FIXED = np.empty(0)


class Profile:
    """The criterion of one response as a function of the relative covariance."""

    def __init__(self, structure: Structure, response: Floats, reml: bool) -> None:
        self.structure = structure
        observed = ~np.isnan(response)
        response = np.where(observed, response, 0.0)
        # Fitting the least-squares residuals keeps a large mean from swamping the cross-products.
        product = structure.fixed_cross_product(observed)
        self.shift = np.linalg.solve(product, response @ structure.fixed)
        residuals = (response - structure.fixed @ self.shift) * observed
        if residuals @ residuals <= 1e-28 * (response @ response):
            raise UnfittableError("the fixed effects explain the response exactly")
        total = structure.random_count + structure.fixed_count
        columns = np.column_stack([structure.columns, np.full(len(response), total, np.int32)])
        values = np.column_stack([structure.values, residuals])
        self.cross = cross_products(structure, columns, values, observed.astype(float))
        self.df = np.count_nonzero(observed) - reml * structure.fixed_count
        self.used = structure.random_count - structure.first + reml * structure.fixed_count
        self.constant = self.df * (1 + log(2 * pi / self.df))
        if reml:
            self.constant -= 2 * np.log(np.abs(structure.fixed_whitener.diagonal())).sum()

    def start(self, guess: float) -> Position:
        """Moment estimates (MINQUE), weighted by a guess at the variances.

        They equal REML's in a balanced design, unless that is singular.
        """
        structure, df = self.structure, self.df
        covariance = np.diag(guess * structure.resolution)
        factor = Factor(structure, self.cross, np.sqrt(covariance))
        trace = traces(factor, self.used)
        squares = quadratic_forms(
            factor.loadings[:, -1:].copy(), structure.groups, structure.entries
        )
        values, vectors = eigen(pair_traces(factor, self.used) - np.outer(trace, trace / df))
        kept = np.abs(values) > FLAT * np.abs(values).max(initial=0)
        change = vectors[:, kept] @ (
            (squares[:, 0, 0] - trace / df) @ vectors[:, kept] / values[kept]
        )
        residual_variance = max(1 - trace @ change, 1e-6) / df
        half = np.zeros(covariance.shape)
        half[tuple(structure.pairs.T)] = change / residual_variance
        return Position(structure, covariance + half + half.T, NO_FIXED, floor=0.1)


class Point:
    """The profile at one position."""

    def __init__(self, profile: Profile, position: Position) -> None:
        self.profile, self.position = profile, position
        self.factor = Factor(profile.structure, profile.cross, position.root)
        self.criterion = (
            self.factor.log_determinant(profile.used)
            + 2 * profile.df * log(self.factor.pivots[-1])
            + profile.constant
        )

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the exact Hessian by the entries of the relative covariance."""
        factor, structure = self.factor, self.factor.structure
        df, used = self.profile.df, self.profile.used
        residuals = factor.loadings[:, -1].copy()
        moved = directions(residuals, structure.groups, structure.entries)
        squares = residuals @ moved
        average_information = moved.T @ project(factor, moved, len(factor.pivots))
        hessian = df * (2 * average_information + squares[:, None] * squares)
        return traces(factor, used) - df * squares, hessian - pair_traces(factor, used)


def _search(profile: Profile, start: Position) -> Outcome[Point]:
    return minimise(
        Point(profile, start),
        lambda position, _: Point(profile, position),
        lambda point: point.position.expansion(*point.derivatives()),
    )


def fit_gaussian(structure: Structure, response: Floats, reml: bool = True) -> Solution:
    """Rows whose response is NaN are left out."""
    profile = Profile(structure, response, reml)
    outcome = _search(profile, profile.start(2.0))
    factor, position = outcome.best.factor, outcome.best.position
    rest, norm = factor.rest, factor.pivots[-1]
    scale = norm / np.sqrt(profile.df)
    root = scale * structure.fixed_whitener @ factor.basis[rest:-1, rest:-1]

    forms = quadratic_forms(factor.loadings[:, rest:].copy(), structure.groups, structure.entries)
    covariance = root @ root.T
    slopes = root @ forms[:, :-1, :-1] @ root.T - forms[:, -1:, -1:] * covariance
    jacobian, _ = position.chart(np.zeros(len(forms)))
    errors = slopes.T @ (jacobian @ outcome.quadratic.inverse_root())

    relative_covariance, singular = final_covariance(outcome)
    return Solution(
        criterion=outcome.best.criterion,
        converged=outcome.converged,
        singular=singular,
        fixed=structure.fixed_whitener @ (profile.shift - norm * factor.basis[rest:-1, -1]),
        covariance=covariance,
        scale=scale,
        relative_covariance=relative_covariance,
        factor=factor,
        modes=factor.times_covariance(norm * factor.loadings[:, -1:])[:, 0],
        residual_df=profile.df,
        covariance_errors=errors.T,
    )

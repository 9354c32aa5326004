"""Logistic mixed models by the Laplace approximation, searched over all parameters at once."""

import numpy as np

from valcard.engines.mixed.laplace import Laplace, Likelihood
from valcard.engines.mixed.search import Position, minimise
from valcard.engines.mixed.solution import Solution, final_covariance
from valcard.engines.mixed.structure import Structure
from valcard.rows import Floats

SEPARATED = 50.0
"""An SE above this many logits, for a predictor scaled to a mean square of 1, shows separation."""
LARGEST_SD = 20.0
"""At an SD above this many logits, the random effects alone separate successes from failures."""
DIFFERENCE = 1e-5
"""The step for differencing the gradient."""


class Point(Laplace):
    def __init__(self, likelihood: Likelihood, position: Position, guess: Floats) -> None:
        super().__init__(likelihood, position.root, position.fixed, guess)
        self.position, self.criterion = position, self.deviance()


class _Steering:
    """The working Hessian, plus what successive gradients show it to lack (SR1 updates)."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats, Floats] | None = None
        self._lacking: Floats | float = 0.0

    def __call__(self, point: Point) -> tuple[Floats, Floats]:
        position, hessian = point.position, point.working_hessian()
        rows, columns = position.structure.pairs.T
        entries = (position.root @ position.root.T)[rows, columns] / (1 + (rows == columns))
        parameters = np.concatenate([entries, position.fixed])
        if self._last is not None:
            step, change = parameters - self._last[0], point.gradient - self._last[1]
            error = change - ((hessian + self._last[2]) / 2 + self._lacking) @ step
            # Over a long step the error is mostly the Hessian's own change.
            short = abs(change @ step) < 10
            if short and abs(error @ step) > 0.1 * np.linalg.norm(error) * np.linalg.norm(step):
                self._lacking += np.outer(error, error) / (error @ step)
        self._last = parameters, point.gradient, hessian
        return position.expansion(point.gradient, hessian + self._lacking)


def _differenced(point: Point) -> tuple[Floats, Floats]:
    """The gradient by the step, and the Hessian from its differences."""
    position = point.position
    rows, columns = position.structure.pairs.T

    def by_step(at: Laplace) -> Floats:
        half = np.zeros(position.root.shape)
        half[rows, columns] = at.gradient[: len(rows)]
        symmetric = half + np.tril(half, -1).T
        by_triangle = (position.axes * position.scales).T @ symmetric @ at.factor.root
        return np.concatenate([by_triangle[rows, columns], at.gradient[len(rows) :]])

    gradient = by_step(point)
    hessian = np.empty((len(gradient), len(gradient)))
    for row, step in zip(hessian, DIFFERENCE * np.eye(len(gradient)), strict=True):
        root, fixed = position.root_after(step), position.fixed + step[len(rows) :]
        row[:] = by_step(Laplace(point.likelihood, root, fixed, point.random_part)) - gradient
    return gradient, (hessian + hessian.T) / (2 * DIFFERENCE)


def fit_binomial(structure: Structure, response: Floats) -> Solution:
    """Responses are 0 or 1. Rows whose response is NaN are left out."""
    likelihood = Likelihood(structure, response)

    def evaluate(position: Position, near: Point) -> Point:
        return Point(likelihood, position, near.random_part)

    start = Point(likelihood, likelihood.start(), np.zeros(len(likelihood.signs)))
    steered = minimise(start, evaluate, _Steering(), iterations=25, longest=LARGEST_SD)
    outcome = minimise(steered.best, evaluate, _differenced, iterations=50, longest=LARGEST_SD)
    best, rest = outcome.best, outcome.best.factor.rest

    root = best.factor.basis[rest:, rest:]
    whitener = structure.fixed_whitener
    spread, plain = (np.linalg.norm(each, axis=1) for each in (whitener @ root, whitener))
    unbounded = (spread > SEPARATED * plain) | (best.position.longest > LARGEST_SD)
    separated = unbounded.any()
    if outcome.converged and not separated:
        root = np.sqrt(2) * outcome.quadratic.inverse_root()[len(structure.entries) :]
    root = whitener @ root
    random_covariance, singular = final_covariance(outcome)
    return Solution(
        criterion=best.criterion,
        converged=outcome.converged and not separated,
        singular=singular,
        fixed=whitener @ best.position.fixed,
        covariance=root @ root.T,
        scale=1.0,
        random_covariance=random_covariance,
        factor=best.factor,
        modes=best.modes,
        unbounded=unbounded,
    )

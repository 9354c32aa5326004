"""Newton's method with a trust region, over covariance matrices that may be singular.

Each step works in the eigenvectors of the current matrices, with a lower-triangular step:
root = axes (diag(lengths) + diag(scales) step). Every step gives a valid matrix, a variance of 0 is
an ordinary point, and a saddle there shows as negative curvature, which the trust region follows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from valcard.engines.mixed.jit import MATRIX, NUMBER, TABLE, VECTOR, kernel
from valcard.engines.mixed.structure import Structure
from valcard.rows import Floats

TOLERANCE = 1e-7
"""The search ends when no step promises to lower the criterion by more."""
ROUNDING_TOLERANCE = 1e-4
"""The same, when rounding error in the criterion defeats even the shortest step."""
FLAT = 1e-7
"""A curvature below this counts as none."""


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Like numpy.linalg.eigh, with less overhead."""
    values, vectors, failed = lapack.dsyevd(matrix)
    if failed:
        raise np.linalg.LinAlgError("the curvature of the criterion is not finite")
    return values, vectors


@kernel(MATRIX, VECTOR, VECTOR, TABLE, VECTOR)
def _chart(
    axes: Floats, lengths: Floats, scales: Floats, pairs: NDArray[np.int64], gradient: Floats
) -> tuple[Floats, Floats]:
    count, terms = len(pairs), len(axes)
    shape = (len(gradient), len(gradient))
    jacobian, bending = np.zeros(shape), np.zeros(shape)
    rotated = np.zeros((terms, terms))
    for i in range(count):
        a, b = pairs[i, 0], pairs[i, 1]
        for j in range(count):
            c, d = pairs[j, 0], pairs[j, 1]
            turn = (axes[a, c] * axes[b, d] + axes[b, c] * axes[a, d]) * (0.5 if a == b else 1.0)
            jacobian[i, j] = turn * lengths[d] * scales[c]
            rotated[c, d] += turn * gradient[i]
    for i in range(count):
        for j in range(count):
            a, c = pairs[i, 0], pairs[j, 0]
            if pairs[i, 1] == pairs[j, 1]:
                bending[i, j] = rotated[max(a, c), min(a, c)] * scales[a] * scales[c]
    for i in range(count, len(gradient)):
        jacobian[i, i] = 1
    return jacobian, bending


@kernel(MATRIX, TABLE, VECTOR)
def _diagonalise(
    covariance: Floats, blocks: NDArray[np.int64], resolution: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The axes, their lengths (longest first in each block), their scales and the root."""
    axes, root = np.zeros(covariance.shape), np.zeros(covariance.shape)
    lengths, scales = np.zeros(len(axes)), np.zeros(len(axes))
    for block in range(len(blocks)):
        start, stop = blocks[block, 0], blocks[block, 1]
        values, vectors = np.linalg.eigh(covariance[start:stop, start:stop])
        for b in range(start, stop):
            variance = max(values[stop - 1 - b], 0.0)
            lengths[b], scales[b] = np.sqrt(variance), np.sqrt(variance + resolution[b])
            for a in range(start, stop):
                axes[a, b] = vectors[a - start, stop - 1 - b]
                root[a, b] = axes[a, b] * lengths[b]
    return axes, lengths, scales, root


@kernel(MATRIX, MATRIX, VECTOR, TABLE, VECTOR)
def _moved(
    root: Floats, axes: Floats, scales: Floats, pairs: NDArray[np.int64], step: Floats
) -> Floats:
    moved = root.copy()
    for i in range(len(pairs)):
        for a in range(len(root)):
            moved[a, pairs[i, 1]] += axes[a, pairs[i, 0]] * scales[pairs[i, 0]] * step[i]
    return moved


class Position:
    """Relative covariance matrices by their eigenvectors, and any fixed effects searched over."""

    def __init__(self, structure: Structure, covariance: Floats, fixed: Floats) -> None:
        """Negative variances become 0. `scales` says what a step of 1 means along each axis."""
        self.structure, self.fixed = structure, fixed
        self.axes, self.lengths, self.scales, self.root = _diagonalise(
            covariance, structure.blocks, structure.resolution
        )

    @property
    def longest(self) -> float:
        return max(self.lengths.tolist(), default=0.0)

    def chart(self, gradient: Floats) -> tuple[Floats, Floats]:
        """The Jacobian of the parameters by the step, and the Hessian that their bending adds."""
        return _chart(self.axes, self.lengths, self.scales, self.structure.pairs, gradient)

    def expansion(self, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
        """Turns derivatives by the parameters into derivatives by the step."""
        jacobian, bending = self.chart(gradient)
        return gradient @ jacobian, jacobian.T @ hessian @ jacobian + bending

    def root_after(self, step: Floats) -> Floats:
        return _moved(self.root, self.axes, self.scales, self.structure.pairs, step)

    def after(self, step: Floats) -> "Position":
        root = self.root_after(step)
        return Position(
            self.structure, root @ root.T, self.fixed + step[len(self.structure.pairs) :]
        )


@kernel(VECTOR, VECTOR, NUMBER)
def _trust_step(curvatures: Floats, gradient: Floats, radius: float) -> tuple[Floats, float, float]:
    """The best step within the radius, in the Hessian's eigenvectors, its length and its gain."""
    count = len(gradient)
    step = np.zeros(count)
    if count == 0:
        return step, 0.0, 0.0
    shift, square = max(0.0, FLAT - curvatures[0]), 0.0
    for _ in range(50):
        square = slope = 0.0
        for i in range(count):
            step[i] = -gradient[i] / (curvatures[i] + shift)
            square += step[i] ** 2
            slope += step[i] ** 2 / (curvatures[i] + shift)
        if square <= (1.01 * radius) ** 2:
            break
        shift += square / slope * (np.sqrt(square) / radius - 1)
    if curvatures[0] < -FLAT and square < radius**2:  # at a saddle the gradient shows no way down
        step[0] = np.copysign(np.sqrt(radius**2 - square + step[0] ** 2), step[0])
        square = radius**2
    gain = 0.0
    for i in range(count):
        gain -= step[i] * (gradient[i] + curvatures[i] * step[i] / 2)
    return step, np.sqrt(square), gain


class Evaluation(Protocol):
    position: Position
    criterion: float


class Quadratic(NamedTuple):
    """The criterion around a position, in the eigenvectors of its Hessian by the step."""

    curvatures: Floats
    vectors: Floats
    gradient: Floats

    def step(self, radius: float) -> tuple[Floats, float, float]:
        step, length, gain = _trust_step(self.curvatures, self.gradient, radius)
        return self.vectors @ step, length, gain

    def inverse_root(self) -> Floats:
        """R with R R' the inverse Hessian, leaving out the directions that change nothing."""
        curved = self.curvatures > FLAT
        return self.vectors[:, curved] / np.sqrt(self.curvatures[curved])


@dataclass(frozen=True)
class Outcome[E: Evaluation]:
    best: E
    quadratic: Quadratic
    converged: bool


def minimise[E: Evaluation](
    best: E,
    evaluate: Callable[[Position, E], E],
    expand: Callable[[E], tuple[Floats, Floats]],
    iterations: int = 200,
    longest: float = np.inf,
) -> Outcome[E]:
    """`evaluate` is given a nearby evaluation; `expand` gives the derivatives by the step.

    The search is given up once a relative SD passes `longest`.
    """
    radius = 1.0
    while True:
        gradient, hessian = expand(best)
        curvatures, vectors = eigen(hessian)
        quadratic = Quadratic(curvatures, vectors, gradient @ vectors)
        promised = quadratic.step(1.0)[2]
        if promised < TOLERANCE or not iterations or best.position.longest > longest:
            return Outcome(best, quadratic, promised < TOLERANCE)
        iterations -= 1
        achieved = 0.0
        while not achieved > 1e-4:
            step, length, gain = quadratic.step(radius)
            if not gain > 1e-3 * TOLERANCE:
                return Outcome(best, quadratic, promised < ROUNDING_TOLERANCE)
            try:
                trial = evaluate(best.position.after(step), best)
                achieved = (best.criterion - trial.criterion) / gain
            except np.linalg.LinAlgError:
                achieved = 0.0
            if achieved > 0.75:
                radius = max(radius, 2 * length)
            elif not achieved > 0.25:
                radius = length / 3
        best = trial

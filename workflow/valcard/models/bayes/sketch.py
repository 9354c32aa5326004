"""A Gaussian sketch of the posterior, from which Stan gets well-scaled coordinates.

It is made from the data alone. The Stan program keeps the exact prior and likelihood, so a poor
sketch costs speed and nothing else. docs/methods-diffusion.md has the formulas and the symbols.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, cholesky, eigh, inv, solve, svd

from valcard.models.bayes.coordinates import SD_BEND, VariationMap
from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.problem import LogLikelihood, Problem
from valcard.models.bayes.structure import Layout
from valcard.rows import Floats

type CellLikelihood = Callable[[Floats], Floats]
"""From link-scale values, as parameters x cells, to each cell's log-likelihood."""

_ROUNDS = 30
_DAMPING = 0.6
_SETTLED = 0.05  # in posterior SDs
_DIFFERENCE = 1e-3
_WIDER = 1.4
_SKEWED = 0.3  # a smaller third derivative is not worth a correction
_CURVED = 0.03
_MISSED = 10  # in the sketch's SDs


@dataclass(frozen=True)
class _Quadratic:
    """The log-likelihood to second order in the population terms and each subject's deviations."""

    A: Floats
    b: Floats
    H: Floats
    G: Floats
    h: Floats

    @classmethod
    def gather(cls, layout: Layout, information: Floats, score: Floats) -> "_Quadratic":
        X, Z = layout.population_codes.swapaxes(0, 1), layout.varying_codes.swapaxes(0, 1)

        def by_subject(by_cell: Floats) -> Floats:
            total = np.zeros((len(layout.subjects), *by_cell.shape[1:]))
            np.add.at(total, layout.cell_subject, by_cell)
            return total

        weighted = information @ X
        return cls(
            A=np.tensordot(X, weighted, ((0, 1), (0, 1))),
            b=np.tensordot(score, X, 2),
            H=by_subject(Z.mT @ information @ Z),
            G=by_subject(Z.mT @ weighted),
            h=by_subject(np.vecmat(score, Z)),
        )


class _Conditional:
    """The sketch's posterior of the population terms and deviations, given their covariance."""

    def __init__(self, terms: _Quadratic, covariance: Floats) -> None:
        self.covariance = covariance
        shrink = inv(np.eye(len(covariance)) + terms.H @ covariance)
        self.precision = shrink @ terms.H  # of a subject's estimates around the population
        self.G = shrink @ terms.G
        pulled = covariance @ self.G
        self.C = inv(terms.A - np.tensordot(terms.G, pulled, ((0, 1), (0, 1))))
        self.population = self.C @ (terms.b - np.tensordot(terms.h, pulled, 2))
        self.residual = np.matvec(shrink, terms.h - terms.G @ self.population)
        self.deviation = self.residual @ covariance
        self.deviation_covariance = covariance @ shrink


class _Sketch:
    """Alternates a Gaussian fit to each cell's likelihood with Fisher scoring of the hierarchy."""

    def __init__(self, layout: Layout, prior: JointPrior) -> None:
        self._layout, self._prior = layout, prior
        self._widths = np.array([each.width for each in prior.sd])
        size, gain = len(prior.sd), 0.0
        if prior.correlation:
            gain = len(layout.subjects) / (2 * prior.correlation.partial_shapes().mean())
        self._coordinates = VariationMap(prior, self._widths / 2, gain)
        self._variation = np.zeros(size * (size + 1) // 2 if prior.correlation else size)
        self._variance = (self._widths / 4) ** 2
        self._population = np.array([each.location for each in prior.population])
        self._third = np.zeros((size, size, len(layout.subjects)))
        parameters, cells, _ = layout.population_codes.shape
        self._absorb(np.zeros((cells, parameters, parameters)), np.zeros((cells, parameters)))

    def learn(self, likelihood: CellLikelihood, start: Floats | None, far: Floats) -> None:
        """`start` is a rough estimate as parameters x cells, and `far` a long step in each."""
        centre = (self._layout.population_codes @ self._population if start is None else start).T
        root = np.tile(np.diag(0.01 * far), (len(centre), 1, 1))
        information, score = _gaussian_fit(likelihood, centre, root, far)
        for _ in range(_ROUNDS):
            self._absorb(information, score)
            moved = self._step()
            given = self._given
            step = self._layout.cell_values(given.population, given.deviation.T).T - centre
            root = self._cell_roots()
            centre = centre + step / np.abs(step / far).max(axis=1, keepdims=True).clip(min=1)
            if max(moved, np.sqrt(np.mean(solve(root, step[..., None]) ** 2))) < _SETTLED:
                break
            # Full steps can swing back and forth for ever.
            new_information, new_score = _gaussian_fit(likelihood, centre, root, far)
            information += _DAMPING * (new_information - information)
            score += _DAMPING * (new_score - score)
        self._third = self._third_derivatives(likelihood, centre)

    def stan_data(self) -> dict[str, Any]:
        for _ in range(_ROUNDS):
            if self._step() < _SETTLED:
                break
        terms, given = self._terms, self._given
        slopes, _, information = self._scoring()
        # The curvature at the mode understates the spread, most of all for an SD near 0.
        spread = _WIDER * cholesky(inv(information))
        # The population terms' covariance is noise + the sum over subjects of B Sigma B'.
        B = given.C @ given.G.mT
        _, strength, directions = svd(B.reshape(len(B), -1), full_matrices=False)
        strong = strength > 0.3 * strength.max(initial=0)
        loading = (strength[:, None] * directions)[strong].reshape(strong.sum(), *B.shape[1:])
        noise = _symmetric(given.C - (loading @ given.covariance @ loading.mT).sum(axis=0))
        noise += np.diag(1e-6 * given.C.diagonal())
        cholesky(noise)  # raises if rounding has spoilt it
        drift = -np.einsum("spk,akl,sl->pa", B, slopes, given.residual, optimize=True)
        return {
            "subject_information": terms.H.transpose(1, 2, 0),
            "subject_score": terms.h.T,
            "subject_score_slope": -terms.G.swapaxes(0, 1),
            **_bends(self._third),
            "variation_centre": self._variation,
            "variation_spread": spread,
            "sd_noise": self._coordinates.noise,
            "sd_bend": SD_BEND,
            "correlation_gain": self._coordinates.gain,
            "population_centre": given.population,
            "population_slope": drift @ spread,
            "population_noise": noise,
            "n_loadings": len(loading),
            "population_loading": loading,
        }

    def _absorb(self, information: Floats, score: Floats) -> None:
        """Takes in the cells' new Gaussians, and normal priors that match the real ones here."""
        terms = _Quadratic.gather(self._layout, information, score)
        for k, prior in enumerate(self._prior.population):
            reach = max(abs(self._population[k] - prior.location), prior.scale)
            top, there = prior.log_density(prior.location + np.array([0, reach]))
            precision = 2 * (top - there) / reach**2
            terms.A[k, k] += precision
            terms.b[k] += precision * prior.location
        self._terms = terms
        # The noise that each SD must stand out from, had the terms no correlations.
        variance = self._variance
        seen = solve(np.eye(len(variance)) + terms.H * variance, terms.H).mean(axis=0).diagonal()
        noise = np.sqrt(np.clip(1 / (seen + 1e-12) - variance, 1e-12, self._widths**2 / 4))
        self._coordinates = replace(self._coordinates, noise=noise)
        self._variation[: len(noise)] = self._coordinates.of_sd(np.sqrt(variance))
        self._condition()

    def _condition(self) -> None:
        (root,), _ = self._coordinates.at(self._variation[None])
        self._given = _Conditional(self._terms, root @ root.T)
        self._variance = self._given.covariance.diagonal()
        self._population = self._given.population

    def _scoring(self) -> tuple[Floats, Floats, Floats]:
        """The covariance's slopes, and the marginal posterior's gradient and information."""
        given, count = self._given, len(self._variation)
        steps = _DIFFERENCE * np.vstack([np.eye(count), -np.eye(count), np.zeros(count)])
        roots, density = self._coordinates.at(self._variation + steps)
        covariances = roots @ roots.mT
        slopes = (covariances[:count] - covariances[count:-1]) / (2 * _DIFFERENCE)
        up, down = density[:count] - density[-1], density[count:-1] - density[-1]
        excess = given.residual.T @ given.residual
        excess += (given.G @ given.C @ given.G.mT - given.precision).sum(axis=0)
        gradient = np.tensordot(slopes, excess, 2) / 2 + (up - down) / (2 * _DIFFERENCE)
        products = np.tensordot(given.precision, given.precision, (0, 0))
        half = np.tensordot(slopes, products, ((1, 2), (1, 2)))
        information = np.tensordot(half, slopes, ((1, 2), (1, 2))) / 2
        information += np.diag(np.clip(-(up + down) / _DIFFERENCE**2, 0.1, None))
        return slopes, gradient, _symmetric(information)

    def _step(self) -> float:
        """One step of Fisher scoring. Returns its length in posterior SDs."""
        _, gradient, information = self._scoring()
        step = solve(information, gradient)
        size = len(self._widths)
        longest = max(np.abs(step[:size]).max(initial=0) / 0.4, np.abs(step).max(initial=0) / 2)
        self._variation = self._variation + 0.8 * step / max(1, longest)
        self._condition()
        return float(np.sqrt(step @ gradient / max(1, len(step))))

    def _third_derivatives(self, likelihood: CellLikelihood, centre: Floats) -> Floats:
        """Of each subject's log-likelihood: [j, k] is twice along coordinate j and once along k."""
        layout, third = self._layout, np.zeros_like(self._third)
        directions = inv(cholesky(inv(self._given.covariance) + self._terms.H))
        steps = [
            layout.cell_values(0 * self._population, each.T) for each in directions.swapaxes(0, 1)
        ]

        def at(step: Floats) -> Floats:
            return np.bincount(layout.cell_subject, likelihood(centre.T + step), len(directions))

        def curvature(step: Floats, along: Floats) -> Floats:
            return at(step + along) - 2 * at(step) + at(step - along)

        for j, along in enumerate(steps):
            for k in reversed(range(j + 1)):
                third[j, k] = curvature(steps[k] / 2, along) - curvature(-steps[k] / 2, along)
                if np.abs(third[j, j]).max() < _SKEWED:
                    break
        return np.where(np.isfinite(third), third, 0)

    def _cell_roots(self) -> Floats:
        """Cholesky factors of the posterior covariance of each cell's values."""
        layout, given = self._layout, self._given
        Z = layout.varying_codes.swapaxes(0, 1)
        X = layout.population_codes.swapaxes(0, 1)
        X = X - Z @ (given.covariance @ given.G)[layout.cell_subject]
        covariance = X @ given.C @ X.mT + Z @ given.deviation_covariance[layout.cell_subject] @ Z.mT
        return cholesky(covariance + 1e-12 * np.eye(len(layout.varying_codes)))


def sketch_data(
    problem: Problem, log_likelihood: LogLikelihood | None, start: Floats | None
) -> dict[str, Any]:
    """The last part of stan/hierarchy/data.stan. With no likelihood, it sketches the prior."""
    if log_likelihood:
        means = zip(problem.structure.parameters, problem.prior.population, strict=False)
        far = [max(1, prior.scale) if each.link == "identity" else 1 for each, prior in means]
        with suppress(LinAlgError), np.errstate(all="ignore"):
            sketch = _Sketch(problem.layout, problem.prior)
            sketch.learn(partial(problem.cell_log_likelihood, log_likelihood), start, np.array(far))
            data = sketch.stan_data()
            if all(np.isfinite(each).all() for each in data.values()):
                return data
    return _Sketch(problem.layout, problem.prior).stan_data()


def has_missed(draws: Mapping[str, Floats]) -> bool:
    """Whether the posterior lies far from the sketch, as when Stan has another likelihood."""
    return bool(np.abs(draws["population_z"].mean(axis=(0, 1))).max() > _MISSED)


def _bends(third: Floats) -> dict[str, Any]:
    """Skews the coordinates that have a long tail, and curves the others along them.

    Derivatives at the centre overstate what holds over the whole posterior, hence the factors.
    """
    skewness = third.diagonal().T
    lean = np.clip(0.75 * skewness, -0.5, 0.5)
    # The Gaussian fit follows the steep side, so it is too narrow.
    stretch = 1 + 0.7 * np.abs(lean)
    curve = np.clip(0.35 * third, -0.25, 0.25)
    is_skewed = np.abs(skewness).max(axis=1) >= _SKEWED
    return {
        "is_skewed": is_skewed,
        "subject_skew": stretch * lean,
        "subject_stretch": stretch,
        "is_curved": is_skewed[:, None] & (np.abs(curve).max(axis=2) > _CURVED),
        "subject_curve": curve,
    }


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2


def _gaussian_fit(
    likelihood: CellLikelihood, centre: Floats, root: Floats, far: Floats
) -> tuple[Floats, Floats]:
    """Each cell's information and score, averaged over Normal(centre, root root')."""
    size = centre.shape[1]
    axes = np.sqrt(3) * np.eye(size)
    corners = [one + sign * other for one, other in combinations(axes, 2) for sign in (1, -1)]
    half = np.array([*axes, *corners])
    # With the centre, whose weight drops out below, this rule is exact up to degree 5.
    points = np.vstack([half, -half])
    weights = np.tile([(4 - size) / 18] * size + [1 / 36] * len(corners), 2)
    rises = np.array([likelihood((centre + root @ point).T) for point in points])
    rises -= likelihood(centre.T)
    rises = weights * np.where(np.isfinite(rises).all(axis=0), rises, 0).T
    curvature = np.tensordot(rises, np.eye(size) - points[:, :, None] * points[:, None], 1)
    values, vectors = eigh(curvature)
    gradient, whiten = rises @ points, inv(root)
    # A flat or convex likelihood would pull without end, so put each peak within reach.
    length = np.linalg.norm(root @ vectors / far[:, None], axis=1)
    values = np.maximum(values, np.abs(np.vecmat(gradient, vectors)) * length / 2)
    turned = whiten.mT @ vectors
    information = (turned * values[:, None]) @ turned.mT
    return information, np.vecmat(gradient, whiten) + np.matvec(information, centre)

"""From the sampler's coordinates to the model's parameters: stan/hierarchy/transform.stan again.

Stan writes only its coordinates, since printing numbers costs it more than computing them here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.priors import covariance_root
from valcard.rows import Floats

SAMPLED = ("population_z", "variation_z", "deviation_z")
SD_BEND = 0.2
_BLOCK_NUMBERS = 20_000


@dataclass(frozen=True)
class VariationMap:
    """From unbounded numbers, SDs first and then pairs, to the covariance of the subjects."""

    prior: JointPrior
    noise: Floats
    gain: float

    def at(self, variation: Floats) -> tuple[Floats, Floats]:
        """For each row: the covariance's Cholesky factor, and the log prior with its Jacobian."""
        bent = variation[:, : len(self.noise)] / SD_BEND
        softened = np.logaddexp(0, bent)
        ratio = np.sinh(SD_BEND * softened)
        sd, partials = self.noise * ratio, np.empty(0)
        density = (bent - softened + np.log1p(ratio**2) / 2).sum(axis=1)
        density += sum(prior.log_density(sd[:, k]) for k, prior in enumerate(self.prior.sd))
        if self.prior.correlation:
            reliability = ratio**2 / (1 + ratio**2)
            first, second = np.triu_indices(len(self.noise), 1)
            width = (1 + self.gain * reliability[:, first] * reliability[:, second]) ** -0.5
            angle = width * variation[:, len(self.noise) :]
            shapes = self.prior.correlation.partial_shapes()
            density += (np.log(width) - 2 * shapes * np.log(np.cosh(angle))).sum(axis=1)
            partials = np.tanh(angle)
        return covariance_root(sd, partials), density

    def of_sd(self, sd: Floats) -> Floats:
        return SD_BEND * np.log(np.expm1(np.arcsinh(sd / self.noise) / SD_BEND))


def decode(
    sampled: Mapping[str, Floats], data: Mapping[str, Any], prior: JointPrior
) -> dict[str, Floats]:
    """Draws of population, sd, correlation and deviation. `data` is what Stan was given."""
    run = sampled["population_z"].shape[:2]
    count, subjects, varying = run[0] * run[1], data["n_subjects"], data["n_varying"]
    population_z = sampled["population_z"].reshape(count, -1)
    variation_z = sampled.get("variation_z", np.empty(0)).reshape(count, -1)
    deviation_z = sampled.get("deviation_z", np.empty(0)).reshape(count, subjects, varying)

    variation = data["variation_centre"] + variation_z @ data["variation_spread"].T
    root, _ = VariationMap(prior, data["sd_noise"], data["correlation_gain"]).at(variation)
    spread = np.tile(data["population_noise"], (count, 1, 1))
    for loading in data["population_loading"]:
        spread += (loaded := loading @ root) @ loaded.mT
    population = data["population_centre"] + variation_z @ data["population_slope"].T
    population += np.matvec(np.linalg.cholesky(spread), population_z)

    deviation, size = np.empty((varying, subjects, count)), max(1, _BLOCK_NUMBERS // subjects)
    for start in range(0, count, size):
        some = slice(start, start + size)
        deviation[..., some] = _deviations(data, root[some], population[some], deviation_z[some])
    sd = np.linalg.norm(root, axis=2)
    unit = root / sd[..., None]
    pairs = np.triu_indices(varying if prior.correlation else 0, 1)
    draws = {
        "population": population,
        "sd": sd,
        "correlation": (unit @ unit.mT)[:, *pairs],
        "deviation": np.moveaxis(deviation, 2, 0),
    }
    return {name: values.reshape(*run, *values.shape[1:]) for name, values in draws.items()}


def _deviations(data: Mapping[str, Any], root: Floats, population: Floats, z: Floats) -> Floats:
    """Varying terms x subjects x draws."""
    inverse = np.linalg.inv(root)
    precision = (inverse.mT @ inverse).T
    x = data["subject_score"][..., None] + data["subject_score_slope"] @ population.T
    L: dict[tuple[int, int], Floats] = {}
    for j in range(len(x)):
        for k in range(j + 1):
            entry = data["subject_information"][j, k, :, None] + precision[j, k]
            for m in range(k):
                entry -= L[j, m] * L[k, m]
            L[j, k] = entry / L[k, k] if k < j else np.sqrt(entry)
        for k in range(j):
            x[j] -= L[j, k] * x[k]
        x[j] /= L[j, j]
    squared = {}
    for k in reversed(range(len(x))):
        own = z[..., k].T
        if data["is_skewed"][k]:
            bend = np.sqrt(own**2 + 2) - np.sqrt(2)
            own = (
                data["subject_stretch"][k, :, None] * own + data["subject_skew"][k, :, None] * bend
            )
            squared[k] = own**2
        x[k] += own
        for j in range(k + 1, len(x)):
            if data["is_curved"][j, k]:
                x[k] += data["subject_curve"][j, k, :, None] * squared[j]
            x[k] -= L[j, k] * x[j]
        x[k] /= L[k, k]
    return x

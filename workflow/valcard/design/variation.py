"""Drawing the subjects or items of one replication, and recording what was true of them."""

from collections.abc import Sequence

import numpy as np

from valcard.design.truth import correlation_matrix, pair_names
from valcard.rows import Floats, Label
from valcard.study.schema import Variation


class Population:
    """The multivariate normal distribution of one group's deviations, on the link scale."""

    def __init__(self, variation: Variation, terms: Sequence[str], group: str) -> None:
        self._pairs = np.triu_indices(len(terms), 1)
        sd = np.array([variation.sd.get(term, 0.0) for term in terms])
        correlation = correlation_matrix(variation, terms)
        # The symmetric root is unique and, unlike Cholesky's, exists at a correlation of 1.
        values, vectors = np.linalg.eigh(correlation)
        self._root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T * sd
        defined = np.outer(sd, sd)[self._pairs] > 0
        self.labels = [Label("sd", group, term) for term in terms]
        self.labels += [Label("correlation", group, pair) for pair in pair_names(terms)]
        self.truth = np.concatenate([sd, np.where(defined, correlation[self._pairs], np.nan)])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Deviations as units x terms."""
        return rng.standard_normal((count, len(self._root))) @ self._root

    def in_sample(self, deviations: Floats) -> Floats:
        """The SDs and correlations of the values drawn, in the order of `labels`."""
        centred = deviations - deviations.mean(axis=0)
        covariance = centred.T @ centred / (len(centred) - 1)
        sd = np.sqrt(covariance.diagonal())
        with np.errstate(invalid="ignore"):
            return np.concatenate([sd, (covariance / np.outer(sd, sd))[self._pairs]])

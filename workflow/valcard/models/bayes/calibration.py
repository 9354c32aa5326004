"""Drawing a study from the prior, and ranking what was drawn among the posterior's draws."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.posterior import Posterior, quantity_name
from valcard.models.bayes.priors import covariance_root
from valcard.models.bayes.structure import Layout
from valcard.rows import RANK_DRAWS, Data, Floats


class PriorDraw(NamedTuple):
    population: Floats
    deviation: Floats
    values: Floats
    """One link-scale number per label."""


def draw_from_prior(prior: JointPrior, layout: Layout, rng: Generator) -> PriorDraw:
    population = np.array([each.quantile(rng.random()) for each in prior.population])
    sd = np.array([each.quantile(rng.random()) for each in prior.sd])
    partials = prior.correlation.draw_partials(rng) if prior.correlation else np.empty(0)
    root = covariance_root(np.ones_like(sd), partials)
    correlation = (root @ root.T)[np.triu_indices(len(sd), 1)] if prior.correlation else partials
    deviation = sd[:, None] * root @ rng.standard_normal((len(sd), len(layout.subjects)))
    subjects = layout.subject_codes @ population + deviation
    values = np.concatenate([population, sd, correlation, subjects.ravel()])
    return PriorDraw(population, deviation, values)


def ranks(
    posterior: Posterior,
    truth: Floats,
    joint: Mapping[str, Callable[[Floats], float]],
    rng: Generator,
) -> dict[str, int]:
    """Ranks all above the subjects, the first subject, and `joint` functions of all values."""
    flat = posterior.draws.reshape(len(truth), -1)
    thinned = flat[:, np.linspace(0, flat.shape[1] - 1, RANK_DRAWS).astype(int)]
    candidates = np.column_stack([truth, thinned])
    first = next((label.unit for label in posterior.labels if label.unit), "")
    quantities = {
        quantity_name(label): values
        for label, values in zip(posterior.labels, candidates, strict=True)
        if label.unit in ("", first)
    }
    for name, function in joint.items():
        quantities[name] = np.array([function(values) for values in candidates.T])
    # A tie is broken at random, which keeps a correct model's ranks uniform.
    return {
        name: int(np.sum(values < values[0]) + rng.integers(1 + np.sum(values[1:] == values[0])))
        for name, values in quantities.items()
    }


def data_distance(observed: Data, repeated: Data, cells: int) -> float:
    """How far a new data set's cell means and mean squares lie from the observed ones."""
    total = 0.0
    for name, column in observed.items():
        for power in (1, 2):
            seen, again = (
                np.nan_to_num(np.reshape(each, (cells, -1)) ** float(power)).mean(axis=1)
                for each in (column, repeated[name])
            )
            total += np.abs(seen - again).sum() / (seen.std() or 1)
    return total


def subject_means(by_row: Floats, subjects: int) -> Floats:
    """Over each subject's rows that are not missing. Simulated subjects have equally many rows."""
    rows = np.reshape(by_row, (subjects, -1)).astype(float)
    return np.nansum(rows, axis=1) / np.sum(~np.isnan(rows), axis=1)

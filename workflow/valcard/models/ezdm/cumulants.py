"""The cumulants of a diffusion's decision time, as in stan/functions/decision_time.stan.

They are for a boundary separation of 2, as functions of x = drift * bound / 2. For another
separation, multiply the n-th by (bound / 2)^(2 n).
"""

from functools import cache
from typing import Any

import numpy as np

from valcard.rows import Floats

_RULE_TERMS = (4, 5, 6, 7, 8, 10, 12, 16, 24, 48)


@cache
def _rule(terms: int) -> tuple[Floats, Floats]:
    """Nodes, and weights by cumulant: the partial fractions of Lambert's fraction for tanh."""
    level = np.arange(1, 2 * terms)
    values, vectors = np.linalg.eigh(np.diag((4 * level**2 - 1) ** -0.5, -1))
    nodes, weights = values[:terms] ** 2, 2 * vectors[0, :terms] ** 2
    return nodes, weights * np.array([nodes**0, 2 * nodes, 8 * nodes**2, 48 * nodes**3])


def cumulants(x: Floats) -> Floats:
    """The first four, along a new first axis."""
    x = np.abs(x)
    # The closed forms cancel near 0, where a short rule is exact to rounding.
    nodes, weights = _rule(6)
    term = 1 / (1 + np.minimum(x, 1)[..., None] ** 2 * nodes)
    square = term * term
    powers = (term, square, square * term, square * square)
    near = [power @ weight for power, weight in zip(powers, weights, strict=True)]
    far = np.maximum(x, 1)
    t, s = np.tanh(far), far * far
    c, k1 = 1 - t * t, t / far
    k2 = (k1 - c) / s
    k3 = (3 * k2 - 2 * k1 * c) / s
    k4 = (5 * k3 - 2 * c * (k2 + 2 * k1 * k1)) / s
    return np.where(x < 1, near, [k1, k2, k3, k4])


@cache
def stan_rules() -> dict[str, Any]:
    """The data of stan/functions/decision_time_data.stan."""
    terms = np.array(_RULE_TERMS)
    nodes, weights = np.zeros((len(terms), terms.max())), np.zeros((len(terms), 4, terms.max()))
    for at, count in enumerate(_RULE_TERMS):
        nodes[at, :count], weights[at, :, :count] = _rule(count)
    return {
        "n_rules": len(terms),
        "rule_terms": terms,
        "rule_reach": (0.15 * terms**2 - 0.6) ** 2,  # up to here, relative errors are under 1e-8
        "rule_nodes": nodes,
        "rule_weights": weights,
    }

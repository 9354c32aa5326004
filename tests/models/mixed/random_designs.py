"""Seeded data sets of awkward kinds. They share no code with the product's simulator."""

from typing import NamedTuple

import numpy as np
import pandas as pd

KINDS = ("small", "unbalanced", "singular", "nested", "three", "scaled", "uncorrelated", "levels")
FORMULAS = {
    "small": "y ~ a + (1 + a | s) + (1 | i)",
    "unbalanced": "y ~ a * x + (1 + a + x | s) + (1 + a | i)",
    "singular": "y ~ a * b + (1 + a * b | s) + (1 + b | i)",
    "nested": "y ~ a + x + (1 + a | g / s)",
    "three": "y ~ a + b + (1 + a | s) + (1 + b | i) + (1 | t)",
    "scaled": "y ~ a + x + (1 + x | s) + (1 | i)",
    "uncorrelated": "y ~ a * b + (1 + a + b || s) + (1 + a || i)",
    "levels": "y ~ k * a + (1 + k | s) + (1 | i)",
}


class Case(NamedTuple):
    kind: str
    data: pd.DataFrame
    formula: str
    family: str
    method: str


def random_case(seed):
    rng = np.random.default_rng([2027, seed])
    kind = KINDS[seed % len(KINDS)]
    family = "binomial" if seed // len(KINDS) % 3 == 2 else "gaussian"
    low, high = (4, 9) if kind == "small" else (8, 22)
    subjects, items = rng.integers(low, high, 2) + 6 * (family == "binomial")
    s, i = np.indices((subjects, items)).reshape(2, -1)
    data = pd.DataFrame({"s": s, "i": i, "g": s % 5, "t": rng.integers(0, 6, len(s))})
    data["a"] = (s + i) % 2 - 0.5
    data["b"] = (s // 2 + i // 2) % 2 - 0.5
    data["x"] = rng.normal(size=len(s))
    level = rng.integers(0, 3, len(s))
    data["k"] = np.array(["p", "q", "r"])[level]

    terms = np.column_stack([np.ones(len(s)), data.a, data.b, data.a * data.b, data.x, level == 1])
    signal = terms @ rng.normal(0, 0.4, 6)
    for group in ("s", "i", "g", "t"):
        rank = rng.integers(0, 3) if kind == "singular" else 6
        used = [f in FORMULAS[kind] for f in ("1", "a", "b", "a * b", "x", "k")]
        root = rng.normal(size=(rank, 6)) * rng.uniform(0, 0.5, 6) * used
        if f" {group}" in FORMULAS[kind]:
            signal += np.sum(terms * (rng.normal(size=(len(s), rank)) @ root)[data[group]], axis=1)
    if family == "binomial":
        data["y"] = (rng.logistic(size=len(s)) < signal - rng.choice([0, 0, 2])).astype(float)
    else:
        data["y"] = signal + rng.normal(0, rng.choice([0.3, 1, 2]), len(s))

    if kind == "scaled":
        data["x"] = (data.x + rng.choice([0, 3, 20])) * 10 ** rng.uniform(-3, 3)
        if family == "gaussian":
            data["y"] = (data.y + rng.choice([0, 1e4])) * 10 ** rng.uniform(-4, 4)
    kept = rng.uniform(0.25, 1, subjects)[s] if kind == "unbalanced" else rng.choice([0.85, 1])
    data = data[rng.random(len(s)) < kept]
    return Case(kind, data, FORMULAS[kind], family, rng.choice(["REML", "ML"]).item())

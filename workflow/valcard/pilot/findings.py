"""What a pilot showed, in a study's names and coding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from valcard.design.truth import pair_names
from valcard.rows import Floats
from valcard.study.schema import Design

_MARGIN = 1e-5
"""Keeps a singular correlation matrix valid when its entries are rounded for the file."""


class Estimate(NamedTuple):
    value: float
    se: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Spread:
    """How subjects or items differ."""

    sd: dict[str, float]
    correlation: dict[str, float]
    doubts: dict[str, str]
    """By SD or correlation: why its value should not be taken over unread."""


@dataclass(frozen=True)
class Findings:
    model: str
    design: Design
    population: dict[str, Estimate]
    effects: list[str]
    spreads: dict[str, Spread]
    family: str = "gaussian"
    response: str = "y"
    residual_sd: float | None = None
    analysis: dict[str, str] = field(default_factory=dict)

    def remarks(self, swept: str | None) -> list[str]:
        """What was inferred and what is in doubt, for the user to confirm."""
        design = self.design
        items = f" and {design.items} items" if design.items else ""
        remarks = [f"The pilot had {design.subjects} subjects{items}."]
        for name, factor in design.factors.items():
            kind = "counterbalanced" if factor.counterbalanced else "within subjects"
            kind = f"between {factor.between}s" if factor.between else kind
            remarks.append(f"Factor {name} ({', '.join(factor.levels)}) is {kind}.")
        if swept:
            value, _, lower, upper = self.population[swept]
            remarks.append(
                f"The effect {swept} ({value:.4g}) is swept from {lower:.4g} to {upper:.4g}, its "
                "95% interval." + " --effect chooses another." * (len(self.effects) > 1)
            )
        return remarks + [
            f"CHECK: the {group} {'SD' if term in spread.sd else 'correlation'} {term} is {doubt}."
            for group, spread in self.spreads.items()
            for term, doubt in spread.doubts.items()
        ]


def spread(
    terms: Sequence[str], sd: Floats, correlation: Floats, at_zero: Sequence[bool]
) -> Spread:
    doubts = {
        term: "estimated at or near 0. A small pilot often misses real variation, and power is "
        "then overstated: try a list such as [0, a value you find plausible]"
        for term, flagged in zip(terms, at_zero, strict=True)
        if flagged
    }
    varies = sd > 0
    correlation = correlation[np.ix_(varies, varies)]
    names = pair_names([term for term, kept in zip(terms, varies, strict=True) if kept])
    pairs = correlation[np.triu_indices(len(correlation), 1)]
    doubts |= {
        name: f"estimated at {value:+.0f}, the edge of its range, so the pilot cannot tell what it "
        "is: consider a value nearer 0"
        for name, value in zip(names, pairs, strict=True)
        if abs(value) > 0.99
    }
    if len(pairs) and (lowest := np.linalg.eigvalsh(correlation)[0]) < len(sd) * _MARGIN:
        pairs = pairs * (1 - len(sd) * _MARGIN) / (1 - lowest)
    given = {name: value for name, value in zip(names, pairs, strict=True) if abs(value) > 1e-9}
    return Spread(dict(zip(terms, sd, strict=True)), given, doubts)

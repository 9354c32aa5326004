"""A formula's terms under the study's names, and the matrices that they make of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from valcard import limits
from valcard.design.terms import Term, contrast_codes, model_matrix
from valcard.engines.mixed.structure import Grouping
from valcard.errors import InputError
from valcard.models.mixed.formula import Effect, Formula
from valcard.rows import Data, Floats
from valcard.study.schema import Design


@dataclass(frozen=True)
class Group:
    columns: tuple[str, ...]
    blocks: list[list[Term]]
    """Terms are correlated within a block, and independent between blocks."""

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def terms(self) -> list[Term]:
        return [term for block in self.blocks for term in block]


class Layout:
    """Terms are spelt and ordered by the design alone, so that any formula matches the truth."""

    def __init__(self, formula: Formula, design: Design) -> None:
        self.design = design
        self._parts = {name: list(contrast_codes(name, f)) for name, f in design.factors.items()}
        self._parts |= {name: [name] for name in design.covariates}
        self.fixed = self._terms(formula.fixed)
        blocks: dict[Effect, list[list[Term]]] = {}
        for random in formula.random:
            terms = self._terms(random.effects)
            split = [terms] if random.correlated else [[term] for term in terms]
            blocks.setdefault(random.group, []).extend(split)
        self.groups = [
            Group(tuple(name for name in formula.names if name in group), each)
            for group, each in blocks.items()
        ]

    def _terms(self, effects: Iterable[Effect]) -> list[Term]:
        names = list(self._parts)
        places = sorted((len(effect), sorted(map(names.index, effect))) for effect in effects)
        ordered = [tuple(names[at] for at in place) for _, place in places]
        if sum(prod(len(self._parts[name]) for name in each) for each in ordered) > limits.TERMS:
            raise InputError(
                f"the factors' levels make more than {limits.TERMS} terms, the limit. A column "
                "that names subjects or items belongs after a `|`."
            )
        return [
            Term(variables, parts)
            for variables in ordered
            for parts in product(*(self._parts[name] for name in variables))
        ]

    @property
    def parameter_count(self) -> int:
        blocks = (len(block) for group in self.groups for block in group.blocks)
        return len(self.fixed) + sum(size * (size + 1) // 2 for size in blocks)

    def matrices(self, table: Data, identifiers: Data) -> tuple[Floats, list[Grouping]]:
        """`identifiers` holds the grouping columns, as anything that NumPy can sort."""
        groupings = []
        for group in self.groups:
            units = np.zeros(1, int)
            for column in group.columns:
                labels, codes = np.unique(identifiers[column], return_inverse=True)
                units = np.unique(units * len(labels) + codes, return_inverse=True)[1]
            matrix = model_matrix(self.design, group.terms, table)
            groupings.append(Grouping(units, matrix, [len(block) for block in group.blocks]))
        return model_matrix(self.design, self.fixed, table), groupings


def by_effect(terms: Iterable[Term]) -> dict[str, list[int]]:
    """The places of each effect's terms."""
    places: dict[str, list[int]] = {}
    for at, term in enumerate(terms):
        places.setdefault(term.effect, []).append(at)
    return places


def joint_effects(terms: Iterable[Term]) -> dict[str, list[int]]:
    """The same for the effects that have several degrees of freedom."""
    return {effect: places for effect, places in by_effect(terms).items() if len(places) > 1}

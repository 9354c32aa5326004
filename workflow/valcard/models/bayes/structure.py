"""The terms of a hierarchical model, and how they reach each subject in each condition."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from valcard.design.terms import Term, design_terms, model_matrix, varies_within
from valcard.design.truth import pair_names
from valcard.models.bayes.declarations import Parameter
from valcard.rows import Data, Floats, Label
from valcard.study.schema import Design

type Indices = NDArray[np.intp]


class Coefficient(NamedTuple):
    """A parameter's mean (`drift`), or the effect of a design term on it (`drift.load`)."""

    parameter: Parameter
    term: Term

    @property
    def is_effect(self) -> bool:
        return bool(self.term.parts)

    @property
    def name(self) -> str:
        return self.parameter.name + (f".{self.term.name}" if self.is_effect else "")

    @property
    def link(self) -> str:
        """The link to undo when it is reported: effects stay on the link scale."""
        return "identity" if self.is_effect else self.parameter.link


@dataclass(frozen=True)
class Layout:
    """The codes of one data set. A cell is one subject in one condition. Indices count from 0."""

    subjects: tuple[str, ...]
    cell: Indices
    """Of each row of the data."""
    cell_subject: Indices
    population_codes: Floats
    """Parameters x cells x population terms."""
    varying_codes: Floats
    """Parameters x cells x varying terms."""
    subject_codes: Floats
    """Varying terms x subjects x population terms: the mean that each subject varies around."""

    def cell_values(self, population: Floats, deviation: Floats) -> Floats:
        """Link-scale values as parameters x cells. `deviation` is varying terms x subjects."""
        varying = self.varying_codes * deviation.T[self.cell_subject]
        return self.population_codes @ population + varying.sum(axis=2)

    def keeping(self, rows: NDArray[np.bool_]) -> "Layout":
        """Without the other rows, and without the cells that this leaves empty."""
        cells, cell = np.unique(self.cell[rows], return_inverse=True)
        return replace(
            self,
            cell=cell,
            cell_subject=self.cell_subject[cells],
            population_codes=self.population_codes[:, cells],
            varying_codes=self.varying_codes[:, cells],
        )


class Structure:
    """All the terms that a design allows, or those of them that are named."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        design: Design,
        population: Collection[str] | None = None,
        varying: Collection[str] | None = None,
        correlated: bool = True,
    ) -> None:
        self.parameters, self.design = parameters, design
        every = [Coefficient(each, term) for term in design_terms(design) for each in parameters]
        self.population = [c for c in every if population is None or c.name in population]
        self.varying = [
            c
            for c in every
            if c.parameter.sd_prior and varies_within(design, c.term, "subject")
            if varying is None or c.name in varying
        ]
        self.population_names = [c.name for c in self.population]
        self.varying_names = [c.name for c in self.varying]
        self.correlated = correlated
        self._labels: dict[tuple[str, ...], list[Label]] = {}

    @cached_property
    def pairs(self) -> list[str]:
        return pair_names(self.varying_names) if self.correlated else []

    def labels(self, subjects: tuple[str, ...]) -> list[Label]:
        """Population terms, SDs, correlations, then each varying term's subjects."""
        if subjects not in self._labels:
            self._labels[subjects] = [
                *(Label("population", "", name) for name in self.population_names),
                *(Label("sd", "subject", name) for name in self.varying_names),
                *(Label("correlation", "subject", pair) for pair in self.pairs),
                *(Label("subject", "", name, s) for name in self.varying_names for s in subjects),
            ]
        return self._labels[subjects]

    def links(self, subjects: int) -> list[str]:
        """The link to undo for each label."""
        return [
            *(c.link for c in self.population),
            *["identity"] * (len(self.varying) + len(self.pairs)),
            *(c.link for c in self.varying for _ in range(subjects)),
        ]

    def layout(self, table: Data) -> Layout:
        """Numbers the subjects and cells of a table in the order in which they first appear."""
        subject_rows, subject = _by_first_appearance(table["subject"])
        key = subject
        for name, factor in self.design.factors.items():
            key = key * len(factor.levels) + np.unique(table[name], return_inverse=True)[1]
        cell_rows, cell = _by_first_appearance(key)
        return Layout(
            subjects=tuple(map(str, table["subject"][subject_rows].tolist())),
            cell=cell,
            cell_subject=subject[cell_rows],
            population_codes=self._codes(self.population, self._rows(table, cell_rows)),
            varying_codes=self._codes(self.varying, self._rows(table, cell_rows)),
            subject_codes=self._subject_codes(self._rows(table, subject_rows)),
        )

    def _rows(self, table: Data, rows: Indices) -> Data:
        return {name: table[name][rows] for name in ("subject", *self.design.factors)}

    def _codes(self, coefficients: list[Coefficient], cells: Data) -> Floats:
        codes = model_matrix(self.design, [c.term for c in coefficients], cells)
        owned = [[c.parameter is each for c in coefficients] for each in self.parameters]
        return np.array(owned)[:, None, :] * codes

    def _subject_codes(self, subjects: Data) -> Floats:
        between = [self._part(c.term, between=True) for c in self.population]
        within = [(c.parameter, self._part(c.term, between=False)) for c in self.population]
        shifts = np.array([[own == tuple(c) for own in within] for c in self.varying])
        return shifts.reshape(-1, 1, len(within)) * model_matrix(self.design, between, subjects)

    def _part(self, term: Term, between: bool) -> Term:
        factors = self.design.factors
        kept = [at for at, v in enumerate(term.variables) if bool(factors[v].between) == between]
        return Term(tuple(term.variables[at] for at in kept), tuple(term.parts[at] for at in kept))


def _by_first_appearance(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """The first row of each distinct value, and each row's number among them."""
    _, first, number = np.unique(values, return_index=True, return_inverse=True)
    return np.sort(first), first.argsort().argsort()[number]

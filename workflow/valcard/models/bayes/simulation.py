"""From true values to a data set, through the model's own simulator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from valcard.design.trials import trial_table
from valcard.design.variation import Population
from valcard.errors import InputError
from valcard.models.bayes.declarations import LINKS, natural_values
from valcard.models.bayes.structure import Indices, Structure
from valcard.rows import Data, Floats, Rows, Simulated
from valcard.study.schema import Truth

type Simulate = Callable[[Mapping[str, Floats], int, Generator], Data]
type Summarise = Callable[[Indices, Data, int], Data]

_BLOCK_TRIALS = 200_000
_TAKEN = ("subject", "trial", "cell", "N")


class Experiment:
    """One design, ready to be run on subjects with given values."""

    def __init__(self, structure: Structure, simulate: Simulate, summarise: Summarise | None):
        self.structure, self._simulate, self._summarise = structure, simulate, summarise
        self.table = trial_table(structure.design, one_row_per_condition=True)
        self.layout = structure.layout(self.table)

    def run(self, population: Floats, deviation: Floats, rng: Generator) -> Data:
        linked = self.layout.cell_values(population, deviation)
        cells = linked.shape[1]
        # Summarising block by block keeps memory flat however many trials there are.
        size = max(1, _BLOCK_TRIALS // self.structure.design.trials) if self._summarise else cells
        blocks = [self._block(linked[:, at : at + size], rng) for at in range(0, cells, size)]
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        repeats = len(next(iter(columns.values()))) // cells
        table = {name: column.repeat(repeats) for name, column in self.table.items()}
        if repeats > 1:
            table["trial"] = np.tile(np.arange(1, repeats + 1), cells)
        return table | columns

    def _block(self, linked: Floats, rng: Generator) -> Data:
        design, cells = self.structure.design, linked.shape[1]
        values = natural_values(self.structure.parameters, linked[:, :, None])
        made = self._simulate(values, design.trials, rng)
        columns = self._checked(made, (cells, design.trials))
        kept = np.ones(cells * design.trials, dtype=bool)
        if design.missing:
            kept = rng.random(len(kept)) >= design.missing
        if self._summarise:
            cell = np.arange(cells).repeat(design.trials)
            trials = {name: column[kept] for name, column in columns.items()}
            return self._checked(self._summarise(cell[kept], trials, cells), (cells,), "summarise")
        if design.missing:
            return {name: np.where(kept, column, np.nan) for name, column in columns.items()}
        return columns

    def _checked(
        self, made: Any, shape: tuple[int, ...], function: str = "simulate"
    ) -> dict[str, NDArray[Any]]:
        if not isinstance(made, Mapping) or not made:
            raise InputError(
                f"`{function}` returned {made!r:.60}. Return a dict of arrays by column name.",
                ("model",),
            )
        columns = {name: np.asarray(column) for name, column in made.items()}
        for name, column in columns.items():
            if name in (*_TAKEN, *self.structure.design.factors):
                raise InputError(
                    f"`{function}` returned the column '{name}', a name that a factor or valcard "
                    "uses. Rename one.",
                    ("model",),
                )
            if column.shape != shape or column.dtype.kind not in "biuf":
                axes = "cells x trials" if len(shape) == 2 else "one per cell"
                raise InputError(
                    f"`{function}` returned '{name}' with shape {column.shape} and type "
                    f"{column.dtype}. Return numbers with shape {shape}: {axes}.",
                    ("model",),
                )
        return {name: column.ravel() + 0 for name, column in columns.items()}  # True becomes 1


def undo_links(links: list[str], linked: Floats) -> Floats:
    """Each row on the scale that it is reported on."""
    natural, names = linked.copy(), np.array(links)
    for name in set(links) - {"identity"}:
        natural[names == name] = LINKS[name].invert(linked[names == name])
    return natural


def truth_simulator(experiment: Experiment, truth: Truth) -> Callable[[Generator], Simulated]:
    structure, layout = experiment.structure, experiment.layout
    given = np.array([truth.population.get(c.name, 0.0) for c in structure.population])
    population = np.array(
        [LINKS[c.link].apply(value) for c, value in zip(structure.population, given, strict=True)]
    )
    subjects = Population(truth.subject, structure.varying_names, "subject")
    labels, links = structure.labels(layout.subjects), structure.links(len(layout.subjects))

    def simulate(rng: Generator) -> Simulated:
        deviation = subjects.draw(len(layout.subjects), rng).T
        values = (layout.subject_codes @ population + deviation).ravel()
        linked = np.concatenate([population, subjects.truth, values])
        natural = undo_links(links, linked)
        natural[: len(given)] = given  # exactly as written, not through the link and back
        in_sample = np.full(len(labels), np.nan)
        in_sample[len(given) : len(labels) - len(values)] = subjects.in_sample(deviation.T)
        columns = {"truth": natural, "link_truth": linked, "in_sample": in_sample}
        return Simulated(experiment.run(population, deviation, rng), Rows(labels, columns))

    return simulate

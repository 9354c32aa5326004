"""One data set as a sampler sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from valcard.errors import InputError
from valcard.models.bayes.declarations import natural_values
from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.structure import Layout, Structure
from valcard.rows import Data, Floats

type LogLikelihood = Callable[[Mapping[str, Floats], Data], Floats]


def observed(structure: Structure, table: Data) -> tuple[Data, Layout]:
    """The simulator's columns, without the rows that have a NaN, and their layout."""
    design_columns = ("subject", "trial", *structure.design.factors)
    columns = {name: column for name, column in table.items() if name not in design_columns}
    kept = ~np.any([np.isnan(column) for column in columns.values()], axis=0)
    if not kept.any():
        raise ValueError("every row of the data has a missing value")
    columns = {name: column[kept] for name, column in columns.items()}
    return columns, structure.layout(table).keeping(kept)


@dataclass(frozen=True)
class Problem:
    data: Data
    """The simulator's columns, one entry per row, and the model's constants."""
    layout: Layout
    structure: Structure
    prior: JointPrior

    def cell_log_likelihood(self, function: LogLikelihood, linked: Floats) -> Floats:
        cell = self.layout.cell
        values = natural_values(self.structure.parameters, linked)
        by_row = function({name: value[cell] for name, value in values.items()}, self.data)
        if np.shape(by_row) != cell.shape:
            raise InputError(
                f"`log_likelihood` returned shape {np.shape(by_row)}. Return one number per row "
                f"of the data, shape {cell.shape}.",
                ("model",),
            )
        return np.bincount(cell, by_row)

    def stan_data(self) -> dict[str, Any]:
        """The data and the first two parts of stan/hierarchy/data.stan."""
        layout, structure = self.layout, self.structure
        priors = [*self.prior.population, *self.prior.sd]
        subjects = np.arange(len(layout.subjects))
        return {
            **self.data,
            "N": len(layout.cell),
            "n_cells": len(layout.cell_subject),
            "n_subjects": len(subjects),
            "n_parameters": len(structure.parameters),
            "n_population": len(structure.population),
            "n_varying": len(structure.varying),
            "n_correlations": len(structure.pairs),
            "cell": layout.cell + 1,
            "cell_subject": layout.cell_subject + 1,
            "cells_are_subjects": np.array_equal(layout.cell_subject, subjects),
            "population_codes": layout.population_codes,
            "varying_codes": layout.varying_codes.sum(axis=0).T,
            "varying_parameter": [
                structure.parameters.index(c.parameter) + 1 for c in structure.varying
            ],
            "is_effect": [c.is_effect for c in structure.varying],
            **{
                f"prior_{field}": [getattr(prior, field) for prior in priors]
                for field in ("family", "location", "scale", "shape")
            },
            "lkj_shape": self.prior.correlation.shape if self.prior.correlation else 1,
        }

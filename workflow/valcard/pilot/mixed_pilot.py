"""Fitting a mixed model in the pilot's own coding, and reading a study off the fit."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from time import process_time

import numpy as np

from valcard.design.terms import INTERCEPT, Term, design_terms, model_matrix
from valcard.errors import InputError
from valcard.models.mixed.datafit import DataFit, fit_data
from valcard.models.mixed.formula import parse_formula
from valcard.models.mixed.summary import summary
from valcard.pilot.findings import Estimate, Findings, Spread, spread
from valcard.pilot.fitted import Fitted
from valcard.pilot.mixed_data import read_trials
from valcard.pilot.mixed_design import PilotDesign, group_roles, infer_design
from valcard.pilot.options import Options
from valcard.pilot.structure import Names
from valcard.pilot.table import Table
from valcard.rows import Floats, Label
from valcard.study.schema import Design

_ZERO_SD = 1e-3
"""An SD that moves the response by less than this share of the noise is 0."""


class MixedPilot:
    def __init__(self, table: Table, formula: str, options: Options) -> None:
        self.table, self._formula, self._options = table, formula, options
        self._trials = read_trials(table, options, formula)
        self.data = self._trials.dropna()

    @cached_property
    def _result(self) -> DataFit:
        return fit_data(self.data, self._formula, self._options.family, self._options.method)

    @cached_property
    def fitted(self) -> Fitted:
        start, result = process_time(), self._result
        return Fitted.of(result.fit, "mixed", process_time() - start, summary(result))

    def findings(self) -> Findings:
        names, roles = Names(), group_roles(self._formula, self._options)
        result = self._result
        if result.fit.diagnostics.get("separation"):
            raise InputError(f"no study can be planned from this fit. {result.fit.message}")
        pilot = infer_design(self._trials, self._formula, roles, names, self.table.notes)
        recoding = _Recoding(result.layout.design, pilot)
        response = names.new(parse_formula(self._formula).response)
        fixed, matrix = recoding.of(result.layout.fixed)
        population = _population(result, fixed, matrix)
        pieces, spreads = [_written(fixed)], {}
        groups = {group.name: group for group in result.layout.groups}
        for role, column in roles.items():
            varying, matrix = recoding.of(groups[column].terms)
            covariance = matrix @ result.groups[column].covariance @ matrix.T
            spreads[role] = _spread(pilot.design, varying, covariance, result.residual_sd or 1.0)
            blocks = [recoding.of(block)[0] for block in groups[column].blocks]
            pieces += _random_terms(blocks, varying, role)
        analysis = {"formula": f"{response} ~ {' + '.join(pieces)}"}
        return Findings(
            model="mixed",
            design=pilot.design,
            population=population,
            effects=[name for name in population if name != INTERCEPT],
            spreads=spreads,
            family=result.family,
            response=response,
            residual_sd=result.residual_sd,
            analysis=analysis | ({"method": "ML"} if result.method == "ML" else {}),
        )


class _Recoding:
    """Writes the pilot's terms as combinations of the study's, which predict the same values."""

    def __init__(self, coding: Design, pilot: PilotDesign) -> None:
        self._coding = coding
        self._corners = {name: column.to_numpy() for name, column in pilot.corners.items()}
        self._terms = design_terms(pilot.design)
        corners = {name: column.to_numpy() for name, column in pilot.study_corners.items()}
        self._basis = model_matrix(pilot.design, self._terms, corners)

    def of(self, terms: Sequence[Term]) -> tuple[list[Term], Floats]:
        """The study's terms that these need, and the matrix that carries coefficients over."""
        values = model_matrix(self._coding, terms, self._corners)
        matrix = np.linalg.solve(self._basis, values)
        matrix[np.abs(matrix) < 1e-10 * np.abs(matrix).max(axis=0)] = 0
        # A formula names whole effects, so one term of a multi-level factor brings the others.
        effects = {term.effect for term, row in zip(self._terms, matrix, strict=True) if row.any()}
        used = [at for at, term in enumerate(self._terms) if term.effect in effects]
        return [self._terms[at] for at in used], matrix[used]


def _population(fitted: DataFit, terms: list[Term], matrix: Floats) -> dict[str, Estimate]:
    values = matrix @ np.array(list(fitted.fixed.values()))
    errors = np.sqrt(np.diag(matrix @ fitted.covariance @ matrix.T))
    rows = fitted.fit.estimates
    at = [rows.labels.index(Label("population", "", term)) for term in fitted.fixed]
    critical = (rows.columns["upper"][at] - rows.columns["estimate"][at]) / rows.columns["se"][at]
    # A term that mixes several of the pilot's takes the fewest degrees of freedom among them.
    margins = errors * np.where(matrix != 0, critical, 0).max(axis=1)
    return {
        term.name: Estimate(value, se, value - margin, value + margin)
        for term, value, se, margin in zip(terms, values, errors, margins, strict=True)
    }


def _spread(design: Design, terms: list[Term], covariance: Floats, noise: float) -> Spread:
    sd = np.sqrt(covariance.diagonal().clip(min=0))
    scales = {name: covariate.sd for name, covariate in design.covariates.items()}
    reach = np.array([prod(scales.get(name, 1.0) for name in term.variables) for term in terms])
    sd[sd * reach < _ZERO_SD * noise] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = covariance / np.outer(sd, sd)
    return spread([term.name for term in terms], sd, correlation, list(sd == 0))


def _random_terms(blocks: list[list[Term]], terms: list[Term], group: str) -> list[str]:
    """Keeps the pilot's independent blocks, unless recoding has mixed them."""
    effects = [{term.effect for term in block} for block in blocks]
    if len(blocks) == len(terms) > 1 and all(len(each) == 1 for each in effects):
        return [f"({_written(terms)} || {group})"]
    apart = sum(map(len, blocks)) == len(terms)
    return [f"({_written(block)} | {group})" for block in (blocks if apart else [terms])]


def _written(terms: list[Term]) -> str:
    effects = dict.fromkeys(term.effect for term in terms if term.variables)
    start = "1" if terms and terms[0].name == INTERCEPT else "0"
    if len(effects) > 1 and len(effects) == 2 ** len({v for t in terms for v in t.variables}) - 1:
        return f"{start} + {' * '.join(terms[-1].variables)}"
    return " + ".join([start, *effects])

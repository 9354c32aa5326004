"""Analysing the replications of one design, with all that they share prepared once."""

from collections.abc import Callable

from valcard.engines.mixed.solution import Solution
from valcard.engines.mixed.structure import Structure
from valcard.models.base import Analysis
from valcard.models.mixed.fitting import Comparison, Tabulator, solver
from valcard.models.mixed.formula import parse_formula
from valcard.models.mixed.layout import Layout
from valcard.rows import Data, Fit, Floats
from valcard.study.schema import Design


class FormulaAnalysis:
    def __init__(self, design: Design, analysis: Analysis) -> None:
        formulas = [
            parse_formula(analysis[key]) for key in ("formula", "against") if key in analysis
        ]
        self._layouts = [Layout(formula, design) for formula in formulas]
        self._response, self._method = formulas[0].response, analysis["method"]
        self._redrawn = any(name in design.covariates for name in formulas[0].predictors)
        self._solvers: list[Callable[[Floats], Solution]] = []
        full = self._layouts[0]
        subjects = [str(subject + 1) for subject in range(design.subjects)]
        predicted = {at: ("", subjects) for at, g in enumerate(full.groups) if g.name == "subject"}
        self._tabulate = Tabulator(full, self._method, predicted)
        self._compare = None
        if "against" in analysis:
            self._compare = Comparison(full, self._layouts[1], self._tabulate.labels)

    def __call__(self, data: Data) -> Fit:
        if self._redrawn or not self._solvers:
            structures = (Structure(*layout.matrices(data, data)) for layout in self._layouts)
            self._solvers = [solver(structure, self._method) for structure in structures]
        solutions = [solve(data[self._response]) for solve in self._solvers]
        fit = self._tabulate(solutions[0])
        return self._compare(fit, *solutions) if self._compare else fit

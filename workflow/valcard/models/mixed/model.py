"""The mixed model as the workflow sees it."""

from collections.abc import Callable
from pathlib import Path

from numpy.random import Generator

from valcard import paths
from valcard.design.terms import design_terms
from valcard.design.trials import row_count, trial_table
from valcard.engines.mixed import cache
from valcard.errors import InputError, suggest
from valcard.models.base import Analysis, Description, Model, Terms
from valcard.models.mixed import analyses
from valcard.models.mixed.checks import border_size
from valcard.models.mixed.formula import parse_formula
from valcard.models.mixed.layout import Layout
from valcard.models.mixed.simulation import Simulator, canonical_truth, random_terms
from valcard.rows import Data, Fit, Simulated
from valcard.study.schema import Design, Point, Settings, Truth

FAMILIES = ("gaussian", "binomial")
_FOR_DATA_FILES = ("datafit", "summary")
_ANOVAS = {
    "subject": "ANOVA on each subject's cell means (F1).",
    "item": "ANOVA on each item's cell means (F2).",
    "both": "ANOVA by subjects and by items; an effect had to be significant in both (F1 x F2).",
    "minF": "Clark's min F', from the ANOVAs by subjects and by items.",
}


def check_family(family: str) -> None:
    if family not in FAMILIES:
        raise InputError(f"'{family}' is not a family. {suggest(family, FAMILIES)}", ("family",))


class MixedModel(Model):
    Options = analyses.Options

    def __init__(self, family: str = "gaussian", response: str = "y") -> None:
        check_family(family)
        self.family, self.response = family, response

    def describe(self) -> Description:
        effects = "Random intercepts and slopes were drawn afresh from multivariate normal "
        effects += "distributions for each replication"
        if self.family == "gaussian":
            return Description("linear mixed model", f"{effects}, and trials had normal noise.")
        trials = "each trial was a Bernoulli draw. All values are on the logit scale."
        return Description("logistic mixed model", f"{effects}, and {trials}")

    def terms(self, design: Design) -> Terms:
        names = [term.name for term in design_terms(design)]
        random = {group: [t.name for t in terms] for group, terms in random_terms(design).items()}
        return Terms(names, names[1:], random["subject"], random.get("item", []))

    def check_truth(self, point: Point) -> Truth:
        return canonical_truth(point, self.family)

    def analyses(self, settings: Settings, design: Design) -> dict[str, Analysis]:
        if self.response in ("subject", "item", "trial", *design.factors, *design.covariates):
            raise InputError(f"the name '{self.response}' is taken. Choose another.", ("response",))
        resolved = {}
        for name, given in (settings.analyses or {"maximal": None}).items():
            options = self.Options.read(given or {}, "analyses", name)
            resolved[name] = analyses.resolve(options, design, self.family, self.response, name)
        return resolved

    def describe_analysis(self, analysis: Analysis) -> str:
        if "anova" in analysis:
            return _ANOVAS[analysis["anova"]]
        method, tests = analysis["method"], "t and F tests on Satterthwaite's degrees of freedom"
        if method == "Laplace":
            method, tests = "maximum likelihood (Laplace approximation)", "Wald tests"
        if "against" in analysis:
            tests = f"a likelihood-ratio test against {analysis['against']}"
        return f"The model {analysis['formula']} was fitted by {method}, with {tests}."

    def sources(self, analysis: Analysis) -> list[Path]:
        here = Path(__file__).resolve().parent
        own = [path for path in sorted(here.glob("*.py")) if path.stem not in _FOR_DATA_FILES]
        return [paths.PACKAGE / "design", paths.PACKAGE / "engines" / "mixed", *own]

    def seconds(self, design: Design, analysis: Analysis) -> float:
        if "anova" in analysis:
            return 1e-4 + 2e-8 * row_count(design)
        formulas = (
            parse_formula(analysis[key]) for key in ("formula", "against") if key in analysis
        )
        return sum(self._fit_seconds(Layout(formula, design)) for formula in formulas)

    def _fit_seconds(self, layout: Layout) -> float:
        """The constants were fitted to the timings of 32 designs."""
        design, parameters = layout.design, layout.parameter_count
        terms = [len(group.terms) for group in layout.groups]
        sizes = [q * count for q, count in zip(terms, analyses.unit_counts(layout), strict=True)]
        height, width = border_size(sizes, len(layout.fixed))
        nonzeros = row_count(design) * (sum(terms) + len(layout.fixed))
        step = 2.5e-4 + height * (1.6e-10 * width**2 + 4.6e-8 * parameters) + 4e-9 * parameters**3
        if self.family == "binomial":
            return (10 + parameters) * (1.75 * step + 8e-9 * nonzeros * (1 - design.missing))
        # In a balanced design, the moment estimates are often the optimum already.
        lists = any(factor.counterbalanced for factor in design.factors.values())
        return 3.5e-9 * nonzeros + step * (
            3.3 if design.missing or design.covariates or lists else 1
        )

    def needs_compiling(self, analysis: Analysis) -> bool:
        return "formula" in analysis and not cache.is_compiled()

    def compile(self, analysis: Analysis) -> None:
        if "formula" in analysis:
            cache.compile_kernels()

    def simulator(self, point: Point) -> Callable[[Generator], Simulated]:
        return Simulator(point, self.response)

    def fitter(self, design: Design, analysis: Analysis) -> Callable[[Data, Generator], Fit]:
        # Imported here because SciPy and Numba are slow to load, and only fitting needs them.
        if "anova" in analysis:
            from valcard.models.mixed.anova import Anova

            estimates = self.family == "gaussian"
            anova = Anova(design, trial_table(design), analysis["anova"], estimates=estimates)
            return lambda data, _: anova(data[self.response])
        from valcard.models.mixed.replications import FormulaAnalysis

        fit = FormulaAnalysis(design, analysis)
        return lambda data, _: fit(data)

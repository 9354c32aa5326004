"""Which stages a study runs, and the series of cells that each of them needs."""

from dataclasses import dataclass
from functools import cached_property

from valcard.design.terms import design_terms
from valcard.design.trials import check_design
from valcard.design.truth import known_term
from valcard.digest import digest
from valcard.errors import InputError
from valcard.models.base import Analysis
from valcard.study.grid import Values
from valcard.study.load import GridDesign, Study
from valcard.study.schema import Point, Stage, Truth
from valcard.study.series import Kind, Series, code_digest, design_seed


@dataclass(frozen=True)
class StageDesign:
    values: Values
    series: list[Series]
    """One for each analysis."""


class Stages:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._codes: dict[str, str] = {}
        self._effects = study.model.terms(study.designs[0].point.design).effects
        with study.document.blamed():
            self.grid = [self._recovery(design) for design in study.designs]
            self.designs = self._designs()

    @cached_property
    def applicable(self) -> list[Stage]:
        model = self.study.model
        bayesian = model.is_bayesian(self._judged[1])
        applies: dict[Stage, bool] = {
            "recovery": True,
            "calibration": bayesian,
            "prior": bayesian and bool(model.describe().statistics),
            "null_effects": bool(self._effects),
        }
        return [stage for stage in applies if applies[stage]]

    @cached_property
    def series(self) -> dict[str, Series]:
        """By key. Stages that share a design share its cells."""
        designs = (design for stage in self.designs.values() for design in stage)
        return {series.key: series for design in designs for series in design.series}

    @property
    def tested_effects(self) -> list[str]:
        """The effects, and the names under which those of a multi-level factor are tested."""
        terms = design_terms(self.study.designs[0].point.design)
        joint = [term.effect for term in terms if term.name in self._effects]
        return list(dict.fromkeys([*self._effects, *joint]))

    def is_null(self, point: Point) -> bool:
        return bool(self._effects) and not any(map(point.truth.population.get, self._effects))

    @property
    def _judged(self) -> tuple[str, Analysis]:
        return next(iter(self.study.designs[0].analyses.items()))

    def _designs(self) -> dict[Stage, list[StageDesign]]:
        asked, grid = self.study.settings.stages, self.study.designs
        wanted = [stage for stage in self.applicable if asked is None or stage in asked]
        if not wanted:
            cure = f"Choose from: {', '.join(self.applicable)}."
            raise InputError(f"none of these applies to this model and design. {cure}", ("stages",))
        designs: dict[Stage, list[StageDesign]] = {}
        if "recovery" in wanted:
            designs["recovery"] = self.grid
        if "calibration" in wanted:
            designs["calibration"] = [self._from_prior("calibration")]
        if "prior" in wanted:
            designs["prior"] = [self._from_prior("prior")]
        nulls = [design for design in grid if self.is_null(design.point)]
        if "null_effects" in wanted:
            nulls += [self._without_effects(design) for design in grid]
        if nulls and {"recovery", "null_effects"} & set(wanted):
            distinct: dict[str, GridDesign] = {}
            for design in nulls:
                distinct.setdefault(design.point.model_dump_json(), design)
            designs["null_effects"] = [self._recovery(design) for design in distinct.values()]
        return designs

    def _recovery(self, design: GridDesign) -> StageDesign:
        count = self.study.settings.replications
        series = [
            self._series("recovery", design.point, name, analysis, count)
            for name, analysis in design.analyses.items()
        ]
        return StageDesign(design.values, series)

    def _without_effects(self, design: GridDesign) -> GridDesign:
        truth, values = design.point.truth, dict(design.values)
        terms = self.study.model.terms(design.point.design).population
        for column in values:
            section, _, term = column.partition(".")
            if section == "population" and known_term(term, terms, ()) in self._effects:
                values[column] = 0.0
            elif section == "cell_means":
                values[column] = None
        means = {term: mean for term, mean in truth.population.items() if term not in self._effects}
        truth = truth.model_copy(update={"population": means})
        return GridDesign(values, Point(design=design.point.design, truth=truth), design.analyses)

    def _from_prior(self, kind: Kind) -> StageDesign:
        study, (name, _) = self.study, self._judged
        setup = study.settings.calibration
        sizes = {"subjects": setup.subjects, "trials": setup.trials}
        design = study.designs[0].point.design.model_copy(update=sizes)
        try:
            check_design(design)
        except InputError as error:
            raise InputError(str(error), ("calibration", *error.place[1:])) from None
        if kind == "calibration":
            analysis = study.model.calibration_analysis(study.settings, design)
        else:
            analysis = study.model.analyses(study.settings, design)[name]
        count = setup.simulations if kind == "calibration" else setup.prior_simulations
        point = Point(design=design, truth=Truth())
        return StageDesign(dict(sizes), [self._series(kind, point, name, analysis, count)])

    def _series(
        self, kind: Kind, point: Point, name: str, analysis: Analysis, count: int
    ) -> Series:
        model, settings = self.study.model, self.study.settings
        if (identity := digest(analysis)) not in self._codes:
            self._codes[identity] = code_digest(model, analysis)
        return Series(
            kind=kind,
            point=point,
            analysis_name=name,
            analysis=analysis,
            seed=design_seed(settings.seed, kind, point),
            code=self._codes[identity],
            family=settings.family,
            keep_draws=settings.keep_draws and kind == "recovery" and model.is_bayesian(analysis),
            replications=count,
        )

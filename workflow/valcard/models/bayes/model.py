"""A hierarchical Bayesian model, made from a simulator and a Stan program or a fit function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from valcard import paths
from valcard.engines.stan.program import Program, cmdstan_version
from valcard.engines.stan.sampling import Effort, sample
from valcard.errors import InputError
from valcard.models.base import Analysis, Description, Model, Statistic, Terms
from valcard.models.bayes import calibration, options
from valcard.models.bayes.coordinates import SAMPLED, decode
from valcard.models.bayes.declarations import Parameter, PriorStatistic
from valcard.models.bayes.fitting import Attempt, efforts, fit_with_retries
from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.posterior import VARIABLES, Posterior
from valcard.models.bayes.problem import LogLikelihood, Problem, observed
from valcard.models.bayes.simulation import Experiment, Simulate, Summarise, truth_simulator
from valcard.models.bayes.sketch import has_missed, sketch_data
from valcard.models.bayes.structure import Structure
from valcard.models.bayes.truth import check_sizes, tidy_truth
from valcard.rows import Data, Fit, Floats, Simulated
from valcard.study.schema import Design, Point, Sampler, Settings, Truth

type FitFunction = Callable[[Problem, Effort, Generator], Mapping[str, Floats]]

DEFAULT_ANALYSIS = "hierarchical"


@dataclass(kw_only=True, eq=False)
class HierarchicalModel(Model):
    """Subjects' parameters are multivariate normal on the link scale. See docs/own-model.md."""

    Options: ClassVar[type[options.Options]] = options.Options

    name: str
    parameters: Sequence[Parameter]
    simulate: Simulate
    stan: str | Path | None = None
    optimise: bool = False
    fit: FitFunction | None = None
    log_likelihood: LogLikelihood | None = None
    summarise: Summarise | None = None
    guess: Callable[[Data], Floats] | None = None
    statistics: Mapping[str, PriorStatistic] = field(default_factory=dict)
    correlation_prior: str = "lkj(2)"
    fewest_trials: int = 1
    simulation: str = "Each subject's trials were drawn by the model's own simulator."
    files: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        if (self.stan is None) == (self.fit is None):
            raise InputError("give the model either `stan` or `fit`, and not both.", ("model",))
        names = {each.name for each in self.parameters if isinstance(each, Parameter)}
        if not names or len(names) < len(self.parameters):
            raise InputError("`parameters` must list Parameters with different names.", ("model",))

    @cached_property
    def program(self) -> Program | None:
        return Program(Path(self.stan), self.optimise) if self.stan else None

    def describe(self) -> Description:
        return Description(
            name=self.name,
            simulation=self.simulation,
            scales={each.name: each.link for each in self.parameters},
            units={each.name: each.unit for each in self.parameters if each.unit},
            statistics={
                name: Statistic(each.label, each.plausible, each.log_axis)
                for name, each in self.statistics.items()
            },
        )

    def terms(self, design: Design) -> Terms:
        check_sizes(design, self.fewest_trials)
        structure = Structure(self.parameters, design)
        effects = [c.name for c in structure.population if c.is_effect]
        return Terms(structure.population_names, effects, structure.varying_names)

    def check_truth(self, point: Point) -> Truth:
        check_sizes(point.design, self.fewest_trials)
        return tidy_truth(point.truth, Structure(self.parameters, point.design))

    def analyses(self, settings: Settings, design: Design) -> dict[str, Analysis]:
        names = settings.analyses or [DEFAULT_ANALYSIS]
        return {name: self.resolve(name, settings, design, calibrating=False) for name in names}

    def calibration_analysis(self, settings: Settings, design: Design) -> Analysis:
        check_sizes(design, self.fewest_trials, "calibration")
        first = next(iter(settings.analyses), DEFAULT_ANALYSIS)
        return self.resolve(first, settings, design, calibrating=True)

    def read_options(self, name: str, settings: Settings) -> Any:
        return self.Options.read(settings.analyses.get(name) or {}, "analyses", name)

    def resolve(self, name: str, settings: Settings, design: Design, calibrating: bool) -> Analysis:
        """The study's analysis of that name, with every default filled in."""
        chosen, place = self.read_options(name, settings), ("analyses", name)
        maximal = Structure(self.parameters, design)
        structure = options.choose_terms(chosen, maximal, place)
        layers = [
            (options.declared_priors(maximal, self.correlation_prior, calibrating), ("model",)),
            (settings.priors, ("priors",)),
            (chosen.priors, (*place, "priors")),
            *([(settings.calibration.priors, ("calibration", "priors"))] if calibrating else []),
        ]
        return {
            **chosen.model_dump(mode="json", exclude=set(options.Options.model_fields)),
            "priors": options.choose_priors(maximal, structure, layers),
            "sampler": settings.sampler.model_dump(),
        }

    def describe_analysis(self, analysis: Analysis) -> str:
        priors, sampler = analysis["priors"], Sampler(**analysis["sampler"])
        listed = [f"{name} ~ {text}" for name, text in priors["population"].items()]
        listed += [f"sd({name}) ~ {text}" for name, text in priors["sd"].items()]
        listed += [f"correlations ~ {priors['correlation']}"] if priors["correlation"] else []
        first = next(efforts(sampler, None))
        retries = f"; a fit that missed the gate had up to {sampler.attempts} attempts"
        return (
            f"The {self.name} was sampled with {'Stan' if self.stan else 'its own sampler'}, in "
            f"{first.chains} chains of {first.draws} draws{retries * (sampler.attempts > 1)}. "
            f"The priors, on the link scale and with SDs cut off at 0, were {', '.join(listed)}."
        )

    def sources(self, analysis: Analysis) -> list[Path]:
        shared = ("design", "engines/stan", "models/bayes", "gate.py", "rows.py")
        own = [*map(Path, self.files), *(self.program.files if self.program else [])]
        return [*(paths.PACKAGE / name for name in shared), *own]

    def seconds(self, design: Design, analysis: Analysis) -> float:
        within = [len(each.levels) for each in design.factors.values() if not each.between]
        rows = design.subjects * np.prod(within) * (1 if self.summarise else design.trials)
        varying = len(analysis["priors"]["sd"])
        if not self.stan:
            return 0.05 + 1e-3 * design.subjects * varying
        steps = (design.subjects * max(1, varying) / 60) ** 0.25 if self.log_likelihood else 6
        return float(0.1 + steps * (3e-4 * rows + 4e-4 * (design.subjects + 20) * varying**2))

    def is_bayesian(self, analysis: Analysis) -> bool:
        return True

    def needs_compiling(self, analysis: Analysis) -> bool:
        return bool(self.program and self.is_bayesian(analysis) and not self.program.is_compiled())

    def compile(self, analysis: Analysis) -> None:
        if self.program and self.is_bayesian(analysis):
            self.program.compile()

    def versions(self, analysis: Analysis) -> dict[str, str]:
        return {"cmdstan": cmdstan_version()} if self.stan and self.is_bayesian(analysis) else {}

    def constants(self, analysis: Analysis) -> Mapping[str, Any]:
        """Further data for the Stan program and `log_likelihood`. For subclasses."""
        return {}

    def simulator(self, point: Point) -> Callable[[Generator], Simulated]:
        experiment = self._experiment(Structure(self.parameters, point.design))
        return truth_simulator(experiment, self.check_truth(point))

    def fitter(self, design: Design, analysis: Analysis) -> Callable[[Data, Generator], Fit]:
        structure = self._structure(design, analysis)
        prior = JointPrior.of(analysis, structure)
        self.compile(analysis)

        def fit(table: Data, rng: Generator) -> Fit:
            return self._sample(self._problem(table, structure, prior, analysis), analysis, rng)[0]

        return fit

    def calibration_data(
        self,
        experiment: Experiment,
        draw: calibration.PriorDraw,
        analysis: Analysis,
        rng: Generator,
    ) -> Data:
        """A subclass whose likelihood approximates its simulator draws from the likelihood here."""
        return experiment.run(draw.population, draw.deviation, rng)

    def calibrator(self, design: Design, analysis: Analysis) -> Callable[[Generator], Fit]:
        structure = self._structure(design, analysis)
        prior, experiment = JointPrior.of(analysis, structure), self._experiment(structure)
        self.compile(analysis)

        def calibrate(rng: Generator) -> Fit:
            draw = calibration.draw_from_prior(prior, experiment.layout, rng)
            table = self.calibration_data(experiment, draw, analysis, rng)
            problem = self._problem(table, structure, prior, analysis)
            fit, posterior = self._sample(problem, analysis, rng)

            # Only a quantity that involves the data can show that a fit has ignored them.
            def joint(values: Floats) -> float:
                population, deviation = posterior.split(values)
                if self.log_likelihood:
                    linked = problem.layout.cell_values(population, deviation)
                    return problem.cell_log_likelihood(self.log_likelihood, linked).sum()
                again = experiment.run(population, deviation, rng)
                seen = {name: table[name] for name in again if name in problem.data}
                return calibration.data_distance(seen, again, len(experiment.layout.cell))

            name = "log_likelihood" if self.log_likelihood else "data_distance"
            return replace(fit, ranks=calibration.ranks(posterior, draw.values, {name: joint}, rng))

        return calibrate

    def prior_predictor(
        self, design: Design, analysis: Analysis
    ) -> Callable[[Generator], Mapping[str, Floats]]:
        structure = self._structure(design, analysis)
        prior, experiment = JointPrior.of(analysis, structure), self._experiment(structure)

        def predict(rng: Generator) -> Mapping[str, Floats]:
            draw = calibration.draw_from_prior(prior, experiment.layout, rng)
            with np.errstate(all="ignore"):  # a wide prior may well overflow
                table = experiment.run(draw.population, draw.deviation, rng)
                measured = {name: each.measure(table) for name, each in self.statistics.items()}
                return {
                    name: calibration.subject_means(values, design.subjects)
                    for name, values in measured.items()
                }

        return predict

    def _structure(self, design: Design, analysis: Analysis) -> Structure:
        priors = analysis["priors"]
        correlated = bool(priors["correlation"])
        return Structure(self.parameters, design, priors["population"], priors["sd"], correlated)

    def _experiment(self, structure: Structure) -> Experiment:
        return Experiment(structure, self.simulate, self.summarise)

    def _problem(
        self, table: Data, structure: Structure, prior: JointPrior, analysis: Analysis
    ) -> Problem:
        columns, layout = observed(structure, table)
        return Problem({**columns, **self.constants(analysis)}, layout, structure, prior)

    def _sample(
        self, problem: Problem, analysis: Analysis, rng: Generator
    ) -> tuple[Fit, Posterior]:
        attempt = partial(self.fit, problem) if self.fit else self._stan_attempt(problem)
        size = len(problem.structure.labels(problem.layout.subjects))
        whitened = self.stan and self.log_likelihood
        plan = efforts(Sampler(**analysis["sampler"]), size if whitened else None)
        return fit_with_retries(problem, attempt, plan, rng)

    def _stan_attempt(self, problem: Problem) -> Attempt:
        assert self.program
        executable, start = self.program.compile(), self.guess(problem.data) if self.guess else None
        data = problem.stan_data() | sketch_data(problem, self.log_likelihood, start)

        def attempt(effort: Effort, rng: Generator) -> Mapping[str, Floats]:
            wanted = (*VARIABLES, *SAMPLED)
            draws = sample(executable, data, wanted, effort, int(rng.integers(2**31)))
            if "population_z" not in draws:  # the program declares the hierarchy itself
                return draws
            # Copies let go of the much larger table that they were read into.
            kept = {name: draws[name].copy() for name in ("lp__", "divergent__")}
            kept |= decode(draws, data, problem.prior)
            if has_missed(draws):  # a rerun is quicker with no sketch than with a wrong one
                data.update(sketch_data(problem, None, None))
            return kept

        return attempt

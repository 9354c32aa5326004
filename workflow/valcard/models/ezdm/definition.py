"""The EZ diffusion model, declared through the interface that users' models have."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator

from valcard import paths
from valcard.errors import InputError
from valcard.models.base import Analysis
from valcard.models.bayes import HierarchicalModel, Parameter, PriorStatistic, options
from valcard.models.bayes.calibration import PriorDraw
from valcard.models.bayes.declarations import natural_values
from valcard.models.bayes.simulation import Experiment
from valcard.models.bayes.structure import Structure
from valcard.models.ezdm.closed_form import fit_closed_form, solve_cells
from valcard.models.ezdm.cumulants import stan_rules
from valcard.models.ezdm.likelihood import draw_summaries, log_likelihood
from valcard.models.ezdm.summaries import COLUMNS, summarise_trials
from valcard.models.ezdm.trials import simulate_trials
from valcard.rows import Data, Fit
from valcard.study.schema import Design, Folded, Point, Settings, Truth


class DiffusionOptions(options.Options):
    estimator: Annotated[Literal["hierarchical", "closed-form"], Folded] = "hierarchical"
    """`closed-form` solves the EZ equations for each subject and condition, with no pooling."""
    likelihood: Annotated[Literal["four-cumulant", "textbook"], Folded] = "four-cumulant"
    """`textbook` treats response times as normal, which makes intervals too narrow."""


class DiffusionModel(HierarchicalModel):
    """Adds a second likelihood and a second estimator."""

    Options = DiffusionOptions

    def check_truth(self, point: Point) -> Truth:
        for name in point.design.factors:
            if name in (*COLUMNS, "rt", "upper", "cell", "N"):
                place = ("design", "factors", name)
                raise InputError(f"the name '{name}' is taken. Choose another.", place)
        return super().check_truth(point)

    def resolve(self, name: str, settings: Settings, design: Design, calibrating: bool) -> Analysis:
        chosen = self.read_options(name, settings)
        if chosen.estimator == "hierarchical":
            return super().resolve(name, settings, design, calibrating)
        if unused := sorted(chosen.model_fields_set - {"estimator"}):
            place = ("analyses", name, unused[0])
            raise InputError("the closed-form estimator has no options. Remove this.", place)
        return {"estimator": chosen.estimator}

    def is_bayesian(self, analysis: Analysis) -> bool:
        return analysis["estimator"] == "hierarchical"

    def describe_analysis(self, analysis: Analysis) -> str:
        if not self.is_bayesian(analysis):
            return (
                "The closed-form EZ equations were solved for each subject and condition, with "
                "half an error standing in for none. Population terms have t intervals."
            )
        likelihood = f"It used the {analysis['likelihood']} likelihood."
        return f"{super().describe_analysis(analysis)} {likelihood}"

    def seconds(self, design: Design, analysis: Analysis) -> float:
        simulating = 1e-7 * design.subjects * design.trials
        fitting = super().seconds(design, analysis) if self.is_bayesian(analysis) else 0.003
        return simulating + fitting

    def constants(self, analysis: Analysis) -> Mapping[str, Any]:
        return {"higher_cumulants": int(analysis["likelihood"] != "textbook"), **stan_rules()}

    def fitter(self, design: Design, analysis: Analysis) -> Callable[[Data, Generator], Fit]:
        if self.is_bayesian(analysis):
            return super().fitter(design, analysis)
        structure = Structure(self.parameters, design)
        return lambda table, _: fit_closed_form(structure, table)

    def calibration_data(
        self, experiment: Experiment, draw: PriorDraw, analysis: Analysis, rng: Generator
    ) -> Data:
        design = experiment.structure.design
        linked = experiment.layout.cell_values(draw.population, draw.deviation)
        n_trials = np.asarray(rng.binomial(design.trials, 1 - design.missing, linked.shape[1]))
        values = natural_values(self.parameters, linked)
        higher = self.constants(analysis)["higher_cumulants"]
        return {**experiment.table, **draw_summaries(values, n_trials, higher, rng)}


_logged = partial(
    Parameter,
    link="log",
    sd_prior="exponential(2)",
    effect_prior="normal(0, 0.3)",
    calibration_sd_prior="normal(0, 0.3)",
)

model = DiffusionModel(
    name="hierarchical EZ diffusion model",
    parameters=[
        Parameter(
            "drift",
            prior="cauchy(0, 1)",
            sd_prior="exponential(1)",
            calibration_prior="normal(0, 2)",
            calibration_sd_prior="normal(0, 0.5)",
            limits=(-30, 30),
        ),
        _logged("bound", prior="normal(0, 0.5)", limits=(0.05, 20)),
        _logged("ndt", prior="normal(-1.5, 0.5)", limits=(0.001, 5), unit="s"),
    ],
    simulate=simulate_trials,
    summarise=lambda cell, data, cells: summarise_trials(cell, data["rt"], data["upper"], cells),
    stan=paths.STAN / "ezdm.stan",
    optimise=True,
    log_likelihood=log_likelihood,
    guess=solve_cells,
    statistics={
        "accuracy": PriorStatistic("Accuracy", lambda data: data["n_upper"] / data["n_trials"]),
        "mean_rt": PriorStatistic("Mean RT (s)", lambda data: data["mean_rt"], (0.15, 5), True),
        "sd_rt": PriorStatistic("SD of RT (s)", lambda data: data["var_rt"] ** 0.5, log_axis=True),
    },
    fewest_trials=3,
    simulation=(
        "Single trials were drawn from a diffusion process with noise 1 that starts midway, and "
        "summarised by their accuracy and the mean and variance of their response times."
    ),
    files=[Path(__file__).parent],
)

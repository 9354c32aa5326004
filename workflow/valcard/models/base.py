"""What the workflow asks of a model. Built-in models and users' models answer alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.random import Generator

from valcard.rows import Data, Fit, Floats, Simulated
from valcard.study.schema import Design, Point, Settings, Truth

type Analysis = Mapping[str, Any]
"""An analysis with every default filled in, as JSON values. It is part of a cell's cache key,
so it holds all that decides a fit's numbers (priors and sampler settings too), and nothing else."""


@dataclass(frozen=True)
class Terms:
    """The names that `truth` may use."""

    population: list[str]
    effects: list[str]
    """The population terms that are differences or slopes, so that 0 means no effect."""
    subject: list[str]
    item: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Statistic:
    """A summary of one simulated subject that the prior check shows."""

    label: str
    plausible: tuple[float, float] | None = None
    log_axis: bool = False


@dataclass(frozen=True)
class Description:
    """What the card says of a model. It is stored in `run.json`."""

    name: str
    """A noun phrase, such as "hierarchical EZ diffusion model"."""
    simulation: str
    """One or two sentences for the methods paragraph on how data are made."""
    scales: dict[str, str] = field(default_factory=dict)
    """The link of each parameter that has one: "identity", "log" or "logit"."""
    units: dict[str, str] = field(default_factory=dict)
    statistics: dict[str, Statistic] = field(default_factory=dict)


class Model(ABC):
    """Methods that check input raise InputError with the place in the study file."""

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def terms(self, design: Design) -> Terms: ...

    @abstractmethod
    def check_truth(self, point: Point) -> Truth:
        """Checks one design of the grid, cheaply, and returns its truth in canonical spelling.

        Canonical: terms under their own names, cell means turned into effects, and effects,
        SDs and correlations of 0 left out. Seeds and cache keys come from it.
        """

    @abstractmethod
    def analyses(self, settings: Settings, design: Design) -> dict[str, Analysis]:
        """Checks the study's analyses against a design, or makes the default one."""

    @abstractmethod
    def describe_analysis(self, analysis: Analysis) -> str:
        """A sentence or two for the methods paragraph, with the priors or the formula."""

    @abstractmethod
    def sources(self, analysis: Analysis) -> list[Path]:
        """The files and folders whose bytes decide this analysis's numbers, simulation included."""

    @abstractmethod
    def seconds(self, design: Design, analysis: Analysis) -> float:
        """A rough CPU time of one cell, for packing cells into jobs and for cluster requests."""

    @abstractmethod
    def simulator(self, point: Point) -> Callable[[Generator], Simulated]:
        """Prepares, once per design, to simulate its replications."""

    @abstractmethod
    def fitter(self, design: Design, analysis: Analysis) -> Callable[[Data, Generator], Fit]:
        """Prepares, once per design, to fit its replications. It is never given the truth.

        A fit may raise: MachineError, OSError, MemoryError and ImportError fail the job. All else
        becomes a row with status `error`. Temporary files go under `tempfile.gettempdir()`.
        """

    def is_bayesian(self, analysis: Analysis) -> bool:
        """Whether the analysis has priors and draws, so that calibration applies to it."""
        return False

    def needs_compiling(self, analysis: Analysis) -> bool:
        """Whether `compile` has work to do on this machine. Must be quick."""
        return False

    def compile(self, analysis: Analysis) -> None:  # noqa: B027
        """Does the slow one-time preparation that all jobs then share."""

    def versions(self, analysis: Analysis) -> dict[str, str]:
        """Programs beyond the Python packages that the analysis runs, for the run record."""
        return {}

    def calibration_analysis(self, settings: Settings, design: Design) -> Analysis:
        """The study's first analysis under the priors that calibration draws from."""
        raise NotImplementedError

    def calibrator(self, design: Design, analysis: Analysis) -> Callable[[Generator], Fit]:
        """Prepares to draw from the prior, simulate, fit and fill `Fit.ranks`."""
        raise NotImplementedError

    def prior_predictor(
        self, design: Design, analysis: Analysis
    ) -> Callable[[Generator], Mapping[str, Floats]]:
        """Prepares to draw one study from the prior and return each statistic by subject."""
        raise NotImplementedError

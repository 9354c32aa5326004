"""One cell: simulate, fit, and put the truth beside the estimates."""

import resource
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from valcard.errors import MachineError
from valcard.models.base import Model
from valcard.rows import Fit, Floats, Label, Rows
from valcard.study.series import Series, generator


@dataclass(frozen=True)
class Part:
    """One cell's rows of one long table."""

    labels: Sequence[tuple[str, ...]]
    columns: Mapping[str, Floats]


@dataclass(frozen=True)
class Cell:
    fit: dict[str, Any]
    """Its row of the `fits` table."""
    parts: dict[str, Part]
    draws: Mapping[str, Floats] = field(default_factory=dict)


def cpu_seconds() -> float:
    """Includes finished child processes, since a sampler is one."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def cell_maker(model: Model, series: Series) -> Callable[[int], Cell]:
    """Prepares the series once, and returns the function from a replication to its cell."""
    design, analysis = series.point.design, series.analysis
    data_rng = partial(generator, series.seed, use="data")

    if series.kind == "prior":
        predict = model.prior_predictor(design, analysis)
        return lambda replication: _predictions(replication, predict(data_rng(replication)))

    if series.kind == "calibration":
        calibrate = model.calibrator(design, analysis)

        def calibration_cell(replication: int) -> Cell:
            fit, row = _attempt(partial(calibrate, data_rng(replication)), replication)
            return Cell(row, {"ranks": _named(fit.ranks, "rank")})

        return calibration_cell

    simulate, fit_data, join = (
        model.simulator(series.point),
        model.fitter(design, analysis),
        _Join(),
    )

    def recovery_cell(replication: int) -> Cell:
        simulated = simulate(data_rng(replication))
        rng = generator(series.seed, replication, "fit")
        fit, row = _attempt(partial(fit_data, simulated.data, rng), replication)
        parts = {
            "estimates": join(fit.estimates, simulated.truth),
            "tradeoffs": _named(fit.tradeoffs, "correlation"),
        }
        return Cell(row, parts, fit.draws if series.keep_draws else {})

    return recovery_cell


def _attempt(run: Callable[[], Fit], replication: int) -> tuple[Fit, dict[str, Any]]:
    start = cpu_seconds()
    try:
        fit = run()
    except (MachineError, OSError, MemoryError, ImportError):
        raise  # Nothing about the data caused these, so they must not be cached as its result.
    except Exception as error:
        fit = Fit(status="error", message=f"{type(error).__name__}: {error}"[:1000])
    row = {"replication": replication, "status": fit.status, "message": fit.message}
    return fit, row | {"cpu_seconds": cpu_seconds() - start} | dict(fit.diagnostics)


def _named(values: Mapping[str, float], column: str) -> Part:
    return Part([(name,) for name in values], {column: np.array(list(values.values()), float)})


def _predictions(replication: int, statistics: Mapping[str, Floats]) -> Cell:
    labels = [(name,) for name, values in statistics.items() for _ in range(np.size(values))]
    values = np.concatenate([np.ravel(values) for values in statistics.values()])
    row = {"replication": replication, "status": "ok", "message": ""}
    return Cell(row, {"predictions": Part(labels, {"value": values})})


class _Join:
    """Looks up the truth of each estimate. The match is kept while the labels stay the same."""

    def __init__(self) -> None:
        self._matched: tuple[Sequence[Label], Sequence[Label]] = ((), ())
        self._rows = np.zeros(0, int)

    def __call__(self, estimates: Rows, truth: Rows) -> Part:
        if self._matched != (estimates.labels, truth.labels):
            row_of = {label: row for row, label in enumerate(truth.labels)}
            self._rows = np.array([row_of.get(label, -1) for label in estimates.labels], int)
            self._matched = (estimates.labels, truth.labels)
        true = {name: np.append(each, np.nan)[self._rows] for name, each in truth.columns.items()}
        return Part(estimates.labels, true | dict(estimates.columns))

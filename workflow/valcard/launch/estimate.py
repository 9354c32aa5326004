"""How long a run will take, from the model's rough costs scaled by timing a few cells here."""

from dataclasses import dataclass
from itertools import count

from valcard.cells.compute import cell_maker, cpu_seconds
from valcard.launch.packing import Packing, usable_cores
from valcard.launch.plan import cell_seconds, missing_jobs
from valcard.layout import Folder
from valcard.study.series import Series
from valcard.study.stages import Stages

_FIXED_SECONDS = 5.0  # Snakemake, scoring and the card
_JOB_SECONDS = 0.6
_COMPILE_SECONDS = 60.0
_TIMING_SECONDS = 0.3
_LONGEST_TIMED_SECONDS = 5.0


@dataclass(frozen=True)
class Estimate:
    cells: int
    missing: int
    cores: int
    seconds: float
    compiles: bool


def estimate(stages: Stages, folder: Folder) -> Estimate:
    model, cores = stages.study.model, usable_cores()
    jobs = missing_jobs(stages, folder, Packing(cores))
    expected: dict[tuple[str, str], dict[str, float]] = {}
    for task in (task for job in jobs for task in job):
        series = stages.series[task.key]
        by_key = expected.setdefault((series.kind, series.analysis_name), {})
        by_key[task.key] = by_key.get(task.key, 0) + task.seconds
    work, compiles = 0.0, False
    for by_key in expected.values():
        by_cost = sorted((stages.series[key] for key in by_key), key=lambda s: by_key[s.key])
        typical = by_cost[len(by_cost) // 2]
        uncompiled = typical.kind != "prior" and model.needs_compiling(typical.analysis)
        compiles |= uncompiled
        work += sum(by_key.values()) * (1 if uncompiled else _actual_to_expected(stages, typical))
    shared = (work + _JOB_SECONDS * len(jobs)) / max(1, min(cores, len(jobs)))
    return Estimate(
        cells=sum(series.replications for series in stages.series.values()),
        missing=sum(task.cells for job in jobs for task in job),
        cores=cores,
        seconds=_FIXED_SECONDS + compiles * _COMPILE_SECONDS + shared,
        compiles=compiles,
    )


def _actual_to_expected(stages: Stages, series: Series) -> float:
    expected = cell_seconds(stages, series)
    if expected > _LONGEST_TIMED_SECONDS:
        return 1.0
    make_cell = cell_maker(stages.study.model, series)
    make_cell(1)  # The first cell also loads libraries and compiled code.
    start = cpu_seconds()
    for timed in count(1):
        make_cell(1 + timed)
        if (spent := cpu_seconds() - start) > _TIMING_SECONDS:
            break
    return spent / timed / expected

"""The work of the jobs that compile and fit."""

import time
from collections.abc import Callable

from valcard.cells.block import read_fits
from valcard.cells.compute import Cell, cell_maker
from valcard.errors import ValcardError
from valcard.launch.packing import Task
from valcard.launch.plan import Plan
from valcard.models import load_model
from valcard.models.base import Model
from valcard.study.series import Series, code_digest

type Report = Callable[[Task], None]
"""Is told of cells as soon as they are stored."""

_STORE_EVERY_SECONDS = 0.5
_FIRST_FITS = 10


def compile_programs(plan: Plan) -> None:
    model = load_model(*plan.model_source)
    for key in plan.to_compile:
        if model.needs_compiling(analysis := plan.series[key]["analysis"]):
            model.compile(analysis)


def fit_cells(plan: Plan, job: int, report: Report) -> None:
    model = load_model(*plan.model_source)
    for task in plan.jobs[job]:
        # An earlier attempt at this job may have finished part of it.
        for gap in plan.store(task.key).missing(range(task.start, task.stop)):
            _fit_task(plan, model, task._replace(start=gap.start, stop=gap.stop), report)


def _fit_task(plan: Plan, model: Model, task: Task, report: Report) -> None:
    series = Series.from_json(plan.series[task.key])
    make_cell = cell_maker(model, series)
    if code_digest(model, series.analysis) != series.code:
        raise ValcardError("The model's code changed during the run. Run again.")
    finished: list[Cell] = []

    def store() -> None:
        if cells := finished[:]:
            plan.store(task.key).add(cells)
            finished.clear()
            start = cells[0].fit["replication"]
            report(task._replace(start=start, stop=start + len(cells)))

    any_worked, stored_at = False, time.monotonic()
    try:
        for replication in range(task.start, task.stop):
            finished.append(make_cell(replication))
            any_worked = any_worked or finished[-1].fit["status"] != "error"
            waited = time.monotonic() - stored_at + task.cell_seconds
            if not any_worked or waited > _STORE_EVERY_SECONDS:
                store()
                stored_at = time.monotonic()
            any_worked = any_worked or stop_if_all_failed(plan, series.kind, series.analysis_name)
    finally:
        store()


def stop_if_all_failed(plan: Plan, kind: str, analysis: str) -> bool:
    """Whether any stored fit of the analysis worked. Raises once the first ones have all failed."""
    counts = {
        key: series["replications"]
        for key, series in plan.series.items()
        if (series["kind"], series["analysis_name"]) == (kind, analysis)
    }
    failed, messages = [], []
    for key, count in counts.items():
        for share in plan.store(key).shares(range(1, count + 1)):
            fits = share.read(read_fits)
            if any(fit["status"] != "error" for fit in fits):
                return True
            failed.append(share.path)
            messages += [fit["message"] for fit in fits]
    if len(messages) < min(_FIRST_FITS, sum(counts.values())):
        return False
    for path in failed:  # The cause is not in the data, so the next run must try them again.
        path.unlink(missing_ok=True)
    raise ValcardError(
        f"Stopped, because the first {len(messages)} {kind} fits of the analysis '{analysis}' all "
        f"failed. The first said: {messages[0]}\n`valcard simulate` prints the data it was given."
    )

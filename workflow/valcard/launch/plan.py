"""What one study still needs, worked out from its file and its stored cells."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from valcard.cells.store import Store
from valcard.design.trials import row_count
from valcard.errors import InputError
from valcard.files import write_text
from valcard.launch.packing import Packing, Task
from valcard.launch.record import reproducing_command, study_record
from valcard.launch.stamps import Stamp, card_key, tables_key
from valcard.layout import Folder, read_record
from valcard.study.series import Series
from valcard.study.stages import Stages

_PRIOR_SECONDS = 0.002


@dataclass(frozen=True)
class Plan:
    """Jobs read this and never the study file, so that the file may be edited during a run."""

    root: str
    model_source: tuple[str, str, str]
    series: dict[str, dict[str, Any]]
    stages: dict[str, list[dict[str, Any]]]
    """For each stage, the series that its tables are made from."""
    record: dict[str, Any]
    earlier: str | None
    to_compile: list[str]
    jobs: list[list[Task]]
    job_megabytes: list[int]
    tables_megabytes: int
    tables_key: str
    card_key: str
    needs_tables: bool
    needs_card: bool

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root))

    @property
    def tasks(self) -> list[Task]:
        return [task for job in self.jobs for task in job]

    def store(self, key: str) -> Store:
        return Store(self.folder.cells / key)

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self)))

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        return cls(**stored | {"jobs": [[Task(*task) for task in job] for job in stored["jobs"]]})


def cell_seconds(stages: Stages, series: Series) -> float:
    if series.kind == "prior":
        return _PRIOR_SECONDS
    return max(1e-4, stages.study.model.seconds(series.point.design, series.analysis))


def make_plan(
    stages: Stages, folder: Folder, packing: Packing, earlier: Path | None = None
) -> Plan:
    with suppress(InputError):  # Missing tables are rebuilt; those of a newer format are refused.
        read_record(folder.root)
    study, every = stages.study, stages.series
    jobs = missing_jobs(stages, folder, packing)
    fitted = {task.key for job in jobs for task in job if every[task.key].kind != "prior"}
    distinct = {json.dumps(every[key].analysis): key for key in sorted(fitted)}.values()
    record = study_record(stages)
    tables = tables_key(record, list(every), earlier)
    card = card_key(tables)
    needs_tables = bool(jobs) or not Stamp(folder, "tables").holds(tables)
    largest = max(each.replications * each.point.design.subjects for each in every.values())
    return Plan(
        root=str(folder.root),
        model_source=study.model_source,
        series={key: series.as_json() for key, series in every.items()},
        stages={
            stage: [
                {
                    "values": design.values,
                    "design": at,
                    "analysis": each.analysis_name,
                    "key": each.key,
                }
                for at, design in enumerate(designs)
                for each in design.series
            ]
            for stage, designs in stages.designs.items()
        },
        record=record | {"command": reproducing_command(study.document.path)},
        earlier=str(earlier) if earlier else None,
        to_compile=[key for key in distinct if study.model.needs_compiling(every[key].analysis)],
        jobs=jobs,
        job_megabytes=[max(_megabytes(every[task.key]) for task in job) for job in jobs],
        tables_megabytes=2000 + largest // 250,
        tables_key=tables,
        card_key=card,
        needs_tables=needs_tables,
        needs_card=needs_tables or not Stamp(folder, "card").holds(card),
    )


def missing_jobs(stages: Stages, folder: Folder, packing: Packing) -> list[list[Task]]:
    sampled: list[Task] = []
    others: list[Task] = []
    for key, series in stages.series.items():
        seconds = cell_seconds(stages, series)
        slow = seconds > 0.1 and stages.study.model.is_bayesian(series.analysis)
        tasks = sampled if slow and series.kind == "recovery" else others
        gaps = Store(folder.cells / key).missing(range(1, series.replications + 1))
        tasks += [Task(key, gap.start, gap.stop, seconds) for gap in gaps]
    return packing.jobs(sampled, others)


def _megabytes(series: Series) -> int:
    """The libraries, then the trials, then each subject's draws or share of a dense block."""
    design = series.point.design
    return 1000 + row_count(design) // 500 + 2 * (design.subjects + (design.items or 0))

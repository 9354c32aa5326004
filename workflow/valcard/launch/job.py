"""What every job's script does around its work: the log, temporary files, signals and failure."""

import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from valcard.errors import ValcardError, describe
from valcard.launch.packing import Task
from valcard.launch.plan import Plan

PLAN, PROGRESS, FAILURE = "plan.json", "progress", "failure"


@dataclass(frozen=True)
class Job:
    work: Path
    """The run's scratch folder for this study."""
    plan: Plan

    def stop_if_orphaned(self) -> None:
        """After its run was killed, a job lives on until the next run clears the scratch folder."""
        if not (self.work / PLAN).exists():
            raise KeyboardInterrupt

    def keep_temporary_files_in_scratch(self) -> None:
        """There, those of a killed job are cleared by the next run."""
        tempfile.tempdir = str(self.work.absolute())

    def report(self, task: Task) -> None:
        print(f"cells/{task.key}: stored replications {task.start} to {task.stop - 1}", flush=True)
        self.stop_if_orphaned()
        with (self.work / PROGRESS).open("a") as progress:
            progress.write(f"{task.cells} {task.seconds}\n")


@contextmanager
def started(work: str, name: str) -> Iterator[Job]:
    job = Job(Path(work), Plan.read(Path(work) / PLAN))
    log = job.plan.folder.logs / f"{name}.log"
    terminal = os.fdopen(os.dup(2), "w")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        log.parent.mkdir(exist_ok=True)
        with log.open("w") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        yield job
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = f"{job.plan.record['name']}: {describe(error)}"
        if not isinstance(error, ValcardError | OSError):
            message += f"\nThe traceback is in {log}."
        with suppress(OSError):
            traceback.print_exc()
        try:
            with suppress(FileExistsError), (job.work / FAILURE).open("x") as failure:
                failure.write(message)
        except OSError:
            print(message, file=terminal, flush=True)
        sys.exit(1)


@contextmanager
def started_on_tables(work: str, name: str) -> Iterator[Job]:
    from valcard.launch.locks import tables_lock  # Fitting jobs are spared the import.

    with started(work, name) as job, tables_lock(job.plan.folder):
        job.stop_if_orphaned()
        yield job

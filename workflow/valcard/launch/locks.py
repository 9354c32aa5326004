"""One writer at a time in a results folder. The system frees these locks when a process dies."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from valcard.files import PARTIAL
from valcard.layout import Folder


@contextmanager
def run_lock(folder: Folder) -> Iterator[None]:
    folder.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.state / "run.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run that is using {folder.root}", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def tables_lock(folder: Folder) -> FileLock:
    """Held by a job that writes tables or the card, since it can outlive a killed run."""
    return FileLock(folder.state / "tables.lock")


def remove_leftovers(folder: Folder) -> None:
    """Removes what an interrupted run had half written. Needs the run lock."""
    with tables_lock(folder):
        shutil.rmtree(folder.state / "staging", ignore_errors=True)
        for partial in folder.root.rglob(f".*{PARTIAL}"):
            partial.unlink(missing_ok=True)

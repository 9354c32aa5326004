"""A progress line in place of Snakemake's block of text per job, which stays in its log file."""

import logging
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from valcard.durations import duration
from valcard.launch.job import FAILURE, PROGRESS
from valcard.launch.plan import Plan


def _is_console(handler: logging.Handler) -> bool:
    is_file = isinstance(handler, logging.FileHandler)
    return isinstance(handler, logging.StreamHandler) and not is_file


def _outlive_reader(handler: Any) -> None:
    """If it cannot print a job's failure, Snakemake waits for that job for ever, with our lock."""
    emit = handler.emit

    def emit_if_read(record: logging.LogRecord) -> None:
        with suppress(BrokenPipeError):
            emit(record)

    handler.emit = emit_if_read


class Terminal:
    def __init__(self, plans: Mapping[Path, Plan], quiet: bool) -> None:
        self.started = False
        """Whether Snakemake went on to execute, and not only to list or draw the jobs."""
        self._plans = plans
        self._interactive = sys.stderr.isatty()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._first: tuple[float, float] | None = None
        self._quiet = quiet
        logger.addFilter(self._observe)
        for handler in filter(_is_console, logger.handlers):
            _outlive_reader(handler)
            if quiet:
                handler.addFilter(self._worth_showing)

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _observe(self, record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.WORKFLOW_STARTED and not self.started:
            self.started = True
            if self._quiet and any(plan.needs_card for plan in self._plans.values()):
                self._thread.start()
        return True

    def _worth_showing(self, record: logging.LogRecord) -> bool:
        if record.levelno > logging.INFO:
            return not any((work / FAILURE).exists() for work in self._plans)
        if self.started:
            return str(record.msg).startswith("Nothing to be done")
        return not str(record.msg).startswith("Assuming unrestricted shared filesystem")

    def _follow(self) -> None:
        while True:
            line = self._status()
            print(
                f"\r{line}\033[K" if self._interactive else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )
            if self._stop.wait(1 if self._interactive else 15):
                break
        if self._interactive:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _status(self) -> str:
        tasks = [task for plan in self._plans.values() for task in plan.tasks]
        total, (cells, seconds) = sum(task.cells for task in tasks), self._done()
        if cells >= total:
            return "Writing tables and cards"
        line = f"Fitted {cells:,} of {total:,} cells"
        if any(
            plan.to_compile and not (work / "compile_model.done").exists()
            for work, plan in self._plans.items()
        ):
            self._first = None
            return f"{line}; compiling, which is needed once and takes a minute or two"
        self._first = self._first or (time.monotonic(), seconds)
        if seconds <= self._first[1]:
            return line
        pace = (time.monotonic() - self._first[0]) / (seconds - self._first[1])
        return (
            f"{line}, about {duration(pace * (sum(task.seconds for task in tasks) - seconds))} left"
        )

    def _done(self) -> tuple[int, float]:
        """The cells stored so far, and the seconds that were expected for them."""
        cells, seconds = 0, 0.0
        for work in self._plans:
            with suppress(FileNotFoundError, ValueError):
                for count, expected in map(str.split, (work / PROGRESS).read_text().splitlines()):
                    cells, seconds = cells + int(count), seconds + float(expected)
        return cells, seconds

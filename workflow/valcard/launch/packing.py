"""Sharing the missing cells out over jobs."""

import os
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

_SHORTEST_SECONDS = 1.5  # below this, starting a job costs more than sharing its work saves
_LOCAL_SECONDS = 20
_CLUSTER_SECONDS = 300
_MOST_LOCAL_JOBS = 200  # beyond this, start-up and scheduling show in the total


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Task(NamedTuple):
    """Consecutive replications of one series."""

    key: str
    start: int
    stop: int
    cell_seconds: float

    @property
    def cells(self) -> int:
        return self.stop - self.start

    @property
    def seconds(self) -> float:
        return self.cells * self.cell_seconds


@dataclass(frozen=True)
class Packing:
    cores: int = 1
    cluster: bool = False
    job_seconds: float | None = None

    def jobs(self, sampled: list[Task], others: list[Task]) -> list[list[Task]]:
        """`sampled` cells run a sampler, so each gets a job unless there is a reason to pack."""
        few = sum(task.cells for task in sampled) <= _MOST_LOCAL_JOBS
        if self.cluster or self.job_seconds or not few:
            return self._pack([*sampled, *others])
        singles = [
            [task._replace(start=replication, stop=replication + 1)]
            for task in sampled
            for replication in range(task.start, task.stop)
        ]
        return self._pack(others) + singles

    def _pack(self, tasks: list[Task]) -> list[list[Task]]:
        if not tasks:
            return []
        total = sum(task.seconds for task in tasks)
        size = total / self._job_count(total)
        jobs: dict[int, list[Task]] = {}
        filled = 0.0
        for task in tasks:
            start = task.start
            while start < task.stop:
                job = int((filled + task.cell_seconds / 2) / size)
                fitting = max(1, round(((job + 1) * size - filled) / task.cell_seconds))
                piece = task._replace(start=start, stop=min(task.stop, start + fitting))
                jobs.setdefault(job, []).append(piece)
                filled, start = filled + piece.seconds, piece.stop
        return list(jobs.values())

    def _job_count(self, total: float) -> int:
        if self.job_seconds:
            return ceil(total / self.job_seconds)
        worth_sharing = max(1, min(self.cores, int(total / _SHORTEST_SECONDS)))
        if self.cluster:
            return max(worth_sharing, round(total / _CLUSTER_SECONDS))
        rounds = ceil(min(total / _LOCAL_SECONDS, _MOST_LOCAL_JOBS) / self.cores)
        return worth_sharing * rounds

"""The inputs and resources that the rules ask for, so that the rule files hold no logic."""

import shlex
import sys
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

from valcard.launch.job import PLAN
from valcard.launch.plan import Plan
from valcard.launch.session import SCRATCH, Session
from valcard.paths import SCRIPTS

WORK = f"{SCRATCH}/{{work}}"


def script(name: str) -> str:
    """The start of a shell command. `shell:` starts a job several times faster than `script:`."""
    command = shlex.join(["exec", sys.executable, str(SCRIPTS / f"{name}.py")])
    return command.replace("{", "{{").replace("}", "}}")


def results_folders(session: Session) -> str:
    """A regular expression. Every character is escaped, since Snakemake reads { and < as syntax."""
    roots = (plan.root for plan in session.plans.values())
    return "|".join("".join(f"\\U{ord(letter):08x}" for letter in root) for root in roots) or "$^"


@cache
def _plan(work: str) -> Plan:
    return Plan.read(SCRATCH / work / PLAN)


def pending_cards(session: Session) -> list[str]:
    """A finished study gives a file that exists, since a rule without inputs would always run."""
    plans = session.plans.items()
    return [f"{work}/{'render.done' if plan.needs_card else PLAN}" for work, plan in plans]


def compiled(wildcards: Any) -> list[str]:
    return [f"{WORK}/compile_model.done".format(**wildcards)] * bool(
        _plan(wildcards.work).to_compile
    )


def fitted(wildcards: Any) -> list[str]:
    jobs = range(len(_plan(wildcards.work).jobs))
    return [f"{SCRATCH}/{wildcards.work}/fit_cells-{job}.done" for job in jobs]


def scored(wildcards: Any) -> list[str]:
    return [f"{WORK}/score.done".format(**wildcards)] * _plan(wildcards.work).needs_tables


def work_of(session: Session, folder: str) -> Path:
    return next(work for work, plan in session.plans.items() if plan.root == folder)


def card_inputs(session: Session, folder: str) -> list[str]:
    """The plan is newer than any card, so naming it makes Snakemake remake a stale one."""
    work = work_of(session, folder)
    plan = session.plans[work]
    return [f"{work}/{PLAN}"] * plan.needs_card + [f"{work}/score.done"] * plan.needs_tables


def _grown(amount: float, attempt: int) -> int:
    return ceil(amount * 2 ** (attempt - 1))


def fit_megabytes(wildcards: Any, attempt: int) -> int:
    return _grown(_plan(wildcards.work).job_megabytes[int(wildcards.job)], attempt)


def fit_minutes(wildcards: Any, attempt: int) -> int:
    """Four times the estimate, for slow nodes and repeated fits."""
    seconds = sum(task.seconds for task in _plan(wildcards.work).jobs[int(wildcards.job)])
    return _grown(5 + 4 * seconds / 60, attempt)


def compile_megabytes(wildcards: Any, attempt: int) -> int:
    return _grown(4000, attempt)


def compile_minutes(wildcards: Any, attempt: int) -> int:
    return _grown(20, attempt)


def tables_megabytes(wildcards: Any, attempt: int) -> int:
    return _grown(_plan(wildcards.work).tables_megabytes, attempt)

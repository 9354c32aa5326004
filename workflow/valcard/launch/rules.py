"""The inputs and resources that the rules ask for, so that the rule files hold no logic."""

import shlex
import sys
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

from valcard.errors import InputError
from valcard.launch.job import PLAN
from valcard.launch.plan import Plan
from valcard.launch.session import SCRATCH, Session
from valcard.paths import SCRIPTS

WORK = f"{SCRATCH}/{{work}}"


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def script(name: str) -> str:
    """The start of a shell command. `shell:` starts a job several times faster than `script:`."""
    return _literal(f"exec {shlex.join([sys.executable, str(SCRIPTS / f'{name}.py')])}")


def card_pattern(session: Session) -> str:
    return f"{_literal(str(session.results))}/{{study}}/card.html"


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


def work_of(session: Session, study: str) -> Path:
    for work, plan in session.plans.items():
        if plan.record["name"] == study:
            return work
    raise InputError(f"'{study}' is not among the studies. Add --config studies={study}.yaml.")


def card_inputs(session: Session, study: str) -> list[str]:
    """The plan is newer than any card, so naming it makes Snakemake remake a stale one."""
    work = work_of(session, study)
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

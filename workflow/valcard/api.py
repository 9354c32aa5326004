"""Running a study and rendering its card, from Python."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from valcard.errors import ValcardError
from valcard.layout import Folder

if TYPE_CHECKING:
    from valcard.results import Results


def run(
    study: str | Path, results: str | Path = "results", options: Sequence[str] = ()
) -> "Results":
    """Runs a study through Snakemake, on all cores unless `options` says otherwise."""
    from valcard.results import Results
    from valcard.study.load import load_study

    name = load_study(study).name
    arguments = ["run", str(Path(study).absolute()), f"--results={results}", *options]
    if subprocess.run([sys.executable, "-m", "valcard", *arguments], check=False).returncode:
        raise ValcardError(f"{study}: the run failed; the message above says why.")
    return Results(Path(results) / name)


def run_here(study: str | Path, directory: str | Path) -> "Results":
    """Runs a study in this process, on one core, up to its tables. `render` makes the card."""
    from valcard.launch import fitting, summarising
    from valcard.launch.cleaning import note_use
    from valcard.launch.locks import remove_leftovers, run_lock
    from valcard.launch.packing import Packing
    from valcard.launch.plan import make_plan
    from valcard.results import Results
    from valcard.study.load import load_study
    from valcard.study.stages import Stages

    stages, folder = Stages(load_study(study)), Folder(Path(directory))
    with run_lock(folder):
        remove_leftovers(folder)
        plan = make_plan(stages, folder, Packing(job_seconds=sys.float_info.max))
        note_use(folder, stages)
        fitting.compile_programs(plan)
        for job in range(len(plan.jobs)):
            fitting.fit_cells(plan, job, lambda stored: None)
        if plan.needs_tables:
            summarising.collect(plan)
            summarising.score(plan)
    return Results(folder.root)


def render(results: "str | Path | Results") -> Path:
    """Rebuilds `card.html` from the stored tables alone, and returns its path."""
    from valcard.card import page
    from valcard.results import Results

    return page.render(results if isinstance(results, Results) else Results(results))

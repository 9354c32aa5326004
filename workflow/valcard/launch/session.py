"""One Snakemake run: planned when the Snakefile is read, reported when the process ends.

Rules declare receipts in a scratch folder of this run as their outputs, and the plan alone says
which are needed. So file times, Snakemake's metadata and a killed run's locks decide nothing, and
no text of the user's reaches a path pattern or a shell.
"""

import atexit
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from valcard.digest import digest
from valcard.errors import InputError, ValcardError, describe
from valcard.launch.cleaning import note_use
from valcard.launch.config import Config, read_config
from valcard.launch.job import FAILURE, PLAN
from valcard.launch.locks import remove_leftovers, run_lock
from valcard.launch.packing import Packing, usable_cores
from valcard.launch.plan import Plan, make_plan
from valcard.launch.stamps import Stamp
from valcard.launch.terminal import Terminal
from valcard.layout import Folder, read_record
from valcard.paths import ROOT
from valcard.study.load import load_study
from valcard.study.stages import Stages

SCRATCH = Path(".snakemake/valcard")

launcher_settings: dict[str, Any] = {}
"""Set by `valcard run`, whose paths would not survive the parsing of --config."""
sessions: list["Session"] = []


class Session:
    def __init__(self, workflow: Any, given: dict[str, Any]) -> None:
        self.plans: dict[Path, Plan] = {}
        self._cleanup = ExitStack()
        self._terminal: Terminal | None = None
        if not workflow.is_main_process:
            return  # A cluster job reads the Snakefile again, but its plan is already made.
        sessions.append(self)
        atexit.register(self.close)
        standalone = Path(workflow.main_snakefile).resolve().parent in (ROOT, ROOT / "workflow")
        if not standalone:  # As a module, it may be handed the whole config of another workflow.
            given = {key: value for key, value in given.items() if key in Config.model_fields}
        output = workflow.output_settings
        try:
            config = read_config(given | launcher_settings)
            self._plan(config, _packing(workflow, config), output.dryrun)
        except (ValcardError, OSError) as error:
            sys.exit(describe(error))
        except KeyboardInterrupt:
            sys.exit(130)
        if not output.dryrun:
            wordy = output.verbose or output.printshellcmds or output.quiet
            self._terminal = Terminal(self.plans, quiet=standalone and not wordy)

    def _plan(self, config: Config, packing: Packing, dry_run: bool) -> None:
        studies = _studies_by_name(config.studies)
        earlier = {name: _earlier_results(config.earlier, name) for name in studies}
        if config.earlier and not any(earlier.values()):
            raise InputError(f"{config.earlier}: no earlier results of these studies are here.")
        # Two runs that take their locks in the same order cannot wait for each other.
        folders = {name: Folder(config.results / name) for name in sorted(studies)}
        owners = {name: digest(str(folder.root.resolve()))[:8] for name, folder in folders.items()}
        for name, folder in {} if dry_run else folders.items():
            self._cleanup.enter_context(run_lock(folder))
            for abandoned in SCRATCH.glob(f"{owners[name]}_*"):
                (abandoned / PLAN).unlink(missing_ok=True)
                shutil.rmtree(abandoned, ignore_errors=True)
            remove_leftovers(folder)
            self._cleanup.callback(remove_leftovers, folder)
        for name, stages in studies.items():
            work = SCRATCH / f"{owners[name]}_{os.urandom(4).hex()}"
            self._cleanup.callback(shutil.rmtree, work, ignore_errors=True)
            self.plans[work] = make_plan(stages, folders[name], packing, earlier[name])
            self.plans[work].write(work / PLAN)
            if not dry_run:
                note_use(folders[name], stages)
                if self.plans[work].needs_card:
                    Stamp(folders[name], "card").remove()

    def headlines(self) -> dict[str, str]:
        headlines = {}
        for plan in self.plans.values():
            stamp = Stamp(plan.folder, "card")
            current = stamp.holds(plan.card_key)
            headlines[plan.record["name"]] = stamp.read()["headline"] if current else "not finished"
        return headlines

    def close(self) -> None:
        """Prints each study's answer and card, or why there is none, and frees the folders."""
        terminal, self._terminal = self._terminal, None
        with self._cleanup:
            if terminal:
                terminal.close()
            for work, plan in self.plans.items() if terminal and terminal.started else []:
                stamp = Stamp(plan.folder, "card")
                if stamp.holds(plan.card_key):
                    print(f"\n{stamp.read()['brief'].rstrip()}\nCard: {plan.folder.card}")
                elif (work / FAILURE).exists():
                    print(f"\n{(work / FAILURE).read_text()}", file=sys.stderr)
                else:
                    print(
                        f"\n{plan.record['name']}: not finished. Finished cells are kept, and the "
                        f"same command resumes. Logs are in {plan.folder.logs}.",
                        file=sys.stderr,
                    )


def _studies_by_name(paths: tuple[Path, ...]) -> dict[str, Stages]:
    files: dict[str, Path] = {}
    for path in paths:
        if (other := files.setdefault(path.stem.casefold(), path)).resolve() != path.resolve():
            raise InputError(f"{path} and {other} would share a results folder. Rename one.")
    return {path.stem: Stages(load_study(path)) for path in files.values()}


def _earlier_results(earlier: Path | None, name: str) -> Path | None:
    for root in (earlier / name, earlier) if earlier else ():
        if Folder(root).tables.is_dir():
            read_record(root)
            return root
    return None


def _packing(workflow: Any, config: Config) -> Packing:
    asked = workflow.resource_settings
    cores = min(asked.cores or 1, usable_cores())
    # Snakemake keeps a number of --jobs only where they are submitted elsewhere.
    return Packing(cores, cluster=asked.nodes is not None, job_seconds=config.job_seconds)

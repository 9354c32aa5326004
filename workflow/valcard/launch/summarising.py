"""The work of the jobs that collect, score and render. Each imports only its own libraries."""

import json
import shutil
from pathlib import Path

from valcard.files import write_text
from valcard.launch.fitting import stop_if_all_failed
from valcard.launch.plan import Plan
from valcard.launch.record import machine_record
from valcard.launch.stamps import Stamp, install_tables
from valcard.layout import RECORD, Folder
from valcard.models import load_model


def _staging(plan: Plan) -> Folder:
    """New tables are built here, so that the old ones stay whole until they are replaced."""
    return Folder(plan.folder.state / "staging")


def collect(plan: Plan) -> None:
    from valcard.cells.collect import Source, collect_stage

    first = {
        (each["kind"], each["analysis_name"]): each["analysis"] for each in plan.series.values()
    }
    model = load_model(*plan.model_source)
    programs: dict[str, str] = {}
    for (kind, name), analysis in first.items():
        stop_if_all_failed(plan, kind, name)
        programs |= model.versions(analysis)
    staging = _staging(plan)
    shutil.rmtree(staging.root, ignore_errors=True)
    write_text(
        staging.tables / RECORD, json.dumps(plan.record | machine_record(programs), indent=1)
    )
    for stage, entries in plan.stages.items():
        sources = [
            Source(
                entry["values"],
                entry["design"],
                entry["analysis"],
                plan.store(entry["key"]),
                plan.series[entry["key"]]["replications"],
            )
            for entry in entries
        ]
        collect_stage(stage, sources, staging.tables)


def score(plan: Plan) -> None:
    from valcard.results import Results
    from valcard.scoring.score import score

    staging = _staging(plan)
    score(Results(staging.root), Results(Path(plan.earlier)) if plan.earlier else None)
    install_tables(staging.tables, plan.folder, plan.tables_key)
    shutil.rmtree(staging.root)


def render(plan: Plan) -> None:
    from valcard.card.brief import brief
    from valcard.card.page import render
    from valcard.results import Results
    from valcard.scoring.verdicts import headline

    results = Results(plan.folder.root)
    card = render(results)
    Stamp(plan.folder, "card").write(
        plan.card_key,
        {card: card.stat().st_size},
        brief=brief(results),
        headline=headline(results.read("verdicts"), results.run),
    )

"""Finding the cells that neither a study's last run nor its file as it now stands would use."""

import json
import re
from pathlib import Path

from valcard.files import write_text
from valcard.layout import Folder
from valcard.study.load import load_study
from valcard.study.stages import Stages

_CELL_FILE = re.compile(r"(?:draws-(\d+)|(\d+)-\d+)\.npz")


def _note(folder: Folder) -> Path:
    return folder.state / "use.json"


def _counts(stages: Stages) -> dict[str, int]:
    return {key: series.replications for key, series in stages.series.items()}


def note_use(folder: Folder, stages: Stages) -> None:
    study = str(stages.study.document.path.absolute())
    write_text(_note(folder), json.dumps({"study": study, "replications": _counts(stages)}))


def has_run(folder: Folder) -> bool:
    return _note(folder).exists()


def unused_files(folder: Folder) -> list[Path]:
    note = json.loads(_note(folder).read_bytes())
    uses = [note["replications"]]
    if Path(note["study"]).exists():
        uses.append(_counts(Stages(load_study(note["study"]))))
    return [
        path
        for path in sorted(folder.cells.glob("*/*.npz"))
        if (name := _CELL_FILE.fullmatch(path.name))
        and all(int(name[1] or name[2]) > use.get(path.parent.name, 0) for use in uses)
    ]

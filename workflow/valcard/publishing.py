"""Results small enough to keep in git: only what a card is rendered from."""

import shutil
from pathlib import Path

from valcard.card.page import TABLES
from valcard.errors import InputError
from valcard.files import replacing
from valcard.launch.record import resolved_study
from valcard.layout import RECORD, Folder
from valcard.results import Results
from valcard.study.load import load_study
from valcard.study.schema import Point, Settings


def publish(results: str | Path, to: str | Path = "results/published") -> Results:
    """Copies what the card needs to `to/NAME`, replacing an earlier copy."""
    source = Results(results)
    target = Results(Path(to) / source.directory.resolve().name)
    _ = source.run  # Refuses a folder that holds no results, before anything is replaced.
    if (
        Folder(target.directory).state.exists()
        or target.tables.resolve() == source.tables.resolve()
    ):
        raise InputError(f"{target.directory} holds a study's own results. Publish elsewhere.")
    (target.tables / RECORD).unlink(missing_ok=True)
    for name in TABLES:
        target.remove(name)
    for path in [
        *(source.path(name) for name in TABLES if source.has(name)),
        source.tables / RECORD,
    ]:
        with replacing(target.tables / path.name) as partial:
            shutil.copyfile(path, partial)
    return target


def require_match(results: Results, study: Path) -> None:
    """Refuses stored results that were not made from the study file as it now stands."""
    stored, current = results.run["study"], resolved_study(load_study(study))
    # Reading them again fills in the settings that were added since the results were stored.
    settings = Settings.read({key: stored[key] for key in stored if key not in Point.model_fields})
    stored = stored | settings.model_dump(mode="json")
    if changed := [key for key in current if current[key] != stored.get(key)]:
        raise InputError(
            f"{results.directory} no longer matches {study}: `{changed[0]}` differs. "
            "Run the study, then `valcard publish` its results."
        )

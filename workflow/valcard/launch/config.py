"""The settings of a run, as opposed to those of a study. None of them changes a number."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from valcard.errors import InputError
from valcard.paths import ROOT
from valcard.study.document import Document
from valcard.study.schema import OneOrMore, Section


class Config(Section):
    studies: Annotated[tuple[Path, ...], OneOrMore] = ()
    """The study files to run."""
    results: Path = Path("results")
    """The folder that gets one folder per study."""
    earlier: Path | None = None
    """Earlier results, of one study or a folder of them. The card lists what has moved since."""
    job_seconds: float | None = Field(None, gt=0)
    """Pack cells into jobs of about this many CPU seconds."""


def read_config(given: dict[str, Any]) -> Config:
    """Lays the given settings over `config/config.yaml`, whose studies are found from anywhere."""
    document = Document(ROOT / "config" / "config.yaml")
    with document.blamed():
        default = Config.read(document.content)
    try:
        config = Config.read(given)
    except InputError as error:
        raise InputError(f"--config {'.'.join(map(str, error.place))}: {error}") from None
    changes = {name: getattr(config, name) for name in config.model_fields_set}
    shipped = tuple(ROOT / path for path in default.studies)
    return default.model_copy(update={"studies": shipped} | changes)

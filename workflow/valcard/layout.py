"""What a results folder holds, and which format its tables have."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valcard.errors import InputError, ValcardError

FORMAT = 1
RECORD = "run.json"


@dataclass(frozen=True)
class Folder:
    """The paths inside one study's results folder."""

    root: Path

    @property
    def card(self) -> Path:
        return self.root / "card.html"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def cells(self) -> Path:
        return self.root / "cells"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def state(self) -> Path:
        """Locks, stamps and tables under construction."""
        return self.root / ".state"


class NewerFormatError(ValcardError):
    """The results were stored by a later release."""


def read_record(directory: Path) -> dict[str, Any]:
    path = Folder(directory).tables / RECORD
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        stored = int(record["format"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: missing or damaged. Name the results folder of a finished study, "
            "such as results/NAME, or run the study again."
        ) from None
    if stored > FORMAT:
        raise NewerFormatError(
            f"{path}: these results have format {stored}, and this valcard reads up to "
            f"format {FORMAT}. Upgrade valcard."
        )
    return record

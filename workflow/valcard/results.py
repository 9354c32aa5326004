"""The stored tables of one study."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from valcard.errors import InputError
from valcard.files import replacing, write_text
from valcard.layout import read_record


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def as_text(value: Any) -> Any:
        runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if runs else value

    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = table[column].map(as_text)
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


class Results:
    """A results folder, such as `results/crossed`."""

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        self.tables = self.directory / "tables"

    @cached_property
    def run(self) -> dict[str, Any]:
        """The record of the run: the resolved study, seeds, versions and hardware."""
        return read_record(self.directory)

    def path(self, name: str) -> Path:
        return self.tables / f"{name}.parquet"

    def has(self, name: str) -> bool:
        return self.path(name).exists()

    def read(
        self, name: str, design: int | None = None, columns: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """A table, or its rows for the design with that index."""
        filters = None if design is None else [("design", "==", design)]
        try:
            return pd.read_parquet(self.path(name), columns=columns, filters=filters)
        except (FileNotFoundError, ValueError):
            raise InputError(
                f"{self.path(name)}: missing or damaged. Run the study again to rebuild it."
            ) from None

    def write(self, name: str, table: pd.DataFrame, csv: bool = True) -> None:
        with replacing(self.path(name)) as partial:
            table.to_parquet(partial, index=False, compression="zstd")
        if csv:
            write_text(self.path(name).with_suffix(".csv"), csv_text(table))

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)
        self.path(name).with_suffix(".csv").unlink(missing_ok=True)

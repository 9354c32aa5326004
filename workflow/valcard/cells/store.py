"""The folder of one series' cells: which replications it has, and adding to them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, is_zipfile

import numpy as np

from valcard.cells.block import write_block
from valcard.cells.compute import Cell
from valcard.errors import MachineError
from valcard.files import replacing

_BLOCK_NAME = re.compile(r"(\d+)-(\d+)\.npz")


@dataclass(frozen=True)
class Share:
    """The replications to take from one file. Files overlap if two runs made the same cells."""

    path: Path
    replications: range

    def read[T](self, reader: Callable[..., T], *arguments: Any) -> T:
        try:
            return reader(self.path, *arguments)
        except (BadZipFile, ValueError, KeyError, EOFError):
            self.path.unlink(missing_ok=True)
            raise MachineError(
                f"{self.path} was damaged and has been removed. Run again to redo its cells."
            ) from None


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def shares(self, wanted: range) -> Iterator[Share]:
        """What is stored of `wanted`, in order and each replication once."""
        names = (_BLOCK_NAME.fullmatch(path.name) for path in self.folder.glob("*.npz"))
        start = wanted.start
        for first, last in sorted((int(name[1]), int(name[2])) for name in names if name):
            path = self.folder / f"{first}-{last}.npz"
            taken = range(max(first, start), min(last + 1, wanted.stop))
            # A zip file's directory is at its end, so a truncated one fails this quick test.
            if taken and is_zipfile(path):
                yield Share(path, taken)
                start = taken.stop

    def missing(self, wanted: range) -> list[range]:
        gaps, start = [], wanted.start
        for share in self.shares(wanted):
            gaps.append(range(start, share.replications.start))
            start = share.replications.stop
        return [gap for gap in [*gaps, range(start, wanted.stop)] if gap]

    def add(self, cells: Sequence[Cell]) -> None:
        """Stores consecutive cells. Draws go first, since the block marks a cell as finished."""
        numbers = [cell.fit["replication"] for cell in cells]
        for number, cell in zip(numbers, cells, strict=True):
            if cell.draws:
                path = self.folder / f"draws-{number}.npz"
                with replacing(path) as partial, partial.open("wb") as file:
                    np.savez(file, allow_pickle=False, **cell.draws)
        write_block(self.folder / f"{numbers[0]}-{numbers[-1]}.npz", cells)

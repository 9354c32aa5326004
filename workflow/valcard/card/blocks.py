"""What sections are made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import pandas as pd


class Picture(NamedTuple):
    title: str
    alt: str
    svg: bytes


class Tile(NamedTuple):
    text: str
    shade: float
    """From 0, pale, to 1, dark."""
    marked: bool = False


class Tiles(NamedTuple):
    """A heat map, set as a table so that its numbers are text."""

    title: str
    across: str
    down: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Tile | None]]]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    title: str
    panels: Sequence[Picture | Tiles]
    reading: str
    legend: Sequence[str] = ()
    """The names of the series, in the order of their colours."""
    folded: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    shown: pd.DataFrame
    """Formatted cells."""
    numbers: pd.DataFrame
    """What the CSV download holds."""
    note: str = ""
    folded: bool = True


@dataclass(frozen=True)
class Passage:
    """Text under a heading of its own, which may be meant for copying."""

    kind: ClassVar[str] = "passage"
    title: str
    text: str
    style: str = "plain"


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    title: str
    pairs: Sequence[tuple[str, str]]


type Block = str | Figure | Table | Passage | Facts | None
"""A string is a paragraph. None and an empty string are left out."""


@dataclass(frozen=True)
class Section:
    name: str
    question: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return anchor(self.name)


def anchor(name: str) -> str:
    return name.lower().replace(" ", "-")

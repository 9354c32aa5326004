"""The file that holds consecutive cells of one series."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valcard.cells.compute import Cell, Part
from valcard.files import replacing
from valcard.rows import Floats


@dataclass(frozen=True)
class LongTable:
    labels: list[list[str]]
    label: NDArray[np.int32]
    """Each row's index into `labels`."""
    replication: NDArray[np.int32]
    columns: dict[str, Floats]


def write_block(path: Path, cells: Sequence[Cell]) -> None:
    replications = np.array([cell.fit["replication"] for cell in cells], np.int32)
    header: dict[str, Any] = {"fits": [cell.fit for cell in cells]}
    arrays: dict[str, Any] = {}
    for name in cells[0].parts:
        parts = [cell.parts[name] for cell in cells]
        columns = list(dict.fromkeys(column for part in parts for column in part.columns))
        labels, indices = _encode(parts)
        header[name] = {"labels": labels, "columns": columns}
        arrays[f"{name}.keys"] = np.stack(
            [np.concatenate(indices), replications.repeat([len(index) for index in indices])]
        )
        arrays[f"{name}.values"] = np.array([_column(parts, column) for column in columns], float)
    text = json.dumps(header, default=lambda scalar: scalar.item())
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def _column(parts: Sequence[Part], column: str) -> Floats:
    return np.concatenate(
        [
            part.columns[column] if column in part.columns else np.full(len(part.labels), np.nan)
            for part in parts
        ]
    )


def _encode(parts: Sequence[Part]) -> tuple[list[tuple[str, ...]], list[NDArray[np.int32]]]:
    index_of: dict[tuple[str, ...], int] = {}
    encoded: dict[int, NDArray[np.int32]] = {}
    for part in parts:
        if id(part.labels) not in encoded:
            indices = [index_of.setdefault(label, len(index_of)) for label in part.labels]
            encoded[id(part.labels)] = np.array(indices, np.int32)
    return list(index_of), [encoded[id(part.labels)] for part in parts]


def read_fits(path: Path) -> list[dict[str, Any]]:
    with np.load(path) as arrays:
        fits: list[dict[str, Any]] = json.loads(arrays["header"].tobytes())["fits"]
    return fits


def read_table(path: Path, name: str) -> LongTable:
    with np.load(path) as arrays:
        header = json.loads(arrays["header"].tobytes())[name]
        label, replication = arrays[f"{name}.keys"]
        columns = dict(zip(header["columns"], arrays[f"{name}.values"], strict=True))
    return LongTable(header["labels"], label, replication, columns)

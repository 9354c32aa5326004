"""Notes of what the tables and the card were made from. File times are never consulted."""

import json
from pathlib import Path
from typing import Any

from valcard.digest import digest, source_digest
from valcard.files import write_text
from valcard.layout import RECORD, Folder
from valcard.paths import PACKAGE, REPORT

_TABLE_CODE = [PACKAGE / name for name in ("cells/collect.py", "results.py", "gate.py", "scoring")]


def tables_key(record: dict[str, Any], cells: list[str], earlier: Path | None) -> str:
    compared = sorted(Folder(earlier).tables.glob("*.csv")) if earlier else []
    return digest(record, cells, source_digest([*_TABLE_CODE, *compared]))


def card_key(tables: str) -> str:
    return digest(tables, source_digest([PACKAGE / "card", REPORT]))


class Stamp:
    """Says that some files in a results folder, at these sizes, were made from one key."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._root = folder.root
        self._path = folder.state / f"{name}.json"

    def read(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {"key": None, "sizes": {}}
        return stored

    def holds(self, key: str) -> bool:
        stored = self.read()
        files = {self._root / name: size for name, size in stored["sizes"].items()}
        whole = all(path.exists() and path.stat().st_size == size for path, size in files.items())
        return stored["key"] == key and whole

    def write(self, key: str, sizes: dict[Path, int], **notes: str) -> None:
        named = {str(path.relative_to(self._root)): size for path, size in sizes.items()}
        write_text(self._path, json.dumps({"key": key, "sizes": named} | notes))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


def install_tables(built: Path, folder: Folder, key: str) -> None:
    """Swaps the tables. The record leaves first and arrives last, so no mixture can be read."""
    stamp = Stamp(folder, "tables")
    folder.card.unlink(missing_ok=True)
    (folder.tables / RECORD).unlink(missing_ok=True)
    for name in stamp.read()["sizes"]:
        (folder.root / name).unlink(missing_ok=True)
    files = sorted(built.iterdir(), key=lambda path: path.name == RECORD)
    stamp.write(key, {folder.tables / path.name: path.stat().st_size for path in files})
    folder.tables.mkdir(exist_ok=True)
    for path in files:
        path.replace(folder.tables / path.name)

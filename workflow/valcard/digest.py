"""Short, stable names for settings and for the bytes of files."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any


def digest(*values: Any) -> str:
    """The order of a mapping's keys counts, since the order of factors decides the data."""
    return sha256(json.dumps(values).encode()).hexdigest()[:20]


def source_digest(paths: Iterable[Path]) -> str:
    """Depends on contents only, so that a touched, moved or freshly cloned file changes nothing."""
    files: list[Path] = []
    for path in paths:
        files += filter(_is_source, sorted(path.rglob("*"))) if path.is_dir() else [path]
    return digest([sha256(file.read_bytes()).hexdigest() for file in files])


def _is_source(path: Path) -> bool:
    """Python and editors leave files of their own beside the code."""
    litter = path.parent.name == "__pycache__" or path.name[0] in ".#" or path.name.endswith("~")
    return path.is_file() and not litter

"""Short, stable names for settings and for the bytes of files."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

_SOURCE_SUFFIXES = (".py", ".stan", ".stanfunctions", ".html", ".j2", ".jinja", ".css", ".js")


def digest(*values: Any) -> str:
    """The order of a mapping's keys counts, since the order of factors decides the data."""
    return sha256(json.dumps(values).encode()).hexdigest()[:20]


def source_digest(paths: Iterable[Path]) -> str:
    """Depends on contents only, so that a touched, moved or freshly cloned file changes nothing."""
    files = []
    for path in paths:
        inside = (file for file in sorted(path.rglob("[!.]*")) if file.suffix in _SOURCE_SUFFIXES)
        files += list(inside) if path.is_dir() else [path]
    return digest([sha256(file.read_bytes()).hexdigest() for file in files])

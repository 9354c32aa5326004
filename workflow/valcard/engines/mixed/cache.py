"""Where the compiled kernels live, and whether they exist yet. Importing this is cheap."""

import sys
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from valcard import paths


def directory(*identity: object) -> Path:
    return paths.cache_directory() / "mixed" / sha256(repr(identity).encode()).hexdigest()[:16]


def _marker() -> Path:
    """Changes when Numba would compile again: it goes by each source's path and time."""
    sources = sorted(Path(__file__).resolve().parent.glob("*.py"))
    return directory(sys.prefix, [(str(path), path.stat().st_mtime_ns) for path in sources])


def is_compiled() -> bool:
    return _marker().exists()


def compile_kernels() -> None:
    """Kernels are compiled on import, so a job on another kind of CPU does this for itself."""
    for family in ("gaussian", "binomial"):
        import_module(f"valcard.engines.mixed.{family}")
    _marker().touch()

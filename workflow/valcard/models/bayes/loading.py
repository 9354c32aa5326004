"""Loading a user's model from its Python file."""

import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from runpy import run_path
from site import getusersitepackages

from valcard import paths
from valcard.errors import InputError, MachineError, suggest
from valcard.models.bayes.model import HierarchicalModel


def load_model_file(path: Path) -> HierarchicalModel:
    """The file's `model`, with its paths made absolute and all of the user's code in `files`."""
    path = path.resolve()
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.", ("model",))
    with explaining(path), _importing_from(path.parent) as imported:
        model = run_path(str(path)).get("model")
    if not isinstance(model, HierarchicalModel):
        raise InputError(
            f"{path} defines no model. Add `model = HierarchicalModel(...)`.", ("model",)
        )
    files = [path, *imported, *(path.parent / file for file in model.files)]
    if absent := [file for file in files if not file.exists()]:
        raise InputError(f"{absent[0]} does not exist. Check `files` in {path}.", ("model",))
    return replace(model, stan=model.stan and path.parent / model.stan, files=files)


@contextmanager
def explaining(path: Path, parameters: Collection[str] = ()) -> Iterator[None]:
    """Turns an exception in the user's code into one message with the line that raised it."""
    try:
        yield
    except (MachineError, MemoryError):
        raise
    except InputError as error:
        if error.place:
            raise
        raise InputError(f"{_origin(path, error)}: {error}", ("model",)) from None
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        line = traceback.extract_tb(error.__traceback__)[-1].line or ""
        if isinstance(error, KeyError) and f"values[{error}]" in line.replace('"', "'"):
            fault = f"{error} is not a parameter. {suggest(str(error.args[0]), parameters)}"
        raise InputError(f"{_origin(path, error)}: {fault}", ("model",)) from None


def _origin(path: Path, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _is_users(frame.filename)]
    if own and any(frame.filename == str(path) for frame in own):
        return f"{own[-1].filename}, line {own[-1].lineno}"
    return str(path)


def _is_users(file: str | None) -> bool:
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    installed += [getusersitepackages(), str(paths.PACKAGE)]
    if not isinstance(file, str) or not Path(file).is_file():
        return False
    return not any(Path(file).resolve().is_relative_to(Path(each).resolve()) for each in installed)


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Lets the file import its neighbours, and collects them for the cache key.

    They are forgotten afterwards and leave no bytecode, so that an edit is always seen, and so
    that code imported later, which the key would miss, fails instead of going stale.
    """
    imported: list[Path] = []
    known, search_path, bytecode = set(sys.modules), sys.path.copy(), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield imported
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, bytecode
        for name in sorted(set(sys.modules) - known):
            if _is_users(file := getattr(sys.modules[name], "__file__", None)):
                imported.append(Path(str(file)))
                del sys.modules[name]

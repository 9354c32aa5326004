"""The shipped examples, and putting a new study file in place without losing an old one."""

from pathlib import Path

import yaml

from valcard.errors import InputError, suggest
from valcard.files import write_text
from valcard.paths import EXAMPLES

DEFAULT_EXAMPLE = "crossed"


def examples() -> dict[str, str]:
    """The title of each example, by name."""
    paths = sorted(EXAMPLES.glob("*.yaml"))
    return {path.stem: yaml.safe_load(path.read_bytes()).get("title", "") for path in paths}


def example_text(name: str) -> str:
    name, known = name.casefold().removesuffix(".yaml"), examples()
    if name not in known:
        raise InputError(f"there is no example '{name}'. {suggest(name, known)}")
    return (EXAMPLES / f"{name}.yaml").read_text(encoding="utf-8")


def free_path(given: str | Path | None, name: str, overwrite: bool) -> Path:
    path = Path(f"{name}.yaml" if given is None else given)
    if path.is_dir() and path.suffix != ".yaml":
        path /= f"{name}.yaml"
    elif not path.suffix:
        path = path.with_suffix(".yaml")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: a study file ends in .yaml. Pilot data follow --pilot.")
    if (path.exists() or path.is_symlink()) and not overwrite:
        raise InputError(f"{path} exists already. Name another file, or replace it with --force.")
    return path


def write_study(path: Path, text: str, overwrite: bool) -> Path:
    free_path(path, path.stem, overwrite)  # again, since a pilot's fit can take minutes
    try:
        write_text(path, text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Name another.") from None
    return path

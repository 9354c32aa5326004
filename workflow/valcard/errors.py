"""The failures that users see as one message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

type Place = tuple[str | int, ...]


class ValcardError(Exception):
    """Carries a complete message for the user."""


class InputError(ValcardError):
    """Something the user wrote is wrong. `place` is its key in the study file, if it has one."""

    def __init__(self, message: str, place: Place = ()) -> None:
        super().__init__(message)
        self.place = place


class MachineError(ValcardError):
    """The machine failed, not the model. This fails the job and is never stored as a result."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "Remove it."


def describe(error: Exception) -> str:
    """One message for the user, whatever went wrong."""
    if isinstance(error, ValcardError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}. Put that right, then run the command again."
    return f"{type(error).__name__}: {error}"

"""Reading, fitting and planning from a data file or a DataFrame.

Keyword arguments are the fields of `options.Options`. `report` is called with each note, such as
a count of dropped rows, and by default prints it to standard error.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from valcard.errors import InputError
from valcard.pilot.destination import DEFAULT_EXAMPLE, example_text, free_path, write_study
from valcard.pilot.diffusion_pilot import DiffusionPilot
from valcard.pilot.fitted import Fitted
from valcard.pilot.options import Options
from valcard.pilot.selection import apply_filters
from valcard.pilot.table import Source, Table

if TYPE_CHECKING:
    from valcard.pilot.mixed_pilot import MixedPilot

type Report = Callable[[str], None]


def _to_stderr(note: str) -> None:
    print(note, file=sys.stderr)


@contextmanager
def _opened(
    data: Source, options: Options, report: Report
) -> Iterator["MixedPilot | DiffusionPilot"]:
    """Puts the file's name before any message, and reports the notes if all goes well."""
    try:
        table = Table(data, options)
        apply_filters(table, options)
        if options.formula:
            from valcard.pilot.mixed_pilot import MixedPilot

            yield MixedPilot(table, options.formula, options)
        else:
            yield DiffusionPilot(table, options)
    except InputError as error:
        name = "the data" if isinstance(data, pd.DataFrame) else data
        raise InputError(f"{name}: {error}") from None
    for note in table.notes:
        report(note)


def read_data(
    data: Source, formula: str | None = None, *, report: Report = _to_stderr, **options: Any
) -> pd.DataFrame:
    """What `fit` would fit: a formula's columns, or with `model="ezdm"` summaries in seconds."""
    with _opened(data, Options(formula, **options), report) as pilot:
        return pilot.data.reset_index(drop=True)


def fit(
    data: Source, formula: str | None = None, *, report: Report = _to_stderr, **options: Any
) -> Fitted:
    """Fits a mixed model's formula, or with `model="ezdm"` the diffusion model."""
    with _opened(data, Options(formula, **options), report) as pilot:
        return pilot.fitted


def new(
    study: str | Path | None = None,
    *,
    example: str | None = None,
    pilot: Source | None = None,
    effect: str | None = None,
    replications: int | None = None,
    overwrite: bool = False,
    report: Report = _to_stderr,
    **options: Any,
) -> Path:
    """Writes a commented study file from a shipped example or a pilot, and returns its path."""
    if pilot is None:
        if effect or replications or options:
            raise InputError("these options describe pilot data. Name the file with --pilot.")
        name = example or DEFAULT_EXAMPLE
        text = example_text(name)
        return write_study(free_path(study, name, overwrite), text, overwrite)
    if example is not None:
        raise InputError("a study starts from --example or from --pilot. Remove one.")

    from valcard.pilot.proposal import propose
    from valcard.pilot.study_text import study_text

    source = Path("pilot" if isinstance(pilot, pd.DataFrame) else pilot)
    path = free_path(study, source.stem, overwrite)
    with _opened(pilot, Options(**options), report) as opened:
        found, notes = opened.findings(), opened.table.notes
        if (outcome := opened.fitted.fit.iloc[0])["status"] != "ok":
            notes.append(f"CHECK: the pilot's fit did not converge: {outcome['message']}")
        proposal = propose(found, effect, replications)
        text = study_text(source.name, found, proposal, notes)
        notes += found.remarks(proposal.effect)
    return write_study(path, text, overwrite)

"""The columns that a formula names, as numbers and categories."""

import pandas as pd

from valcard.errors import InputError
from valcard.models.mixed.formula import parse_formula
from valcard.pilot.options import Options
from valcard.pilot.responses import binary
from valcard.pilot.selection import check_varies, complete_rows, trimmed
from valcard.pilot.table import Table


def read_trials(table: Table, options: Options, formula: str) -> pd.DataFrame:
    """Columns under the formula's spelling. A lost trial keeps its row, with a NaN response."""
    named = parse_formula(formula)
    column = {
        name: table.column(name) for name in (*named.groups, *named.predictors, named.response)
    }
    complete_rows(table, [column[name] for name in (*named.groups, *named.predictors)])
    trials = pd.DataFrame(index=table.cells.index)
    for name in dict.fromkeys((*named.groups, *named.predictors)):
        numeric = name not in named.groups and table.is_numeric(column[name])
        trials[name] = (table.numbers if numeric else table.labels)(column[name])
        if numeric:
            table.count_lost(trials[name].isna(), f"with no value in '{column[name]}'")
        elif name not in named.groups:
            _check_levels(trials[name])
    if options.family == "binomial":
        if options.trim is not None:
            raise InputError("--trim cannot apply to a binary response. Use --keep 'rt > 200'.")
        response = binary(table, column[named.response], options.success)
    else:
        response = table.numbers(column[named.response])
    trials = trials.dropna().assign(**{named.response: trimmed(table, response, options.trim)})
    check_varies(trials[named.response], "the response is constant", "Name another in the formula.")
    for name in named.groups:
        ids = trials[name][trials[named.response].notna()]
        check_varies(ids, "there is only one subject or item", "The model needs several.")
    return trials


def _check_levels(labels: pd.Series) -> None:
    counts = labels.value_counts()
    if counts.iloc[-1] == 1 and counts.iloc[0] >= 10 and (counts == 1).sum() <= len(counts) / 2:
        stray = counts.index[-1]
        raise InputError(
            f"row {(labels == stray).idxmax()} alone has {stray!r:.60} in column '{labels.name}', "
            f"where others have {counts.index[0]!r:.60}. Correct it, or drop it with --keep."
        )

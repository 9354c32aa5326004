"""Two-choice responses, coded as 1 and 0."""

import numpy as np
import pandas as pd

from valcard.errors import InputError
from valcard.pilot.numerals import NO_NUMBER
from valcard.pilot.table import Table, folded, some

_ONES = "1 +1 true t yes y correct corr upper success wahr vrai verdadero waar richtig ja oui"
_ZEROS = (
    "0 -1 −1 false f no n incorrect error err wrong lower failure falsch faux falso onwaar nein non"
)
# Beside `left`, `right` is only a key; beside `correct` and `error`, a `miss` is no response.
_PAIRS = ({"right": 1.0, "wrong": 0.0}, {"hit": 1.0, "miss": 0.0})


def binary(table: Table, column: str, success: str | None) -> pd.Series:
    written = table.texts(column).cat
    merged, spellings = pd.factorize(written.categories.map(folded))
    texts = pd.Series(
        pd.Categorical.from_codes(merged[written.codes], spellings), table.cells.index
    )
    counts = texts.value_counts().drop(list(NO_NUMBER), errors="ignore")
    values = list(counts.index)
    coding = dict.fromkeys(_ONES.split(), 1.0) | dict.fromkeys(_ZEROS.split(), 0.0)
    coding = next((pair for pair in _PAIRS if pair.keys() == set(values)), coding)
    known = all(value in coding for value in values) and not {"0", "-1"} <= set(values)
    if len(values) > 2 and (success is not None or not known):
        raise InputError(
            f"row {(texts == values[2]).idxmax()}: column '{column}' holds {values[2]!r:.60}, but "
            f"a response has two values, here {values[0]!r:.60} and {values[1]!r:.60}. Correct it, "
            f"name another column, or drop it with --keep {f'{column} != {values[2]}'!r:.99}."
        )
    if success is not None:
        if folded(success) not in values:
            raise InputError(f"column '{column}' never holds '{success}', only: {some(values)}.")
        coding = {value: float(value == folded(success)) for value in values}
    elif len(values) == 2 and not (known and coding[values[0]] != coding[values[1]]):
        raise InputError(
            f"column '{column}' holds '{values[0]}' and '{values[1]}'. Say which counts as correct "
            f"(or as the upper boundary), as in --success '{values[0]}'."
        )
    coded = texts.map(coding).astype(np.float64).rename(column)
    if coded.nunique() < 2:
        found = f"is always '{values[0]}'" if values else "has no values"
        raise InputError(
            f"the response is constant: column '{column}' {found}. The model needs both outcomes, "
            "so keep the error trials in."
        )
    return coded

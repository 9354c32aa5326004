"""Tests and intervals from estimates and their SEs. Where df is missing, they are normal ones."""

import numpy as np
from scipy import special

from valcard.rows import Floats

_LEVELS = np.array([[0.975], [0.75]])
_NORMAL = special.ndtri(_LEVELS)


def t_test(estimate: Floats, se: Floats, df: Floats) -> Floats:
    return 2 * special.stdtr(np.fmin(df, np.inf), -np.abs(estimate / se))


def interval_columns(estimate: Floats, se: Floats, df: Floats, count: int) -> dict[str, Floats]:
    """Every column but `p`. Only the first `count` rows may have a t interval."""
    margins = _NORMAL * se
    margins[:, :count] = special.stdtrit(np.fmin(df[:count], np.inf), _LEVELS) * se[:count]
    (lower, lower50), (upper, upper50) = estimate - margins, estimate + margins
    return {
        "estimate": estimate,
        "se": se,
        "lower": lower,
        "upper": upper,
        "df": df,
        "lower50": lower50,
        "upper50": upper50,
        "link_mean": estimate,
        "link_sd": se,
    }

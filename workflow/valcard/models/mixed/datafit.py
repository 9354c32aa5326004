"""Fitting a formula to a user's own data."""

from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from valcard.design.terms import INTERCEPT
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.errors import InputError, suggest
from valcard.models.mixed.checks import check_identified, check_size
from valcard.models.mixed.formula import Formula, parse_formula
from valcard.models.mixed.layout import Group, Layout, joint_effects
from valcard.models.mixed.model import check_family
from valcard.rows import Fit, Floats
from valcard.study.schema import Covariate, Design, Factor

MOST_LEVELS = 200


class GroupFit(NamedTuple):
    terms: list[str]
    covariance: Floats
    units: int


@dataclass(frozen=True)
class DataFit:
    fit: Fit
    """Its subject-level rows cover every grouping, and name it as their `group`."""
    formula: str
    layout: Layout
    family: str
    method: str
    """REML, ML or Laplace."""
    rows: int
    dropped: int
    """Rows left out because a column of the formula has no value there."""
    fixed: dict[str, float]
    covariance: Floats
    """Of the fixed effects."""
    groups: dict[str, GroupFit]
    residual_sd: float | None
    levels: dict[str, tuple[str, ...]]
    """Of each predictor that was coded as a factor."""
    joint: dict[str, tuple[float, int]]
    """F and its numerator df, for each effect with several terms."""


def fit_data(
    data: pd.DataFrame, formula: str, family: str = "gaussian", method: str = "REML"
) -> DataFit:
    """Numeric predictors enter as they are. Others get deviation codes, in level order.

    A binomial model is always fitted by the Laplace approximation.
    """
    check_family(family)
    if method.upper() not in ("REML", "ML", "LAPLACE"):
        raise InputError(f"'{method}' is not a method. Choose from: REML, ML.")
    method = "Laplace" if family == "binomial" else method.upper().replace("LAPLACE", "ML")
    parsed = parse_formula(formula)
    used = _complete_rows(data, [parsed.response, *parsed.predictors, *parsed.groups])
    response = _response(used[parsed.response], family)
    table = {name: _predictor(used[name]) for name in parsed.predictors}
    levels = {
        name: tuple(column.categories)
        for name, column in table.items()
        if isinstance(column, pd.Categorical)
    }
    _check_margins(parsed, levels.keys())
    design = Design.model_construct(
        subjects=2,
        factors={name: Factor(levels=each) for name, each in levels.items()},
        covariates={name: Covariate() for name in table if name not in levels},
    )
    layout = Layout(parsed, design)
    identifiers = {name: pd.Categorical(used[name]).codes for name in parsed.groups}
    fixed, groupings = layout.matrices(table | {parsed.response: response}, identifiers)
    check_size(layout, [grouping.count for grouping in groupings])
    check_identified(layout, fixed, groupings)

    from valcard.models.mixed.fitting import Tabulator, solver  # loads Numba, after the checks

    try:
        solution = solver(Structure(fixed, groupings), method)(response)
    except (UnfittableError, np.linalg.LinAlgError) as error:
        raise InputError(f"this model cannot be fitted: {error}. Check the data.") from None
    pairs = list(enumerate(zip(layout.groups, groupings, strict=True)))
    predicted = {at: (g.name, _unit_names(used, g, each.units)) for at, (g, each) in pairs}
    return DataFit(
        fit=Tabulator(layout, method, predicted)(solution),
        formula=formula,
        layout=layout,
        family=family,
        method=method,
        rows=len(used),
        dropped=len(data) - len(used),
        fixed={t.name: float(value) for t, value in zip(layout.fixed, solution.fixed, strict=True)},
        covariance=solution.covariance,
        groups={
            g.name: GroupFit([t.name for t in g.terms], solution.group_covariance(at), each.count)
            for at, (g, each) in pairs
        },
        residual_sd=float(solution.scale) if family == "gaussian" else None,
        levels=levels,
        joint={
            effect: (solution.joint_test(places)[0], len(places))
            for effect, places in joint_effects(layout.fixed).items()
        },
    )


def _complete_rows(data: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    for name in names:
        if name not in data.columns:
            raise InputError(
                f"there is no column '{name}'. {suggest(name, map(str, data.columns))}"
            )
        if list(data.columns).count(name) > 1:
            raise InputError(f"two columns are named '{name}'. Rename one.")
    used = data[list(dict.fromkeys(names))].dropna()
    if used.empty:
        raise InputError("no row has a value in every column of the formula. Check the data.")
    return used


def _numbers(column: pd.Series) -> Floats:
    values = column.to_numpy(float)
    if not (np.abs(values) < 1e100).all():
        raise InputError(f"'{column.name}' has an infinite or enormous value. Remove those rows.")
    return values


def _response(column: pd.Series, family: str) -> Floats:
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(f"the response '{column.name}' is not numeric. Name another column.")
    values = _numbers(column)
    if family == "binomial" and not np.isin(values, (0, 1)).all():
        raise InputError(f"a binomial response is 0 or 1, but '{column.name}' is not. Recode it.")
    return values


def _predictor(column: pd.Series) -> Floats | pd.Categorical:
    if column.name == INTERCEPT:
        raise InputError(f"the name '{INTERCEPT}' is taken. Rename that column.")
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return _numbers(column)
    factor = pd.Categorical(column).remove_unused_categories()
    if not 2 <= len(factor.categories) <= MOST_LEVELS:
        raise InputError(
            f"'{column.name}' has {len(factor.categories):,} level(s), and a factor takes 2 to "
            f"{MOST_LEVELS}. Remove it, or put it after a `|` if it names subjects or items."
        )
    return factor.rename_categories(str)


def _check_margins(formula: Formula, factors: Set[str]) -> None:
    """Where a factor's lower-order term is absent, R codes every level: another model."""
    for effects in (formula.fixed, *(term.effects for term in formula.random)):
        for effect in effects:
            for factor in sorted(effect & factors):
                if (margin := effect - {factor}) not in effects:
                    term, lower = (":".join(sorted(each)) for each in (effect, margin))
                    raise InputError(
                        f"'{factor}' is a factor, so '{term}' needs "
                        f"{repr(lower) if lower else 'an intercept'} beside it. Add that (`||` "
                        f"removes correlations), or give '{factor}' as numeric codes."
                    )


def _unit_names(data: pd.DataFrame, group: Group, units: np.ndarray) -> list[str]:
    first_rows = data[list(group.columns)].iloc[np.unique(units, return_index=True)[1]]
    return [":".join(map(str, row)) for row in first_rows.itertuples(index=False)]

"""The design of a pilot that has a formula: its subjects, items, factors and covariates."""

from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from valcard.design.terms import design_terms
from valcard.errors import InputError
from valcard.models.mixed.formula import parse_formula
from valcard.pilot.columns import usual_columns
from valcard.pilot.options import Options
from valcard.pilot.structure import (
    Names,
    check_crossed,
    imbalances,
    infer_covariate,
    infer_factor,
    level_names,
)
from valcard.pilot.table import name_key, some
from valcard.study.schema import Design, Factor

_FEW_VALUES = 8


def group_roles(formula: str, options: Options) -> dict[str, str]:
    """The formula's grouping columns, by `subject` and `item`."""
    parsed = parse_formula(formula)
    groups = list(parsed.groups)
    if nested := [term.group for term in parsed.random if len(term.group) > 1]:
        raise InputError(
            f"a study cannot group by {':'.join(sorted(nested[0]))}. Group by subjects and items "
            "alone, and give conditions slopes, as in (1 + condition | subject)."
        )
    roles = {}
    for role, given in (("subject", options.subject), ("item", options.item)):
        if given is not None:
            found = [group for group in groups if name_key(group) == name_key(given)]
            if not found:
                raise InputError(
                    f"--{role} {given} is not among the formula's groups: {some(groups)}."
                )
            roles[role] = found[0]
    for role in ("subject", "item"):
        found = usual_columns(role, [group for group in groups if group not in roles.values()])
        if role not in roles and len(found) == 1:
            roles[role] = found[0]
    left = [group for group in groups if group not in roles.values()]
    if len(left) == 1 and len(roles) < 2:
        roles["item" if "subject" in roles else "subject"] = left.pop()
    if left or "subject" not in roles or len(set(roles.values())) < len(roles):
        raise InputError(
            f"a study has subjects and perhaps items, and the formula groups by: {some(groups)}. "
            "Keep at most these two, and say which is which with --subject and --item."
        )
    return dict(sorted(roles.items(), reverse=True))


@dataclass(frozen=True)
class PilotDesign:
    design: Design
    corners: pd.DataFrame
    """Every cell, with each covariate at 0 and 1, in the pilot's columns."""
    study_corners: pd.DataFrame
    """The same rows in the study's columns."""


def infer_design(
    trials: pd.DataFrame, formula: str, roles: dict[str, str], names: Names, notes: list[str]
) -> PilotDesign:
    columns = parse_formula(formula)
    kept = trials[trials[columns.response].notna()]
    # Lost trials still show the design, unless their subject, item or level is lost with them.
    for column in (*roles.values(), *columns.predictors):
        if trials[column].dtype == "category" or kept[column].nunique() == 2:
            trials = trials[trials[column].isin(kept[column].unique())]
    frame = pd.DataFrame({role: trials[column] for role, column in roles.items()})
    factors: dict[str, Factor] = {}
    covariates, covariate_names = {}, {}
    discrete = {
        c: trials[c].dtype == "category" or trials[c].nunique() == 2 for c in columns.predictors
    }
    for column in sorted(columns.predictors, key=lambda column: not discrete[column]):
        values = trials[column]
        if (
            factors
            and values.groupby([frame[f] for f in factors], observed=True).nunique().max() == 1
        ):
            notes.append(
                f"'{column}' follows from {some(factors)}, so it is not a factor of its own."
            )
            continue
        name = names.new(column)
        if discrete[column]:
            frame[name] = _levels(values)
            factors[name] = infer_factor(frame, name)
        else:
            frame[name], covariate_names[column] = values, name
            covariates[name] = infer_covariate(frame, name)
            if values.nunique() <= _FEW_VALUES:
                notes.append(
                    f"'{column}' has {values.nunique()} values and is simulated as a normal "
                    "covariate. To make it a factor, write its values as words."
                )
    check_crossed(frame, factors)
    sizes = _sizes(frame, list(roles), factors, len(kept))
    design = Design.read({**sizes, "factors": factors, "covariates": covariates})
    notes += imbalances(frame, design, pd.Series(1, frame.index))
    design_terms(design)  # refuses too many terms before their corners are built
    cells = frame.drop_duplicates(list(factors)).index if factors else frame.index[:1]
    rows = np.tile(cells, 2 ** len(covariates))
    corners, study_corners = trials.loc[rows].copy(), frame.loc[rows].copy()
    for bit, (column, name) in enumerate(covariate_names.items()):
        corners[column] = study_corners[name] = np.arange(len(rows)) // len(cells) >> bit & 1
    return PilotDesign(design, corners, study_corners)


def _sizes(
    frame: pd.DataFrame, groups: list[str], factors: dict[str, Factor], kept: int
) -> dict[str, float]:
    within = [name for name, f in factors.items() if not (f.between or f.counterbalanced)]
    sizes = {f"{group}s": frame[group].nunique() for group in groups}
    counts = frame.groupby([*groups, *within], observed=True).size()
    # A high quantile finds the planned count, where the maximum would find a repeated session.
    sizes["trials"] = int(counts.quantile(0.95, interpolation="higher"))
    planned = prod(sizes.values()) * prod(len(factors[name].levels) for name in within)
    return {**sizes, "missing": max(0.0, 1 - kept / planned)}


def _levels(values: pd.Series) -> pd.Series:
    labels = values.astype("category").cat.remove_unused_categories().cat
    return labels.rename_categories(
        level_names(
            f"{name:.15g}" if isinstance(name, float) else name for name in labels.categories
        )
    )

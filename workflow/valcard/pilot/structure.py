"""What design a pilot had: who met which items under which conditions."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from keyword import iskeyword
from math import prod
from typing import Any

import pandas as pd

from valcard.design.trials import RESERVED_NAMES
from valcard.errors import InputError
from valcard.pilot.table import some
from valcard.study.schema import Covariate, Design, Factor

STRAY_SHARE = 0.05
"""A variable is constant within units if it changes in no more than this share of them."""
UNEQUAL = 1.5
"""Group sizes in a smaller ratio than this are taken for an accident of the pilot."""
MOST_LEVELS = 32


@dataclass
class Names:
    """Gives columns names that a study file and a formula can use."""

    taken: set[str] = field(default_factory=lambda: set(RESERVED_NAMES))

    def new(self, column: str) -> str:
        letters = unicodedata.normalize("NFKC", column)
        name = "".join(c if f"_{c}".isidentifier() else " " for c in letters)
        name = re.sub(" +", "_", name.strip())
        name = name if name.isidentifier() else f"x{name}"
        while name in self.taken or iskeyword(name):
            name += "_"
        self.taken.add(name)
        return name


def constant_within(frame: pd.DataFrame, column: str, units: Sequence[str]) -> bool:
    values = frame[column].groupby([frame[unit] for unit in units], observed=True).nunique()
    return bool((values > 1).mean() <= STRAY_SHARE)


def _between(frame: pd.DataFrame, column: str) -> Any:
    groups = [g for g in ("subject", "item") if g in frame and constant_within(frame, column, [g])]
    if len(groups) > 1:
        raise InputError(
            f"'{column}' is constant within subjects and within items, so its groups saw different "
            "items. A study crosses all subjects with all items: use --keep to plan for one group."
        )
    return groups[0] if groups else None


def infer_factor(frame: pd.DataFrame, column: str) -> Factor:
    """`frame` has the categorical columns `subject`, `item` (if any) and this one."""
    levels = list(frame[column].cat.categories)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"'{column}' has {len(levels):,} levels ({some(levels, 5)}), and a factor may have "
            f"{MOST_LEVELS}. If these are items or numbers, model them as such."
        )
    between = _between(frame, column)
    if between:
        sizes = frame.drop_duplicates(between)[column].value_counts(sort=False)
        shares = sizes.to_dict() if sizes.max() >= UNEQUAL * sizes.min() > 0 else {}
        return Factor(levels=tuple(levels), between=between, shares=shares)
    rotates = "item" in frame and constant_within(frame, column, ["subject", "item"])
    return Factor(levels=tuple(levels), counterbalanced=rotates)


def infer_covariate(frame: pd.DataFrame, column: str) -> Covariate:
    between = _between(frame, column)
    values = (frame.drop_duplicates(between) if between else frame)[column]
    return Covariate(mean=values.mean(), sd=values.std(), between=between)


def check_crossed(frame: pd.DataFrame, factors: Iterable[str]) -> None:
    names = list(factors)
    cells = prod(frame[name].nunique() for name in names)
    if names and (found := len(frame[names].drop_duplicates())) < cells:
        raise InputError(
            f"only {found} of the {cells} combinations of {some(names)} occur, and a study crosses "
            "all its factors. Use one column that names the conditions."
        )


def level_names(labels: Iterable[str]) -> list[str]:
    """Of three or more levels, the names enter terms, where ~ and : have a meaning."""
    labels = list(labels)
    if len(labels) == 2:
        return labels
    names: list[str] = []
    for label in labels:
        name = re.sub("[~:]", "-", label)
        while name in names:
            name += "_"
        names.append(name)
    return names


def imbalances(frame: pd.DataFrame, design: Design, trials: pd.Series) -> list[str]:
    """Where the study cannot be like the pilot. `trials` counts the trials behind each row."""
    notes = []
    for name, factor in design.factors.items():
        counts = trials.groupby(frame[name], observed=True).sum()
        if not factor.between and counts.max() >= UNEQUAL * counts.min():
            notes.append(
                f"CHECK: the levels of '{name}' had {some(map(str, counts))} trials. The study "
                "gives them equally many, which overstates power if the imbalance is planned."
            )
    if design.missing > 0.3:
        notes.append(
            f"CHECK: {design.missing:.0%} of a full design's trials are absent, and the study "
            "loses them at random. Lower `missing` if that was an accident of the pilot."
        )
    return notes

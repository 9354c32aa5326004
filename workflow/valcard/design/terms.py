"""The terms of a design: their names, and their columns in a model matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np

from valcard import limits
from valcard.errors import InputError
from valcard.rows import Data, Floats
from valcard.study.schema import Covariate, Design, Factor

INTERCEPT = "Intercept"


def contrast_codes(name: str, factor: Factor) -> dict[str, Floats]:
    """Each of the factor's term names, with that term's code for every level."""
    count = len(factor.levels)
    if factor.codes:
        codes = np.array(
            [[code.get(level, 0.0) for level in factor.levels] for code in factor.codes.values()]
        )
        if len(codes) != count - 1 or np.linalg.matrix_rank([np.ones(count), *codes]) < count:
            raise InputError(
                f"{count} levels need {count - 1} codes, none of them constant or a combination "
                "of the others.",
                ("design", "factors", name, "codes"),
            )
        suffixes: Sequence[str] = list(factor.codes)
    else:
        level, step = np.arange(count), np.arange(1, count)[:, None]
        codes = {
            "deviation": (level == step) - 1 / count,
            "treatment": (level == step) * 1.0,
            "sum": (level == step) * 1.0 - (level == 0),
            "helmert": ((level == step) * step - (level < step)) / (step + 1),
            "successive": (level >= step) - (count - step) / count,
        }[factor.contrasts]
        suffixes = factor.levels[1:]
    names = [name] if count == 2 else [f"{name}[{suffix}]" for suffix in suffixes]
    return dict(zip(names, codes, strict=True))


@dataclass(frozen=True)
class Term:
    """One column of a model matrix: the product of one code from each of its variables."""

    variables: tuple[str, ...]
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        return ":".join(self.parts) or INTERCEPT

    @property
    def effect(self) -> str:
        """The name that the terms of a multi-level factor share, and are tested under."""
        return ":".join(self.variables) or INTERCEPT


def design_terms(design: Design) -> list[Term]:
    """The intercept, then every main effect and interaction, lower orders first."""
    sizes = [len(factor.levels) for factor in design.factors.values()]
    if prod(sizes) * 2 ** len(design.covariates) > limits.TERMS:
        raise InputError(
            f"the factors and covariates make more than {limits.TERMS} terms, the limit.",
            ("design",),
        )
    parts = {name: list(contrast_codes(name, factor)) for name, factor in design.factors.items()}
    parts |= {name: [name] for name in design.covariates}
    return [
        Term(variables, chosen)
        for order in range(len(parts) + 1)
        for variables in combinations(parts, order)
        for chosen in product(*(parts[name] for name in variables))
    ]


def varies_within(design: Design, term: Term, group: str) -> bool:
    """Whether each subject (or item) meets all values of the term, so that it can have a slope."""
    variables: dict[str, Factor | Covariate] = {**design.factors, **design.covariates}
    return all(variables[name].between != group for name in term.variables)


def model_matrix(design: Design, terms: Sequence[Term], table: Data) -> Floats:
    columns = {name: table[name] for name in design.covariates}
    for name, factor in design.factors.items():
        at_level = np.array([table[name] == level for level in factor.levels])
        columns |= {part: code @ at_level for part, code in contrast_codes(name, factor).items()}
    matrix = np.ones((len(next(iter(table.values()), [1])), len(terms)))
    for column, term in zip(matrix.T, terms, strict=True):
        for part in term.parts:
            column *= columns[part]
    return matrix

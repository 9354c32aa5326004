"""What a study may ask of its mixed-model analyses, checked against a design before any run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from valcard.design.terms import Term, design_terms
from valcard.design.trials import draw_covariates, row_count, trial_table
from valcard.errors import InputError, suggest
from valcard.models.base import Analysis
from valcard.models.mixed.checks import check_identified, check_nested, check_size
from valcard.models.mixed.formula import parse_formula
from valcard.models.mixed.layout import Layout
from valcard.models.mixed.simulation import random_terms
from valcard.study.schema import Design, Section

_SPELLINGS = {"reml": "REML", "ml": "ML", "laplace": "ML", "minf": "minF", "minf'": "minF"}


def _respell(value: Any) -> Any:
    return _SPELLINGS.get(value.casefold(), value.casefold()) if isinstance(value, str) else value


class Options(Section):
    """One analysis of a mixed-model study."""

    formula: str | None = None
    """The model, in lme4's syntax. Left out, every effect and every slope the design allows."""
    method: Annotated[Literal["REML", "ML"], BeforeValidator(_respell)] | None = None
    """Left out, REML; but ML for a binomial response, or where `against` drops fixed effects."""
    against: str | None = None
    """A formula nested in `formula`. Their likelihood-ratio test replaces the other tests."""
    anova: (
        Annotated[Literal["subject", "item", "both", "minF"], BeforeValidator(_respell)] | None
    ) = None
    """Instead of a mixed model: ANOVA by subject, by item, both together (F1 x F2), or min F'."""


@contextmanager
def _blamed(*place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), error.place or place) from None


def resolve(options: Options, design: Design, family: str, response: str, name: str) -> Analysis:
    """Checks one analysis and fills in its defaults."""
    place = ("analyses", name)
    if options.anova:
        if others := sorted(options.model_fields_set - {"anova"}):
            raise InputError(f"an ANOVA takes no `{others[0]}`. Remove one.", (*place, others[0]))
        if options.anova != "subject" and not design.items:
            raise InputError("this needs items. Add `items` to the design.", (*place, "anova"))
        return {"anova": options.anova}

    formula = " ".join((options.formula or maximal_formula(design, response)).split())
    with _blamed(*((*place, "formula") if options.formula else ("design",))):
        full = _checked_layout(formula, design.model_dump_json(), response)
    analysis, needs_ml = {"formula": formula}, ""
    if options.against:
        analysis["against"] = " ".join(options.against.split())
        with _blamed(*place, "against"):
            reduced = _checked_layout(analysis["against"], design.model_dump_json(), response)
            check_nested(full, reduced)
        if reduced.fixed != full.fixed:
            needs_ml = "REML cannot compare models with different fixed effects"
    if family == "binomial":
        needs_ml = "a binomial model has no REML"
    if needs_ml and options.method == "REML":
        raise InputError(f"{needs_ml}. Use ML.", (*place, "method"))
    method = options.method or ("ML" if needs_ml else "REML")
    return analysis | {"method": "Laplace" if family == "binomial" else method}


def maximal_formula(design: Design, response: str) -> str:
    pieces = [_sum_of(design_terms(design))]
    for group, terms in random_terms(design).items():
        # With one trial per condition, the highest slope is the trial noise itself.
        while len(terms) >= row_count(design) // getattr(design, f"{group}s"):
            terms = [term for term in terms if term.effect != terms[-1].effect]
        if terms:
            pieces.append(f"({'1 + ' * (len(terms) > 1)}{_sum_of(terms)} | {group})")
    return f"{response} ~ {' + '.join(pieces)}"


def _sum_of(terms: list[Term]) -> str:
    effects = list(dict.fromkeys(term.effect for term in terms if term.variables))
    if len(effects) + 1 == 2 ** len(terms[-1].variables):
        return " * ".join(terms[-1].variables) or "1"
    return " + ".join(effects)


def unit_counts(layout: Layout) -> list[int]:
    """Of each grouping in the layout's design, without building its table."""
    design = layout.design
    sizes = {"subject": design.subjects, "item": design.items or 1, "trial": design.trials}
    sizes |= {name: len(factor.levels) for name, factor in design.factors.items()}
    between = {name: factor.between for name, factor in design.factors.items()}
    return [
        prod(sizes[name] for name in group.columns if between.get(name) not in group.columns)
        for group in layout.groups
    ]


@lru_cache(maxsize=64)
def _checked_layout(text: str, design_json: str, response: str) -> Layout:
    """The design comes as text so that the many truths of a grid share one check."""
    formula, design = parse_formula(text), Design.model_validate_json(design_json)
    if formula.response != response:
        raise InputError(
            f"the study's response is '{response}', not '{formula.response}'. Change one of them."
        )
    small = _miniature(design)
    table = trial_table(small)
    for name in formula.predictors:
        if name not in (known := [*design.factors, *design.covariates]):
            raise InputError(f"'{name}' is not a factor or covariate. {suggest(name, known)}")
    for name in formula.groups:
        if name not in table:
            raise InputError(f"'{name}' is not a column to group by. {suggest(name, table)}")
    layout = Layout(formula, design)
    check_size(layout, unit_counts(layout))
    table = {**table, **draw_covariates(small, table, np.random.default_rng(0))}
    check_identified(layout, *layout.matrices(table, table))
    return layout


def _miniature(design: Design) -> Design:
    """A design that identifies the same terms, and is quick to build."""
    enough = 2 * len(design_terms(design))
    sizes: dict[str, Any] = {
        "trials": min(design.trials, max(2, 2 ** (len(design.covariates) + 1)))
    }
    factors = dict(design.factors)
    for group in ("subject", "item"):
        if (getattr(design, f"{group}s") or 0) > enough:
            sizes[f"{group}s"] = enough
            between = {name: f for name, f in factors.items() if f.between == group}
            factors |= {name: f.model_copy(update={"shares": {}}) for name, f in between.items()}
    return design.model_copy(update=sizes | {"factors": factors})

"""The true values of a study file, checked against a model's terms and turned into arrays."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, permutations

import numpy as np

from valcard.design.terms import design_terms, model_matrix
from valcard.design.trials import cell_table
from valcard.errors import InputError, Place, suggest
from valcard.rows import Floats
from valcard.study.schema import Design, Variation


def known_term(written: str, terms: Sequence[str], place: Place) -> str:
    """The term that the user means, whatever the spacing or the order within an interaction."""
    written = written.strip().replace("(Intercept)", "Intercept")
    if written in terms:
        return written
    if len(alike := [term for term in terms if term.casefold() == written.casefold()]) == 1:
        return alike[0]
    spellings = [("", written)]
    if "." in written:
        parameter, effect = written.split(".", 1)
        spellings.append((f"{parameter}.", effect))
    for prefix, effect in spellings:
        parts = [part.strip() for part in effect.split(":")]
        for order in permutations(parts) if len(parts) <= 8 else ():
            if (name := prefix + ":".join(order)) in terms:
                return name
    raise InputError(f"'{written}' is not a term here. {suggest(written, terms)}", place)


def by_known_term[T](given: Mapping[str, T], terms: Sequence[str], place: Place) -> dict[str, T]:
    """The same values under their terms' own names, in the order of the terms."""
    named: dict[str, T] = {}
    for written, value in given.items():
        term = known_term(written, terms, (*place, written))
        if term in named:
            raise InputError(f"'{term}' is given twice. Remove one.", (*place, written))
        named[term] = value
    return {term: named[term] for term in terms if term in named}


def pair_names(terms: Sequence[str]) -> list[str]:
    """Correlations in the order of `numpy.triu_indices(len(terms), 1)`."""
    return [f"{first}~{second}" for first, second in combinations(terms, 2)]


def tidy_variation(variation: Variation, terms: Sequence[str], group: str) -> Variation:
    """Checks a group's SDs and correlations, and spells them in the one way that seeds rely on."""
    sd = by_known_term(variation.sd, terms, ("truth", group, "sd"))
    correlation: dict[str, float] = {}
    for written, value in variation.correlation.items():
        place = ("truth", group, "correlation", written)
        pair = {known_term(side, terms, place) for side in written.split("~")}
        if len(pair) != 2:
            raise InputError("a correlation names two different terms, as in `a~b`.", place)
        name = "~".join(sorted(pair, key=terms.index))
        if name in correlation:
            raise InputError(f"'{name}' is given twice. Remove one.", place)
        # A correlation with a term that does not vary has no effect, as when an SD is swept to 0.
        correlation[name] = value if all(sd.get(term) for term in pair) else 0.0
    tidy = Variation(
        sd={term: value for term, value in sd.items() if value},
        correlation={name: value for name, value in sorted(correlation.items()) if value},
    )
    if tidy.sd and np.linalg.eigvalsh(correlation_matrix(tidy, list(tidy.sd)))[0] < -1e-9:
        raise InputError(
            "these correlations cannot all hold at once (their matrix is not positive "
            "semi-definite). Move them towards 0.",
            ("truth", group, "correlation"),
        )
    return tidy


def correlation_matrix(variation: Variation, terms: Sequence[str]) -> Floats:
    upper = np.zeros((len(terms), len(terms)))
    upper[np.triu_indices(len(terms), 1)] = [
        variation.correlation.get(pair, 0.0) for pair in pair_names(terms)
    ]
    return upper + upper.T + np.eye(len(terms))


def effects_from_cell_means(
    design: Design, cell_means: Mapping[str, float], link: Callable[[Floats], Floats]
) -> dict[str, float]:
    """The intercept and factor effects that reproduce the given cell means exactly."""
    place = ("truth", "cell_means")
    if not design.factors:
        raise InputError("there are no factors. Give `population: {Intercept: ...}`.", place)
    cells = cell_table(design.factors)
    names = [":".join(levels) for levels in zip(*cells.values(), strict=True)]
    means = by_known_term(cell_means, names, place)
    if absent := [name for name in names if name not in means]:
        raise InputError(f"every cell needs a value. Add: {', '.join(absent)}.", place)
    factors_only = design.model_copy(update={"covariates": {}})
    terms = design_terms(factors_only)
    linked = link(np.array(list(means.values())))
    effects = np.linalg.solve(model_matrix(factors_only, terms, cells), linked)
    # Rounding error must not turn a null effect into a tiny true one.
    effects[np.abs(effects) < 1e-12 * np.abs(linked).max()] = 0
    return {term.name: float(f"{value:.12g}") for term, value in zip(terms, effects, strict=True)}

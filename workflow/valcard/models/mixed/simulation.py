"""Checking the true values of a mixed model, and simulating data from them."""

import numpy as np

from valcard.design.terms import Term, design_terms, model_matrix, varies_within
from valcard.design.trials import draw_covariates, trial_table
from valcard.design.truth import (
    by_known_term,
    effects_from_cell_means,
    known_term,
    tidy_variation,
)
from valcard.design.variation import Population
from valcard.errors import InputError
from valcard.models.mixed.layout import joint_effects
from valcard.rows import Floats, Label, Rows, Simulated
from valcard.study.schema import Design, Point, Truth, Variation

RESIDUAL = Label("sd", "residual", "residual")
LARGEST_LOGIT = 20


def random_terms(design: Design) -> dict[str, list[Term]]:
    """The terms that can differ between subjects, and between items if there are any."""
    terms = design_terms(design)
    groups = ("subject", "item") if design.items else ("subject",)
    return {group: [t for t in terms if varies_within(design, t, group)] for group in groups}


def canonical_truth(point: Point, family: str) -> Truth:
    truth = point.truth
    if family == "gaussian" and truth.residual is None:
        raise InputError("trials need noise. Add `residual: {sd: ...}`.", ("truth",))
    if family == "binomial" and truth.residual is not None:
        message = "a binomial response has no residual SD. Remove it."
        raise InputError(message, ("truth", "residual"))
    if not point.design.items and truth.item != Variation():
        message = "the design has no items. Add `items` to it, or remove this."
        raise InputError(message, ("truth", "item"))
    names = [term.name for term in design_terms(point.design)]
    variations = {
        group: _variation(getattr(truth, group), [term.name for term in terms], names, group)
        for group, terms in random_terms(point.design).items()
    }
    population = _population(point, names, family)
    return Truth.model_validate({"population": population, "residual": truth.residual} | variations)


def _variation(given: Variation, allowed: list[str], names: list[str], group: str) -> Variation:
    for section in ("sd", "correlation"):
        for written in getattr(given, section):
            place = ("truth", group, section, written)
            for side in written.split("~"):
                if (term := known_term(side, names, place)) not in allowed:
                    raise InputError(
                        f"'{term}' involves a variable that is between {group}s, so it cannot "
                        f"have a slope by {group}. Remove it.",
                        place,
                    )
    return tidy_variation(given, allowed, group)


def _population(point: Point, names: list[str], family: str) -> dict[str, float]:
    truth, place = point.truth, ("truth", "population")
    values = by_known_term(truth.population, names, place)
    if family == "binomial" and abs(values.get("Intercept", 0)) > LARGEST_LOGIT:
        raise InputError(
            "a binomial intercept is a logit, and at this one every response would be the same. "
            "Give probabilities under `cell_means`.",
            place,
        )
    if truth.cell_means:
        for cell, mean in truth.cell_means.items():
            if family == "binomial" and not 0 < mean < 1:
                message = f"found {mean:g}. Give a probability above 0 and below 1."
                raise InputError(message, ("truth", "cell_means", cell))
        link = _logit if family == "binomial" else np.asarray
        effects = effects_from_cell_means(point.design, truth.cell_means, link)
        if twice := [name for name in values if name in effects]:
            message = f"`cell_means` already decides '{twice[0]}'. Remove one of the two."
            raise InputError(message, place)
        values |= effects
    return {name: values[name] for name in names if values.get(name)}


def _logit(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))


class Simulator:
    def __init__(self, point: Point, response: str) -> None:
        """The response is binomial where the truth has no residual SD."""
        self._design, self._response, truth = point.design, response, point.truth
        self._table, self._terms = trial_table(point.design), design_terms(point.design)
        self._matrix = None
        if not point.design.covariates:
            self._matrix = model_matrix(point.design, self._terms, self._table).T.copy()
        self._fixed = np.array([truth.population.get(term.name, 0.0) for term in self._terms])
        self._residual_sd = truth.residual and truth.residual.sd

        # A joint test has an effect to detect exactly when one of its terms is not 0.
        joint = joint_effects(self._terms)
        names = [*(term.name for term in self._terms), *joint]
        self._labels = [Label("population", "", name) for name in names]
        constants = [*self._fixed, *(np.linalg.norm(self._fixed[at]) for at in joint.values())]
        self._population_count = len(names)
        self._groups = {}
        for group, terms in random_terms(point.design).items():
            population = Population(getattr(truth, group), [term.name for term in terms], group)
            places = [self._terms.index(term) for term in terms]
            self._groups[group] = (population, places, self._table[group] - 1)
            self._labels += population.labels
            constants += list(population.truth)
        if self._residual_sd:
            self._labels.append(RESIDUAL)
            constants.append(self._residual_sd)
        self._constants = np.array(constants)
        self._labels += [
            Label("subject", "", self._terms[place].name, str(subject + 1))
            for subject in range(point.design.subjects)
            for place in self._groups["subject"][1]
        ]

    def __call__(self, rng: np.random.Generator) -> Simulated:
        design = self._design
        data = {**self._table, **draw_covariates(design, self._table, rng)}
        matrix = model_matrix(design, self._terms, data).T if self._matrix is None else self._matrix
        expected = self._fixed @ matrix
        in_sample = [np.full(self._population_count, np.nan)]
        for group, (population, places, units) in self._groups.items():
            deviations = population.draw(getattr(design, f"{group}s"), rng)
            for place, by_unit in zip(places, deviations.T, strict=True):
                expected += matrix[place] * by_unit.take(units)
            in_sample.append(population.in_sample(deviations))
            if group == "subject":
                coefficients = (self._fixed[places] + deviations).ravel()

        if self._residual_sd:
            response = expected + rng.normal(0, self._residual_sd, len(expected))
        else:
            response = (rng.logistic(size=len(expected)) < expected).astype(float)
        if design.missing:
            response[rng.random(len(response)) < design.missing] = np.nan

        truth = np.concatenate([self._constants, coefficients])
        in_sample.append(np.full(len(truth) - sum(map(len, in_sample)), np.nan))
        columns = {"truth": truth, "link_truth": truth, "in_sample": np.concatenate(in_sample)}
        return Simulated(data | {self._response: response}, Rows(self._labels, columns))

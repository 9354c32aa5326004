"""What an analysis of a hierarchical model may say, and its priors with every default filled in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from valcard.design.truth import by_known_term, known_term
from valcard.errors import InputError, Place
from valcard.models.base import Analysis
from valcard.models.bayes import priors
from valcard.models.bayes.priors import CorrelationPrior, Prior
from valcard.models.bayes.structure import Structure
from valcard.study.schema import OneOrMore, Priors, Section

MOST_VARYING = 32


class Options(Section):
    effects: Annotated[tuple[str, ...], OneOrMore] | None = None
    """The effects to estimate, such as `drift.load`. Left out, every effect on every parameter."""
    varying: Annotated[tuple[str, ...], OneOrMore] | None = None
    """The parameters and effects that differ between subjects. Left out, all that can."""
    correlations: bool = True
    """Whether to estimate the correlations between the varying terms."""
    priors: Priors = Priors()
    """Priors for this analysis alone, laid over the study's."""


def choose_terms(options: Options, maximal: Structure, place: Place) -> Structure:
    means = [c.name for c in maximal.population if not c.is_effect]
    effects = [c.name for c in maximal.population if c.is_effect]
    if options.effects is not None:
        effects = [known_term(name, effects, (*place, "effects")) for name in options.effects]
    varying = [name for name in maximal.varying_names if name in (*means, *effects)]
    if options.varying is not None:
        known = maximal.varying_names
        varying = [known_term(name, known, (*place, "varying")) for name in options.varying]
    if len(varying) > MOST_VARYING:
        raise InputError(
            f"{len(varying)} terms would vary between subjects; the limit is {MOST_VARYING}. "
            "Name fewer under the analysis's `varying`.",
            place,
        )
    return Structure(
        maximal.parameters, maximal.design, [*means, *effects], varying, options.correlations
    )


def choose_priors(
    maximal: Structure, chosen: Structure, layers: Sequence[tuple[Priors, Place]]
) -> dict[str, Any]:
    """The priors of the chosen terms. A later layer overrides an earlier one."""
    population: dict[str, str] = {}
    sd: dict[str, str] = {}
    correlation = ""
    for layer, place in layers:
        for section, found, names, families in (
            ("population", population, maximal.population_names, priors.POPULATION_FAMILIES),
            ("sd", sd, maximal.varying_names, priors.SD_FAMILIES),
        ):
            given = by_known_term(getattr(layer, section), names, (*place, section))
            for name, text in given.items():
                found[name] = priors.tidy(text, families, (*place, section, name))
        if layer.correlation:
            where = (*place, "correlation")
            correlation = priors.tidy(layer.correlation, priors.CORRELATION_FAMILIES, where)
    return {
        "population": {name: population[name] for name in chosen.population_names},
        "sd": {name: sd[name] for name in chosen.varying_names},
        "correlation": correlation if chosen.pairs else None,
    }


def declared_priors(structure: Structure, correlation: str, calibration: bool) -> Priors:
    population, sd = {}, {}
    for c in structure.population:
        mean = (calibration and c.parameter.calibration_prior) or c.parameter.prior
        population[c.name] = c.parameter.effect_prior if c.is_effect else mean
    for c in structure.varying:
        sd[c.name] = str((calibration and c.parameter.calibration_sd_prior) or c.parameter.sd_prior)
    return Priors(population=population, sd=sd, correlation=correlation)


@dataclass(frozen=True)
class JointPrior:
    """An analysis's priors, in the order of its terms."""

    population: list[Prior]
    sd: list[Prior]
    correlation: CorrelationPrior | None

    @classmethod
    def of(cls, analysis: Analysis, structure: Structure) -> "JointPrior":
        texts, correlation = analysis["priors"], None
        if texts["correlation"]:
            _, (shape,) = priors.parse(texts["correlation"], priors.CORRELATION_FAMILIES)
            correlation = CorrelationPrior(shape, len(structure.varying))
        return cls(
            [Prior.read(texts["population"][name]) for name in structure.population_names],
            [Prior.read(texts["sd"][name], positive=True) for name in structure.varying_names],
            correlation,
        )

"""A study's true values, checked against a hierarchical model."""

from valcard.design.trials import check_design
from valcard.design.truth import by_known_term, tidy_variation
from valcard.errors import InputError
from valcard.models.bayes.declarations import LINKS, Parameter
from valcard.models.bayes.structure import Structure
from valcard.study.schema import Design, Truth

_LARGEST_LINKED = 5.0  # a factor of 150 on the log scale


def check_sizes(design: Design, fewest_trials: int, section: str = "design") -> None:
    for key in ("items", "covariates"):
        if getattr(design, key):
            raise InputError(f"only mixed models have {key}. Remove this.", ("design", key))
    check_design(design)
    if design.trials * (1 - design.missing) < fewest_trials:
        lost = " after the missing ones" if design.missing else ""
        raise InputError(
            f"{design.trials} is too few: this model needs at least {fewest_trials} trials per "
            f"subject and condition{lost}. Raise the number.",
            (section, "trials"),
        )


def tidy_truth(truth: Truth, structure: Structure) -> Truth:
    for key in ("cell_means", "item", "residual"):
        if getattr(truth, key) != getattr(Truth(), key):
            raise InputError(
                "this is for mixed models. Give only `population` and `subject`.", ("truth", key)
            )
    population = by_known_term(
        truth.population, structure.population_names, ("truth", "population")
    )
    subject = tidy_variation(truth.subject, structure.varying_names, "subject")
    for c in structure.population:
        if c.is_effect:
            _check_linked(c.parameter, population.get(c.name, 0), ("truth", "population", c.name))
            if not population.get(c.name):
                population.pop(c.name, None)
        elif c.name in population:
            _check_mean(c.parameter, population[c.name])
        else:
            raise InputError(f"the mean of '{c.name}' is missing. Add it.", ("truth", "population"))
        _check_linked(c.parameter, subject.sd.get(c.name, 0), ("truth", "subject", "sd", c.name))
    return Truth(population=population, subject=subject)


def _check_mean(parameter: Parameter, value: float) -> None:
    place = ("truth", "population", parameter.name)
    low, high = LINKS[parameter.link].domain
    if not low < value < high:
        wanted = "above 0" if parameter.link == "log" else "between 0 and 1"
        raise InputError(f"found {value:g}. Give the natural value, which is {wanted}.", place)
    low, high = parameter.limits or (low, high)
    if not low <= value <= high:
        cure = f"Give a value from {low:g} to {high:g} {parameter.unit}".strip()
        if parameter.unit == "s" and low <= value / 1000 <= high:
            cure = f"This looks like milliseconds. Give it in seconds: {value / 1000:g}"
        raise InputError(f"found {value:g}. {cure}.", place)


def _check_linked(parameter: Parameter, value: float, place: tuple[str, ...]) -> None:
    if parameter.link != "identity" and abs(value) > _LARGEST_LINKED:
        raise InputError(
            f"found {value:g}, but effects and SDs of '{parameter.name}' are on the "
            f"{parameter.link} scale, where 0.1 is about 10%. Give at most {_LARGEST_LINKED:g}.",
            place,
        )

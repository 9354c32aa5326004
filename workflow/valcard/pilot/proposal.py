"""A grid of sizes and effects around a pilot that runs in minutes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import floor, log10, prod

import numpy as np

from valcard import limits
from valcard.design.trials import check_design, row_count
from valcard.design.truth import known_term
from valcard.errors import InputError
from valcard.models import load_model
from valcard.pilot.findings import Estimate, Findings
from valcard.study.schema import Design, Settings

_Z_FOR_POWER = 2.8
"""An effect of this many standard errors has 80% power at the 5% level."""


@dataclass(frozen=True)
class Proposal:
    sizes: dict[str, list[int]]
    effect: str | None
    sweep: list[float]
    replications: int
    calibration_subjects: int | None
    """Set where the default number would not fill the groups."""


@dataclass(frozen=True)
class _Effort:
    subjects: int
    others: int
    """How many numbers of items, or of trials if there are no items."""
    effects: int
    replications: int


# The first effort that fits the CPU seconds is taken.
_MIXED = (
    *(_Effort(6, 2, 5, 500), _Effort(4, 2, 5, 500), _Effort(4, 2, 5, 200)),
    *(_Effort(4, 1, 5, 200), _Effort(3, 1, 3, 200), _Effort(3, 1, 3, 100), _Effort(2, 1, 3, 50)),
)
_LADDERS = {
    "mixed": (240, _MIXED),
    "ezdm": (
        480,
        (
            _Effort(3, 3, 5, 25),
            _Effort(2, 3, 5, 25),
            _Effort(3, 1, 3, 25),
            _Effort(2, 1, 3, 25),
            _Effort(2, 1, 3, 15),
        ),
    ),
}
_MOST_SUBJECTS = {"mixed": 240, "ezdm": 80}


def propose(found: Findings, effect: str | None, replications: int | None) -> Proposal:
    if effect is not None:
        effect = known_term(effect, found.effects, ())
    effect = effect or next(iter(found.effects), None)
    model = load_model(found.model, found.family, found.response)
    settings = Settings(model=found.model, analyses={"pilot": found.analysis})
    seconds, efforts = _LADDERS[found.model]
    for effort in efforts:
        sizes = {"subjects": _subjects(found, effect, effort.subjects)}
        sizes |= _others(found, sizes["subjects"][-1], effort.others)
        sweep = _sweep(found.population[effect], effort.effects) if effect else []
        count = replications or effort.replications
        each = sum(
            model.seconds(design, model.analyses(settings, design)["pilot"])
            for design in _designs(found.design, sizes)
        )
        if each * (len(sweep) + 1) * count <= seconds:  # the 1 is the null stage
            break
    usual = settings.calibration.subjects
    fitting = _buildable(found.design, "subjects", usual) if found.model == "ezdm" else usual
    return Proposal(sizes, effect, sweep, count, fitting if fitting > usual else None)


def _designs(pilot: Design, sizes: dict[str, list[int]]) -> Iterator[Design]:
    for values in product(*sizes.values()):
        design = pilot.model_copy(update=dict(zip(sizes, values, strict=True)))
        check_design(design)
        yield design


def _sweep(effect: Estimate, count: int) -> list[float]:
    """The estimate itself, and around it values with as many digits as its error warrants."""
    places = 1 - floor(log10(effect.se))
    ends = [effect.lower, effect.value, effect.upper]
    values = np.interp(np.linspace(-1, 1, count), [-1, 0, 1], ends).round(places)
    values[count // 2] = effect.value
    return list(values)


def _subjects(found: Findings, effect: str | None, count: int) -> list[int]:
    """From below to above the number that the pilot's standard error suggests."""
    pilot = needed = float(found.design.subjects)
    if effect:
        value, se = found.population[effect][:2]
        needed = pilot * (_Z_FOR_POWER * se / max(abs(value), se / 10)) ** 2
    most = min(max(2 * pilot, 2 * needed, 40), _MOST_SUBJECTS[found.model])
    fewest = max(12, min(pilot, needed / 2 if count > 2 else needed, most / 2))
    sizes = np.array([float(f"{size:.2g}") for size in np.geomspace(fewest, most, count)])
    nearest = np.abs(np.log(sizes / pilot)).argmin()
    if nearest < count - 1 and pilot >= fewest:
        sizes[nearest] = pilot
    return sorted({_buildable(found.design, "subjects", size) for size in sizes})


def _others(found: Findings, subjects: int, count: int) -> dict[str, list[int]]:
    design = found.design
    if design.items:
        key, sizes = "items", [design.items, 2 * design.items]
    elif (trials := design.trials) >= 120:  # so many that the open question is how few will do
        key, sizes = "trials", [trials, round((30 * trials) ** 0.5), 30]
    else:
        key, sizes = "trials", [trials, 2 * trials, max(trials // 3, min(20, trials))]
    if 2 * row_count(design.model_copy(update={"subjects": subjects})) > limits.ROWS:
        count = 1
    ready = design.model_copy(update={"subjects": subjects})
    return {key: sorted({_buildable(ready, key, size) for size in sizes[:count]})}


def _buildable(design: Design, key: str, size: float) -> int:
    """The nearest size that fills all groups and lists evenly, and leaves none too small."""
    if key == "trials":
        return round(size)
    group, factors = key.removesuffix("s"), design.factors.values()
    step = prod(
        len(factor.levels)
        for factor in factors
        if factor.counterbalanced or (factor.between == group and not factor.shares)
    )
    # The other size is made ample, so that only this one can be at fault.
    other = "items" if key == "subjects" else "subjects"
    ample = {other: 2000} if getattr(design, other) else {}
    for count in range(max(1, round(size / step)) * step, 2000, step):
        try:
            check_design(design.model_copy(update={**ample, key: count, "trials": 1}))
        except InputError:
            continue
        return count
    return round(size)

"""What a model's author declares: its parameters, and what the prior check looks at."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from valcard.errors import InputError, suggest
from valcard.rows import Data, Floats


class Link(NamedTuple):
    apply: Callable[[Floats], Floats]
    invert: Callable[[Floats], Floats]
    domain: tuple[float, float]


LINKS = {
    "identity": Link(np.asarray, np.asarray, (-np.inf, np.inf)),
    "log": Link(np.log, np.exp, (0, np.inf)),
    "logit": Link(lambda p: np.log(p / (1 - p)), lambda x: np.exp(-np.logaddexp(0, -x)), (0, 1)),
}


@dataclass(frozen=True)
class Parameter:
    """One parameter of each subject. Its priors are on the link scale."""

    name: str
    _: KW_ONLY
    prior: str
    """Of the population mean, such as "normal(0, 1)"."""
    link: str = "identity"
    sd_prior: str | None = "exponential(1)"
    """Of the between-subject SDs of the parameter and its effects. None: it does not vary."""
    effect_prior: str = "normal(0, 1)"
    calibration_prior: str | None = None
    """Replaces `prior` in calibration, where that would make absurd data."""
    calibration_sd_prior: str | None = None
    unit: str = ""
    limits: tuple[float, float] | None = None
    """A true mean outside these is taken for a mistake, such as a wrong unit."""

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise InputError(f"write the parameter '{self.name}' with letters, digits and _ only.")
        if self.link not in LINKS:
            raise InputError(f"'{self.link}' is not a link. {suggest(self.link, LINKS)}")


@dataclass(frozen=True)
class PriorStatistic:
    """A summary of simulated data on a scale that people know."""

    label: str
    measure: Callable[[Data], Floats]
    """From the data's columns to one number per row. Each subject's rows are averaged."""
    plausible: tuple[float, float] | None = None
    log_axis: bool = False


def natural_values(parameters: Sequence[Parameter], linked: Floats) -> Mapping[str, Floats]:
    """From link-scale values, with the parameters along the first axis, to values by name."""
    return {
        parameter.name: LINKS[parameter.link].invert(values)
        for parameter, values in zip(parameters, linked, strict=True)
    }

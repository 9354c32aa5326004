"""Priors as users write them, such as `normal(0, 1)`, and what follows from them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from math import isfinite

import numpy as np
from numpy.random import Generator

from valcard.errors import InputError, Place, suggest
from valcard.rows import Floats

type Families = Mapping[str, tuple[str, ...]]
"""Each family's arguments."""

POPULATION_FAMILIES = {
    "normal": ("mean", "sd"),
    "student_t": ("df", "location", "scale"),
    "cauchy": ("location", "scale"),
    "logistic": ("location", "scale"),
}
SD_FAMILIES = {**POPULATION_FAMILIES, "exponential": ("rate",), "gamma": ("shape", "rate")}
CORRELATION_FAMILIES = {"lkj": ("shape",)}
_LOWEST = {"mean": -np.inf, "location": -np.inf}
_GRID = 20_000


class Family(IntEnum):
    """The numbers are those of stan/hierarchy/priors.stan."""

    NORMAL = 1
    STUDENT_T = 2
    LOGISTIC = 3
    GAMMA = 4


def parse(text: str, families: Families, place: Place = ()) -> tuple[str, list[float]]:
    forms = {name: f"{name}({', '.join(arguments)})" for name, arguments in families.items()}
    if not (match := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text)):
        raise InputError(
            f"'{text}' is not a prior. Write one of {', '.join(forms.values())}, and put it in "
            "quotes within { }.",
            place,
        )
    if (name := match[1].casefold()) not in families:
        raise InputError(f"'{match[1]}' cannot be a prior here. {suggest(name, families)}", place)
    try:
        given = dict(zip(families[name], map(float, match[2].split(",")), strict=True))
    except ValueError:
        raise InputError(f"found '{text}'. Write {forms[name]} with numbers.", place) from None
    for argument, value in given.items():
        if not isfinite(value) or value <= _LOWEST.get(argument, 0):
            wanted = "finite" if argument in _LOWEST else "finite and above 0"
            raise InputError(f"the {argument} in '{text}' must be {wanted}.", place)
    if name == "gamma" and given["shape"] < 1:
        raise InputError(f"'{text}' has no finite density at 0. Use a shape of 1 or more.", place)
    return name, list(given.values())


def tidy(text: str, families: Families, place: Place) -> str:
    """Checks a prior, and spells it in the one way that cache keys rely on."""
    name, numbers = parse(text, families, place)
    return f"{name}({', '.join(f'{number:.12g}' for number in numbers)})"


@dataclass(frozen=True)
class Prior:
    """The prior of one number. Quantiles, SD and draws all come from the density on a grid."""

    family: Family
    location: float
    scale: float
    shape: float
    positive: bool

    @staticmethod
    @lru_cache
    def read(text: str, positive: bool = False) -> "Prior":
        name, numbers = parse(text, SD_FAMILIES)
        if name in ("exponential", "gamma"):
            shape, rate = [1.0, *numbers][-2:]
            return Prior(Family.GAMMA, 0.0, 1 / rate, shape, positive)
        shape, location, scale = [1.0, *numbers][-3:]
        family = Family.STUDENT_T if name == "cauchy" else Family[name.upper()]
        return Prior(family, location, scale, shape, positive)

    def log_density(self, value: Floats) -> Floats:
        """Up to a constant."""
        z = (value - self.location) / self.scale
        match self.family:
            case Family.NORMAL:
                return -0.5 * z**2
            case Family.STUDENT_T:
                return -0.5 * (self.shape + 1) * np.log1p(z**2 / self.shape)
            case Family.LOGISTIC:
                return z - 2 * np.logaddexp(0, z)
            case Family.GAMMA:
                return (self.shape - 1) * np.log(z) - z

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """The edges of bins that widen away from the location, and each bin's probability."""
        start = np.arcsinh(-self.location / self.scale) if self.positive else -20
        edges = self.location + self.scale * np.sinh(np.linspace(start, 20, _GRID + 1))
        density = self.log_density((edges[1:] + edges[:-1]) / 2)
        mass = np.exp(density - density.max()) * np.diff(edges)
        return edges, mass / mass.sum()

    def quantile(self, share: Floats | float) -> Floats | float:
        edges, mass = self._grid
        return np.interp(share, np.append(0, mass.cumsum()), edges)

    @cached_property
    def width(self) -> float:
        """Of the central 95% interval."""
        return float(self.quantile(0.975) - self.quantile(0.025))

    @cached_property
    def sd(self) -> float:
        if self.family is Family.STUDENT_T and self.shape <= 2:
            return np.nan
        edges, mass = self._grid
        return float(np.sqrt(np.cov((edges[1:] + edges[:-1]) / 2, aweights=mass, ddof=0)))


@dataclass(frozen=True)
class CorrelationPrior:
    """LKJ over the correlations of `size` terms. `sd` and `width` are those of one correlation."""

    shape: float
    size: int

    @property
    def _marginal(self) -> float:
        """(correlation + 1) / 2 has a symmetric beta distribution with this shape."""
        return self.shape - 1 + self.size / 2

    @property
    def sd(self) -> float:
        return (2 * self._marginal + 1) ** -0.5

    @cached_property
    def width(self) -> float:
        df = 2 * self._marginal
        t = Prior(Family.STUDENT_T, 0, 1, df, positive=False).quantile(0.975)
        return float(2 * t / np.sqrt(df + t**2))

    def partial_shapes(self) -> Floats:
        """The beta shape of each canonical partial correlation, in the order of the pairs."""
        return self._marginal - np.triu_indices(self.size, 1)[0] / 2

    def draw_partials(self, rng: Generator) -> Floats:
        return 2 * rng.beta(self.partial_shapes(), self.partial_shapes()) - 1


def covariance_root(sd: Floats, partials: Floats) -> Floats:
    """The lower Cholesky factor from SDs and canonical partial correlations (or none of them)."""
    size = sd.shape[-1]
    root = np.zeros((*sd.shape, size))
    if partials.size:
        first, second = np.triu_indices(size, 1)
        root[..., second, first] = partials
    rest = np.ones_like(root)
    rest[..., 1:] = np.sqrt(1 - root[..., :-1] ** 2).cumprod(axis=-1)
    return sd[..., None] * (root + np.eye(size)) * rest

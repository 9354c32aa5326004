"""A sampler's draws, and the estimates and diagnostics made of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from valcard.engines.stan.diagnostics import diagnose, sorted_quantiles
from valcard.errors import InputError
from valcard.gate import GATE
from valcard.models.bayes.problem import Problem
from valcard.models.bayes.simulation import undo_links
from valcard.rows import Floats, Label, Rows

VARIABLES = ("population", "sd", "correlation", "deviation", "lp__", "divergent__")
_SHARES = {"estimate": 0.5, "lower": 0.025, "upper": 0.975, "lower50": 0.25, "upper50": 0.75}
_BLOCK = 128


def quantity_name(label: Label) -> str:
    forms = {"population": "{}", "sd": "sd({})", "correlation": "cor({})", "subject": "{}[{}]"}
    return forms[label.level].format(label.term, label.unit)


@dataclass(frozen=True)
class Convergence:
    rhat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    lowest_ess: str

    @property
    def passes(self) -> bool:
        return (
            self.rhat <= GATE.rhat
            and self.ess_bulk >= GATE.ess_bulk
            and self.divergences <= GATE.divergences
        )

    def __str__(self) -> str:
        return (
            f"R-hat {self.rhat:.3f}, bulk ESS {self.ess_bulk:.0f} ({self.lowest_ess}), "
            f"{self.divergences} divergences"
        )


class Posterior:
    """`draws` holds link-scale draws as labels x chains x iterations."""

    def __init__(self, problem: Problem, sampled: Any) -> None:
        self._problem = problem
        structure, layout = problem.structure, problem.layout
        self.labels = structure.labels(layout.subjects)
        shapes = {
            "population": (len(structure.population),),
            "sd": (len(structure.varying),),
            "correlation": (len(structure.pairs),),
            "deviation": (len(structure.varying), len(layout.subjects)),
        }
        blocks = _checked(sampled, shapes)
        self.draws = np.concatenate(blocks)
        self._first_subject = len(self.labels) - len(blocks[-1])
        self._codes = layout.subject_codes.reshape(-1, len(structure.population))
        self.draws[self._first_subject :] += np.tensordot(self._codes, blocks[0], 1)
        self._density = np.array(sampled["lp__"]) if "lp__" in sampled else None
        self._divergences = int(np.sum(sampled.get("divergent__", 0)))

    def split(self, draw: Floats) -> tuple[Floats, Floats]:
        """The population terms and the deviations, from one number per label."""
        population = draw[: self._codes.shape[1]]
        deviation = draw[self._first_subject :] - self._codes @ population
        return population, deviation.reshape(-1, len(self._problem.layout.subjects))

    def convergence(self) -> Convergence:
        kinds = [label.level for label in self.labels]
        found = np.array(diagnose(self.draws))
        if self._density is not None:
            found = np.hstack([found, diagnose(self._density[None])])
        # Draws that never move, or are not finite, have told us nothing.
        rhat, bulk, tail = np.where(np.isnan(found), np.array([[np.inf], [0], [0]]), found)
        lowest = [*kinds, "lp__"][bulk.argmin()]
        return Convergence(
            float(rhat.max()), float(bulk.min()), float(tail.min()), self._divergences, lowest
        )

    def estimates(self) -> Rows:
        structure, prior = self._problem.structure, self._problem.prior
        links = structure.links(len(self._problem.layout.subjects))
        flat = self.draws.reshape(len(self.labels), -1)
        blocks = [
            _summarise(links[at : at + _BLOCK], flat[at : at + _BLOCK])
            for at in range(0, len(flat), _BLOCK)
        ]
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        tested = [
            label.level in ("population", "correlation") and link == "identity"
            for label, link in zip(self.labels, links, strict=True)
        ]
        columns["p"] = np.where(tested, columns["p"], np.nan)
        priors: list[Any] = [*prior.population, *prior.sd]
        priors += [prior.correlation] * len(structure.pairs)
        prior_sd, prior_width = np.full((2, len(flat)), np.nan)
        prior_sd[: len(priors)] = [each.sd for each in priors]
        prior_width[: len(priors)] = [each.width for each in priors]
        columns["contraction"] = 1 - (columns["link_sd"] / prior_sd) ** 2
        columns["quantile_contraction"] = 1 - (columns.pop("link_width") / prior_width) ** 2
        return Rows(self.labels, columns)

    def tradeoffs(self) -> dict[str, float]:
        names = self._problem.structure.population_names
        with np.errstate(invalid="ignore", divide="ignore"):
            matrix = np.atleast_2d(np.corrcoef(self.draws[: len(names)].reshape(len(names), -1)))
        pairs = combinations(enumerate(names), 2)
        return {f"{a}~{b}": float(matrix[j, k]) for (j, a), (k, b) in pairs}

    def named_draws(self) -> dict[str, Floats]:
        named = dict(zip(map(quantity_name, self.labels), self.draws, strict=True))
        return named if self._density is None else named | {"lp__": self._density}


def _summarise(links: list[str], draws: Floats) -> dict[str, Floats]:
    quantiles = sorted_quantiles(np.sort(draws, axis=1), tuple(_SHARES.values()))
    above = (draws > 0).mean(axis=1)
    return {
        **dict(zip(_SHARES, undo_links(links, quantiles.T).T, strict=True)),
        "se": undo_links(links, draws).std(axis=1, ddof=1),
        "p": 2 * np.minimum(above, 1 - above),
        "link_mean": draws.mean(axis=1),
        "link_sd": draws.std(axis=1, ddof=1),
        "link_width": quantiles[2] - quantiles[1],
    }


def _checked(sampled: Any, shapes: Mapping[str, tuple[int, ...]]) -> list[Floats]:
    """Each variable as its elements x chains x iterations."""
    needed = [name for name, shape in shapes.items() if 0 not in shape]
    if absent := [
        name for name in needed if not isinstance(sampled, Mapping) or name not in sampled
    ]:
        raise InputError(
            f"the fit has no draws of `{absent[0]}`. It must give {', '.join(needed)}.", ("model",)
        )
    run = np.shape(sampled["population"])[:2]
    blocks = []
    for name, shape in shapes.items():
        block = np.asarray(sampled[name] if name in needed else np.empty((*run, *shape)), float)
        if block.shape != (*run, *shape):
            raise InputError(
                f"the fit's `{name}` has shape {block.shape}. It must be "
                f"(chains, draws, {', '.join(map(str, shape))}).",
                ("model",),
            )
        blocks.append(np.moveaxis(block.reshape(*run, -1), 2, 0))
    return blocks

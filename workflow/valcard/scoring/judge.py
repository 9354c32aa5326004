"""The rule that turns one measured number into passed, failed or undecided."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from valcard.scoring.uncertainty import effective_size, exact_bounds
from valcard.scoring.verdicts import round_up

ERROR_RATE = 0.05
FEWEST_REPLICATIONS = 3
"""However many designs are pooled, fewer replications of each pass no check."""
_MOST_GROWTH = 1e5


@dataclass(frozen=True, kw_only=True)
class Comparison(ABC):
    """A number that should be at least its tolerance (`side` 1) or at most (`side` -1)."""

    check: str
    quantity: str
    metric: str
    stage: str
    value: float
    mcse: float
    n: int
    replications: int
    """The setting that `n` grows with: replications per design, or simulations."""
    side: int
    tolerance: float
    gross: float
    """The fault that must be ruled out before the check can pass."""

    @abstractmethod
    def bounds(self, tail: float, growth: float = 1) -> tuple[float, float]:
        """Lower and upper bounds, if the same value came from `growth` times the replications."""

    def would_clear_sound(self, growth: float) -> bool:
        """Whether a sound model would very likely pass with `growth` times the replications."""
        return True

    def _worst(self, growth: float = 1) -> float:
        return self.bounds(ERROR_RATE, growth)[self.side < 0]

    def _outcome(self, tail: float, growth: float = 1) -> str:
        if self.side * (self.bounds(tail, growth)[self.side > 0] - self.tolerance) < 0:
            return "failed"
        enough = self.replications * growth >= FEWEST_REPLICATIONS
        return (
            "passed"
            if enough and self.side * (self._worst(growth) - self.gross) >= 0
            else "undecided"
        )

    def _needed(self, tail: float) -> float:
        replications = float(self.replications)
        while self.n and replications < _MOST_GROWTH * self.replications:
            replications = round_up(max(replications * 1.1, replications + 1))
            growth = replications / self.replications
            if self.would_clear_sound(growth) and self._outcome(tail, growth) != "undecided":
                return replications
        return np.nan

    def judge(self, comparisons: int) -> dict[str, Any]:
        """A row of the `comparisons` table, on a card with that many of them."""
        tail = ERROR_RATE / comparisons / 2
        outcome = self._outcome(tail)
        lower, upper = self.bounds(tail)
        slack = self.side * (self.value - self.tolerance) / self.tolerance
        return {
            **{
                name: getattr(self, name)
                for name in ("check", "quantity", "metric", "stage", "value", "n")
            },
            "outcome": outcome,
            "lower": lower,
            "upper": upper,
            "bound": self._worst(),
            "tolerance": self.tolerance,
            "gross": self.gross,
            "slack": slack,
            "needed": self._needed(tail) if outcome == "undecided" else np.nan,
        }


@dataclass(frozen=True, kw_only=True)
class Share(Comparison):
    units: int
    """The trials behind the share: more than `n` when a replication holds several."""
    sound: float
    """The share that a sound model has."""

    def _size(self, tail: float, growth: float) -> float:
        n = self.n * growth
        if self.units <= self.n:
            return n
        mcse = self.mcse / np.sqrt(growth)
        return float(effective_size(self.value, mcse, n, self.units * growth, tail))

    def bounds(self, tail: float, growth: float = 1) -> tuple[float, float]:
        lower, upper = exact_bounds(self.value, self._size(tail, growth), tail)
        return float(lower), float(upper)

    def would_clear_sound(self, growth: float) -> bool:
        n = self._size(ERROR_RATE, growth)
        unlucky = self.sound + self.side * ndtri(0.02) * np.sqrt(self.sound * (1 - self.sound) / n)
        bound = exact_bounds(np.clip(unlucky, 0, 1), n, ERROR_RATE)[self.side < 0]
        return bool(self.side * (bound - self.gross) >= 0)


@dataclass(frozen=True, kw_only=True)
class Mean(Comparison):
    def bounds(self, tail: float, growth: float = 1) -> tuple[float, float]:
        if self.n * growth < 2:
            return -np.inf, np.inf
        # One replication has no error of its own; planning from it assumes none.
        margin = stdtrit(self.n * growth - 1, 1 - tail) * np.nan_to_num(self.mcse) / np.sqrt(growth)
        return self.value - margin, self.value + margin

"""The convergence gate, which the sampler applies and the card reports."""

from typing import NamedTuple


class Gate(NamedTuple):
    rhat: float
    ess_bulk: int
    divergences: int


GATE = Gate(rhat=1.05, ess_bulk=400, divergences=10)
STRICT_RHAT = 1.01
"""Reported beside the gate, and not required."""

"""The rows that every model yields, so that scoring and the card need not know the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Data = Mapping[str, NDArray[Any]]
"""One data set, by column. A lost trial keeps its row and has a NaN response."""


class Label(NamedTuple):
    """Names one estimated quantity.

    `group` is "subject", "item" or "residual" for an SD or a correlation, and otherwise empty.
    `unit` is the subject's id at the subject level, and otherwise empty.
    """

    level: Literal["population", "sd", "correlation", "subject"]
    group: str
    term: str
    unit: str = ""


TRUTH_COLUMNS = (
    "truth",  # natural scale for means and subjects, link scale for effects, SDs and correlations
    "link_truth",
    "in_sample",  # the SD or correlation of the values actually drawn
)
ESTIMATE_COLUMNS = (
    "estimate",
    "se",
    "lower",
    "upper",
    "df",
    "p",
    "lower50",
    "upper50",
    "link_mean",
    "link_sd",
    "contraction",  # missing where the prior has no SD
    "quantile_contraction",  # the same from the widths of the central 95% intervals
)


@dataclass(frozen=True)
class Rows:
    """One number per label in each column. A column that is left out is missing.

    Reuse one `labels` object between replications: it is matched with the truth only once.
    """

    labels: Sequence[Label] = ()
    columns: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Simulated:
    data: Data
    truth: Rows


@dataclass(frozen=True)
class Fit:
    """What one analysis made of one data set."""

    estimates: Rows = field(default_factory=Rows)
    status: Literal["ok", "unconverged", "error"] = "ok"
    message: str = ""
    diagnostics: Mapping[str, float | bool | str] = field(default_factory=dict)
    """Further columns of the `fits` table."""
    tradeoffs: Mapping[str, float] = field(default_factory=dict)
    """Posterior correlations between population parameters, keyed "a~b"."""
    ranks: Mapping[str, int] = field(default_factory=dict)
    """In calibration: how many of RANK_DRAWS thinned draws lie below each true quantity."""
    draws: Mapping[str, Floats] = field(default_factory=dict)
    """Raw draws as chains x iterations, stored only when the study asks for them."""


RANK_DRAWS = 99

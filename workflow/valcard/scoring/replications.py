"""One design's estimates, reduced to a number per quantity and replication."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from valcard.rows import Floats
from valcard.scoring.grid import QUANTITY
from valcard.scoring.uncertainty import ratio


@dataclass(frozen=True)
class Replications:
    """Each array is quantities x replications. A replication's subjects are averaged."""

    quantities: pd.DataFrame
    numbers: NDArray[np.int64]
    values: dict[str, Floats]
    units: Floats
    """The rows behind each number: the subjects, or 1."""

    def only(self, fits: pd.DataFrame) -> Self:
        """The same, with the numbers of all but these fits missing."""
        kept = np.zeros(self.units.shape, dtype=bool)
        for analysis, numbers in fits.groupby("analysis", observed=True)["replication"]:
            kept[self.quantities["analysis"] == analysis] = np.isin(self.numbers, numbers)
        values = {name: np.where(kept, value, np.nan) for name, value in self.values.items()}
        return replace(self, values=values)


class _Cells:
    """Averages over the rows that share a quantity and a replication."""

    def __init__(self, cell: NDArray[np.int64], count: int) -> None:
        self._cell = cell
        self.units = np.bincount(cell, minlength=count).astype(float)

    def mean(self, values: Floats) -> Floats:
        known = ~np.isnan(values)
        cell, count = self._cell[known], len(self.units)
        return ratio(np.bincount(cell, values[known], count), np.bincount(cell, minlength=count))

    def centred(self, values: Floats) -> Floats:
        """Deviations from the mean, exactly 0 where the values differ by rounding alone."""
        deviations = values - self.mean(values)[self._cell]
        return np.where(np.abs(deviations) <= 1e-11 * np.abs(values), 0, deviations)

    def correlation(self, estimates: Floats, truths: Floats) -> Floats:
        """Missing where the truths are all equal; 0 where only the estimates are."""
        unknown = np.isnan(estimates + truths)
        x, y = (self.centred(np.where(unknown, np.nan, side)) for side in (estimates, truths))
        spread, true_spread = self.mean(x * x), self.mean(y * y)
        r = ratio(self.mean(x * y), np.sqrt(spread * true_spread))
        return np.where((spread == 0) & (true_spread > 0), 0, r)


def by_replication(estimates: pd.DataFrame, alpha: float) -> Replications:
    quantity = estimates.groupby(QUANTITY, sort=False, observed=True).ngroup().to_numpy()
    first_rows = pd.Series(quantity).drop_duplicates().index
    quantities = estimates[QUANTITY].iloc[first_rows].astype(str).reset_index(drop=True)
    replication, numbers = pd.factorize(estimates["replication"].to_numpy(), sort=True)
    shape = len(quantities), len(numbers)
    cells = _Cells(quantity * shape[1] + replication, shape[0] * shape[1])

    def column(name: str) -> Floats:
        if name not in estimates:
            return np.full(len(estimates), np.nan)
        values = estimates[name].to_numpy(dtype=float)
        return np.where(np.isfinite(values), values, np.nan)

    def covered(lower: str, upper: str) -> Floats:
        # Read directly, since an unbounded interval still covers or misses.
        low, high = estimates.reindex(columns=[lower, upper]).to_numpy(dtype=float).T
        unknown = np.isnan(low) | np.isnan(high) | np.isnan(truth) | on_boundary
        return np.where(unknown, np.nan, (low <= truth) & (truth <= high))

    level = quantities["level"].to_numpy()
    is_sd, is_correlation, is_subject = (
        (level == name)[quantity] for name in ("sd", "correlation", "subject")
    )
    truth, estimate, p = column("truth"), column("estimate"), column("p")
    link_truth, link_mean, link_sd = column("link_truth"), column("link_mean"), column("link_sd")
    on_boundary = is_sd & (truth == 0) | is_correlation & ~(np.abs(truth) < 1)
    detected = np.where(np.isnan(p) | on_boundary | is_sd | is_subject, np.nan, p < alpha)
    relative = np.where(detected == 1, ratio(estimate * np.sign(truth), np.abs(truth)), np.nan)
    contraction = column("contraction")
    by_row = {
        "truth": truth,
        "in_sample": column("in_sample"),
        "estimate": estimate,
        "se": column("se"),
        "error": estimate - truth,
        "squared_error": (estimate - truth) ** 2,
        "width": column("upper") - column("lower"),
        "covered": covered("lower", "upper"),
        "covered50": covered("lower50", "upper50"),
        "detected": detected,
        "wrong_sign": np.where(np.isnan(relative), np.nan, relative < 0),
        "exaggeration": np.abs(relative),
        "contraction": contraction,
        "quantile_contraction": column("quantile_contraction"),
        "z": np.where(on_boundary | is_subject, np.nan, ratio(link_mean - link_truth, link_sd)),
    }
    values = {name: cells.mean(value) for name, value in by_row.items()}
    values["r"] = cells.correlation(estimate, truth)
    values["reliability_true"] = cells.correlation(link_mean, link_truth) ** 2
    spread = cells.mean(cells.centred(link_mean) ** 2) * ratio(cells.units, cells.units - 1)
    noise = cells.mean(link_sd**2)
    values["reliability_model"] = np.where(spread + noise == 0, 0, ratio(spread, spread + noise))
    values = {name: value.reshape(shape) for name, value in values.items()}
    return Replications(quantities, numbers, values, cells.units.reshape(shape))

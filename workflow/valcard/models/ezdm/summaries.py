"""The four numbers that the EZ diffusion model keeps of a cell's trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from valcard.rows import Data, Floats

COLUMNS = ("n_trials", "n_upper", "mean_rt", "var_rt")


def summarise_trials(cell: NDArray[np.intp], rt: Floats, upper: NDArray[Any], cells: int) -> Data:
    """`cell` numbers each trial's cell from 0. A cell with under two trials has no variance."""
    count = np.bincount(cell, minlength=cells)
    mean = np.bincount(cell, rt, cells) / np.where(count > 0, count, np.nan)
    squares = np.bincount(cell, (rt - mean[cell]) ** 2, cells)
    return {
        "n_trials": count,
        "n_upper": np.bincount(cell, upper, cells).astype(int),
        "mean_rt": mean,
        "var_rt": squares / np.where(count > 1, count - 1, np.nan),
    }

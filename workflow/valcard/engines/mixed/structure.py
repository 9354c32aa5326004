"""The predictors of a mixed model, scaled and laid out once for all the responses fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from valcard.rows import Floats


class UnfittableError(ValueError):
    """These data do not determine the model."""


@dataclass(frozen=True)
class Grouping:
    """One grouping factor with all its random terms."""

    units: NDArray[np.integer]
    """Each row's unit, counted from 0."""
    matrix: Floats
    """Rows x terms."""
    blocks: Sequence[int]
    """The sizes of the runs of terms that are correlated with each other."""

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1


def _whitener(matrix: Floats) -> Floats:
    """An upper triangle that makes the columns orthogonal, with a mean square of 1."""
    return np.linalg.inv(np.linalg.qr(matrix, mode="r")) * np.sqrt(len(matrix))


class Structure:
    """The matrix [Z X], term by term: `random` holds Z's nonzeros, and `columns` their places.

    The grouping with the most random effects comes first. X and each block of correlated terms are
    whitened, which leaves the model as it is and makes the fit blind to units and origins.
    """

    def __init__(self, fixed: Floats, groupings: Sequence[Grouping]) -> None:
        rows, self.fixed_count = fixed.shape
        groupings = groupings or [Grouping(np.zeros(rows, int), np.empty((rows, 0)), ())]
        sizes = [grouping.count * grouping.matrix.shape[1] for grouping in groupings]
        order = np.argsort(np.negative(sizes), kind="stable")
        self.position: list[int] = np.argsort(order).tolist()
        """Where each of the caller's groupings went."""
        self.first, self.random_count = max(sizes), sum(sizes)
        self.term_count = sum(grouping.matrix.shape[1] for grouping in groupings)
        self.random = np.empty((self.term_count, rows))
        self.columns = np.empty(self.random.shape, np.int32)
        self.whitener = np.zeros((self.term_count, self.term_count))
        self.resolution = np.empty(self.term_count)
        """By term: the relative variance at which a unit's own data and the prior weigh alike."""
        groups, blocks, entries = [], [], []
        start = term = 0
        for group, grouping in enumerate(groupings[at] for at in order):
            count, size = grouping.count, grouping.matrix.shape[1]
            terms = slice(term, term + size)
            for low, high in pairwise(np.cumsum([0, *grouping.blocks])):
                block = slice(term + low, term + high)
                blocks.append((block.start, block.stop))
                self.whitener[block, block] = _whitener(grouping.matrix[:, low:high])
                entries += [(group, a, b) for b in range(low, high) for a in range(b, high)]
            self.random[terms] = self.whitener[terms, terms].T @ grouping.matrix.T
            self.columns[terms] = start + size * grouping.units + np.arange(size)[:, None]
            self.resolution[terms] = count / rows
            groups.append((count, size, start, term))
            start, term = start + count * size, term + size
        places = [range(groups[at][3], groups[at][3] + groups[at][1]) for at in self.position]
        self.unwhitener = self.whitener[[place for each in places for place in each]]
        """From the whitened terms to the caller's terms, in the caller's order."""
        self.groups = np.array(groups, np.int64)
        """By grouping: its units, its terms, its first column of Z, and its first term."""
        self.blocks = np.array(blocks, np.int64).reshape(-1, 2)
        """By block of correlated terms: where it starts and stops among all terms."""
        self.entries = np.array(entries, np.int64).reshape(-1, 3)
        """By variance parameter: its grouping, and its row and column among that one's terms."""
        self.pairs = self.entries[:, 1:] + self.groups[self.entries[:, 0], 3:]
        """By variance parameter: its row and column among all terms."""
        self.fixed_whitener = _whitener(fixed)
        self.fixed = self.fixed_whitener.T @ fixed.T
        self.log_scaling = 2 * float(np.log(np.abs(self.fixed_whitener.diagonal())).sum())
        """What whitening adds to the log determinant of X'X."""

"""Small random models, and their criteria by the textbook's dense algebra."""

from typing import NamedTuple

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.special import expit

from valcard.engines.mixed.structure import Grouping, Structure

quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)
BLOCKS = st.sampled_from([(1,), (2,), (3,), (1, 1), (2, 1)])


class Example(NamedTuple):
    fixed: np.ndarray
    groupings: list
    response: np.ndarray
    root: np.ndarray
    """Of some relative covariance of the whitened terms, perhaps a singular one."""

    @property
    def structure(self):
        return Structure(self.fixed, self.groupings)


@st.composite
def examples(draw):
    """One to three groupings; with one, units outnumber the border's columns."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows = 120
    fixed = np.column_stack([np.ones(rows), rng.normal(1, 2, (rows, draw(st.integers(0, 2))))])
    groupings, response = [], rng.normal(size=rows)
    for blocks in draw(st.lists(BLOCKS, min_size=1, max_size=3)):
        count = rng.integers(4, 12)
        units = rng.permutation(np.arange(rows) % count)
        matrix = np.column_stack([np.ones(rows), rng.normal(0.5, 1, (rows, sum(blocks) - 1))])
        groupings.append(Grouping(units, matrix, blocks))
        response += np.sum(matrix * rng.normal(0, 0.6, (count, sum(blocks)))[units], axis=1)
    response[rng.random(rows) < draw(st.sampled_from([0, 0.2]))] = np.nan
    sizes = [stop - start for start, stop in Structure(fixed, groupings).blocks]
    root = block_diag(*(rng.normal(0, 0.5, (size, size)) for size in sizes))
    root[:, 0] *= draw(st.sampled_from([0, 1]))
    return Example(fixed, groupings, response, root)


def random_matrix(groupings):
    """Z, with each unit's terms side by side."""
    return np.hstack(
        [
            (np.eye(each.count)[each.units][:, :, None] * each.matrix[:, None]).reshape(
                len(each.units), -1
            )
            for each in groupings
        ]
    )


def random_covariance(groupings, covariances):
    pairs = zip(groupings, covariances, strict=True)
    return block_diag(*(np.kron(np.eye(each.count), covariance) for each, covariance in pairs))


def unwhitened(structure, covariance):
    """The covariance of each of the caller's groupings."""
    full = structure.whitener @ covariance @ structure.whitener.T
    places = (structure.groups[group, [3, 1]] for group in structure.position)
    return [full[term : term + size, term : term + size] for term, size in places]


def observed_parts(example):
    kept = ~np.isnan(example.response)
    return example.fixed[kept], random_matrix(example.groupings)[kept], example.response[kept]


def gaussian_criterion(example, covariances, reml):
    x, z, y = observed_parts(example)
    v = np.eye(len(y)) + z @ random_covariance(example.groupings, covariances) @ z.T
    information = x.T @ np.linalg.solve(v, x)
    residuals = y - x @ np.linalg.solve(information, x.T @ np.linalg.solve(v, y))
    df = len(y) - reml * x.shape[1]
    determinants = np.linalg.slogdet(v)[1] + reml * np.linalg.slogdet(information)[1]
    squares = residuals @ np.linalg.solve(v, residuals)
    return determinants + df * (1 + np.log(2 * np.pi * squares / df))


def laplace_deviance(example, covariances, fixed):
    x, z, y = observed_parts(example)
    values, vectors = np.linalg.eigh(random_covariance(example.groupings, covariances))
    z = z @ (vectors * np.sqrt(values.clip(min=0)))
    modes = np.zeros(z.shape[1])
    for _ in range(60):
        p = expit(x @ fixed + z @ modes)
        information = np.eye(len(modes)) + z.T * (p * (1 - p)) @ z
        modes += np.linalg.solve(information, z.T @ (y - p) - modes) / 2
    deviance = -2 * np.log(np.where(y == 1, p, 1 - p)).sum()
    return deviance + modes @ modes + np.linalg.slogdet(information)[1]


def nudged(structure, covariance, parameter, by):
    a, b = structure.pairs[parameter]
    moved = covariance.copy()
    moved[a, b] += by
    moved[b, a] += by
    return moved

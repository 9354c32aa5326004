"""Derivatives by the entries of the random effects' covariance matrices.

Parameter i moves the entries (a, b) and (b, a) of one grouping's matrix by 1 each, which changes V
by V_i. W is Z'PZ, where P is V^-1 less the part along the first `used` orthonormal columns.
"""

import numpy as np
from numpy.typing import NDArray

from valcard.engines.mixed.elimination import Factor
from valcard.engines.mixed.jit import FLAG, INTEGER, MATRIX, TABLE, VECTOR, kernel
from valcard.rows import Floats

type Table = NDArray[np.int64]


@kernel(MATRIX, TABLE, TABLE)
def slopes(vectors: Floats, groups: Table, entries: Table) -> Floats:
    """Parameters x vectors x vectors: with vectors Z'u and Z'v, each u' V_i v."""
    width = vectors.shape[1]
    forms = np.zeros((len(entries), width, width))
    for i in range(len(entries)):
        group, a, b = entries[i, 0], entries[i, 1], entries[i, 2]
        for unit in range(groups[group, 0]):
            at = groups[group, 2] + unit * groups[group, 1]
            for m in range(width):
                left, right = vectors[at + a, m], vectors[at + b, m]
                for n in range(width):
                    forms[i, m, n] += left * vectors[at + b, n] + right * vectors[at + a, n]
    return forms


@kernel(VECTOR, TABLE, TABLE)
def directions(vector: Floats, groups: Table, entries: Table) -> Floats:
    """With the vector Z'u, the rows d_i for which Z d_i = V_i u."""
    moved = np.zeros((len(entries), len(vector)))
    for i in range(len(entries)):
        group, a, b = entries[i, 0], entries[i, 1], entries[i, 2]
        for unit in range(groups[group, 0]):
            at = groups[group, 2] + unit * groups[group, 1]
            moved[i, at + a] += vector[at + b]
            moved[i, at + b] += vector[at + a]
    return moved


@kernel(MATRIX, MATRIX, MATRIX, MATRIX, INTEGER)
def _project(inner: Floats, reduced: Floats, basis: Floats, vectors: Floats, used: int) -> Floats:
    first, size = inner.shape
    count, width = len(vectors), len(basis)
    # `half` counts the block above the border twice and its mirror image not at all.
    half, totals = np.zeros(vectors.shape), np.zeros((count, width))
    for i in range(count):
        vector, total, tail = vectors[i], totals[i], half[i, first:]
        for row in range(len(vector)):
            if row == first:
                for m in range(width):
                    tail[m] = total[m]
            if vector[row] != 0:
                for m in range(width):
                    total[m] += vector[row] * reduced[row, m]
        for m in range(width):
            tail[m] += total[m]
        for at in range(0, first, max(size, 1)):
            for a in range(size):
                for b in range(size):
                    half[i, at + a] += inner[at + a, b] * vector[at + b]
    along = np.dot(basis.T, totals.T)[:used]
    product, removed = np.dot(vectors, half.T), np.dot(along.T, along)
    for m in range(count):
        for n in range(m + 1):
            product[m, n] = product[n, m] = (product[m, n] + product[n, m]) / 2 - removed[m, n]
    return product


def project(factor: Factor, vectors: Floats, used: int) -> Floats:
    """vectors @ W @ vectors.T, where W is extended over all the columns of the model."""
    return _project(factor.inner, factor.reduced, factor.basis, vectors, used)


@kernel(MATRIX, MATRIX, MATRIX, INTEGER, TABLE, TABLE)
def _traces(
    inner: Floats, reduced: Floats, loadings: Floats, used: int, groups: Table, entries: Table
) -> Floats:
    first = len(inner)
    totals = np.zeros(len(entries))
    for i in range(len(entries)):
        group, a, b = entries[i, 0], entries[i, 1], entries[i, 2]
        total = 0.0
        for unit in range(groups[group, 0]):
            at = groups[group, 2] + unit * groups[group, 1]
            total += inner[at + a, b] if group == 0 else reduced[at + a, at + b - first]
            for m in range(used):
                total -= loadings[at + a, m] * loadings[at + b, m]
        totals[i] = 2 * total
    return totals


def traces(factor: Factor, used: int) -> Floats:
    """Each tr(P V_i): the gradient of the log determinant."""
    groups, entries = factor.structure.groups, factor.structure.entries
    return _traces(factor.inner, factor.reduced, factor.loadings, used, groups, entries)


@kernel(MATRIX, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER)
def _block_moments(
    matrix: Floats, top: int, rows: int, height: int, left: int, columns: int, width: int
) -> Floats:
    """The sum of vec(block) vec(block)' over a grid of equal blocks."""
    flat = np.empty((height * width, rows * columns))
    for j in range(rows):
        for a in range(height):
            for c in range(width):
                source, target = matrix[top + j * height + a, left + c :], flat[a * width + c]
                for k in range(columns):
                    target[np.uint64(j * columns + k)] = source[np.uint64(k * width)]
    moments = np.empty((len(flat), len(flat)))
    if len(flat) > 8:  # below this, calling BLAS costs more than it saves
        return np.dot(flat, flat.T, moments)
    for m in range(len(flat)):
        for n in range(m + 1):
            total = 0.0
            for k in range(rows * columns):
                total += flat[m, k] * flat[n, k]
            moments[m, n] = moments[n, m] = total
    return moments


@kernel(MATRIX, FLAG, MATRIX, MATRIX, INTEGER)
def _first_moments(
    gram: Floats, swapped: bool, inner: Floats, loadings: Floats, used: int
) -> Floats:
    """The block moments of the first grouping's part of W: block-diagonal minus low-rank."""
    size = inner.shape[1]
    count = len(gram) // max(size, 1)
    low_rank = _block_moments(gram, 0, count, size, 0, count, size)
    moments = np.empty_like(low_rank)
    for m in range(size * size):
        for n in range(size * size):
            a, c, b, d = m // size, m % size, n // size, n % size
            moments[m, n] = low_rank[a * size + b, c * size + d] if swapped else low_rank[m, n]
    own, block = np.empty(size * size), np.empty(size * size)
    for at in range(0, len(inner), max(size, 1)):
        for a in range(size):
            for c in range(a + 1):
                total = 0.0
                for m in range(used):
                    total += loadings[at + a, m] * loadings[at + c, m]
                own[a * size + c] = own[c * size + a] = total
                block[a * size + c] = block[c * size + a] = inner[at + a, c] - total
        for m in range(size * size):
            for n in range(size * size):
                moments[m, n] += block[m] * block[n] - own[m] * own[n]
    return moments


@kernel(MATRIX, MATRIX, TABLE, TABLE)
def _pair_traces(first_moments: Floats, border: Floats, groups: Table, entries: Table) -> Floats:
    first = groups[0, 0] * groups[0, 1]
    totals = np.empty((len(entries), len(entries)))
    for g in range(len(groups)):
        for h in range(g, len(groups)):
            moments, width = first_moments, groups[h, 1]
            if h:
                top, left = groups[g, 2], groups[h, 2] - first
                moments = _block_moments(
                    border, top, groups[g, 0], groups[g, 1], left, groups[h, 0], width
                )
            for i in range(len(entries)):
                for j in range(len(entries)):
                    if entries[i, 0] == g and entries[j, 0] == h:
                        a, b = entries[i, 1] * width, entries[i, 2] * width
                        c, d = entries[j, 1], entries[j, 2]
                        total = moments[a + c, b + d] + moments[a + d, b + c]
                        totals[i, j] = totals[j, i] = 2 * total
    return totals


def pair_traces(factor: Factor, used: int) -> Floats:
    """Each tr(P V_i P V_j): minus the Hessian of the log determinant."""
    structure = factor.structure
    count, size = structure.groups[0, :2].tolist()
    loadings = factor.loadings[: structure.random_count, :used]
    border = loadings @ loadings[structure.first :].T
    border -= factor.reduced[: structure.random_count, : factor.rest]  # -W; it enters squared
    low_rank = loadings[: structure.first]
    # The sums are symmetric in units and columns; the shorter side keeps the cost linear in units.
    swapped = count > used
    if swapped:
        low_rank = low_rank.reshape(count, size, used).T.reshape(used * size, count)
    moments = _first_moments(low_rank @ low_rank.T, swapped, factor.inner, factor.loadings, used)
    return _pair_traces(moments, border, structure.groups, structure.entries)

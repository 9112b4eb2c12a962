"""Exact searches among Euclidean points, with no matrix of all their distances."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from patternscreen.core.arrays import Ints, Matrix, Vector
from patternscreen.core.clustering.rough import LEAST_ERROR, Frame, Singles

# A block of pairs stays in the processor's cache.
_BLOCK_PAIRS = 400_000
# Up to this many pairs times axes, measuring them all is quickest.
_LITTLE_WORK = 200_000
# Past these a k-d tree is slower than measuring every pair roughly.
_MOST_TREE_AXES, _MOST_TREE_RANK = 6, 50
_GROUPS_A_RANK = 64
_BIT_VALUES = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)[:, None]


class Nearness(NamedTuple):
    """Which points are near each other: packed rows of a matrix that has them in this order."""

    bits: NDArray[np.uint8]
    order: Ints


def nearness_in(distances: Matrix, radius: float) -> Nearness:
    return Nearness(np.packbits(distances <= radius, axis=1), np.arange(len(distances)))


def ranked_distances(queries: Matrix, points: Matrix, rank: int) -> Vector:
    """From each query to its nearest point (rank 0), or its next nearest, and so on.

    The queries lie in the box that bounds the points.
    """
    if len(queries) * points.size <= _LITTLE_WORK:
        return np.partition(cdist(queries, points), rank)[:, rank]
    if points.shape[1] <= _MOST_TREE_AXES and rank <= _MOST_TREE_RANK:
        return np.asarray(KDTree(points, balanced_tree=False).query(queries, [rank + 1])[0][:, 0])
    pairs = _RoughPairs(queries, points)
    return np.concatenate([_ranked(pairs, rows, rank) for rows in pairs.blocks])


def nearness_among(points: Matrix, radius: float) -> Nearness:
    """In order along the widest axis, each point need be measured only against the next few."""
    widest = points[:, points.var(axis=0).argmax()]
    order = np.argsort(widest)
    ends = np.searchsorted(widest[order], widest[order] + radius * (1 + 1e-9), "right")
    points = points[order]
    pairs, count = _RoughPairs(points, points), len(points)
    # No two points are further apart than the corners of the frame.
    limit = min(radius / pairs.frame.unit, 3 * points.shape[1] ** 0.5) ** 2
    bits = np.zeros((count, -(-count // 8)), np.uint8)
    for rows in pairs.blocks:
        later, first_byte = slice(rows.start, ends[rows][-1]), rows.start // 8
        squares, margins = pairs.squares(rows, later), pairs.margins(rows, limit)
        is_near = squares <= limit - margins
        doubtful = np.flatnonzero((squares <= limit + margins) ^ is_near)
        is_near.flat[doubtful] = _measure(points[rows], points[later], doubtful) <= radius
        # Only later points are measured, and they get the mirror image.
        eights = is_near[: len(is_near) // 8 * 8].view(np.uint8).reshape(-1, 8, is_near.shape[1])
        mirrored = np.bitwise_or.reduce(eights * _BIT_VALUES, axis=1).T
        bits[later, first_byte : first_byte + len(eights)] = mirrored
        packed = np.packbits(is_near, axis=1)
        bits[rows, first_byte : first_byte + packed.shape[1]] = packed
    return Nearness(bits, order)


class _RoughPairs:
    """Squared distances from queries to points, each block of them by one matrix product."""

    def __init__(self, queries: Matrix, points: Matrix) -> None:
        self.queries, self.points, self.frame = queries, points, Frame(points)
        x, y = self.frame.place(queries), self.frame.place(points)
        self._left = np.column_stack([-2 * x, np.ones(len(x)), np.vecdot(x, x)]).astype(np.float32)
        self._right = np.column_stack([y, np.vecdot(y, y), np.ones(len(y))]).astype(np.float32)
        size = 8 * (1 + _BLOCK_PAIRS // 8 // len(points))
        self.blocks = [slice(first, first + size) for first in range(0, len(queries), size)]

    def squares(self, rows: slice, columns: slice) -> Singles:
        return np.asarray(self._left[rows] @ self._right[columns].T)

    def margins(self, rows: slice, squares: Singles | float) -> Singles:
        """The error of a square of about that size, since |y|^2 <= 2 |x|^2 + 2 |x - y|^2."""
        errors = self.frame.error * (3 * self._left[rows, -1:] + 2 * squares)
        return np.asarray(errors + LEAST_ERROR, np.float32)


def _ranked(pairs: _RoughPairs, rows: slice, rank: int) -> Vector:
    squares, count = pairs.squares(rows, slice(None)), len(pairs.points)
    # Of the least in each of some groups, the one of that rank bounds the answer.
    groups = min(count, _GROUPS_A_RANK * (rank + 1))
    minima = squares[:, : count - count % groups].reshape(len(squares), -1, groups).min(axis=1)
    bound = np.abs(np.partition(minima, rank)[:, rank, None])
    within = np.flatnonzero(squares <= bound + 2 * pairs.margins(rows, bound))
    counts = np.bincount(within // count)
    candidates = np.full((len(squares), counts.max()), np.inf)
    is_filled = np.arange(counts.max()) < counts[:, None]
    candidates[is_filled] = _measure(pairs.queries[rows], pairs.points, within)
    return np.partition(candidates, rank)[:, rank]


def _measure(queries: Matrix, points: Matrix, pairs: Ints) -> Vector:
    """`pairs` are places in the flattened matrix of distances."""
    if len(pairs) * points.shape[1] > _BLOCK_PAIRS:
        return np.asarray(cdist(queries, points).ravel()[pairs])
    rows, columns = np.divmod(pairs, len(points))
    return np.asarray(np.linalg.norm(queries[rows] - points[columns], axis=1))

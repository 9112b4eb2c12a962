"""Single linkage by SLINK (Sibson, 1973), which reads each distance once and in order."""

import numpy as np

from patternscreen.core.arrays import Ints, Matrix, Vector
from patternscreen.core.kernels import finite_kernel, kernel

_NEVER = 1e300


def single_link(distances: Vector, count: int) -> Matrix:
    """SciPy's linkage matrix, from condensed distances."""
    joins, heights = _pointers(distances, count)
    return _merges(np.argsort(heights, kind="stable")[:-1], joins, heights)


@finite_kernel
def _pointers(distances: Vector, count: int) -> tuple[Ints, Vector]:
    """The height at which each point stops being the first of its cluster, and the new first.

    Points are added from the last, so that the distances of each are one condensed row.
    """
    joins, heights, gaps = np.arange(count), np.zeros(count), np.zeros(count)
    for new in range(count - 1, -1, -1):
        row, heights[new] = new * (2 * count - new - 3) // 2 - 1, _NEVER
        for old in range(new + 1, count):
            gaps[np.uint64(old)] = distances[np.uint64(row + old)]
        for old in range(count - 1, new, -1):
            at = np.uint64(old)
            join, gap, height = np.uint64(joins[at]), gaps[at], heights[at]
            gaps[join] = min(gaps[join], max(gap, height))
            if gap <= height:
                joins[at], heights[at] = new, gap
        for old in range(new + 1, count):
            at = np.uint64(old)
            if heights[at] >= heights[np.uint64(joins[at])]:
                joins[at] = new
    return joins, heights


@kernel
def _merges(order: Ints, joins: Ints, heights: Vector) -> Matrix:
    """A point joins one that is still the first of its cluster, which holds that cluster's name."""
    count = len(joins)
    names, sizes, merges = np.arange(count), np.ones(count), np.zeros((count - 1, 4))
    for step, point in enumerate(order):
        first = joins[point]
        a, b, size = names[point], names[first], sizes[point] + sizes[first]
        merges[step, 0], merges[step, 1] = min(a, b), max(a, b)
        merges[step, 2], merges[step, 3] = heights[point], size
        names[first], sizes[first] = count + step, size
    return merges

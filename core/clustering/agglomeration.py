"""Kernels for agglomerative clustering, on distances in SciPy's condensed order.

All but single linkage use the generic algorithm of Müllner (2011), in which each cluster
keeps a lower bound on the distance to its nearest later cluster, renewed only when it is the least.
"""

import numpy as np

from patternscreen.core.arrays import Ints, Matrix, Vector
from patternscreen.core.clustering.single_link import single_link
from patternscreen.core.kernels import kernel

# The last three are defined on squared distances.
METHODS = ("complete", "average", "weighted", "centroid", "median", "ward")
_COMPLETE, _AVERAGE, _WEIGHTED, _CENTROID, _MEDIAN, _WARD = range(len(METHODS))


def agglomerate(distances: Vector, count: int, linkage: str) -> Matrix:
    """SciPy's linkage matrix: for each merge its two clusters, its height and its size."""
    if linkage == "single":
        return single_link(distances, count)
    method = METHODS.index(linkage)
    is_squared = method >= _CENTROID
    merges = _merge_all(np.square(distances) if is_squared else distances.copy(), count, method)
    if is_squared:
        # Distances that are not Euclidean can put centroids less than nothing apart.
        merges[:, 2] = np.sqrt(np.maximum(merges[:, 2], 0))
    return merges


@kernel
def _merge_all(distances: Vector, count: int, method: int) -> Matrix:
    """A merged cluster takes the later of its two places. `distances` is used up."""
    # The distance from i to a later j is at rows[i] + j.
    rows, nearest = np.zeros(count, np.int64), np.zeros(count, np.int64)
    names, alive = np.arange(count), np.arange(count)
    sizes, bounds, merges = np.ones(count), np.zeros(count), np.zeros((count - 1, 4))
    for i in range(count):
        rows[i] = i * (2 * count - i - 3) // 2 - 1
    for i in range(count - 1):
        nearest[i], bounds[i] = _nearest(distances, rows[i], alive[i + 1 :])
    for step in range(count - 1):
        left = count - step
        while True:
            place, height = 0, bounds[alive[0]]
            for position in range(left - 1):
                if bounds[np.uint64(alive[position])] < height:
                    place, height = position, bounds[alive[position]]
            a, b = alive[place], nearest[alive[place]]
            if sizes[b] and not distances[rows[a] + b] > height:
                break
            nearest[a], bounds[a] = _nearest(distances, rows[a], alive[place + 1 : left])
        size_a, size_b = sizes[a], sizes[b]
        merges[step, 0], merges[step, 1] = min(names[a], names[b]), max(names[a], names[b])
        merges[step, 2], merges[step, 3] = height, size_a + size_b
        names[b], sizes[a], sizes[b] = count + step, 0.0, size_a + size_b
        for position in range(place, left - 1):
            alive[position] = alive[position + 1]
        bounds[b] = np.inf
        for k in alive[: left - 1]:
            if k == b:
                continue
            at_a = np.uint64(rows[k] + a if k < a else rows[a] + k)
            at_b = np.uint64(rows[k] + b if k < b else rows[b] + k)
            distances[at_b] = joined = _lance_williams(
                method, distances[at_a], distances[at_b], height, size_a, size_b, sizes[k]
            )
            earlier = min(k, b)
            if joined < bounds[earlier] or (joined == bounds[earlier] and nearest[earlier] == a):
                nearest[earlier], bounds[earlier] = max(k, b), joined
    return merges


@kernel
def _nearest(values: Vector, offset: int, candidates: Ints) -> tuple[int, float]:
    best, least = candidates[0], np.inf
    for candidate in candidates:
        value = values[np.uint64(offset + candidate)]
        if value < least:
            best, least = candidate, value
    return best, least


@kernel
def _lance_williams(
    method: int, to_a: float, to_b: float, between: float, a: float, b: float, k: float
) -> float:
    """The distance from a cluster of size k to the union of those of sizes a and b."""
    if method == _COMPLETE:
        return max(to_a, to_b)
    if method == _AVERAGE:
        return to_a + (to_b - to_a) * (b / (a + b))
    if method == _WEIGHTED:
        return (to_a + to_b) / 2
    if method == _CENTROID:
        return (a * to_a + b * to_b - a * b / (a + b) * between) / (a + b)
    if method == _MEDIAN:
        return (to_a + to_b) / 2 - between / 4
    return ((a + k) * to_a + (b + k) * to_b - k * between) / (a + b + k)


@kernel
def lay_out(merges: Matrix) -> tuple[Ints, Ints]:
    """Each point's place in a dendrogram, and the merge that joins each place to the next."""
    count = len(merges) + 1
    firsts, joins = np.zeros(2 * count - 1, np.int64), np.zeros(count - 1, np.int64)
    for step in range(count - 2, -1, -1):
        left, right = int(merges[step, 0]), int(merges[step, 1])
        firsts[left] = firsts[count + step]
        firsts[right] = firsts[left] + (1 if left < count else int(merges[left - count, 3]))
        joins[firsts[right] - 1] = step
    return firsts[:count], joins


@kernel
def cophenetic_correlation(distances: Vector, merges: Matrix) -> float:
    """NaN if either the distances or the heights are all equal.

    Two points meet at the latest merge that lies between their places in the dendrogram.
    """
    count = len(merges) + 1
    places, joins = lay_out(merges)
    heights = np.zeros(count)
    # Sums are taken about a typical value, or their differences would be rounding error.
    some_distance, top = distances[0], merges[count - 2, 2]
    d = h = dd = hh = dh = 0.0
    pair = 0
    for i in range(count - 1):
        for direction in (1, -1):
            latest, place = 0, places[i] + direction
            while 0 <= place < count:
                latest = max(latest, joins[np.uint64(place - (direction > 0))])
                heights[np.uint64(place)] = merges[np.uint64(latest), 2]
                place += direction
        for j in range(i + 1, count):
            given, kept = distances[pair] - some_distance, heights[places[j]] - top
            d, dd, dh = d + given, dd + given * given, dh + given * kept
            h, hh = h + kept, hh + kept * kept
            pair += 1
    return float((dh - d * h / pair) / np.sqrt(dd - d * d / pair) / np.sqrt(hh - h * h / pair))

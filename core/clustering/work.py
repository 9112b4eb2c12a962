"""How long a clustering takes on one core, within a factor of about three."""

from typing import get_args

from patternscreen.core.clustering.options import (
    MAX_LEARNING_POINTS,
    MAX_SILHOUETTE_POINTS,
    RESTARTS,
    SUBSAMPLES,
    Linkage,
    Method,
    Options,
)

# For each cell of the square matrix of distances.
_TREE_S = 2.5e-8
_VOTE_S = 1e-10
_SCAN_S = 8e-9
_SCALING_S = 3e-7
_AXIS_S = 3e-10
# For each point, centre and axis of one run of k-means.
_KMEANS_S = 3e-9
# To find the axes of a matrix.
_EIGEN_S = 4e-7


def estimate_seconds(
    method: Method, count: int, axes: int, options: Options, partitions: int = 0
) -> float:
    """`partitions` is the size of an ensemble that is given rather than made."""
    cells = count**2
    run = _KMEANS_S * count * (axes + 6)
    seconds = _SCALING_S * cells * ("mds" in options.include) + _EIGEN_S * min(count, 400) ** 2
    if method != "kmeans" or options.include:
        seconds += cells * (2 * _SCAN_S + _AXIS_S * axes)
    if method == "kmeans":
        tried = options.numbers_tried()
        silhouettes = min(count, MAX_SILHOUETTE_POINTS) ** 2 * (
            _SCAN_S * len(tried) + _AXIS_S * axes
        )
        return seconds + RESTARTS * run * sum(tried) + silhouettes
    if method == "hierarchical":
        return seconds + _TREE_S * cells * (1 if options.linkage else len(get_args(Linkage)))
    if method == "dbscan":
        return seconds + _SCAN_S * cells
    seconds += cells * (2 * _TREE_S + _VOTE_S * (partitions or options.ensemble_size))
    if partitions:
        return seconds
    numbers = options.numbers_in_ensemble(count)
    seconds += options.ensemble_size * run * (numbers[0] + numbers[-1]) / 2
    may_learn = options.learned or (options.learned is None and not options.linkage)
    sampled = min(count, MAX_LEARNING_POINTS)
    candidates = (SUBSAMPLES + 1) * _TREE_S * sampled**2 + run * sampled / count * numbers[-1] ** 2
    return seconds + may_learn * (candidates + _TREE_S * cells)

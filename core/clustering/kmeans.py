"""K-means, with the number of clusters chosen by silhouette."""

from collections.abc import Callable

import numpy as np

from patternscreen.core.arrays import Floats, Ints
from patternscreen.core.clustering.lloyd import Lloyd
from patternscreen.core.clustering.options import RESTARTS
from patternscreen.core.clustering.space import Space

MOST_CLUSTERS_TRIED = 8


def kmeans(points: Floats, clusters: int | None, seed: int) -> Ints:
    """Labels. There are never more clusters than distinct points."""
    tried = range(clusters or 2, (clusters or MOST_CLUSTERS_TRIED) + 1)
    return best_kmeans(Space(points), tried, seed)


def best_kmeans(
    space: Space,
    tried: range,
    seed: int,
    report_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Ints:
    """Of the tightest run for each number of clusters, that with the best silhouette."""
    lloyd, rng = Lloyd(space.coordinates), np.random.default_rng(seed)
    if len(tried) > 1:
        tried = range(tried.start, min(tried.stop, len(space)))
    partitions = []
    for done, clusters in enumerate(tried):
        report_progress(done, len(tried))
        partitions.append(lloyd.tightest(clusters, RESTARTS, rng))
    if len(partitions) == 1:
        return partitions[0]
    together = np.zeros(len(space), dtype=np.int64)
    return max(partitions, key=lambda labels: space.silhouette(labels) or 0.0, default=together)

"""The Hopkins statistic: whether points cluster at all."""

import numpy as np

from patternscreen.core.arrays import Floats
from patternscreen.core.clustering.neighbours import ranked_distances

MAX_PROBES = 200


def hopkins(points: Floats, rng: np.random.Generator) -> float | None:
    """u / (u + w): about 0.5 for uniform points, near 1 for clustered ones, None for equal ones.

    u sums the distances from uniform probes in the bounding box to their nearest point, and w
    those from as many sampled points to their nearest other point.
    """
    count = min(len(points), MAX_PROBES)
    lowest, highest = points.min(axis=0), points.max(axis=0)
    probes = lowest + (highest - lowest) * rng.random((count, points.shape[1]))
    sampled = rng.permutation(len(points))[:count]
    from_probes = ranked_distances(probes, points, 0).sum()
    total = from_probes + ranked_distances(points[sampled], points, min(len(points) - 1, 1)).sum()
    return float(from_probes / total) if total else None

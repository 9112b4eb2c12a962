"""Density-based clustering."""

import numpy as np

from patternscreen.core.arrays import Floats, Ints, Vector
from patternscreen.core.clustering.labels import OUTLIER, in_order_of_appearance
from patternscreen.core.clustering.neighbours import Nearness, nearness_in


def dbscan(distances: Floats, radius: float, min_points: int) -> Ints:
    """Labels from a square matrix of distances. `min_points` counts the point itself."""
    return dense_regions(nearness_in(distances, radius), min_points)


def dense_regions(nearness: Nearness, min_points: int) -> Ints:
    """DBSCAN. A point on the border of two clusters goes to that with the earliest core."""
    near_bits, places, count = nearness.bits, np.argsort(nearness.order), len(nearness.order)
    is_core = np.bitwise_count(near_bits).sum(axis=1) >= min_points
    labels, is_unreached = np.full(count, OUTLIER), np.ones(count, dtype=bool)
    for seed in places[is_core[places]].tolist():
        frontier = np.array([seed]) if is_unreached[seed] else ()
        while len(frontier):
            is_near = np.unpackbits(np.bitwise_or.reduce(near_bits[frontier]), count=count)
            reached = np.flatnonzero(is_near.view(bool) & is_unreached)
            labels[reached], is_unreached[reached] = seed, False
            frontier = reached[is_core[reached]]
    return in_order_of_appearance(labels[places])


def radius_at_knee(core_radii: Vector) -> float:
    """Where the sorted radii that make each point a core lie furthest below their chord."""
    radii = np.sort(core_radii)
    below_chord = np.linspace(radii[0], radii[-1], len(radii)) - radii
    knee = radii[below_chord.argmax() if below_chord.max() > 0 else -1]
    # Rounding must not decide whether the pairs at exactly this distance are near.
    return float(knee * (1 + 1e-9))

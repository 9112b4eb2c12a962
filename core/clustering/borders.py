"""Whether a cluster of k-means ends in a valley, or was cut out of something larger.

A point's depth is its distance from the border of its cluster's cell. In a cell cut out of a larger
cluster, depths near zero are as common as any. Across a valley they are rare.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import rel_entr

from patternscreen.core.arrays import Ints, Matrix, Vector

# In standard deviations. Cells of one Gaussian cloud seldom all reach it.
LEAST_CONTRAST = 3.25

# The shares of a cluster's points, from the shallowest, within which depths are compared.
_REACHES = np.array([0.25, 0.5, 0.75])
# A curve or a corner thins the rim a little. A valley leaves it under this share of the points.
_FULLEST_RIM = 0.6
# Keeps the ratio finite when depths are equal.
_WIDEST_RIM = 0.999


def dithered(points: Matrix, rng: np.random.Generator) -> Matrix:
    """Spreads rounded values over their step, or every border between two steps would be empty."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    steps = np.where((gaps > 0).sum(axis=0) > 1, gaps.min(0, where=gaps > 0, initial=np.inf), 0)
    return np.asarray(points + steps * rng.uniform(-0.5, 0.5, points.shape))


def ends_in_valleys(points: Matrix, labels: Ints, share_of_proof: float = 1.0) -> bool:
    """Whether the border of every cluster is emptier than its inside."""
    if not labels.any():
        return False
    depths = _depths(points, labels)
    return all(
        _contrast(np.sort(depths[labels == cluster])) >= share_of_proof * LEAST_CONTRAST
        for cluster in range(labels.max() + 1)
    )


def _depths(points: Matrix, labels: Ints) -> Vector:
    sizes = np.bincount(labels)
    is_own = labels == np.arange(len(sizes))[:, None]
    centres = is_own.astype(float) @ points / sizes[:, None]
    norms = np.vecdot(centres, centres)[:, None] + np.vecdot(points, points)
    squares = norms - 2 * centres @ points.T
    # A point draws its own centre near, so it is measured from the centre of the others.
    to_own = squares[labels, np.arange(len(labels))]
    to_own *= np.square(sizes / np.maximum(sizes - 1, 1))[labels]
    apart = np.maximum(2 * cdist(centres, centres), np.finfo(float).eps)[:, labels]
    return np.asarray(np.where(is_own, np.inf, (squares - to_own) / apart).min(axis=0))


def _contrast(depths: Vector) -> float:
    """The best likelihood ratio of a thin rim against even depths, as a normal deviate."""
    # The deepest point in reach marks its end, and is not counted.
    inside = np.ceil(_REACHES * len(depths)).astype(np.int64) - 1
    inside = inside[depths[inside] > 0, None]
    in_rim, expected = (
        np.arange(len(depths)),
        inside * (depths / depths[inside]).clip(0, _WIDEST_RIM),
    )
    ratios = rel_entr(in_rim, expected) + rel_entr(inside - in_rim, inside - expected)
    return float(np.sqrt(2 * ratios.max(where=in_rim < _FULLEST_RIM * expected, initial=0)))

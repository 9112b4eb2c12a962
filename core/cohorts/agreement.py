"""Statistics of how far two metrics agree.

scikit-learn and scipy.stats have both, but take seconds to import into each new worker.
"""

import numpy as np

from patternscreen.core.arrays import Floats, Ints


def adjusted_rand_index(a: Ints, b: Ints) -> float:
    """Of two partitions numbered from 0: 1 if they are the same, and about 0 by chance."""
    in_a, in_b = _pairs_together(a), _pairs_together(b)
    in_both = _pairs_together(a * (b.max() + 1) + b)
    if in_a == in_b == in_both:
        return 1.0
    by_chance = in_a * in_b / (len(a) * (len(a) - 1) / 2)
    return (in_both - by_chance) / ((in_a + in_b) / 2 - by_chance)


def ranks(values: Floats) -> Floats:
    """From 1 on. Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])


def _pairs_together(labels: Ints) -> int:
    sizes = np.bincount(labels)
    return int(sizes @ (sizes - 1)) // 2

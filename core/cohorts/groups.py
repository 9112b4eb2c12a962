"""Groups of patients: the most frequent outcome of several runs of k-means."""

from collections import Counter

import numpy as np

from patternscreen.core.arrays import Ints, Matrix
from patternscreen.core.clustering.labels import in_order_of_appearance
from patternscreen.core.clustering.lloyd import Lloyd

RUNS = 10


def vote_on_groups(profiles: Matrix, count: int, seed: int) -> tuple[Ints, int]:
    """Each row's group, and how many runs gave that outcome. A row holds a patient's distances.

    Of equally frequent outcomes the tightest wins. Groups are numbered by their mean distance.
    """
    count = min(count, len({row.tobytes() for row in profiles}))
    outcomes, spreads = Counter[bytes](), {}
    lloyd, rng = Lloyd(profiles), np.random.default_rng(seed)
    for _ in range(RUNS):
        labels, inertia = lloyd.from_spread(count, rng)
        outcome = in_order_of_appearance(labels).tobytes()
        outcomes[outcome] += 1
        spreads[outcome] = inertia
    winner = min(outcomes, key=lambda outcome: (-outcomes[outcome], spreads[outcome]))
    labels = np.frombuffer(winner, np.int64)
    remoteness = np.bincount(labels, profiles.mean(axis=1)) / np.bincount(labels)
    return np.argsort(np.argsort(remoteness, kind="stable"))[labels], outcomes[winner]

"""How phases follow one another."""

import numpy as np

from patternscreen.core.arrays import IntMatrix, Ints

LASTING_WINDOWS = 3
# Below this, phases alternate almost as by chance.
LEAST_PERSISTENCE = 0.5


def transitions_of(labels: Ints) -> IntMatrix:
    transitions = np.zeros((labels.max() + 1,) * 2, dtype=np.int64)
    np.add.at(transitions, (labels[:-1], labels[1:]), 1)
    return transitions


def persistence_of(transitions: IntMatrix) -> float | None:
    """Where the number of changes lies between that by chance, 0, and the fewest possible, 1."""
    steps, fewest = transitions.sum(), len(transitions) - 1
    by_chance = steps - transitions.sum(axis=0) @ transitions.sum(axis=1) / steps
    changes = steps - np.trace(transitions)
    return float((by_chance - changes) / (by_chance - fewest)) if by_chance > fewest else None

"""How long a comparison takes on one core, roughly, judged from the sizes of its items.

The estimates decide what is refused, and into how many pieces the rest is cut.
"""

from patternscreen.core.distances.items import Items

_VECTOR_VALUE_S = 0.3e-9
_POWER_S = 30e-9
_DTW_CELL_S = 0.35e-9
_EMD_VALUE_S = 15e-9
_PAIR_S = 10e-9


def vectors(x: Items, y: Items) -> float:
    return len(x) * len(y) * (_PAIR_S + x.longest * _VECTOR_VALUE_S)


def minkowski(x: Items, y: Items, p: float) -> float:
    value_s = _VECTOR_VALUE_S if p in (1, 2, 3) else _POWER_S
    return len(x) * len(y) * (_POWER_S + x.longest * value_s)


def dtw(x: Items, y: Items, window: int | None) -> float:
    rows, columns = len(x), len(y)
    cells: float = len(x.values) * len(y.values)
    if window is not None:
        # Lanes stay empty when both sides have few items.
        cells *= 1 + 3 / max(rows, columns)
        widest = max(window, x.longest - y.shortest, y.longest - x.shortest)
        cells *= min(1, (2 * widest + 4) * columns / len(y.values))
    return cells * _DTW_CELL_S + rows * columns * _PAIR_S


def emd(x: Items, y: Items) -> float:
    return (len(x.values) * len(y) + len(y.values) * len(x)) * _EMD_VALUE_S

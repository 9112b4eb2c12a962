"""The Minkowski family, (sum of |x[i] - y[i]| ** p) ** (1 / p), and a count of differences."""

from typing import Any

import numpy as np

from patternscreen.core.arrays import Floats, Matrix
from patternscreen.core.distances.items import FEW_VECTORS, MAX_MAGNITUDE, Items, check_finite
from patternscreen.core.distances.lanes import LANES, gather, lane, load, splat, store
from patternscreen.core.distances.measurer import Measurer
from patternscreen.core.kernels import kernel

COUNT = 0.0
# Powers that have a quick kernel. The others need a call of pow for each value.
_QUICK_POWERS = (COUNT, 1.0, 2.0, 3.0, np.inf)
# The items of y that the kernel compares at once: four sums, that do not wait for one another.
_GROUP = 4 * LANES
# A number this near to a valid one is valid: the gap is lost in rounding MAX_MAGNITUDE.
_HARMLESS_GAP = MAX_MAGNITUDE**0.5
# A sum of powers below this may have lost terms to underflow.
_LEAST_SAFE_SUM = 1e-280


class Norm(Measurer):
    grain = (64, _GROUP)

    def __init__(self, x: Items, y: Items, p: float) -> None:
        self.x, self.y, self.p = x, y, float(p)

    def block(self, rows: slice, columns: slice) -> Matrix:
        x, y, p = self.x.rows(rows), self.y.rows(columns), self.p
        is_few = min(len(x), len(y)) < FEW_VECTORS
        out = self._measure_few(x, y) if is_few else np.empty((len(x), len(y)))
        if p not in _QUICK_POWERS:
            out.fill(np.nan)
        elif not is_few:
            _sum_powers(x, y, p, out)
        if p == 2:
            np.sqrt(out, out=out)
        elif 1 < p < np.inf:
            _take_roots(x, y, p, out)
        return out

    def _measure_few(self, x: Matrix, y: Matrix) -> Matrix:
        """Also checks the values of the many, which `check_vectors` may have left to it."""
        if len(x) > len(y):
            return self._measure_few(y, x).T.copy()
        out = np.empty((len(x), len(y)))
        if not _stream_powers(x, y, self.p, out) < _HARMLESS_GAP:
            check_finite(self.x, "x")
            check_finite(self.y, "y")
        return out


def euclidean(x: Items, y: Items) -> Norm:
    return Norm(x, y, 2)


def manhattan(x: Items, y: Items) -> Norm:
    return Norm(x, y, 1)


def chebyshev(x: Items, y: Items) -> Norm:
    return Norm(x, y, np.inf)


@kernel
def _sum_powers(x: Matrix, y: Matrix, p: float, out: Matrix) -> None:
    length = x.shape[1]
    group, sums = np.zeros(length * _GROUP), np.empty(_GROUP)
    for first in range(0, len(y), _GROUP):
        members = min(_GROUP, len(y) - first)
        for member in range(members):
            values = y[first + member]
            for i in range(length):
                group[i * _GROUP + member] = values[i]
        for row in range(len(x)):
            sum0 = sum1 = sum2 = sum3 = splat(0.0)
            for i in range(length):
                value, at = splat(x[row, i]), i * _GROUP
                sum0 = _add(sum0, value - load(group, at), p)
                sum1 = _add(sum1, value - load(group, at + LANES), p)
                sum2 = _add(sum2, value - load(group, at + 2 * LANES), p)
                sum3 = _add(sum3, value - load(group, at + 3 * LANES), p)
            target, at = (out[row], first) if members == _GROUP else (sums, 0)
            store(target, at, sum0)
            store(target, at + LANES, sum1)
            store(target, at + 2 * LANES, sum2)
            store(target, at + 3 * LANES, sum3)
            for member in range(members % _GROUP):
                out[row, first + member] = sums[member]


@kernel
def _stream_powers(few: Matrix, many: Matrix, p: float, out: Matrix) -> float:
    """Each lane reads straight through its own share of `many`. Returns the sum of all gaps."""
    length, share, all_gaps = few.shape[1], len(many) // LANES, 0.0
    for first in range(len(many) - (LANES - 1) * share):
        for row in range(len(few)):
            sums = gap_sums = splat(0.0)
            for i in range(length):
                gaps = splat(few[row, i]) - gather(many, first * length + i, share * length)
                sums, gap_sums = _add(sums, gaps, p), gap_sums + abs(gaps)
            for member in range(LANES):
                out[row, first + member * share] = lane(sums, member)
                all_gaps += lane(gap_sums, member)
    return all_gaps


@kernel
def _add(sums: Any, gaps: Any, p: float) -> Any:
    if p == 2:
        return sums + gaps * gaps
    if p == 1:
        return sums + abs(gaps)
    if p == 3:
        return sums + abs(gaps) * gaps * gaps
    if p == COUNT:
        return sums + (gaps != splat(0.0))
    return max(sums, abs(gaps))


@kernel
def _take_roots(x: Matrix, y: Matrix, p: float, sums: Matrix) -> None:
    """A sum that is missing, or that overflowed or underflowed, is done again with scaling."""
    for row in range(len(x)):
        for column in range(len(y)):
            total = sums[row, column]
            if not _LEAST_SAFE_SUM < total < np.inf:
                sums[row, column] = _scaled_norm(x[row], y[column], p)
            else:
                sums[row, column] = total ** (1 / p)


@kernel
def _scaled_norm(x: Floats, y: Floats, p: float) -> float:
    largest = total = 0.0
    for i in range(len(x)):
        largest = max(largest, abs(x[i] - y[i]))
    if largest == 0:
        return 0.0
    for i in range(len(x)):
        total += (abs(x[i] - y[i]) / largest) ** p
    return float(largest * total ** (1 / p))

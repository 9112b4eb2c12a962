"""Points in single precision, in which BLAS measures pairs several times as fast.

|x - y|^2 = |x|^2 - 2 x.y + |y|^2 is then rough. Whatever its error could decide is measured again
in double precision, so that no answer depends on it.
"""

import numpy as np
from numpy.typing import NDArray

from patternscreen.core.arrays import Matrix

Singles = NDArray[np.float32]

# Covers products too small for single precision.
LEAST_ERROR = 1e-30
_POINTS_FOR_THE_MIDDLE = 64


class Frame:
    """Moves typical points near zero, where precision is best, and the farthest to within 1."""

    def __init__(self, points: Matrix) -> None:
        some = np.sort(points[:: 1 + len(points) // _POINTS_FOR_THE_MIDDLE], axis=0)
        self._middle = some[len(some) // 2]
        # A power of two scales without rounding.
        self.unit = float(np.ldexp(1.0, np.frexp(np.abs(points - self._middle).max())[1]))
        # A rough square is off by at most this times |x|^2 + |y|^2.
        self.error = (points.shape[1] + 8) * float(np.finfo(np.float32).eps)

    def place(self, points: Matrix) -> Matrix:
        return np.ascontiguousarray((points - self._middle) / self.unit)

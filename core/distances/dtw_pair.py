"""DTW of one pair with no window, in all the lanes.

Each lane takes a stretch of y. It runs one sweep behind the lane before it, and so can carry on
along the same rows from where that one left off.
"""

import numpy as np

from patternscreen.core.arrays import Floats, Ints, Matrix
from patternscreen.core.distances.dtw_sweep import ROWS, column, first_row, origin
from patternscreen.core.distances.lanes import LANES, load_row, shift, splat
from patternscreen.core.kernels import kernel


@kernel
def fill_pair_by_pair(x: Floats, x_starts: Ints, y: Floats, y_starts: Ints, out: Matrix) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = _warp_pair(
                x[x_starts[i] : x_starts[i + 1]], y[y_starts[j] : y_starts[j + 1]]
            )


@kernel
def _warp_pair(x: Floats, y: Floats) -> float:
    first, width = first_row(len(x)), -(-len(y) // LANES)
    last_lane = (len(y) - 1) // width
    stretches, above = np.empty((width, LANES)), np.empty((width, LANES))
    delayed = np.empty((len(x) - first + last_lane * ROWS, LANES))
    for member in range(LANES):
        for j in range(width):
            stretches[j, member], above[j, member] = y[min(member * width + j, len(y) - 1)], np.inf
        for row in range(len(delayed)):
            i = first + row - member * ROWS
            delayed[row, member] = x[i] if 0 <= i < len(x) else np.inf
    lefts, no_wall = (splat(np.inf), splat(np.inf), splat(np.inf), splat(np.inf)), above[:0]
    for row in range(0, len(delayed), ROWS):
        i = first + row
        rows = (
            load_row(delayed, row),
            load_row(delayed, row + 1),
            load_row(delayed, row + 2),
            load_row(delayed, row + 3),
        )
        lefts = (
            shift(lefts[0], origin(x, i)),
            shift(lefts[1], origin(x, i + 1)),
            shift(lefts[2], origin(x, i + 2)),
            shift(lefts[3], origin(x, i + 3)),
        )
        for j in range(width):
            lefts = column(rows, lefts, stretches, no_wall, above, i, j, range(ROWS))
    return float(above[(len(y) - 1) % width, last_lane])

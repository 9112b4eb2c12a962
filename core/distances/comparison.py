"""Compares every item of x with every item of y, by any distance in the table."""

from collections.abc import Callable, Mapping, Sequence
from threading import Lock
from typing import Any

import numpy as np

from patternscreen.core.arrays import IntMatrix, Matrix
from patternscreen.core.distances import tiles
from patternscreen.core.distances.forest import read_trees
from patternscreen.core.distances.grids import check_same_shape, read_grids
from patternscreen.core.distances.items import check_vectors, read_sequences, read_unchecked
from patternscreen.core.distances.measurer import Measurer
from patternscreen.core.distances.result import Unconverged
from patternscreen.core.distances.table import ItemKind, find_distance
from patternscreen.core.distances.tiles import ReportProgress
from patternscreen.core.errors import InputError

_READERS: dict[ItemKind, Callable[[Any, str], Any]] = {
    ItemKind.VECTOR: read_unchecked,
    ItemKind.SEQUENCE: read_sequences,
    ItemKind.GRID: read_grids,
    ItemKind.TREE: read_trees,
}


def pairwise(x: Any, y: Any = None, *, metric: str, threads: int = 1, **options: Any) -> Matrix:
    """The matrix of distances, len(x) by len(y). Without y, x is compared with itself.

    `metric` names a row of DISTANCES, which says what the items and options are.
    Raises InputError for items or options that the metric cannot take, and for an iteration that
    does not converge, since a bare matrix could not say so.
    """
    comparison = Comparison(x, y, metric, options, may_defer=True)
    matrix = comparison.matrix(threads)
    comparison.require_convergence()
    return matrix


def nearest(
    x: Any,
    y: Any = None,
    *,
    metric: str,
    k: int,
    exclude_self: bool = False,
    threads: int = 1,
    **options: Any,
) -> tuple[IntMatrix, Matrix]:
    """The indices and distances of the k smallest entries in each row of `pairwise`.

    Nearest first, and the lower index first among equals. The matrix is never held in memory.
    Without y, each item is among its own nearest unless `exclude_self`.
    """
    comparison = Comparison(x, y, metric, options, may_defer=True)
    found = comparison.nearest(k, exclude_self, threads)
    comparison.require_convergence()
    return found


class Comparison:
    """Checked items and options. Making one measures nothing and loads no kernel.

    With `may_defer`, a bad value may be refused only while measuring, where that saves a pass.
    """

    def __init__(
        self, x: Any, y: Any, metric: str, options: Mapping[str, Any], may_defer: bool = False
    ) -> None:
        self.distance = find_distance(metric)
        self.options = self.distance.read_options(options)
        kind = self.distance.item
        read = _READERS[kind]
        self.x = read(x, "x")
        self.y = self.x if y is None else read(y, "y")
        if kind is ItemKind.VECTOR:
            check_vectors(self.x, self.y, may_defer)
        elif kind is ItemKind.GRID:
            check_same_shape(self.x, self.y)
        self.shape = len(self.x), len(self.y)
        # Of every pair on one core. The matrix of x against itself takes half as long.
        self.estimated_seconds = self.distance.estimate_seconds(self.x, self.y, **self.options)
        self.unconverged: Sequence[Unconverged] = ()

    def matrix(self, threads: int = 1, report_progress: ReportProgress | None = None) -> Matrix:
        measurer, seconds, is_symmetric = self._measurer(), self.estimated_seconds, self.x is self.y
        if is_symmetric:
            pieces = tiles.triangle(len(self.x), seconds / 2, threads, measurer.grain)
        elif tiles.is_worth_cutting(seconds, threads):
            pieces = tiles.rectangle(*self.shape, seconds, threads, measurer.grain)
        else:
            return measurer.block(slice(0, self.shape[0]), slice(0, self.shape[1]))
        matrix = np.zeros(self.shape)

        def fill(rows: slice, columns: slice) -> None:
            matrix[rows, columns] = block = measurer.block(rows, columns)
            if is_symmetric:
                matrix[columns, rows] = block.T

        tiles.run(fill, pieces, threads, report_progress)
        return matrix

    def check_neighbours(self, k: int, exclude_self: bool) -> None:
        if exclude_self and self.x is not self.y:
            raise InputError("exclude_self applies only when y is left out.", "/exclude_self")
        candidates = len(self.y) - exclude_self
        if not 1 <= k <= candidates:
            raise InputError(f"k must be from 1 to {candidates}, the number of candidates.", "/k")

    def nearest(
        self,
        k: int,
        exclude_self: bool = False,
        threads: int = 1,
        report_progress: ReportProgress | None = None,
    ) -> tuple[IntMatrix, Matrix]:
        from patternscreen.core.distances import shortlist

        self.check_neighbours(k, exclude_self)
        kept = k + exclude_self
        indices, distances = shortlist.empty(len(self.x), kept)
        measurer, merging = self._measurer(), Lock()

        def search(rows: slice, columns: slice) -> None:
            found_indices, found_distances = measurer.nearest(rows, columns, kept)
            with merging:
                merged = shortlist.in_order(
                    np.hstack([indices[rows], found_indices]),
                    np.hstack([distances[rows], found_distances]),
                )
                indices[rows], distances[rows] = (each[:, :kept] for each in merged)

        pieces = tiles.rectangle(*self.shape, self.estimated_seconds, threads, measurer.grain)
        tiles.run(search, pieces, threads, report_progress)
        return _without_self(indices, distances) if exclude_self else (indices, distances)

    def require_convergence(self) -> None:
        if self.unconverged:
            pair = self.unconverged[0]
            raise InputError(
                f"The distance from x[{pair.x}] to y[{pair.y}] did not converge in "
                f"{pair.iterations:,} iterations. Raise the tolerance or choose another algorithm.",
                "/options/tolerance",
            )

    def _measurer(self) -> Measurer:
        measurer = self.distance.measurer(self.x, self.y, **self.options)
        self.unconverged = measurer.unconverged
        return measurer


def _without_self(indices: IntMatrix, distances: Matrix) -> tuple[IntMatrix, Matrix]:
    is_dropped = indices == np.arange(len(indices))[:, None]
    # An item with many exact copies may be missing from its own list.
    is_dropped[~is_dropped.any(axis=1), -1] = True
    shape = len(indices), -1
    return indices[~is_dropped].reshape(shape), distances[~is_dropped].reshape(shape)

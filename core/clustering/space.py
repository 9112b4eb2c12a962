"""The points to be clustered, as coordinates and as distances, whichever were given."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import squareform

from patternscreen.core.arrays import Ints, Matrix, Vector
from patternscreen.core.clustering import neighbours
from patternscreen.core.clustering.options import EMBEDDED_AXES, MAX_SILHOUETTE_POINTS
from patternscreen.core.clustering.scaling import classical_scaling
from patternscreen.core.clustering.silhouette import silhouette
from patternscreen.core.distances import pairwise

_BLOCK_ROWS = 256


class Space:
    """Made from Euclidean points or from a square matrix. The other is worked out if needed."""

    def __init__(self, points: Matrix | None = None, distances: Matrix | None = None) -> None:
        self.is_euclidean = points is not None
        if points is not None:
            self.coordinates = points
        if distances is not None:
            self.distances = distances

    def __len__(self) -> int:
        return len(self.coordinates if self.is_euclidean else self.distances)

    @cached_property
    def coordinates(self) -> Matrix:
        return classical_scaling(self.distances, EMBEDDED_AXES)

    @cached_property
    def distances(self) -> Matrix:
        return pairwise(self.coordinates, metric="euclidean")

    def between(self, rows: Ints, columns: Ints) -> Matrix:
        if self.is_euclidean:
            return pairwise(self.coordinates[rows], self.coordinates[columns], metric="euclidean")
        return self.distances[np.ix_(rows, columns)]

    def condensed(self) -> Vector:
        """The distances in SciPy's condensed order, at half the memory of the square."""
        count = len(self)
        if not self.is_euclidean or count <= _BLOCK_ROWS:
            return np.asarray(squareform(self.distances, checks=False))
        condensed, end, points = np.empty(count * (count - 1) // 2), 0, np.arange(count)
        for first in range(0, count, _BLOCK_ROWS):
            block = self.between(points[first : first + _BLOCK_ROWS], points[first:])
            for own, row in enumerate(block):
                start, end = end, end + len(row) - own - 1
                condensed[start:end] = row[own + 1 :]
        return condensed

    def nearness(self, radius: float) -> neighbours.Nearness:
        if self.is_euclidean:
            return neighbours.nearness_among(self.coordinates, radius)
        return neighbours.nearness_in(self.distances, radius)

    def radii_holding(self, points: int) -> Vector:
        """For each point, the least radius that holds so many, itself included."""
        rank = min(points, len(self)) - 1
        if self.is_euclidean:
            return neighbours.ranked_distances(self.coordinates, self.coordinates, rank)
        return np.array([np.partition(row, rank)[rank] for row in self.distances])

    def silhouette(self, labels: Ints) -> float | None:
        sample, distances = self._silhouette_sample
        return silhouette(distances, labels[sample])

    def sample(self, most: int) -> tuple[Ints, Matrix]:
        """All points or a random so many, and their distances."""
        if len(self) <= most:
            return np.arange(len(self)), self.distances
        sample = np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))
        if self.is_euclidean:
            return sample, Space(self.coordinates[sample]).distances
        return sample, self.between(sample, sample)

    @cached_property
    def _silhouette_sample(self) -> tuple[Ints, Matrix]:
        return self.sample(MAX_SILHOUETTE_POINTS)

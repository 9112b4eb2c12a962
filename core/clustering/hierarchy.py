"""Agglomerative clustering, with the linkage chosen by cophenetic correlation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from patternscreen.core.arrays import Floats, Ints, Matrix
from patternscreen.core.clustering.agglomeration import agglomerate, cophenetic_correlation, lay_out
from patternscreen.core.clustering.labels import in_order_of_appearance

# A gap between heights below this share of the highest is rounding error.
_NO_GAP = 1e-12


@dataclass(frozen=True)
class Hierarchy:
    """`merges` is SciPy's linkage matrix. The correlation is None if all distances are equal."""

    linkage: str
    merges: Floats
    cophenetic_correlation: float | None

    def cut(self, clusters: int) -> Ints:
        """Undo the last merges. Unlike a cut at a height, this suits ties and inversions too."""
        return cut(self.merges, clusters)

    def partition(self, clusters: int | None) -> tuple[Ints, float | None]:
        """That many clusters, or else those that last over the largest gap between merges, and
        that gap: their lifetime.
        """
        if clusters:
            return self.cut(clusters), None
        heights = np.maximum.accumulate(self.merges[:, 2])
        gaps = np.diff(heights)[::-1]
        if gaps.max(initial=0) <= _NO_GAP * heights[-1]:
            return self.cut(1), None
        return self.cut(2 + int(gaps.argmax())), float(gaps.max())

    def is_tied_at(self, clusters: int) -> bool:
        """Whether the cut into that many keeps one merge and undoes another of the same height."""
        if not 1 < clusters <= len(self.merges):
            return False
        kept, undone = self.merges[-clusters:, 2][:2]
        return math.isclose(kept, undone, rel_tol=_NO_GAP)

    @property
    def leaf_order(self) -> Ints:
        return np.argsort(lay_out(self.merges)[0])


def cut(merges: Floats, clusters: int) -> Ints:
    places, joins = lay_out(merges)
    along_dendrogram = np.append(0, np.cumsum(joins > len(merges) - clusters))
    return in_order_of_appearance(along_dendrogram[places])


def link(distances: Matrix, linkages: Sequence[str]) -> Hierarchy:
    """`best_hierarchy` of a square matrix."""
    return best_hierarchy(squareform(distances, checks=False), linkages)


def best_hierarchy(distances: Floats, linkages: Sequence[str]) -> Hierarchy:
    """The tree that best keeps the condensed `distances`; of equally good ones, the first."""
    trees = [_hierarchy(distances, name) for name in linkages]
    return max(trees, key=lambda tree: round(tree.cophenetic_correlation or 0.0, 12))


def _hierarchy(distances: Floats, name: str) -> Hierarchy:
    merges = agglomerate(distances, math.isqrt(2 * len(distances)) + 1, name)
    correlation = cophenetic_correlation(distances, merges)
    return Hierarchy(name, merges, min(correlation, 1.0) if math.isfinite(correlation) else None)

"""What a caller can choose, and the limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Method = Literal["kmeans", "hierarchical", "dbscan", "evidence_accumulation"]
Linkage = Literal["average", "single", "complete", "weighted", "centroid", "median", "ward"]
Extra = Literal["vat", "mds", "coassociation"]

RESTARTS = 10
EMBEDDED_AXES = 64
MAX_SILHOUETTE_POINTS = 2_000
MAX_LEARNING_POINTS = 1_000
MAX_SCALING_ITERATIONS = 300
SUBSAMPLES = 8


@dataclass(frozen=True)
class Options:
    """What is None is chosen from the points."""

    clusters: int | None = None
    min_clusters: int | None = None
    max_clusters: int | None = None
    linkage: Linkage | None = None
    radius: float | None = None
    min_points: int = 5
    ensemble_size: int = 75
    learned: bool | None = None
    stability: float = 0.9
    dimensions: int = 2
    seed: int = 0
    include: Sequence[Extra] = ()

    def numbers_tried(self) -> range:
        """The numbers of clusters among which k-means chooses."""
        if self.clusters:
            return range(self.clusters, self.clusters + 1)
        fewest = self.min_clusters or 2
        return range(fewest, (self.max_clusters or fewest + 8) + 1)

    def numbers_in_ensemble(self, point_count: int) -> range:
        """The paper's 10 to 30, or fewer where the clusters would hold under three points."""
        most = self.max_clusters or max(min(30, point_count // 3), self.min_clusters or 2)
        return range(self.min_clusters or max(2, min(10, most // 3)), most + 1)

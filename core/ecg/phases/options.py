"""What a caller can choose. The defaults are the paper's, but for `split_steps`."""

from dataclasses import dataclass

from patternscreen.core.clustering.options import Linkage

FEWEST_WINDOWS = 6
# Past this, windows take more beats each.
MOST_WINDOWS = 3_000
MOST_PHASES = 100


@dataclass(frozen=True)
class PhaseOptions:
    lead: str | None = None
    beats_per_window: int = 10
    ensemble_size: int = 75
    max_clusters: int = 30
    linkage: Linkage = "ward"
    clusters: int | None = None
    split_steps: bool = True
    seed: int = 0

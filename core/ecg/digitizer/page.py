"""What became of one page."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from numpy.typing import NDArray

from patternscreen.core.ecg.recording import Recording

Source = Literal["stated", "text", "pulse", "layout", "waves", "assumed"]


class UnreadablePageError(Exception):
    """The page cannot be read with confidence. The message says why, and what to do."""


@dataclass(frozen=True)
class Calibration:
    paper_speed_mm_s: int
    paper_speed_from: Annotated[Source, "`waves` and `assumed` confirm nothing."]
    gain_mm_mv: int
    gain_from: Source
    chest_gain_mm_mv: Annotated[float | None, "Of V1 to V6, where it differs."] = None


@dataclass
class Notes:
    """What the reading of a page takes for granted, and what must keep it from being routine."""

    assumed: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def assume(self, sentence: str) -> None:
        self.assumed.append(sentence)

    def doubt(self, sentence: str) -> None:
        self.doubts.append(sentence)


@dataclass(frozen=True)
class Page:
    """Either a `recording`, or the `reason` why there is none. `evidence` draws the overlay."""

    recording: Recording | None = None
    reason: str | None = None
    layout: str | None = None
    calibration: Calibration | None = None
    # For each lead, the share of it that follows clear ink of its own.
    quality: dict[str, float] = field(default_factory=dict)
    evidence: dict[str, NDArray[Any]] = field(default_factory=dict)

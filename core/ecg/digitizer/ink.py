"""What was written on the paper: the flattened page without its lighting and its grid."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from patternscreen.core.arrays import Mask, Matrix, Vector
from patternscreen.core.ecg.digitizer.grid import NO_GRID, Grid
from patternscreen.core.ecg.digitizer.page import UnreadablePageError
from patternscreen.core.ecg.digitizer.pixels import (
    PIXELS_PER_MM,
    SQUARE_PIXELS,
    Pixels,
    box,
    px,
)

# The level of average paper once the lighting is even. It leaves room for what is brighter.
PAPER = 170
# Darkness runs from 255 - PAPER on paper to 255 on black.
BLACK_LINE = 255 - 0.45 * PAPER
WIDEST_STROKE = box(px(2.2), px(2.2))
# Every page is judged on a sample: each third pixel of each third line.
SAMPLE = np.s_[::3, ::3]
COLOUR_SAMPLES = 60_000
# The trace covers at least this share of any page.
INK_SHARE = 0.003
# In levels below PAPER. Without it, the grain of blank paper would be scaled up into ink.
FAINTEST_INK = 30
# Black must show at least this strongly, whatever the colour of the trace.
LEAST_BLACK = 0.6

# Densities. The thresholds rise to NOISE_MARGIN times what is left of the grid.
LEAST_THRESHOLD = 0.2
LEAST_FAINT_THRESHOLD = 0.08
MOST_THRESHOLD = 0.5
NOISE_MARGIN = 3.0
SOLID = 0.4
DARK_DASHES = 0.35
# In pixels: enough to fade a hairline, and too little to fade a trace.
DASH_BLUR = 1.0

LETTER_HEIGHTS_MM = (2, 5)
WIDEST_WORD_MM = 9
MOST_LETTERS = 3000
FRAME_ZONE_MM = 7
FRAME_PIECE_MM = 30


@dataclass(frozen=True)
class Ink:
    # From 0 on bare paper to about 1 in the middle of the trace.
    density: Pixels
    # The density above which a pixel is more likely ink than a remnant of the grid.
    threshold: float
    # The same for a steep stroke, which the pen draws faster and fainter.
    faint_threshold: float
    # Where the picture shows the ruled part of the page.
    visible: Mask

    def turned(self, quarters: int) -> "Ink":
        """Turned clockwise, and without the frame that could then pass for a row."""
        density, visible = (np.rot90(a, -quarters).copy() for a in (self.density, self.visible))
        first, last = np.flatnonzero(visible.any(axis=1))[[0, -1]]
        for band in (density[: first + px(FRAME_ZONE_MM)], density[last - px(FRAME_ZONE_MM) :]):
            band[_rule(band > self.threshold)] = 0
        return replace(self, density=density, visible=visible)

    def joins(self, upper: int, lower: int) -> Mask:
        """The columns in which, halfway between two baselines, ink runs from one to the other."""
        between = self.marked[upper + px(2) : max(0, lower - px(2))]
        if not len(between):
            return np.zeros(self.marked.shape[1], bool)
        _, labels = cv2.connectedComponents(between)
        spanning = np.intersect1d(labels[0], labels[-1])
        return np.isin(labels[len(labels) // 2], spanning[spanning > 0])

    @cached_property
    def by_column(self) -> Pixels:
        """The density as paths read it: transposed, and with letters made too faint to tempt."""
        return cv2.transpose(_with_faint_letters(self.density, self.threshold))

    @cached_property
    def marked(self) -> Pixels:
        """1 where there is ink."""
        return np.asarray(self.density > self.threshold).view(np.uint8)


def find_ink(rgb: Pixels, grid: Grid) -> Ink:
    flat = grid.flatten(rgb)
    in_picture = np.zeros(flat.shape[:2], np.uint8)
    cv2.fillPoly(in_picture, [grid.outline(rgb.shape).round().astype(np.int32)], (1,))
    ruled_box = np.outer(grid.paper.any(axis=1), grid.paper.any(axis=0))
    visible, paper = (
        _enlarged(squares) & in_picture.view(bool) for squares in (ruled_box, grid.paper)
    )
    if not paper[SAMPLE].any():
        raise UnreadablePageError(NO_GRID)
    if _is_light_on_dark(flat[SAMPLE][paper[SAMPLE], 1]):
        flat = cv2.bitwise_not(flat)

    even = cv2.divide(flat, _lighting(flat), scale=PAPER)
    weights = _ink_weights(even[SAMPLE][paper[SAMPLE]])
    darkness = cv2.transform(even, np.append(-weights, PAPER * weights.sum() + 255 - PAPER)[None])
    strokes = _strokes(darkness, grid) * in_picture
    noise, level = _levels(strokes, paper)
    if grid.is_ruled and max(_dashes(strokes)) > DARK_DASHES * level:
        # A fax breaks grey lines into black dashes, which do not repeat until they are blurred.
        strokes = _strokes(cv2.GaussianBlur(darkness, (0, 0), DASH_BLUR), grid) * in_picture
        strokes -= np.minimum(strokes, int(max(_dashes(strokes))))
        noise, level = _levels(strokes, paper)
    remnants = NOISE_MARGIN * noise / level
    threshold, faint_threshold = np.clip(
        remnants, [LEAST_THRESHOLD, LEAST_FAINT_THRESHOLD], MOST_THRESHOLD
    ).tolist()
    return Ink(strokes * np.float32(1 / level), threshold, faint_threshold, visible)


def _strokes(darkness: Pixels, grid: Grid) -> Pixels:
    unruled = _without_ruling(darkness) if grid.is_ruled else darkness
    return cv2.morphologyEx(unruled, cv2.MORPH_TOPHAT, WIDEST_STROKE)


def _levels(strokes: Pixels, paper: Mask) -> tuple[float, float]:
    """Of what is left of the grid, and of the trace."""
    noise, level = np.percentile(strokes[SAMPLE][paper[SAMPLE]], [85, 100 * (1 - INK_SHARE)])
    return float(noise), max(float(level), FAINTEST_INK)


def _dashes(strokes: Pixels) -> list[float]:
    """What is left on the darkest tenth of a usual bold line, upright and level."""
    darkest = (np.percentile(lines[::13], 90, axis=0) for lines in (strokes, strokes.T))
    return [float(np.median(d.reshape(-1, SQUARE_PIXELS), axis=0).max()) for d in darkest]


def _enlarged(squares: Mask) -> Mask:
    return squares.repeat(SQUARE_PIXELS, axis=1).repeat(SQUARE_PIXELS, axis=0)


def _is_light_on_dark(levels: Pixels) -> bool:
    darkest, typical, brightest = np.percentile(levels[::7], [0.5, 50, 99.5])
    return bool(typical < 80 and brightest - typical > 2 * (typical - darkest))


def _lighting(flat: Pixels) -> Pixels:
    scale = 1 / PIXELS_PER_MM
    millimetres = cv2.resize(flat, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # The closing keeps dense ink, such as fibrillation, from passing for a shadow.
    bare = cv2.medianBlur(cv2.morphologyEx(millimetres, cv2.MORPH_CLOSE, box(3, 3)), 5)
    # Whatever is too wide for a stroke is lighting too: a shadow, a redaction, the table.
    wide = cv2.morphologyEx(flat, cv2.MORPH_CLOSE, WIDEST_STROKE)
    return cv2.max(cv2.min(cv2.resize(bare, flat.shape[1::-1]), wide), (20, 20, 20, 0))


def _ink_weights(samples: Pixels) -> Vector:
    """The mix of red, green and blue that shows the ink best against the grid (Fisher's)."""
    colours = PAPER - samples[:: 1 + len(samples) // COLOUR_SAMPLES].astype(np.float64)
    colours -= np.median(colours, axis=0)
    weights = np.ones(3) / 3
    # Ink is what is both dark and unlike the paper and its grid.
    whitened = colours @ np.linalg.inv(_spread(colours))
    darkness = np.einsum("ij,ij->i", whitened, colours) * (colours.min(axis=1) > -10)
    for _ in range(2):
        bare_limit, ink_limit = np.percentile(darkness, [95, 100 * (1 - 2 * INK_SHARE)])
        ink = colours[darkness >= ink_limit].mean(axis=0)
        direction = np.linalg.solve(_spread(colours[darkness <= bare_limit]), ink)
        if direction @ ink <= 1e-9:
            break
        weights = direction * min(ink.max(), 0.85 * PAPER) / (direction @ ink)
        darkness = colours @ weights
    # Beside a coloured trace, the black labels and calibration pulse must still show.
    return np.asarray(weights + max(0, LEAST_BLACK - weights.sum()) / 3)


def _spread(colours: Matrix) -> Matrix:
    """Widened, since compression blurs colour and small differences of hue mean little."""
    covariance = colours.T @ colours / len(colours)
    return np.asarray(covariance + (0.02 * np.trace(covariance) + 4) * np.eye(3))


def _without_ruling(darkness: Pixels) -> Pixels:
    ruling = _ruling(darkness)
    rest = cv2.divide(cv2.subtract(darkness, ruling), cv2.bitwise_not(ruling), scale=PAPER)
    # A line as black as the ink, as on a fax, takes the trace with it wherever they cross.
    hidden = ruling > BLACK_LINE
    if not hidden.any():
        return rest
    return np.where(hidden, cv2.morphologyEx(rest, cv2.MORPH_CLOSE, box(7, 7)), rest)


def _ruling(darkness: Pixels) -> Pixels:
    """The grid alone: what repeats from square to square.

    Repeats along a line follow that line's own weight, but would take in a flat baseline or a
    tall QRS as well. So a line may be no darker than its like in the squares to either side.
    """
    estimates = []
    for along, beside in ((0, 1), (1, 0)):
        lines = _median_of_five(*_neighbours(darkness, along, (-2, -1, 0, 1, 2)))
        far_left, left, right, far_right = _neighbours(lines, beside, (-2, -1, 1, 2))
        limit = cv2.min(cv2.max(left, right), cv2.max(far_left, far_right))
        estimates.append(cv2.min(lines, cv2.dilate(limit, box(3, 3))))
    return cv2.max(*estimates)


def _neighbours(picture: Pixels, axis: int, offsets: tuple[int, ...]) -> list[Pixels]:
    """The picture moved by whole squares. At an edge, squares further in stand in."""
    count = picture.shape[axis] // SQUARE_PIXELS
    shape = (count, -1) if axis == 0 else (len(picture), count, SQUARE_PIXELS)
    moved = []
    for offset in offsets:
        squares = np.arange(count) + offset
        beyond = (squares < 0) | (squares >= count)
        squares[beyond] -= np.sign(offset) * (2 * max(offsets) + 1)
        moved.append(picture.reshape(shape).take(squares, axis, mode="clip").reshape(picture.shape))
    return moved


def _median_of_five(a: Pixels, b: Pixels, c: Pixels, d: Pixels, e: Pixels) -> Pixels:
    low = cv2.max(cv2.min(a, b), cv2.min(c, d))
    high = cv2.min(cv2.max(a, b), cv2.max(c, d))
    return cv2.max(cv2.min(low, high), cv2.min(cv2.max(low, high), e))


def _rule(inked: Mask) -> Mask:
    """A straight line along most of the page. A level trace is broken by its waves."""
    thick = cv2.dilate(inked.view(np.uint8), box(3, 3))
    straight = cv2.morphologyEx(thick, cv2.MORPH_OPEN, box(px(FRAME_PIECE_MM), 1))
    unbroken = cv2.morphologyEx(straight.max(axis=0)[None], cv2.MORPH_OPEN, box(px(80), 1))
    return np.asarray((cv2.dilate(straight, box(px(2), 3)) > 0) & (unbroken.mean() > 0.6))


def _with_faint_letters(density: Pixels, threshold: float) -> Pixels:
    """Letters are not erased, since a piece of a broken trace may look like one."""
    solid = np.asarray(density > max(SOLID, threshold)).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    _, _, widths, heights, areas = stats.T
    lowest, highest = map(px, LETTER_HEIGHTS_MM)
    is_small = (heights > lowest) & (heights < highest) & (widths < px(WIDEST_WORD_MM))
    faded = density.copy()
    for label in np.flatnonzero(is_small & (4 * areas > widths * heights))[:MOST_LETTERS]:
        x, y, width, height, _ = stats[label]
        around = np.s_[max(0, y - 2) : y + height + 2, max(0, x - 2) : x + width + 2]
        letter = cv2.dilate((labels[around] == label).view(np.uint8), box(3, 3)) > 0
        faded[around][letter] = threshold
    return faded

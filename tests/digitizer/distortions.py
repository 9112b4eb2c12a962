"""What scanners, fax machines and phones do to a page. Each returns the file that they save."""

import cv2
import numpy as np
from PIL import Image

from tests.digitizer.renderer import encode


def scan(page, random):
    page = _tilted(page, random.uniform(-2, 2), np.zeros((4, 2)), (250, 250, 250))
    page = _noisy(cv2.GaussianBlur(page, (0, 0), random.uniform(0.3, 0.7)), 3, random)
    return encode(page, "JPEG", quality=int(random.integers(70, 92)))


def fax(page, random):
    grey = cv2.cvtColor(_tilted(page, random.uniform(-1, 1), 0, (255,) * 3), cv2.COLOR_RGB2GRAY)
    return encode(Image.fromarray(_noisy(grey, 18, random) > 165), "TIFF", compression="group4")


def photo(page, random):
    """On a table, in perspective, curled, unevenly lit and with a colour cast."""
    table = random.integers(40, 170, 3).tolist()
    corners = random.uniform(-1, 1, (4, 2)) * 0.04 * np.array(page.shape[1::-1])
    page = _curled(_tilted(page, random.uniform(-6, 6), corners, table), random)
    light = _smooth_field(random.uniform(0.55, 1, (3, 4)), page.shape)[..., None]
    page = page * light * random.uniform(0.85, 1, 3).astype(np.float32)
    page = page.clip(0, 255).astype(np.uint8)
    page = _noisy(cv2.GaussianBlur(page, (0, 0), random.uniform(0.4, 0.9)), 4, random)
    return encode(page, "JPEG", quality=int(random.integers(65, 90)))


def _tilted(page, degrees, corner_shifts, background):
    height, width = page.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = (corners + corner_shifts) @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].T
    moved += 10 - moved.min(axis=0)
    homography = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    size = (moved.max(axis=0) + 10).astype(int).tolist()
    return cv2.warpPerspective(
        page, homography, size, flags=cv2.INTER_CUBIC, borderValue=background
    )


def _curled(page, random):
    y, x = np.indices(page.shape[:2], np.float32)
    dx, dy = (_smooth_field(random.normal(0, 0.003 * x.max(), (2, 4)), page.shape) for _ in "xy")
    return cv2.remap(page, x + dx, y + dy, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _smooth_field(knots, shape):
    return cv2.resize(knots.astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _noisy(page, deviation, random):
    noise = deviation * random.standard_normal(page.shape, np.float32)
    return np.clip(page + noise, 0, 255).astype(np.uint8)

"""The spatial prior: neighbouring pixels tend to share a label, and objects are solid.

All maps are (H, W) uint8: log odds as in `evidence`, and masks of 0 and 255.
"""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, clip, greater, inline, kernel, lesser, square
from vidmixlib.foreground.evidence import EVEN, HIGHEST, NAT, Evidence

_PERSISTENCE = 0.5  # nats in favour of a pixel's last label
_COUPLING = 4.0  # nats from a neighbourhood that is all of one mind
_OWN = 0.6  # the weight of a pixel's own log odds beside that
_IN_SHADOW = -2  # the highest log odds in a cast shadow
_WIDE = 9  # pixels that must agree where the scenery stirs
_BRIDGE = 9  # pixels: narrower gaps in an object are closed, where something has changed
_HOLE = 0.1  # of its object: a smaller hole is filled
_DEPTH = 3  # pixels in from an outline at which an object is pure
_HALF = 0.42  # of the largest difference so far in: a pixel of the outline with this much is half covered
_MIN_AREA = 4  # pixels


def above(values: np.ndarray, threshold: float) -> np.ndarray:
    """255 where a map exceeds a threshold."""
    return _above(values, int(threshold))  # OpenCV would wake its threads for this


def widened(mask: np.ndarray, side: int) -> np.ndarray:
    """A mask dilated by a square."""
    return cv2.dilate(mask, square(side))


def likely(log_odds: np.ndarray) -> np.ndarray:
    """255 where the odds are better than even."""
    return above(log_odds, EVEN)


def discount_shadows(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The log odds once cast shadows are allowed for, and the mask of those: cores with their outer rims."""
    if not cv2.hasNonZero(evidence.core):
        return evidence.log_odds, evidence.core
    core = evidence.core & above(cv2.blur(evidence.core, (3, 3)), 255 * 2.5 / 9)
    shaded = widened(core, 3) & evidence.rim
    # A rim with changed pixels all round it may as well be part of an object, so its neighbours decide.
    cast = shaded & (core | widened(~evidence.unexplained, 3))
    ceiling = ~shaded | EVEN
    ceiling -= cast & -_IN_SHADOW * NAT
    return cv2.min(evidence.log_odds, ceiling), cast


def stark(log_odds: np.ndarray) -> np.ndarray:
    """255 where a pixel differs so much that it needs no neighbours, which is how small objects are found."""
    return above(log_odds, EVEN + NAT * HIGHEST)


def smooth(log_odds: np.ndarray, last_mask: np.ndarray, stirring: np.ndarray) -> np.ndarray:
    """One mean-field step of an Ising prior, started from the local mean."""
    x, y, width, height = cv2.boundingRect(stirring)
    if width:
        near = np.s_[max(y - _WIDE, 0) : y + height + _WIDE, max(x - _WIDE, 0) : x + width + _WIDE]
        log_odds = log_odds.copy()
        log_odds[near] = cv2.min(log_odds[near], cv2.blur(log_odds[near], (_WIDE, _WIDE)) | ~stirring[near])
    return _mean_field(log_odds, last_mask)


def solidify(mask: np.ndarray, unexplained: np.ndarray, cast: np.ndarray) -> np.ndarray:
    """The mask with gaps bridged, specks dropped, and the holes filled that are small beside their object."""
    support: np.ndarray = cv2.morphologyEx(unexplained | mask, cv2.MORPH_CLOSE, square(3))
    unshaded = ~(cast | (widened(cast, 3) & ~unexplained))  # nor the strip of ground between it and the next
    mask = mask | (cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(_BRIDGE)) & support & unshaded)
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    kept = []
    for index, outline in enumerate(outlines):
        parent = family[0, index, 3]
        if areas[index] >= (_MIN_AREA if parent < 0 else max(_MIN_AREA, areas[parent] * _HOLE)):
            kept.append(outline)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, 255, cv2.FILLED)


def occupied(mask: np.ndarray, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where there are objects or their shadows, and the wider region where the background must not learn."""
    changed = mask | cv2.medianBlur(unexplained, 3)
    return changed, widened(changed, 5)


@kernel
def coverage(mask: np.ndarray, planes: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The mask with each pixel of its outline scaled by how much of it the object seems to cover.

    Blur and compression spread an object's colour past its edge, where it is still enough to count as a
    change. Such a pixel differs from the background much less than those further in do.
    """
    height, width = mask.shape
    covered, rim = mask.copy(), np.empty(width, np.uint8)
    for y in range(1, height - 1):
        found = np.uint8(0)
        for x in range(width - 2):
            inner = mask[y, x] & mask[y, x + 2] & mask[y - 1, x + 1] & mask[y + 1, x + 1]
            rim[x] = mask[y, x + 1] & ~inner
            found |= rim[x]
        for x in range(1, width - 1 if found else 0):
            if not rim[x - 1]:
                continue
            dy = int(mask[y + 1, x] > 0) - int(mask[y - 1, x] > 0)  # inwards
            dx = int(mask[y, x + 1] > 0) - int(mask[y, x - 1] > 0)
            i, j = y + _DEPTH * dy, x + _DEPTH * dx
            if not (_DEPTH <= i < height - _DEPTH and _DEPTH <= j < width - _DEPTH):
                continue
            r = _DEPTH - 1
            if not mask[i, j] & mask[i - r, j] & mask[i + r, j] & mask[i, j - r] & mask[i, j + r]:
                continue  # too thin to have an inside
            own = deepest = gap_at(planes, picture, y, x)
            for step in range(1, _DEPTH + 1):
                deepest = greater(deepest, gap_at(planes, picture, y + step * dy, x + step * dx))
            covered[y, x] = np.int32(lesser(F(EVEN / _HALF) * (own + F(1)) / (deepest + F(1)), F(255)))
    return covered


@inline
def gap_at(planes: np.ndarray, picture: np.ndarray, y: int, x: int) -> float:
    """The summed difference in luma and chroma between two pictures (3, H, W) at one pixel."""
    return (
        abs(planes[0, y, x] - picture[0, y, x])
        + abs(planes[1, y, x] - picture[1, y, x])
        + abs(planes[2, y, x] - picture[2, y, x])
    )


@kernel
def _above(values: np.ndarray, threshold: int) -> np.ndarray:
    mask, limit = np.empty(values.shape, np.uint8), np.uint8(lesser(threshold, 255))
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            mask[y, x] = 255 if values[y, x] > limit else 0
    return mask


@inline
def _blur_row(image: np.ndarray, y: int, columns: np.ndarray, row: np.ndarray) -> None:
    """Set `row` (W,) to 16 times row y of the 3x3 binomial blur. `columns` (W + 2,) is scratch."""
    height, width = image.shape
    upper, middle, lower = image[greater(y - 1, 0)], image[y], image[lesser(y + 1, height - 1)]
    for x in range(width):
        columns[x + 1] = upper[x] + 2 * middle[x] + lower[x]
    columns[0], columns[width + 1] = columns[1], columns[width]
    for x in range(width):
        row[x] = columns[x] + 2 * columns[x + 1] + columns[x + 2]


@kernel
def _mean_field(log_odds: np.ndarray, last_mask: np.ndarray) -> np.ndarray:
    height, width = log_odds.shape
    labels, smoothed = np.empty_like(log_odds), np.empty_like(log_odds)
    columns, row = np.empty(width + 2, np.uint16), np.empty(width, np.uint16)
    for y in range(height):
        _blur_row(log_odds, y, columns, row)
        for x in range(width):  # a byte that saturates at one nat either way stands in for tanh
            label = F(EVEN) + (F(row[x]) - F(16 * EVEN)) * F(EVEN / NAT / 16)
            label += F(_PERSISTENCE) * (F(last_mask[y, x]) - F(EVEN))
            labels[y, x] = np.int32(clip(label, F(0), F(255)))
    for y in range(height):
        _blur_row(labels, y, columns, row)
        for x in range(width):
            pull = (F(row[x]) - F(16 * EVEN)) * F(_COUPLING * NAT / EVEN / 16)
            smoothed[y, x] = np.int32(F(EVEN + 0.5) + F(_OWN) * (F(log_odds[y, x]) - F(EVEN)) + pull)
    return smoothed

"""Bars, date stamps, logos and tickers: whatever is fixed to the frame, and so would match every scene."""

from collections import deque

import cv2
import numpy as np

from vidmixlib.alignment.kernels import kernel

_BLACK = 10  # grey level
_REMEMBERED = 20  # different pictures that vote on what is fixed
_ALIKE = 0.35  # pictures that correlate more than this count as one
_LARGEST_OVERLAY = 0.35  # share of the frame; anything larger that stays put is the scene


class OverlayFinder:
    """Finds the detail that stays in place while the rest of the picture is replaced."""

    def __init__(self) -> None:
        self._details: deque[tuple[np.ndarray, float]] = deque(maxlen=_REMEMBERED)  # with their norms
        self._clear: np.ndarray | None = None  # until another picture is remembered

    def observe(self, thumbnail: np.ndarray) -> None:
        """Remember an (h, w, 3) uint8 picture, unless it is plain or resembles one already held."""
        grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32)
        inside = inside_bars(thumbnail).astype(np.float32)
        detail = inside * (grey - cv2.blur(grey * inside, (5, 5)) / (cv2.blur(inside, (5, 5)) + 1e-6))
        detail /= np.sqrt(cv2.blur(detail**2, (5, 5)) + 16)
        norm = cv2.norm(detail)
        if norm**2 > 0.03 * detail.size and all(
            np.vdot(detail, held) < _ALIKE * norm * held_norm for held, held_norm in reversed(self._details)
        ):
            self._details.append((detail, norm))
            self._clear = None

    def clear_pixels(self, shape: tuple[int, ...]) -> np.ndarray:
        """(h, w) uint8: 0 under an overlay, 1 elsewhere."""
        if self._clear is None:
            self._clear = self._vote(shape)
        return self._clear

    def _vote(self, shape: tuple[int, ...]) -> np.ndarray:
        clear, count = np.ones(shape[:2], np.uint8), len(self._details)
        if count < 2:
            return clear
        details = np.array([detail for detail, _ in self._details])
        # The mean product over all pairs of pictures is near 1 on an overlay and near 0 by chance.
        products = (details.sum(0) ** 2 - (details**2).sum(0)) / (count * (count - 1))
        fixed = (cv2.blur(products, (5, 3)) > 0.28 + 1.1 / count).astype(np.uint8)
        fixed = cv2.morphologyEx(fixed, cv2.MORPH_CLOSE, np.ones((7, 9), np.uint8))
        fixed = cv2.dilate(fixed, np.ones((3, 5), np.uint8))
        return clear - fixed if fixed.mean() < _LARGEST_OVERLAY else clear


def inside_bars(thumbnail: np.ndarray) -> np.ndarray:
    """(h, w) uint8: 0 on the black bars round an (h, w, 3) uint8 picture, 1 on the picture."""
    height, width = thumbnail.shape[:2]
    inside = np.zeros((height, width), np.uint8)
    top, left = bar_widths(thumbnail)
    inside[top : height - top, left : width - left] = 1
    return inside


@kernel
def bar_widths(thumbnail: np.ndarray) -> tuple[int, int]:
    """The thickness of the bars above and below, and of those at the sides."""
    top = _bar_rows(thumbnail[:, :, 1])
    left = _bar_rows(thumbnail[top : len(thumbnail) - top, :, 1].T)
    return top or _bar_rows(thumbnail[:, left : thumbnail.shape[1] - left, 1]), left


@kernel
def _bar_rows(green: np.ndarray) -> int:
    """Bars come in equal pairs, may carry subtitles, and end in a straight edge. A night sky does not."""
    rows = 0
    while rows < 0.37 * len(green) and max(_lit(green[rows]), _lit(green[-1 - rows])) < 0.5:
        rows += 1
    if rows == 0 or rows >= 0.37 * len(green):
        return 0
    before = min(_lit(green[max(rows - 2, 0)]), _lit(green[-1 - max(rows - 2, 0)]))
    after = max(_lit(green[rows + 1]), _lit(green[-2 - rows]))
    return rows + 1 if after - before > 0.6 else 0  # the edge row is part bar and part picture


@kernel
def _lit(row: np.ndarray) -> float:
    count = 0
    for value in row:
        count += value > _BLACK
    return count / len(row)

"""Bars, date stamps, logos and studio layouts: what is fixed to the frame would match every scene."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.alignment.warps import moved

_BLACK = 10  # grey level
_REMEMBERED = 20  # different pictures that vote on what is fixed
_ALIKE = 0.35  # pictures that correlate more than this count as one
_LARGEST_OVERLAY = 0.35  # share of the frame; anything larger that stays put is the scene
_STRIDE = 8  # samples between those that vote
_FIXED = 12  # grey levels; a pixel of a layout never varies by this much
_SMALLEST_WINDOW = 0.12  # share of the frame; a smaller one, such as a speaker's beside slides, is no subject


class _Layout(NamedTuple):
    """A fixed picture with a window in it."""

    picture: np.ndarray  # (2h, 2w, 3) uint8
    fixed: np.ndarray  # (2h, 2w) uint8: 1 on those pixels round the window that never change
    window: tuple[int, int, int, int]  # x, y, width and height

    def surrounds(self, thumbnail: np.ndarray) -> bool:
        return sum(cv2.mean(cv2.absdiff(thumbnail, self.picture), self.fixed)) < _FIXED

    def enlarged(self, thumbnail: np.ndarray) -> tuple[np.ndarray, np.ndarray, Pose]:
        """The window at the thumbnail's size; which model pixels it fills; and the frame's pose on it."""
        x, y, width, height = self.window
        zoom = min(thumbnail.shape[1] / width, thumbnail.shape[0] / height)
        middle = complex(x + (width - 1) / 2, y + (height - 1) / 2) - centre(self.fixed.shape)
        inside = np.zeros_like(self.fixed)
        inside[y : y + height, x : x + width] = 1
        picture, inside = (moved(image, Pose(zoom, -zoom * middle)) for image in (thumbnail, inside))
        return picture, _halved(inside), Pose(zoom, -zoom * middle / 2)


class OverlayFinder:
    """Finds the detail that stays in place while the rest of the picture is replaced."""

    def __init__(self) -> None:
        self._details: deque[tuple[np.ndarray, float]] = deque(maxlen=_REMEMBERED)  # with their norms
        self._clear: np.ndarray | None = None  # until another picture is remembered
        self._layouts: deque[_Layout] = deque(maxlen=4)

    def observe(self, thumbnails: np.ndarray) -> None:
        """Look at a few seconds of (n, 2h, 2w, 3) uint8 pictures."""
        voters = thumbnails[::_STRIDE]
        for thumbnail in voters:
            self._remember(thumbnail)
        if layout := _find_layout(voters):
            self._layouts.appendleft(layout)

    def uncover(self, thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Enlarge, in place, the window of any thumbnail that has a layout round it.

        Returns (n, h, w) uint8, 0 under an overlay and 1 elsewhere; and (n, 2) the pose of each whole frame
        on its thumbnail as it now is, in model pixels.
        """
        if self._clear is None:
            self._clear = _halved(self._vote(thumbnails.shape[1:]))
        clear, framings = (
            np.tile(self._clear, (len(thumbnails), 1, 1)),
            np.tile([1, 0j], (len(thumbnails), 1)),
        )
        for index, thumbnail in enumerate(thumbnails):
            if layout := next((known for known in self._layouts if known.surrounds(thumbnail)), None):
                thumbnail[:], clear[index], framings[index] = layout.enlarged(thumbnail)
        return clear, framings

    def _remember(self, thumbnail: np.ndarray) -> None:
        """Hold a picture's detail, unless it is plain or resembles one already held."""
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


def _find_layout(thumbnails: np.ndarray) -> _Layout | None:
    """A window is a rectangle with a corner inside the frame. All of it changes, and nothing round it."""
    live = ((thumbnails.max(0) - thumbnails.min(0)).max(-1) > _FIXED).astype(np.uint8)
    count, _, boxes, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(live, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    )
    if count < 2:
        return None
    x, y, width, height, area = boxes[1 + boxes[1:, -1].argmax()].tolist()
    cornered = width < 0.9 * live.shape[1] and height < 0.9 * live.shape[0]
    if not cornered or area < max(0.9 * width * height, _SMALLEST_WINDOW * live.size):
        return None
    window = np.zeros_like(live)
    window[y + 1 : y + height - 1, x + 1 : x + width - 1] = 1
    return _Layout(thumbnails[0].copy(), 1 - (live | window), (x + 1, y + 1, width - 2, height - 2))


def _halved(mask: np.ndarray) -> np.ndarray:
    return mask[::2, ::2] & mask[1::2, ::2] & mask[::2, 1::2] & mask[1::2, 1::2]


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

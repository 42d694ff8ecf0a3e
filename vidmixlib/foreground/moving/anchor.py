"""Finding where a small grey picture lies on an earlier one, by that one's landmarks."""

import math

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.frames.overlays import bar_widths

_GRID = 7  # landmarks along each side, at most
_RADIUS = 3  # pixels of a landmark's patch on each side of it
_CORNER = 2e-4  # the least eigenvalue of a landmark, as OpenCV scales it: about two grey levels a pixel
_QUORUM = 10  # landmarks without which nothing can be said
_SAME, _ALIKE = 0.95, 0.7  # correlations of a patch that has not stirred, and of one that is recognised
_CHANGE = 10  # grey levels by which most pixels differ in another place


class Anchor:
    """A thumbnail and its landmarks: the best corner in each cell of a grid, so that no object has many."""

    def __init__(self, grey: np.ndarray) -> None:
        top, left = bar_widths(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
        self.inside = np.s_[top : len(grey) - top, left : grey.shape[1] - left]  # any black bars
        self.grey, self._detail, self._points = grey, _detail(grey), np.empty((0, 2), int)
        margin = _RADIUS + 1
        rows, columns = ((side - 2 * margin) // _GRID for side in grey[self.inside].shape)
        if min(rows, columns) > _RADIUS:
            corners = cv2.cornerMinEigenVal(grey, 5)[top + margin :, left + margin :]
            grid = corners[: rows * _GRID, : columns * _GRID].reshape(_GRID, rows, _GRID, columns)
            cells = grid.swapaxes(1, 2).reshape(_GRID, _GRID, -1)
            (i, j), (y, x) = np.indices((_GRID, _GRID)), np.divmod(cells.argmax(-1), columns)
            points = np.dstack([left + j * columns + x, top + i * rows + y]) + margin
            self._points = points[cells.max(-1) > _CORNER]
        steps = np.arange(-_RADIUS, _RADIUS + 1)
        offsets = (steps[:, None] * grey.shape[1] + steps).ravel()
        self._pixels = (self._points @ [1, grey.shape[1]])[:, None] + offsets
        self._patches = self._patches_in(grey)

    @property
    def blank(self) -> bool:
        """Whether it has too few landmarks to tell a camera's motion from an object's."""
        return len(self._points) < _QUORUM

    def locate(self, grey: np.ndarray, guess: Pose) -> tuple[Pose | None, float]:
        """A thumbnail's pose on this one, if that can be told, and the share of the landmarks that say so."""
        if self.blank:
            return None, 0.0
        likeness = self._likeness(grey)
        found = np.count_nonzero(likeness > _ALIKE)
        if 3 * np.count_nonzero(likeness > _SAME) > len(likeness):  # no move could win the vote below
            return Pose(), found / len(likeness)
        points = self._points.astype(F)
        expected = cv2.transform(points[None], guess.inverse().matrix())[0]
        places, _, _ = cv2.calcOpticalFlowPyrLK(
            self._detail,
            _detail(grey),
            points,
            expected,
            winSize=(9, 9),
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        matrix, _ = cv2.estimateAffinePartial2D(places, points, ransacReprojThreshold=1, maxIters=200)
        matrix = Pose().matrix() if matrix is None else matrix
        elsewhere = self._likeness(cv2.warpAffine(grey, matrix, grey.shape[::-1]))
        # Each landmark votes for the place that it fits better. A move needs two to one, being the rarer.
        moved = np.count_nonzero(elsewhere > np.maximum(likeness, _ALIKE))
        stayed = np.count_nonzero(likeness >= np.maximum(elsewhere, _ALIKE))
        if moved >= _QUORUM and moved >= 2 * stayed:
            return Pose(complex(*matrix[:, 0]), complex(*matrix[:, 2])), float(np.mean(elsewhere > _ALIKE))
        return Pose() if found >= _QUORUM else None, found / len(likeness)

    def differs(self, grey: np.ndarray) -> bool:
        """Whether most of a thumbnail's pixels are unlike this one's."""
        return bool(np.mean(cv2.absdiff(grey, self.grey)[self.inside] > _CHANGE) > 0.5)

    def offset(self, pose: Pose) -> np.ndarray:
        """A pose's shift and its zoom and turn as two complex numbers, in shares of the diagonal."""
        middle = centre(self.grey.shape)
        return np.array([(pose(middle) - middle) / abs(2 * middle), (pose.scale - 1) / math.sqrt(12)])

    def _likeness(self, grey: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", self._patches, self._patches_in(grey))

    def _patches_in(self, grey: np.ndarray) -> np.ndarray:
        patches = grey.take(self._pixels).astype(F)
        patches -= patches.sum(1, keepdims=True) / patches.shape[1]
        return patches / np.sqrt(np.einsum("ij,ij->i", patches, patches) + 1)[:, None]


def _detail(grey: np.ndarray) -> np.ndarray:
    """A picture less its slow changes, which would draw Lucas and Kanade's method after the light."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (21, 21)), -1, 128)

"""The pictures that a panorama could be painted from, and which of them it needs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.alignment.warps import moved
from vidmixlib.frames.blocks import Block
from vidmixlib.video import Size

BAR, OVERLAY, CLEAR = range(3)  # the values of `Placed.visible`
_PLAN_CELLS = 18  # across a frame's short side, on the grid where pictures are chosen
_MARGIN = 0.45  # cells of `visible` given up beside a bar or an overlay, whose edge they may hold
_WORTH = 0.04  # the share of a frame that a picture must add; less would be a sliver


class Placed(NamedTuple):
    """A picture, with its pose on the panorama in source pixels."""

    row: int  # of `Summary.frames`
    small: Callable[[], np.ndarray]  # (h, w, 3) uint8, with two or three pixels to a cell of the montage
    visible: np.ndarray  # (h, w) uint8 at any small size
    size: Size  # of its video
    pose: Pose
    view: int
    window: tuple[float, float, float, float] = 0, 0, 1, 1  # left, top, right, bottom: shares of the frame

    def matrix(self, shape: tuple[int, ...], scale: float = 1) -> np.ndarray:
        """(2, 3): from the pixels of an image of this frame to those of a sheet `scale` times the source."""
        matrix = self.pose.matrix() * scale
        matrix[:, :2] *= self.size[0] / shape[1], self.size[1] / shape[0]
        matrix[:, 2] -= 0.5 + matrix[:, :2] @ ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
        return matrix

    def box(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The window, in an image of this frame."""
        left, top, right, bottom = self.window
        return np.s_[
            int(top * shape[0] + 1e-6) : math.ceil(bottom * shape[0] - 1e-6),
            int(left * shape[1] + 1e-6) : math.ceil(right * shape[1] - 1e-6),
        ]

    def outline(self) -> np.ndarray:
        """(4,) the window's corners on the panorama."""
        left, top, right, bottom = (np.subtract(self.window, 0.5) * (self.size * 2)).tolist()
        return self.pose(corners(right - left, bottom - top) + complex(left + right, top + bottom) / 2)

    def framed(self, least: int) -> "Placed":
        """With the window that holds the most cells visible to this degree, less those that are not."""
        worth = np.where(self.visible >= least, 1, -1)
        rows = _best_run(worth[:, _best_run(np.maximum(worth, 0).sum(0) - 0.5)].sum(1))
        columns = _best_run(worth[rows].sum(0))
        rows, (height, width) = _best_run(worth[:, columns].sum(1)), worth.shape
        window = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
        window += _MARGIN * np.array([1, 1, -1, -1]) * (window != (0, 0, width, height))
        return self._replace(window=tuple((window / (width, height, width, height)).tolist()))


def visibility(block: Block, sample: int) -> np.ndarray:
    """One sample's `Placed.visible`."""
    (top, left), visible = block.bars[sample], block.visible[sample].copy()
    visible[top : len(visible) - top, left : visible.shape[1] - left] += 1
    return np.maximum(whole(visible, block, sample), whole(np.ones_like(visible), block, sample) == 0)


def whole(image: np.ndarray, block: Block, sample: int) -> np.ndarray:
    """A thumbnail or its mask, put back where it lies in the frame if it was a layout's window."""
    scale, shift = block.framings[sample].tolist()
    return moved(image, Pose(scale, shift * image.shape[1] / block.visible.shape[2]).inverse())


def _best_run(values: np.ndarray) -> slice:
    """The consecutive values with the largest sum; at least one."""
    sums = np.concatenate([[0], values.cumsum()])
    stop = int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1]))) + 1
    return slice(int(sums[:stop].argmin()), stop)


def cover(candidates: Sequence[Placed], width: float, height: float) -> list[int]:
    """A few candidates that show the whole panorama, view by view in the order given, most typical first."""
    cells = _PLAN_CELLS / min(candidates[0].size)
    grid = math.ceil(width * cells), math.ceil(height * cells)
    footprints = np.zeros((len(candidates), grid[0] * grid[1]), bool)
    for footprint, placed in zip(footprints, candidates, strict=True):
        matrix = placed.matrix(placed.visible.shape, cells)
        footprint[:] = cv2.warpAffine(placed.visible, matrix, grid, flags=cv2.INTER_NEAREST).ravel() == CLEAR
    views = np.array([placed.view for placed in candidates])
    least = max(_WORTH * footprints[0].sum(), 1)
    bare, chosen = np.ones(footprints.shape[1], bool), list[int]()
    for pool in np.split(np.arange(len(views)), np.flatnonzero(np.diff(views)) + 1):
        typical = footprints[pool].mean(0)
        while len(pool := pool[(footprints[pool] & bare).sum(1) >= (least if chosen else 0)]):
            chosen.append(int(pool[np.argmax((footprints[pool] & bare) @ typical)]))
            bare &= ~footprints[chosen[-1]]
    return chosen

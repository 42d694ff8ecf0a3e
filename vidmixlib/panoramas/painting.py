"""Painting a scene's panorama from a few sharp pictures, at the poses that the model found.

The model's own mean is small, and blurred by whatever moved. Here each pixel comes from one picture.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, bounds, corners
from vidmixlib.panoramas.layout import BACKDROP, Panorama
from vidmixlib.storage import jpeg
from vidmixlib.video import Size

_MOST_PIXELS = 3_000_000
_PLAN_CELLS = 18  # across a frame's short side, on the coarse grid where pictures are chosen
_WORTH = 0.03  # the share of a frame that a picture must add
_NEWCOMER = 0.2  # a picture's weight against what is painted, so that seams miss a subject in the middle
_SEAM_STEEPNESS = 6.0
_TRUST = np.array([0, 0.002, 1], np.float32)  # bars, overlays, everything else


class Placed(NamedTuple):
    """A picture that could be used, with its pose on the panorama in source pixels."""

    read: Callable[[], bytes]
    visible: np.ndarray  # as `Picture.visible`
    size: Size  # of its video
    pose: Pose
    view: int

    def to_sheet(self, shape: tuple[int, ...], scale: float) -> np.ndarray:
        """(2, 3): from the pixels of an image of this frame to those of a sheet `scale` times the source."""
        matrix = self.pose.matrix() * scale
        matrix[:, :2] *= np.divide(self.size, shape[1::-1])
        matrix[:, 2] -= 0.5 + matrix[:, :2] @ (np.subtract(shape[1::-1], 1) / 2)
        return matrix


def paint(candidates: Sequence[Placed], width: float, height: float, scale: float) -> Panorama:
    """A panorama spanning `width` by `height` source pixels, with up to `scale` pixels for each."""
    scale = min(scale, math.sqrt(_MOST_PIXELS / (width * height)))
    sheet = np.empty((max(round(height * scale), 1), max(round(width * scale), 1), 3), np.uint8)
    sheet[:] = np.tile(np.array(BACKDROP, np.uint8), (sheet.shape[1], 1))
    best = np.zeros(sheet.shape[:2], np.float32)
    for placed in _choose(candidates, width, height) if candidates else []:
        _lay(sheet, best, placed, scale)
    return Panorama(jpeg.encode(sheet), width, height)


def _choose(candidates: Sequence[Placed], width: float, height: float) -> list[Placed]:
    """Cover the panorama with few pictures, view by view in the order given."""
    cells = _PLAN_CELLS / min(candidates[0].size)
    grid = math.ceil(width * cells), math.ceil(height * cells)
    footprints = (
        np.array(
            [
                cv2.warpAffine(
                    placed.visible,
                    placed.to_sheet(placed.visible.shape, cells),
                    grid,
                    flags=cv2.INTER_NEAREST,
                )
                for placed in candidates
            ]
        ).reshape(len(candidates), -1)
        == 2
    )
    views = np.array([placed.view for placed in candidates])
    least = _WORTH * np.prod(candidates[0].size) * cells**2
    bare, chosen = np.ones(footprints.shape[1], bool), list[int]()
    for pool in np.split(np.arange(len(views)), np.flatnonzero(np.diff(views)) + 1):
        typical = footprints[pool].mean(0)
        while len(pool):
            gains = np.count_nonzero(footprints[pool] & bare, axis=1)
            worthwhile = gains >= (least if chosen else 0)
            if not worthwhile.any():
                break
            pool = pool[worthwhile]
            pick = int(np.argmax((footprints[pool] & bare) @ typical))
            chosen.append(int(pool[pick]))
            bare &= ~footprints[pool[pick]]
            pool = np.delete(pool, pick)
    return [candidates[index] for index in chosen]


def _lay(sheet: np.ndarray, best: np.ndarray, placed: Placed, scale: float) -> None:
    """Paint a picture where the sheet is bare, or near the edge of what is there, blending at the seam."""
    low, high = bounds(placed.pose(corners(*placed.size)) * scale)
    left, top = max(math.floor(low.real), 0), max(math.floor(low.imag), 0)
    box = np.s_[top : max(math.ceil(high.imag), 0), left : max(math.ceil(high.real), 0)]
    old, old_weight = sheet[box], best[box]
    if not old.size:
        return

    def warped(image: np.ndarray, border: int) -> np.ndarray:
        matrix = placed.to_sheet(image.shape, scale) - [[0, 0, left], [0, 0, top]]
        return cv2.warpAffine(image, matrix, old.shape[1::-1], borderMode=border)

    new = warped(jpeg.decode(placed.read()), cv2.BORDER_REPLICATE)
    weight = warped(_weights(placed.visible), cv2.BORDER_CONSTANT)
    shared = (np.minimum(weight, old_weight) > 1e-3).view(np.uint8)
    if cv2.countNonZero(shared) > 0.01 * shared.size:
        gains = np.add(cv2.mean(old, shared), 4) / np.add(cv2.mean(new, shared), 4)
        new = cv2.transform(new, np.diag(np.clip(gains[:3], 0.5, 2) ** 0.9))
    share = weight / (weight + old_weight / np.float32(_NEWCOMER) + np.float32(1e-12))
    share = np.clip((share - np.float32(0.5)) * np.float32(_SEAM_STEEPNESS) + np.float32(0.5), 0, 1)
    old[:] = cv2.blendLinear(new, old, share, 1 - share)
    np.maximum(old_weight, weight, out=old_weight)


def _weights(visible: np.ndarray) -> np.ndarray:
    """A tent over the picture within its bars, at four times the size of `visible`, so its edge is crisp."""
    trust = cv2.resize(_TRUST[visible], None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    tents = []
    for inside in (trust.any(1), trust.any(0)):
        depth = np.minimum(np.cumsum(inside), np.cumsum(inside[::-1])[::-1])
        tents.append((depth / max(depth.max(), 1)).astype(np.float32))
    return np.outer(*tents) * np.minimum(cv2.blur(trust, (7, 7)) ** 4 + _TRUST[1], trust)

"""Choosing the moments at which a panorama shows its subject."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.panoramas.layers import Layer

_ODD = 0.25  # a cell this odd may be part of a subject
_SMALLEST = 0.002  # share of a frame
_CUT_OFF = 0.2  # the worth of a subject that the frame's edge cuts, against a whole one


def subjects(count: int, layers: Sequence[Layer], odd: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
    """(h, w) masks of up to `count` subjects that do not touch: the plainest, then others far from it."""
    found = {index: _subject(layers[index], odd[index]) for index in range(len(layers))}
    worth = {index: value for index, (value, _) in found.items() if value > _SMALLEST}
    rows, columns = (max(layer.box[axis].stop for layer in layers) for axis in range(2))
    free, kept = np.ones((rows, columns), np.uint8), dict[int, np.ndarray]()
    while worth and len(kept) < count:
        room = cv2.distanceTransform(free, cv2.DIST_L2, 3) if kept else free
        gaps = {index: float(room[layers[index].box][found[index][1]].min()) for index in worth}
        worth = {index: value for index, value in worth.items() if gaps[index] > 0}
        if worth:
            best = max(worth, key=lambda index: worth[index] * gaps[index] ** 0.25)
            kept[best] = found[best][1].astype(np.float32)
            free[layers[best].box][found[best][1]] = 0
    return kept


def _subject(layer: Layer, odd: np.ndarray) -> tuple[float, np.ndarray]:
    """The oddest blob of a layer: its worth, as a share of the frame, and a wide (h, w) bool mask."""
    blobs = (cv2.blur(odd, (3, 3)) > _ODD).view(np.uint8)
    _, parts = cv2.connectedComponents(cv2.dilate(blobs, square(5)))
    masses = np.bincount(parts.ravel(), (odd * blobs * layer.depth).ravel())
    mask = parts == masses.argmax()
    rim = cv2.erode((layer.depth > 0).view(np.uint8), square(3), borderValue=[0]) == 0
    cut = (mask & rim & (odd > _ODD)).any()
    return masses.max() / odd.size * (_CUT_OFF if cut else 1), mask

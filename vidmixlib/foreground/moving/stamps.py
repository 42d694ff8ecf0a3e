"""Date stamps and logos, which move against the ground as a subject does, but never against the frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.foreground.moving.pooling import fading_means

_KEEP = 0.96  # the share of a frame's detail that survives a step in time
_PATCH = 5, 5  # cells
_LASTING = (
    0.6  # the share of a patch's detail that a stamp keeps, though the ground shows between its letters
)
_FAINT = 4.0  # grey levels of detail below which nothing is a stamp


def stamped(
    pictures: Sequence[np.ndarray], count: int, before: np.ndarray | None
) -> tuple[list[np.ndarray], np.ndarray]:
    """(h, w) bool for each (h, w, 3) picture, and the running sums of their detail after `count` of them."""
    lumas = (cv2.extractChannel(colours, 0) for colours in pictures)
    details = np.array([luma - cv2.blur(luma, (3, 3)) for luma in lumas])
    means, sums = fading_means(details.reshape(len(details), -1), count, _KEEP, before)
    _, height, width = details.shape
    found = []
    for detail, mean in zip(details, means.reshape(details.shape), strict=True):
        lasting = cv2.blur(_LASTING * (detail - mean) ** 2 - (1 - _LASTING) * mean**2, _PATCH) < -(_FAINT**2)
        lasting[height // 4 : -height // 4, width // 4 : -width // 4] = False  # a subject, perfectly followed
        found.append(cv2.dilate(lasting.view(np.uint8), square(_PATCH[0])).view(bool))
    return found, sums

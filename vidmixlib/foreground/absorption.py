"""Moving objects that have stopped into the background, after a set time."""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, greater, kernel, lesser
from vidmixlib.foreground.additions.spatial import gap_at, widened

_STILL = 12  # summed change in luma and chroma, in grey levels; more if the camera is noisy
_DRAIN = 4  # seconds that the CUSUM loses for each second that a pixel differs from its candidate


class Absorption:
    """Watches the changed pixels a few times a second. Maps are (H, W), colours (3, H, W)."""

    def __init__(self, planes: np.ndarray) -> None:
        self.snapshot = planes.copy()  # the frame at the last review
        self.candidate = planes.copy()  # the colour that each pixel may be settling on
        self.cusum = np.zeros(planes.shape[1:], F)  # seconds

    def motion(self, planes: np.ndarray) -> tuple[np.ndarray, float]:
        """How much each neighbourhood has changed since the last call, and how much noise would explain."""
        change = cv2.GaussianBlur(distance(planes, self.snapshot), (3, 3), 0)
        self.snapshot = planes
        sample = np.sort(change[::8, ::8], axis=None)
        return change, max(_STILL, 2.5 * float(sample[len(sample) // 3]))

    def stationary(
        self, planes: np.ndarray, changed: np.ndarray, tolerance: float, elapsed: float, limit: float
    ) -> np.ndarray | None:
        """The changed pixels that have kept one colour for `limit` seconds, with their margin, if any."""
        if (
            limit == np.inf
            or _accumulate(self.cusum, self.candidate, planes, changed, 2.0 * tolerance, elapsed) < limit
        ):
            return None
        ripe = (widened((self.cusum >= F(limit)).view(np.uint8), 5) & changed) > 0
        self.cusum[ripe] = 0
        return ripe


@kernel
def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(H, W) uint8: the summed difference in luma and chroma between two pictures (3, H, W)."""
    _, height, width = first.shape
    levels = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            levels[y, x] = np.int32(lesser(gap_at(first, second, y, x) + F(0.5), F(255)))
    return levels


@kernel
def _accumulate(
    cusum: np.ndarray,
    candidate: np.ndarray,
    planes: np.ndarray,
    changed: np.ndarray,
    tolerance: float,
    elapsed: float,
) -> float:
    """Page's CUSUM of the time that each pixel matches its candidate. Returns the largest."""
    largest = 0.0
    for y in range(cusum.shape[0]):
        for x in range(cusum.shape[1]):
            if changed[y, x] or cusum[y, x] > 0:
                if changed[y, x] and gap_at(planes, candidate, y, x) < tolerance:
                    total, step = cusum[y, x] + elapsed, 0.1
                else:
                    total = greater(cusum[y, x] - _DRAIN * elapsed, 0.0)
                    step = 0.0 if total > 0 else 1.0
                for c in range(3):
                    candidate[c, y, x] += step * (planes[c, y, x] - candidate[c, y, x])
                cusum[y, x], largest = total, greater(largest, total)
    return largest

"""Moving what has stopped into the background: objects after a set time, ghosts at once.

A ghost is the hole left by something that the background had in it. It differs from a stopped object in which
picture has an edge along its outline: the background, and not the frame.
"""

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, kernel

_STILL = 12  # summed change in luma and chroma, in grey levels; more if the camera is noisy
_DRAIN = 4  # seconds that the CUSUM loses for each second that a pixel differs from its candidate
_GHOST_RATIO = 1.8  # the background's outline must be this much stronger than the frame's
_GHOST_PROOF = 0.7  # the summed log ratio that settles it; one review can give at most _GHOST_STEP
_GHOST_STEP = 0.6
_REACH = 2  # pixels to either side of an outline at which its contrast is taken
_SQUARE, _MARGIN = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


class Transfer:
    """Watches the changed pixels a few times a second. Maps are (H, W), colours (3, H, W)."""

    def __init__(self, planes: np.ndarray) -> None:
        self.snapshot = planes.copy()  # the frame at the last review
        self.candidate = planes.copy()  # the colour that each pixel may be settling on
        self.cusum = np.zeros(planes.shape[1:], F)  # seconds
        self.suspicion = np.zeros(planes.shape[1:], F)  # of being a ghost

    def motion(self, planes: np.ndarray) -> tuple[np.ndarray, float]:
        """How much each neighbourhood has changed since the last call, and how much noise would explain."""
        change = cv2.blur(_distance(planes, self.snapshot), (3, 3))
        self.snapshot = planes
        sample = np.sort(change[::8, ::8], axis=None)
        return change, max(_STILL, 2.5 * float(sample[len(sample) // 3]))

    def stationary(
        self, planes: np.ndarray, changed: np.ndarray, tolerance: float, elapsed: float, limit: float
    ) -> np.ndarray | None:
        """The changed pixels that have kept one colour for `limit` seconds, with their margin, if any."""
        if _accumulate(self.cusum, self.candidate, planes, changed, 2 * tolerance, elapsed) < limit:
            return None
        ripe = (cv2.dilate((self.cusum >= limit).view(np.uint8), _MARGIN) & changed) > 0
        self.cusum[ripe] = 0
        return ripe

    def ghosts(
        self, planes: np.ndarray, picture: np.ndarray, changed: np.ndarray, still: np.ndarray
    ) -> np.ndarray | None:
        """The regions of changed and `still` pixels now proven to be ghosts, with their margin, if any."""
        count, regions = cv2.connectedComponents(cv2.morphologyEx(changed & still, cv2.MORPH_OPEN, _SQUARE))
        verdicts = _judge_outlines(regions, count, changed, planes, picture)
        proven = _suspect(self.suspicion, regions, verdicts, changed)
        if not proven.any():
            return None
        return (cv2.dilate(proven[regions].view(np.uint8), _MARGIN) & cv2.dilate(still, _SQUARE)) > 0


@kernel
def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distance = np.empty(first.shape[1:], np.uint8)
    for y in range(distance.shape[0]):
        for x in range(distance.shape[1]):
            total = F(0.5)
            for c in range(3):
                total += abs(first[c, y, x] - second[c, y, x])
            distance[y, x] = np.int32(min(total, F(255)))
    return distance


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
                distance = 0.0
                for c in range(3):
                    distance += abs(planes[c, y, x] - candidate[c, y, x])
                if changed[y, x] and distance < tolerance:
                    total, step = cusum[y, x] + elapsed, 0.1
                else:
                    total = max(cusum[y, x] - _DRAIN * elapsed, 0.0)
                    step = 0.0 if total > 0 else 1.0
                for c in range(3):
                    candidate[c, y, x] += step * (planes[c, y, x] - candidate[c, y, x])
                cusum[y, x], largest = total, max(largest, cusum.dtype.type(total))
    return largest


@kernel
def _judge_outlines(
    regions: np.ndarray, count: int, changed: np.ndarray, planes: np.ndarray, picture: np.ndarray
) -> np.ndarray:
    """(count,) evidence that each region is a ghost, from where its outline meets unchanged pixels."""
    height, width = regions.shape
    seen, behind, open_length, length = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    for y in range(height):
        for x in range(width):
            region = regions[y, x]
            if region == 0:
                continue
            for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                if not (0 <= y + dy < height and 0 <= x + dx < width) or regions[y + dy, x + dx]:
                    continue
                length[region] += 1
                yo, xo = min(max(y + _REACH * dy, 0), height - 1), min(max(x + _REACH * dx, 0), width - 1)
                yi, xi = min(max(y - _REACH * dy, 0), height - 1), min(max(x - _REACH * dx, 0), width - 1)
                if changed[yo, xo] == 0:
                    a = b = 0.0
                    for c in range(3):
                        a += abs(planes[c, yi, xi] - planes[c, yo, xo])
                        b += abs(picture[c, yi, xi] - picture[c, yo, xo])
                    seen[region] += a / (a + b + 6)  # bounded, so that one strong edge cannot decide
                    behind[region] += b / (a + b + 6)
                    open_length[region] += 1
    verdicts = np.zeros(count)
    for region in range(1, count):
        if open_length[region] > 0.3 * length[region]:
            log_ratio = np.log((behind[region] + 3) / (seen[region] + 3) / _GHOST_RATIO)
            verdicts[region] = min(max(log_ratio, -1.0), _GHOST_STEP)
    return verdicts


@kernel
def _suspect(
    suspicion: np.ndarray, regions: np.ndarray, verdicts: np.ndarray, changed: np.ndarray
) -> np.ndarray:
    """Add the verdicts to each pixel's record, and return which regions' records are proof on average."""
    surplus = np.zeros(len(verdicts))
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            region = regions[y, x]
            if region:
                suspicion[y, x] = max(suspicion[y, x] + verdicts[region], -3.0)
                surplus[region] += suspicion[y, x] - _GHOST_PROOF
            else:
                suspicion[y, x] = suspicion[y, x] * F(0.5) if changed[y, x] else F(0)
    return surplus > 0

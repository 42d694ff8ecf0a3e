"""Moving what has stopped into the background: objects after a set time, ghosts at once.

A ghost is the hole left by something that the background had in it. It differs from a stopped object in which
picture has an edge along its outline: the background, and not the frame.
"""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, greater, kernel, lesser, square
from vidmixlib.foreground.additions.spatial import widened

_STILL = 12  # summed change in luma and chroma, in grey levels; more if the camera is noisy
_DRAIN = 4  # seconds that the CUSUM loses for each second that a pixel differs from its candidate
_GHOST_RATIO = 1.8  # the background's outline must be this much stronger than the frame's
_GHOST_PROOF = 0.7  # the summed log ratio that settles it; one review can give at most _GHOST_STEP
_GHOST_STEP = 0.6
_GHOST_OBVIOUS = 0.15  # the log ratio that settles it in a look ahead, where a mistake is soon undone
_DOUBT = 3.0  # pixels of outline that speak for neither side, so that specks prove nothing
_OPEN = 0.55  # the share of an outline that must meet unchanged pixels, for it to be judged
_REACH = 2  # pixels to either side of an outline at which its contrast is taken


class Absorption:
    """Watches the changed pixels a few times a second. Maps are (H, W), colours (3, H, W)."""

    def __init__(self, planes: np.ndarray) -> None:
        self.snapshot = planes.copy()  # the frame at the last review
        self.candidate = planes.copy()  # the colour that each pixel may be settling on
        self.cusum = np.zeros(planes.shape[1:], F)  # seconds
        self.suspicion = np.zeros(planes.shape[1:], F)  # of being a ghost

    def motion(self, planes: np.ndarray) -> tuple[np.ndarray, float]:
        """How much each neighbourhood has changed since the last call, and how much noise would explain."""
        change: np.ndarray = np.empty(self.cusum.shape, np.uint8)
        _distance(planes, self.snapshot, change)
        change = cv2.GaussianBlur(change, (3, 3), 0)
        self.snapshot = planes
        sample = np.sort(change[::8, ::8], axis=None)
        return change, max(_STILL, 2.5 * float(sample[len(sample) // 3]))

    def stationary(
        self, planes: np.ndarray, changed: np.ndarray, tolerance: float, elapsed: float, limit: float
    ) -> np.ndarray | None:
        """The changed pixels that have kept one colour for `limit` seconds, with their margin, if any."""
        if _accumulate(self.cusum, self.candidate, planes, changed, 2.0 * tolerance, elapsed) < limit:
            return None
        ripe = (widened((self.cusum >= F(limit)).view(np.uint8), 5) & changed) > 0
        self.cusum[ripe] = 0
        return ripe

    def ghosts(
        self, planes: np.ndarray, picture: np.ndarray, changed: np.ndarray, still: np.ndarray
    ) -> np.ndarray | None:
        """The regions of changed and `still` pixels now proven to be ghosts, with their margin, if any."""
        regions, log_ratios = _judge(planes, picture, changed, changed & still)
        surplus = np.zeros(len(log_ratios))
        _suspect(self.suspicion, regions, np.minimum(log_ratios, _GHOST_STEP), changed, surplus)
        proven = _chosen(regions, surplus > 0)
        return None if proven is None else proven & (still > 0)


def obvious_ghosts(planes: np.ndarray, picture: np.ndarray, changed: np.ndarray) -> np.ndarray | None:
    """The ghosts that one frame proves, for ground that busy traffic never leaves clear for two."""
    regions, log_ratios = _judge(planes, picture, changed, changed)
    return _chosen(regions, log_ratios > _GHOST_OBVIOUS)


def _judge(
    planes: np.ndarray, picture: np.ndarray, changed: np.ndarray, suspect: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W) labels of the suspect regions, and for each the log ratio in favour of a ghost."""
    count, regions = cv2.connectedComponents(cv2.morphologyEx(suspect, cv2.MORPH_OPEN, square(3)))
    outlines = np.zeros((4, count))
    _measure_outlines(regions, changed, planes, picture, outlines)
    seen, behind, open_length, length = outlines
    return regions, np.log((behind + _DOUBT) / (seen + _DOUBT) / _GHOST_RATIO) * (
        open_length > _OPEN * length
    )


def _chosen(regions: np.ndarray, choice: np.ndarray) -> np.ndarray | None:
    """(H, W) bool: the chosen regions with their margin, if any."""
    return widened(choice[regions].view(np.uint8), 5) > 0 if choice.any() else None


@kernel
def _distance(first: np.ndarray, second: np.ndarray, distance: np.ndarray) -> None:
    for y in range(distance.shape[0]):
        for x in range(distance.shape[1]):
            total = F(0.5)
            for c in range(3):
                total += abs(first[c, y, x] - second[c, y, x])
            distance[y, x] = np.int32(lesser(total, F(255)))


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
                    total = greater(cusum[y, x] - _DRAIN * elapsed, 0.0)
                    step = 0.0 if total > 0 else 1.0
                for c in range(3):
                    candidate[c, y, x] += step * (planes[c, y, x] - candidate[c, y, x])
                cusum[y, x], largest = total, greater(largest, total)
    return largest


@kernel
def _measure_outlines(
    regions: np.ndarray, changed: np.ndarray, planes: np.ndarray, picture: np.ndarray, outlines: np.ndarray
) -> None:
    """Sum four things along each region's outline, into `outlines` (4, regions).

    Where it meets unchanged pixels: the frame's share of the contrast, the background's, and 1.
    Everywhere: 1.
    """
    height, width = regions.shape
    for y in range(height):
        for x in range(width):
            region = regions[y, x]
            if region == 0:
                continue
            for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                yo, xo, yi, xi = y + _REACH * dy, x + _REACH * dx, y - dy, x - dx
                inside = 0 <= yo < height and 0 <= xo < width and 0 <= yi < height and 0 <= xi < width
                if not inside or regions[y + dy, x + dx]:
                    continue
                outlines[3, region] += 1
                if changed[yo, xo] == 0:
                    seen = behind = 0.0
                    for c in range(3):
                        seen += abs(planes[c, yi, xi] - planes[c, yo, xo])
                        behind += abs(picture[c, yi, xi] - picture[c, yo, xo])
                    outlines[0, region] += seen / (seen + behind + 6)  # so one strong edge cannot decide
                    outlines[1, region] += behind / (seen + behind + 6)
                    outlines[2, region] += 1


@kernel
def _suspect(
    suspicion: np.ndarray,
    regions: np.ndarray,
    verdicts: np.ndarray,
    changed: np.ndarray,
    surplus: np.ndarray,
) -> None:
    """Add the verdicts to each pixel's record, and sum by how much each region's records exceed proof."""
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            region, record = regions[y, x], suspicion[y, x]
            if region:
                suspicion[y, x] = greater(record + verdicts[region], -3.0)
                surplus[region] += suspicion[y, x] - _GHOST_PROOF
            elif record:  # a ghost stays suspect while traffic passes over it
                suspicion[y, x] = lesser(record + 1.0, greater(0.9 * record, 0.0)) if changed[y, x] else 0

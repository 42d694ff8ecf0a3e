"""Telling objects from ghosts: changes in which nothing has arrived.

An object brings an outline that the background lacks, and hides the background's texture. Where something
has left, the outline is the background's. Light or a drifting cloud has no outline, or lets the texture
through. So one number, a region's *presence*, decides all of these: it is about 0.5 for a clear object, 0.2
for one in clutter, 0 for light, and minus an object's where that has left.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, clip, greater, inline, kernel
from vidmixlib.foreground.additions.spatial import gap_at, widened

ARRIVED = 0.6  # the credit of a pixel that has been seen to move
_MOST_CREDIT = 3.0
_PALE = 0.6  # the presence lost by a region that hardly differs from the background
_PASSING = 0.08  # the most credit that transparency takes in one review, since passing shadows have it too
_CREPT_IN = 0.1  # the presence needed without credit, by a change too slow to have been seen moving
_FAINT, _WEBER = F(10), F(0.2)  # grey levels, and a share of the brightness: so weak an edge is half a vote
_FLAT = F(10)  # grey levels across two pixels: so weak a slope is half a vote
_DOUBT = 8.0  # votes for neither side, so that specks prove nothing
_CHANCE, _RELIT = 0.3, 0.45  # likenesses of texture: the most that an object has, and the least of light


class Regions(NamedTuple):
    """What two pictures say about each region in which they differ. Label 0 is all the rest."""

    labels: np.ndarray  # (H, W) int32
    outline: np.ndarray  # (regions,) from -1, if it is only in the background, to 1, if only in the frame
    likeness: np.ndarray  # (regions,) the correlation of the two pictures' slopes inside it
    pallor: np.ndarray  # (regions,) from 0, if its pixels differ starkly, to 1, if they hardly do

    @classmethod
    def of(cls, labels: np.ndarray, count: int, planes: np.ndarray, picture: np.ndarray) -> "Regions":
        """Compare a frame with the background, both (3, H, W), in the regions labelled 1 to `count` - 1.

        An outline says nothing where it meets a negative label.
        """
        sums = np.zeros((6, count))
        _measure(labels, planes, picture, sums)
        return cls(labels, *(sums[::2] / (sums[1::2] + np.array([[_DOUBT], [_DOUBT], [1e-9]]))))

    @property
    def transparency(self) -> np.ndarray:
        """(regions,) what texture that shows through counts against any object, in the units of `outline`."""
        return 2 * np.maximum(self.likeness - _CHANCE, 0)


class Ghosts:
    """`credit` (H, W) sums the presence of the regions in which a pixel has stood since it last moved."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.credit = np.zeros(shape, F)

    def find(
        self, planes: np.ndarray, picture: np.ndarray, changed: np.ndarray, still: np.ndarray
    ) -> np.ndarray | None:
        """The mask of `changed` and `still` pixels that show no object, with their margin, if any."""
        count, labels = cv2.connectedComponents(changed & still)
        labels -= changed & ~still & 1
        regions = Regions.of(labels, count, planes, picture)
        failed, trusted = np.empty((2, *changed.shape), np.uint8)
        presence = np.maximum(regions.outline - regions.transparency, np.minimum(regions.outline, -_PASSING))
        _settle(self.credit, labels, presence - _PALE * regions.pallor**2, failed, trusted)
        # Camouflage breaks an object into faint pieces, so what lies beside a trusted pixel is left alone.
        return widened(failed, 5) & still & ~widened(trusted, 5) if cv2.hasNonZero(failed) else None


def is_relit(planes: np.ndarray, picture: np.ndarray, changed: np.ndarray) -> bool:
    """Whether the background's texture shows through the `changed` pixels, taken together."""
    return bool(Regions.of((changed & 1).astype(np.int32), 2, planes, picture).likeness[1] > _RELIT)


@inline
def _faint(luma: float) -> float:
    return _FAINT + _WEBER * abs(luma)


@kernel
def _measure(labels: np.ndarray, planes: np.ndarray, picture: np.ndarray, sums: np.ndarray) -> None:
    """Add to `sums` (6, regions) the votes and their number, for the outline, the texture and the pallor.

    An outline's vote compares two seams with the background outside: the frame's and the background's own.
    """
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if region <= 0:
                continue
            faint, gap = _faint(picture[0, y, x]), gap_at(planes, picture, y, x)
            sums[4, region] += faint / (faint + gap)
            sums[5, region] += 1
            deep = 0
            for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                yo, xo, yi, xi = y + 2 * dy, x + 2 * dx, y - dy, x - dx  # past the blur on either side
                if not (0 <= yo < height and 0 <= xo < width and 0 <= yi < height and 0 <= xi < width):
                    continue
                if labels[y + dy, x + dx] == region:
                    deep += labels[yo, xo] == region
                    continue
                sums[1, region] += 1
                if labels[yo, xo] < 0:
                    continue
                if labels[yi, xi] != region:
                    yi, xi = y, x
                seen = behind = F(0)
                for c in range(3):
                    seen += abs(planes[c, yi, xi] - picture[c, yo, xo])
                    behind += abs(picture[c, yi, xi] - picture[c, yo, xo])
                sums[0, region] += (seen - behind) / (seen + behind + _faint(picture[0, yo, xo]))
            if deep == 4:
                a, b = planes[0, y, x + 1] - planes[0, y, x - 1], planes[0, y + 1, x] - planes[0, y - 1, x]
                c, d = (
                    picture[0, y, x + 1] - picture[0, y, x - 1],
                    picture[0, y + 1, x] - picture[0, y - 1, x],
                )
                seen, behind = a * a + b * b, c * c + d * d
                weight = (seen + behind) / (seen + behind + _FLAT * _FLAT)
                sums[2, region] += weight * (a * c + b * d) / np.sqrt((seen + _FLAT) * (behind + _FLAT))
                sums[3, region] += weight


@kernel
def _settle(
    credit: np.ndarray,
    labels: np.ndarray,
    presence: np.ndarray,
    failed: np.ndarray,
    trusted: np.ndarray,
) -> None:
    """Update `credit`, and mark the pixels that have some, and the still ones that have nothing to show."""
    for y in range(credit.shape[0]):
        for x in range(credit.shape[1]):
            own, region = credit[y, x], labels[y, x]
            if region <= 0:
                own = greater(own, F(ARRIVED)) if region else F(0)
            elif own > 0:
                own = clip(own + F(presence[region]), F(0), F(_MOST_CREDIT))
            credit[y, x], trusted[y, x] = own, 255 if own > 0 else 0
            failed[y, x] = 255 if region > 0 and own == 0 and presence[region] < _CREPT_IN else 0

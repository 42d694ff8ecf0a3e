"""Bending pictures so that they meet. Poses are found on thumbnails, and know nothing of perspective.

Corners are followed between overlapping pictures. One linear least-squares problem then gives each picture
the cubic displacement that brings the corners together, which is enough for a lens and a turning camera.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.panoramas.placed import CLEAR, Placed
from vidmixlib.panoramas.sheets import resampled

_POWERS = np.array([(across, down) for across in range(4) for down in range(4 - across)])
_PARTNERS = (0, 1, 3, 6, 12)  # among the pictures before it, by nearness: near ones match, far ones hold
_CORNERS = 150  # in each picture
_STIFFNESS = 0.02  # of each term, against 1 for a corner
_TOLERANCES = (8.0, 4.0, 2.0, 1.0, 0.5)  # pixels of the grey pictures, in the rounds of reweighting


def fit_bends(pictures: Sequence[Placed], greys: Sequence[np.ndarray]) -> np.ndarray:
    """(pictures, terms) complex, for `bent`. `greys` are (h, w) uint8 copies, a few hundred pixels high."""
    matches, count = list(_matches(pictures, greys)), len(_POWERS)
    bends, pixel = np.zeros((len(pictures), count), complex), pictures[0].size[0] / greys[0].shape[1]
    for tolerance in _TOLERANCES:
        normal, right = _STIFFNESS * np.eye(bends.size), np.zeros(bends.size, complex)
        for pair, terms, gaps in matches:
            own = (np.array(pair)[:, None] * count + np.arange(count)).ravel()
            misses = abs(gaps - terms @ bends.ravel()[own]) / (tolerance * pixel)
            weighted = (
                terms.T / (1 + misses**2) ** 2
            )  # a subject's corners miss by far, and count for nothing
            normal[np.ix_(own, own)] += weighted @ terms
            right[own] += weighted @ gaps
        bends = (np.linalg.solve(normal, np.column_stack([right.real, right.imag])) @ [1, 1j]).reshape(
            -1, count
        )
    return bends / np.array([[placed.pose.scale * placed.size[0]] for placed in pictures])


def bent(image: np.ndarray, bend: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    """A picture of any size, displaced by one row of `fit_bends`, which is in widths of the picture."""

    def source(points: np.ndarray) -> np.ndarray:
        found = points = points - (0.5 + 0.5j)
        for _ in range(2):
            found = points - image.shape[1] * (_terms(found, image.shape) @ bend)
        return found

    return resampled(image, source, image.shape, interpolation)


def _terms(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(..., terms) at some pixels x + iy of an image."""
    points = 2 * (points - centre(shape[:2]))
    powers = np.polynomial.polynomial.polyvander
    across, down = powers(points.real / shape[1], 3), powers(points.imag / shape[0], 3)
    return across[..., _POWERS[:, 0]] * down[..., _POWERS[:, 1]]


def _matches(
    pictures: Sequence[Placed], greys: Sequence[np.ndarray]
) -> Iterator[tuple[tuple[int, int], np.ndarray, np.ndarray]]:
    """Pairs of pictures, their (corners, 2 * terms), and the (corners,) gaps on the scene to be closed."""
    on_scene = [
        placed.pose @ Pose(placed.size[0] / grey.shape[1]) @ Pose(1, -centre(grey.shape))
        for placed, grey in zip(pictures, greys, strict=True)
    ]
    places = np.array([placed.pose.shift for placed in pictures])
    for i, grey in enumerate(greys):
        clear = cv2.resize((pictures[i].visible == CLEAR).view(np.uint8), grey.shape[::-1])
        starts = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.005, min(grey.shape) / 16, mask=clear)
        nearest = np.argsort(abs(places[:i] - places[i]))
        for j in [] if starts is None else [int(nearest[rank]) for rank in _PARTNERS if rank < i]:
            onto = on_scene[j].inverse() @ on_scene[i]
            flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, grey.shape[::-1]
            other = cv2.warpAffine(
                greys[j], onto.matrix(), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
            other = cv2.convertScaleAbs(other, alpha=_gain(grey, other, onto(starts[:, 0] @ [1, 1j]), starts))
            ends, found, _ = cv2.calcOpticalFlowPyrLK(grey, other, starts, starts.copy(), maxLevel=2)
            back = cv2.calcOpticalFlowPyrLK(other, grey, ends, starts.copy(), maxLevel=2)[0]
            here, there = starts[:, 0] @ [1, 1j], onto(ends[:, 0] @ [1, 1j])
            good = (
                (found[:, 0] > 0) & (abs(back[:, 0] @ [1, 1j] - here) < 0.5) & _within(there, greys[j].shape)
            )
            terms = np.hstack([_terms(here[good], grey.shape), -_terms(there[good], greys[j].shape)])
            yield (i, j), terms, on_scene[j](there[good]) - on_scene[i](here[good])


def _gain(grey: np.ndarray, other: np.ndarray, there: np.ndarray, starts: np.ndarray) -> float:
    """What brings `other` to the exposure of `grey`, judged at the corners that both show."""
    x, y = starts[_within(there, other.shape), 0].astype(int).T
    return (grey[y, x].sum() + 1.0) / (other[y, x].sum() + 1.0)


def _within(points: np.ndarray, shape: tuple[int, ...], margin: int = 6) -> np.ndarray:
    offsets = points - centre(shape)
    return (abs(offsets.real) < shape[1] / 2 - margin) & (abs(offsets.imag) < shape[0] / 2 - margin)

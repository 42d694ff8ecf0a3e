"""What users draw on the picture: counting lines, zones, and four points of the ground."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError
from vidmixlib.video import Size

_MARGIN = 0.25  # of a box's extent across a line
_OBLIQUE = (
    0.12  # the foreshortening of a view 30 degrees off the vertical, beyond which objects stand on their feet
)


def _points(values: ArrayLike, counts: range, problem: str) -> np.ndarray:
    try:
        points = np.array(values, float).reshape(-1, 2)
    except (TypeError, ValueError):
        points = np.empty((0, 2))
    if len(points) not in counts or not (abs(points) < 1e9).all():
        raise InputError(f"{problem}, not {values!r}")
    return points


def _describe(points: np.ndarray) -> str:
    return ",".join(f"{value:g}" for value in points.ravel())


class Line:
    """A counting line, from x1, y1, x2, y2 or two points. It must touch a frame of this `size`."""

    def __init__(self, ends: ArrayLike, size: Size | None = None) -> None:
        self.points = _points(ends, range(2, 3), "a line must be x1, y1, x2, y2")
        self._length = math.dist(*self.points)
        if not self._length:
            raise InputError(f"a line needs two different ends, not {ends!r}")
        if size and not cv2.clipLine((0, 0, *size), *self.points.astype(int).tolist())[0]:
            raise InputError(f"the line {_describe(self.points)} lies outside the {size[0]}x{size[1]} frame")
        self._along = dx, dy = (self.points[1] - self.points[0]) / self._length
        steep = abs(dy) > abs(dx)
        self._across = math.copysign(1, dy if steep else -dx) * np.array([dy, -dx])  # points right or down
        self.directions = ("left", "right") if steep else ("up", "down")

    def passages(self, ids: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows at which an object goes over, and each one's direction, for (N, 4) boxes sorted by id.

        A passage counts once the centre is well clear on the far side, so waiting on the line adds nothing.
        """
        centres = boxes[:, :2] + boxes[:, 2:] / 2 - self.points[0]
        along, across = centres @ self._along, centres @ self._across
        side, first = across > 0, np.diff(ids, prepend=np.nan) != 0
        clear = np.flatnonzero(first | (abs(across) > _MARGIN * (boxes[:, 2:] @ abs(self._across))))
        arrived = clear[1:][np.diff(side[clear]) & ~first[clear[1:]]]
        over = np.flatnonzero(np.diff(side)) + 1
        rows = over[np.searchsorted(over, arrived, "right") - 1]
        met = along[rows] - (along[rows] - along[rows - 1]) * across[rows] / (across[rows] - across[rows - 1])
        rows = rows[(met >= 0) & (met <= self._length)]
        return rows, side[rows].astype(int)


class Zone:
    """A polygon, from its corners as x, y. With the frame's `size`, some of it must be in the frame."""

    def __init__(self, corners: ArrayLike, size: Size | None = None) -> None:
        self.points = _points(corners, range(3, 10_000), "a zone must be three or more corners as x, y")
        hull = cv2.convexHull(self.points.astype(np.float32))
        if not cv2.contourArea(hull):
            raise InputError(f"the zone {_describe(self.points)} has no area")
        if size:
            frame = np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float32)
            if cv2.intersectConvexConvex(hull, frame)[0] <= 0:
                raise InputError(
                    f"the zone {_describe(self.points)} lies outside the {size[0]}x{size[1]} frame"
                )

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of the (N, 2) points are inside, by the even-odd rule."""
        (x, y), inside = points.T, np.zeros(len(points), bool)
        for (x1, y1), (x2, y2) in zip(self.points, np.roll(self.points, 1, 0), strict=True):
            if y1 != y2:
                inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
        return inside


class Ground:
    """The flat ground, from four or more of its points: their pixels, and their places in any unit."""

    def __init__(self, pixels: ArrayLike, places: ArrayLike) -> None:
        seen = _points(pixels, range(4, 10_000), "the ground needs four or more points as x, y")
        real = _points(
            places,
            range(len(seen), len(seen) + 1),
            f"the ground needs a place for each of {len(seen)} points",
        )
        self._origin, middle = real.mean(0), np.append(seen.mean(0), 1)  # map grids are too large for float32
        matrix = cv2.findHomography(seen, real - self._origin)[0]
        if matrix is None or not all(map(_spread_out, (seen, real))):
            raise InputError("the ground's points must differ, and no three of four may lie on one line")
        self._matrix = matrix / (matrix[2] @ middle)
        if (seen @ self._matrix[2, :2] + self._matrix[2, 2] <= 0).any():
            raise InputError("the ground's points are not in the same order in the picture as on the ground")
        slopes = self._matrix[:2, :2] - np.outer(self._matrix[:2] @ middle, self._matrix[2, :2])
        longest, shortest = np.linalg.svd(slopes, compute_uv=False)
        self._footing = min((1 - shortest / longest) / _OBLIQUE, 1)

    def places(self, points: ArrayLike) -> np.ndarray:
        """Where (N, 2) points of the picture are on the ground; NaN above the horizon."""
        mapped = np.reshape(points, (-1, 2)) @ self._matrix[:, :2].T + self._matrix[:, 2]
        return mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan) + self._origin

    def footholds(self, boxes: np.ndarray) -> np.ndarray:
        """Where (N, 4) boxes meet the ground, in pixels: the centre from above, the foot from the side."""
        return boxes[:, :2] + boxes[:, 2:] * (0.5, 0.5 + self._footing / 2)


def _spread_out(points: np.ndarray) -> bool:
    """Whether the points span a plane, with any one of them left out."""
    spreads = (np.linalg.svd(np.cov(np.delete(points, i, 0).T), compute_uv=False) for i in range(len(points)))
    return all(least > 1e-8 * most for most, least in spreads)

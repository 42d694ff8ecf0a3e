"""Poses: a zoom, a turn and a shift, held as two complex numbers.

A point is x + iy, with x to the right and y down. Points of a frame are measured from its centre.
"""

import cmath
import math
from typing import NamedTuple, TypeVar

import numpy as np

Points = TypeVar("Points", complex, np.ndarray)


class Pose(NamedTuple):
    """Where a picture lies on a larger one: its point z shows the larger one's point `scale * z + shift`."""

    scale: complex = 1
    shift: complex = 0

    @classmethod
    def of(cls, x: float = 0, y: float = 0, zoom: float = 1, angle: float = 0) -> "Pose":
        """Centred on (x, y), magnifying by `zoom` and turning what it shows `angle` degrees anticlockwise."""
        return cls(cmath.rect(1 / zoom, math.radians(angle)), complex(x, y))

    @property
    def zoom(self) -> float:
        return 1 / abs(self.scale)

    @property
    def angle(self) -> float:
        return math.degrees(cmath.phase(self.scale))

    def __call__(self, points: Points) -> Points:
        return self.scale * points + self.shift

    def __matmul__(self, inner: "Pose") -> "Pose":
        """`(outer @ inner)(z)` is `outer(inner(z))`."""
        return Pose(self.scale * inner.scale, self(inner.shift))

    def inverse(self) -> "Pose":
        return Pose(1 / self.scale, -self.shift / self.scale)

    def matrix(self) -> np.ndarray:
        """The same map as a (2, 3) affine matrix acting on (x, y, 1)."""
        scale, shift = complex(self.scale), complex(self.shift)
        return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])


def centre(shape: tuple[int, ...]) -> complex:
    """The centre of an image whose last two axes are (height, width), measured from its first pixel."""
    return complex(shape[-1] - 1, shape[-2] - 1) / 2


def corners(width: float, height: float) -> np.ndarray:
    """The (4,) corners of a centred rectangle, clockwise from the top left."""
    x, y = width / 2, height / 2
    return np.array([complex(-x, -y), complex(x, -y), complex(x, y), complex(-x, y)])


def bounds(points: np.ndarray) -> tuple[complex, complex]:
    """Top left and bottom right corners of the upright box round some points."""
    if points.size > 16:
        return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())
    x, y = points.real.ravel().tolist(), points.imag.ravel().tolist()  # a frame's corners: five times as fast
    return complex(min(x), min(y)), complex(max(x), max(y))

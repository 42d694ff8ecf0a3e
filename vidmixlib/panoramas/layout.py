"""Panoramas at other levels: a finer cluster is a box on its scene, a coarser one is scenes side by side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.storage import jpeg

BACKDROP = (32, 32, 32)  # where no frame reaches
_MOST_PIXELS = 4_000_000


class Panorama(NamedTuple):
    """A scene's picture. It spans `width` by `height` source pixels, whatever its own resolution."""

    jpeg: bytes
    width: float
    height: float


class Part(NamedTuple):
    """A box on the panorama of a default-level scene, and where it lies on a cluster's own panorama.

    All are in source pixels: the scene's point (left, top) is the cluster's (x, y).
    """

    scene: int
    left: float
    top: float
    width: float
    height: float
    x: float = 0.0
    y: float = 0.0


def side_by_side(scenes: Sequence[int], panoramas: Sequence[Panorama]) -> list[Part]:
    """Whole scenes in rows, tallest first, making a sheet about twice as wide as it is high."""
    sizes = {scene: panoramas[scene][1:] for scene in scenes}
    widest = max(width for width, _ in sizes.values())
    limit = max(widest, math.sqrt(2.4 * sum(width * height for width, height in sizes.values())))
    gap, parts = 0.015 * limit, []
    x = y = bottom = 0.0
    for scene in sorted(scenes, key=lambda scene: -sizes[scene][1]):
        width, height = sizes[scene]
        if x and x + width / 2 > limit:
            x, y = 0.0, bottom + gap
        parts.append(Part(scene, 0.0, 0.0, width, height, x, y))
        x, bottom = x + width + gap, max(bottom, y + height)
    return parts


def box_round(points: np.ndarray, scene: int, whole: Panorama) -> Part:
    """As much of the upright box round some points x + iy as lies on a scene's panorama."""
    left, right = np.clip([points.real.min(), points.real.max()], 0, whole.width).tolist()
    top, bottom = np.clip([points.imag.min(), points.imag.max()], 0, whole.height).tolist()
    return Part(scene, left, top, max(right - left, 1), max(bottom - top, 1))


def extent(parts: Sequence[Part]) -> tuple[float, float]:
    """The width and height that hold all the parts."""
    return max(part.x + part.width for part in parts), max(part.y + part.height for part in parts)


def compose(parts: Sequence[Part], panoramas: Sequence[Panorama]) -> np.ndarray:
    """The (height, width, 3) uint8 picture of some parts, at the resolution of the first."""
    width, height = extent(parts)
    first = panoramas[parts[0].scene]
    scale = min(jpeg.decode(first.jpeg).shape[1] / first.width, math.sqrt(_MOST_PIXELS / (width * height)))
    sheet = np.full((max(round(height * scale), 1), max(round(width * scale), 1), 3), BACKDROP, np.uint8)
    for part in parts:
        panorama = panoramas[part.scene]
        picture = jpeg.decode(panorama.jpeg)
        source = picture[_box(part.left, part.top, part, picture.shape[1] / panorama.width)]
        target = sheet[_box(part.x, part.y, part, scale)]
        if source.size and target.size:
            target[:] = cv2.resize(source, target.shape[1::-1], interpolation=cv2.INTER_AREA)
    return sheet


def _box(x: float, y: float, part: Part, scale: float) -> tuple[slice, slice]:
    return np.s_[
        round(y * scale) : round((y + part.height) * scale),
        round(x * scale) : round((x + part.width) * scale),
    ]

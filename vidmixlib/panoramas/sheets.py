"""The pixels that a panorama is painted on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, bounds

Box = tuple[slice, slice]
_MESH = 8  # pixels between the points at which a smooth map is worked out
_STEPS = 16  # along each side of a polygon that is bent
_MOST_BEND = 0.6  # the picture's reach towards the centre of an arc, as a share of its radius


@dataclass(frozen=True)
class Sheet:
    """A sheet on the scene's own axes, with `scale` pixels to one of the source's."""

    shape: tuple[int, int]
    scale: float

    def project(self, outline: np.ndarray) -> np.ndarray:
        """A polygon of the scene, in the sheet's pixels from its corner."""
        return outline * self.scale

    def box(self, outline: np.ndarray) -> Box:
        """The pixels round a polygon of the scene. There may be none."""
        low, high = bounds(self.project(outline))
        top, bottom = (min(max(y, 0), self.shape[0]) for y in (math.floor(low.imag), math.ceil(high.imag)))
        left, right = (min(max(x, 0), self.shape[1]) for x in (math.floor(low.real), math.ceil(high.real)))
        return np.s_[top:bottom, left:right]

    def warp(self, image: np.ndarray, matrix: np.ndarray, box: Box) -> np.ndarray:
        """An image as it falls on a box. `matrix` takes its pixels to the scene's. Its edge is mirrored."""
        matrix, (rows, columns) = matrix * self.scale, box
        matrix[:, 2] += self.scale / 2 - 0.5 - np.array([columns.start, rows.start])
        size = columns.stop - columns.start, rows.stop - rows.start
        return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT)


@dataclass(frozen=True)
class LevelSheet(Sheet):
    """A sheet on which a pan lies level.

    A camera that looks up or down as it pans lays its frames along an arc. A complex logarithm unrolls the
    arc, and being conformal it keeps the shapes of things.
    """

    along: Pose  # from the scene to the pan's own axes
    curvature: float  # radians to a source pixel
    upright: Pose  # from the unrolled pan to the sheet, before `scale`

    @classmethod
    def round(cls, outlines: Sequence[np.ndarray], poses: Sequence[Pose], scale: float) -> "LevelSheet":
        """The smallest that holds some polygons of the scene, given the poses of its frames."""
        scales, places = np.array(poses, complex).T
        heading = np.exp(0.5j * np.angle(np.sum((places - places.mean()) ** 2)))
        along, usual = Pose(heading, places.mean()).inverse(), np.mean(scales / abs(scales))
        path, points = along(places), along(np.concatenate(outlines))
        curvature = 0.0
        if np.ptp(path.real) > abs(outlines[0][1] - outlines[0][0]):
            # On an arc the frames turn as the path does. Either alone is only an unsteady hand.
            turning = np.polynomial.polynomial.polyfit(path.real, np.angle(scales / usual), 1)[1]
            bending = 2 * np.linalg.lstsq(np.vander(path.real, 3), path.imag)[0][0]
            most = _MOST_BEND / abs(points.imag).max()
            curvature = float(np.clip(np.median([0, turning, bending]), -most, most))
        turn = heading * abs(usual) / usual if curvature else heading
        sheet = cls((0, 0), scale, along, curvature or 1e-12, Pose(turn))
        low, high = bounds(np.concatenate([sheet.project(outline) for outline in outlines]))
        return sheet.part(low, high)

    def part(self, low: complex, high: complex) -> "LevelSheet":
        """The sheet between two corners, given in its pixels."""
        shape = max(round((high - low).imag), 1), max(round((high - low).real), 1)
        return replace(self, shape=shape, upright=Pose(1, -low / self.scale) @ self.upright)

    def project(self, outline: np.ndarray) -> np.ndarray:
        sides = np.linspace(outline, np.roll(outline, -1), _STEPS, endpoint=False).T.ravel()
        bend = 1j * self.curvature
        return self.scale * self.upright(np.log(1 + bend * self.along(sides)) / bend)

    def warp(self, image: np.ndarray, matrix: np.ndarray, box: Box) -> np.ndarray:
        (rows, columns), bend = box, 1j * self.curvature

        def source(points: np.ndarray) -> np.ndarray:
            unrolled = self.upright.inverse()((points + complex(columns.start, rows.start)) / self.scale)
            on_scene = self.along.inverse()(np.expm1(bend * unrolled) / bend) - (0.5 + 0.5j)
            (a, b, c), (d, e, f) = cv2.invertAffineTransform(matrix)
            return (a + 1j * d) * on_scene.real + (b + 1j * e) * on_scene.imag + complex(c, f)

        shape = rows.stop - rows.start, columns.stop - columns.start
        return resampled(image, source, shape, cv2.INTER_CUBIC if image.shape[2] == 3 else cv2.INTER_LINEAR)


def resampled(
    image: np.ndarray, source: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...], interpolation: int
) -> np.ndarray:
    """A new image. The smooth map `source` takes its points, from its corner, to pixels of `image`."""
    down, across = (_MESH * (np.arange(side // _MESH + 3) - 0.5) for side in shape[:2])
    mesh = source(across + 1j * down[:, None]).astype(np.complex64)[..., None].view(np.float32)
    places = cv2.resize(mesh, None, fx=_MESH, fy=_MESH)[_MESH : _MESH + shape[0], _MESH : _MESH + shape[1]]
    return cv2.remap(image, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def largest_rectangle(inside: np.ndarray) -> tuple[complex, complex]:
    """The top left and bottom right corners of the largest upright box of True in an (h, w) bool array."""
    best, found, columns = 0, (0j, 0j), np.arange(inside.shape[1])
    for top in range(len(inside)):
        solid = np.logical_and.accumulate(inside[top:])
        widths = columns - np.maximum.accumulate(np.where(solid, -1, columns), axis=1)
        areas = widths * np.arange(1, len(solid) + 1)[:, None]
        down, right = np.unravel_index(areas.argmax(), areas.shape)
        if areas[down, right] > best:
            best = areas[down, right]
            found = complex(right + 1 - widths[down, right], top), complex(right + 1, top + down + 1)
    return found

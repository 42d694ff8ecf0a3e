"""The pixels that a panorama is painted on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vidmixlib.alignment.poses import bounds

Box = tuple[slice, slice]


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
        """An image as it falls on a box. `matrix` takes its pixels to the scene's. Its edge is repeated."""
        matrix, (rows, columns) = matrix * self.scale, box
        matrix[:, 2] += self.scale / 2 - 0.5 - np.array([columns.start, rows.start])
        size = columns.stop - columns.start, rows.stop - rows.start
        return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)

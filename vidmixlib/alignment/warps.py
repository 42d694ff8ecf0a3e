"""Resampling stacks of planes under a zoom, turn and shift."""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import inline, kernel
from vidmixlib.alignment.poses import Pose, centre


def moved(image: np.ndarray, pose: Pose, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """An image (h, w, ...) laid at `pose` on another of its size. Points are measured from their centres."""
    middle = Pose(1, centre(image.shape[:2]))
    return cv2.warpAffine(
        image, (middle @ pose @ middle.inverse()).matrix(), image.shape[1::-1], borderMode=border
    )


@kernel
def add_warped(target: np.ndarray, source: np.ndarray, scale: complex, shift: complex, weight: float) -> None:
    """Add `weight` times `source` (planes, h, w), read at `scale * z + shift`, to each pixel z of `target`.

    Interpolation is bilinear, and pixels that fall outside `source` are left alone.
    """
    height, width = source.shape[1:]
    # Visit only the box that the source lands on.
    landed = (np.array([0, width - 1, 1j * (height - 1), complex(width - 1, height - 1)]) - shift) / scale
    top, bottom = max(int(landed.imag.min()), 0), min(int(landed.imag.max()) + 2, target.shape[1])
    left, right = max(int(landed.real.min()), 0), min(int(landed.real.max()) + 2, target.shape[2])
    gain = np.float32(weight)
    for y in range(top, bottom):
        for x in range(left, right):
            point = scale * complex(x, y) + shift
            if is_inside(source, point):
                for plane in range(len(source)):
                    target[np.uint32(plane), np.uint32(y), np.uint32(x)] += gain * sample(
                        source, plane, point
                    )


@inline
def is_inside(planes: np.ndarray, point: complex) -> bool:
    """Whether `sample` can read `point`, allowing for rounding at the edges."""
    return -1e-3 < point.real < planes.shape[2] - 0.999 and -1e-3 < point.imag < planes.shape[1] - 0.999


@inline
def sample(planes: np.ndarray, plane: int, point: complex) -> np.float32:
    """One plane's value between pixels. Unsigned indices spare numba its check for negative ones."""
    left, top = int(point.real), int(point.imag)
    across, down = np.float32(point.real - left), np.float32(point.imag - top)
    p, x0, y0 = np.uint32(plane), np.uint32(left), np.uint32(top)
    x1, y1 = np.uint32(min(left + 1, planes.shape[2] - 1)), np.uint32(min(top + 1, planes.shape[1] - 1))
    upper = planes[p, y0, x0] + across * (planes[p, y0, x1] - planes[p, y0, x0])
    lower = planes[p, y1, x0] + across * (planes[p, y1, x1] - planes[p, y1, x0])
    return upper + down * (lower - upper)

"""Undoing camera shake: an FFT finds the shift, and the aligner adds roll and zoom.

A frame's `Pose` says where it lies on the background. Both are measured from their centres.
"""

import math

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.alignment.aligner import TILE, Landmarks, align
from vidmixlib.alignment.kernels import F, kernel
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.alignment.warps import moved

AT_REST = Pose()
_TILES = 40  # that are compared, about
_CONTRAST = 12  # grey levels: the aligner's unit
_FFT_SIDE = 80  # pixels along the longer side of the pictures that are correlated
_MAX_SHIFT = 0.2  # of each side
_TREMOR = 0.2  # pixels; the mixtures' variances absorb less than this
_BETTER = 0.85  # a misfit must fall to this share to count, so that leaves and traffic do not drag the pose
_STEPS = 6


class Steadier:
    """Finds the pose of each frame."""

    def __init__(self, luma: np.ndarray) -> None:
        self.pose = AT_REST
        self.misfit = 0.0  # of the last frame; a clearly larger one calls for a search over all shifts
        self._frame = np.ones((2, *luma.shape), F)  # as the aligner's sums
        self.refer_to(luma)

    def refer_to(self, luma: np.ndarray) -> None:
        """Align later frames with this (H, W) float32 background."""
        self.reference = luma.copy()
        self._spectrum: np.ndarray | None = None
        self._landmarks, self._level = Landmarks.sparse(luma / _CONTRAST, _TILES), _level(luma)

    def find_pose(self, rgb: np.ndarray) -> Pose:
        """Set and return the pose of a frame (H, W, 3)."""
        last, self.pose = self.pose, AT_REST
        if len(self._landmarks.pixels) < 4 * TILE**2:  # too few edges to tell the camera from an object
            return AT_REST
        luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        _scale(luma, F(self._level / _level(luma) / _CONTRAST), self._frame[1])
        usual = self.misfit / _BETTER
        self.misfit, pose = self._fit(AT_REST, 1)
        if self.misfit < usual and last == AT_REST and self._travel(pose) < _TREMOR / 2:
            return AT_REST
        misfit, pose = self._fit(last, _STEPS)
        if misfit > usual:
            misfit, pose = min((misfit, pose), self._fit(self._shift(luma), _STEPS), key=lambda fit: fit[0])
        if misfit < _BETTER * self.misfit and self._travel(pose) > _TREMOR:
            self.misfit, self.pose = misfit, pose
        return self.pose

    def _fit(self, pose: Pose, steps: int) -> tuple[float, Pose]:
        """The background's landmarks are sought in the frame, so the aligner climbs the inverse pose."""
        middle, (scale, shift) = centre(self.reference.shape), pose.inverse()
        (scale, shift), misfit, _ = align(self._frame, self._landmarks, Pose(scale, shift + middle), steps)
        return misfit, Pose(scale, shift - middle).inverse()

    def _travel(self, pose: Pose) -> float:
        """Pixels that a pose moves a typical point."""
        return math.hypot(abs(pose.shift), abs((pose.scale - 1) * centre(self.reference.shape)) / 2)

    def _shift(self, luma: np.ndarray) -> Pose:
        """The pose at the peak of the cross-correlation of the two pictures' fine detail."""
        step = max(1, min(round(max(luma.shape) / _FFT_SIDE), min(luma.shape) // 4))
        detail = _detail(luma, step)
        rows, columns = (fft.fast_length(int(side * (1 + _MAX_SHIFT))) for side in detail.shape)
        shape = rows, columns
        if self._spectrum is None:
            self._spectrum = fft.forward(_detail(self.reference, step), shape).conj()
        scores = fft.inverse(fft.forward(detail, shape) * self._spectrum, shape)
        return Pose(1, -step * complex(fft.peak_shifts(scores[None])[0]))


def to_background(image: np.ndarray, pose: Pose) -> np.ndarray:
    """A frame (H, W, ...) moved into the background's place."""
    return image if pose == AT_REST else moved(image, pose, cv2.BORDER_REPLICATE)


def to_frame(image: np.ndarray, pose: Pose) -> np.ndarray:
    """A map in the background's place moved into the frame's."""
    return to_background(image, pose.inverse())


def out_of_view(shape: tuple[int, ...], pose: Pose) -> np.ndarray:
    """(H, W) bool: the part of the background that the frame misses."""
    return moved(np.full(shape, 255, np.uint8), pose) < 192


@kernel
def _scale(luma: np.ndarray, factor: float, scaled: np.ndarray) -> None:
    """NumPy takes several times as long over mixed types."""
    for y in range(luma.shape[0]):
        for x in range(luma.shape[1]):
            scaled[y, x] = factor * F(luma[y, x])


def _level(luma: np.ndarray) -> float:
    return cv2.mean(luma[::8])[0] + 1


def _detail(luma: np.ndarray, step: int) -> np.ndarray:
    """A small high-passed picture, clipped so that one bright vehicle cannot outvote the scenery."""
    small = cv2.resize(luma, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(F)
    return np.clip(small - cv2.blur(small, (5, 5)), -8, 8)

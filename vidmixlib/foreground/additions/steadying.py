"""Undoing camera shake: an FFT finds the shift, and a robust fit at landmarks adds roll and shear.

A pose is the (2, 3) affine map from the background's (x, y) to the frame's, or None for a camera at rest.
"""

import math

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.alignment.kernels import kernel

Pose = np.ndarray | None
_LANDMARKS = 250
_FFT_SIDE = 80  # pixels along the longer side of the pictures that are correlated
_MAX_SHIFT = 0.2  # of each side
_GOOD_FIT = 0.4  # a smaller misfit needs no search over all shifts
_TREMOR = 0.2  # pixels; the mixtures' variances absorb less than this
_GAIN = 0.85  # a new pose must cut the misfit to this share, so that leaves and traffic do not drag it
_IDENTITY = np.eye(2, 3)


class Steadier:
    """Finds the pose of each frame."""

    def __init__(self, luma: np.ndarray) -> None:
        self.last = _IDENTITY.copy()
        self.resting_misfit = 0.0  # of the last frame that no pose fitted better
        self.moving_misfit = _GOOD_FIT  # of the last pose
        self.refer_to(luma)

    def refer_to(self, luma: np.ndarray) -> None:
        """Align later frames with this (H, W) float32 background."""
        self.reference = luma.copy()
        self._spectrum: np.ndarray | None = None
        cell = max(3, round(math.sqrt(luma.size / _LANDMARKS)))
        found = np.empty((luma.size // cell**2, 5))
        self._landmarks = found[: _pick_landmarks(self.reference, cell, found)]

    def find_pose(self, rgb: np.ndarray, gain: float) -> Pose:
        """The pose of a frame (H, W, 3) that is `gain` times as bright as the background."""
        last, self.last = self.last, _IDENTITY
        if len(self._landmarks) < _LANDMARKS // 20:
            return None
        luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        at_rest, drift = _at_rest(luma, self._landmarks, gain)
        if at_rest < max(_GOOD_FIT, self.resting_misfit / _GAIN) and drift < _TREMOR / 2:
            self.resting_misfit = min(self.resting_misfit, at_rest / _GAIN)
            return None
        misfit, pose = self._fit(luma, last, gain)
        if misfit > min(_GOOD_FIT, self.moving_misfit / _GAIN):
            misfit, pose = min(
                (misfit, pose), self._fit(luma, self._shift(luma), gain), key=lambda fit: fit[0]
            )
        change, points = pose - _IDENTITY, self._landmarks[::8, :2]
        if (
            misfit < _GAIN * at_rest
            and np.hypot(*(points @ change[:, :2].T + change[:, 2]).T).mean() > _TREMOR
        ):
            self.last, self.resting_misfit, self.moving_misfit = pose, 0.0, misfit
            return pose
        self.resting_misfit = min(at_rest, 1.25 * _GOOD_FIT)
        return None

    def _fit(self, luma: np.ndarray, pose: np.ndarray, gain: float) -> tuple[float, np.ndarray]:
        """Gauss-Newton steps, each heeding the landmarks that are within its reach, in pixels."""
        for reach in (2.0, 1.0, 1.0, 0.5, 0.5):
            system = np.zeros((6, 7))
            misfit = _normal_equations(luma, self._landmarks, pose, gain, reach, system)
            pose = pose - cv2.solve(system[:, :6], system[:, 6:])[1].reshape(2, 3)
        return misfit, pose

    def _shift(self, luma: np.ndarray) -> np.ndarray:
        """The pose at the peak of the cross-correlation of the two pictures' fine detail."""
        step = max(1, min(round(max(luma.shape) / _FFT_SIDE), min(luma.shape) // 4))
        detail = _detail(luma, step)
        rows, columns = (fft.fast_length(int(side * (1 + _MAX_SHIFT))) for side in detail.shape)
        shape = rows, columns
        if self._spectrum is None:
            self._spectrum = fft.forward(_detail(self.reference, step), shape).conj()
        down, right = fft.subpixel_peak(fft.inverse(fft.forward(detail, shape) * self._spectrum, shape))
        return np.array(
            [[1, 0, math.remainder(right, columns) * step], [0, 1, math.remainder(down, rows) * step]]
        )


def to_background(image: np.ndarray, pose: Pose, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """A frame moved into the background's place."""
    return image if pose is None else to_frame(image, cv2.invertAffineTransform(pose), border)


def to_frame(image: np.ndarray, pose: Pose, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """A map in the background's place moved into the frame's."""
    return image if pose is None else cv2.warpAffine(image, pose, image.shape[1::-1], borderMode=border)


def out_of_view(shape: tuple[int, ...], pose: Pose) -> np.ndarray:
    """(H, W) bool: the part of the background that the frame misses."""
    return to_background(np.full(shape, 255, np.uint8), pose, cv2.BORDER_CONSTANT) < 192


def _detail(luma: np.ndarray, step: int) -> np.ndarray:
    """A small high-passed picture, clipped so that one bright vehicle cannot outvote the scenery."""
    small = cv2.resize(luma, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.clip(small - cv2.blur(small, (5, 5)), -8, 8)


@kernel
def _pick_landmarks(luma: np.ndarray, cell: int, found: np.ndarray) -> int:
    """Fill `found` (N, 5) with x, y, luma and its slopes at the steepest point of each cell with an edge."""
    count = 0
    for top in range(2, luma.shape[0] - cell - 1, cell):
        for left in range(2, luma.shape[1] - cell - 1, cell):
            steepest = 25.0
            for y in range(top, top + cell, 2):
                for x in range(left, left + cell, 2):
                    along, down = (luma[y, x + 1] - luma[y, x - 1]) / 2, (luma[y + 1, x] - luma[y - 1, x]) / 2
                    if along * along + down * down > steepest:
                        steepest = along * along + down * down
                        found[count, 0], found[count, 1], found[count, 2] = x, y, luma[y, x]
                        found[count, 3], found[count, 4] = along, down
            count += steepest > 25.0
    return count


@kernel
def _at_rest(luma: np.ndarray, landmarks: np.ndarray, gain: float) -> tuple[float, float]:
    """The misfit of the identity, and a rough size for the shift that would lower it."""
    misfit, pull_x, pull_y, stiffness = 0.0, 0.0, 0.0, 1e-9
    for i in range(len(landmarks)):
        along, down = landmarks[i, 3], landmarks[i, 4]
        error = luma[int(landmarks[i, 1]), int(landmarks[i, 0])] / gain - landmarks[i, 2]
        tolerance = 25 + 0.25 * (along * along + down * down)
        misfit += error * error / (error * error + tolerance)
        weight = 1 / (error * error + 4 * tolerance)
        pull_x, pull_y = pull_x + weight * along * error, pull_y + weight * down * error
        stiffness += weight * (along * along + down * down) / 2
    return misfit / len(landmarks), (abs(pull_x) + abs(pull_y)) / stiffness


@kernel
def _normal_equations(
    luma: np.ndarray, landmarks: np.ndarray, pose: np.ndarray, gain: float, reach: float, system: np.ndarray
) -> float:
    """Add one step's matrix and vector to `system` (6, 7). Errors beyond `reach` pixels lose their weight.

    Returns the misfit, 0 to 1: roughly the share of landmarks that are half a pixel or more out of place.
    """
    misfit = 0.0
    for i in range(len(landmarks)):
        x, y, along, down = landmarks[i, 0], landmarks[i, 1], landmarks[i, 3], landmarks[i, 4]
        u, v = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2], pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]
        if not (0 <= u < luma.shape[1] - 1 and 0 <= v < luma.shape[0] - 1):
            misfit += 1
            continue
        left, top = int(u), int(v)
        upper = (left + 1 - u) * luma[top, left] + (u - left) * luma[top, left + 1]
        lower = (left + 1 - u) * luma[top + 1, left] + (u - left) * luma[top + 1, left + 1]
        error = (upper + (v - top) * (lower - upper)) / gain - landmarks[i, 2]
        steepness = along * along + down * down
        misfit += error * error / (error * error + 25 + 0.25 * steepness)
        tolerance = 25 + reach * reach * steepness
        weight = tolerance / ((tolerance + error * error) * (tolerance + error * error))
        terms = along * x, along * y, along, down * x, down * y, down, error
        for a in range(6):
            for b in range(7):
                system[a, b] += weight * terms[a] * terms[b]
    for a in range(6):  # damping, for pictures whose edges all run one way
        system[a, a] += 0.1 if a % 3 == 2 else 0.1 * luma.size
    return misfit / len(landmarks)

"""Undoing camera shake: an FFT finds the shift, and a robust fit at landmarks adds roll and shear."""

from collections.abc import Iterable

import cv2
import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.foreground.kernels import inline, kernel

_LANDMARKS = 400
_FFT_SIDE = 80  # pixels along the longer side of the pictures that are correlated
_MAX_SHIFT = 0.2  # of each side
_GOOD_FIT = 0.4  # a smaller misfit needs no search over all shifts
_TREMOR = 0.3  # pixels; the mixtures' variances absorb less than this
_GAIN = 0.85  # a new pose must cut the misfit to this share, so that leaves and traffic do not drag it
IDENTITY = np.eye(2, 3)


class Steadier:
    """Finds the pose of each frame: the (2, 3) affine map from background (x, y) to frame (x, y)."""

    def __init__(self, luma: np.ndarray) -> None:
        self.pose = IDENTITY.copy()
        self.refer_to(luma)

    def refer_to(self, luma: np.ndarray) -> None:
        """Align later frames with this (H, W) float32 background."""
        self.reference = luma.copy()
        self._landmarks = _pick_landmarks(self.reference, max(3, round((luma.size / _LANDMARKS) ** 0.5)))

    def find_pose(self, rgb: np.ndarray, gain: float) -> np.ndarray:
        """The pose of a frame (H, W, 3) that is `gain` times as bright as the background."""
        last, self.pose = self.pose, IDENTITY.copy()
        if len(self._landmarks) < _LANDMARKS // 20:
            return self.pose
        at_rest = _misfit(rgb, self._landmarks, IDENTITY, gain)
        if (
            at_rest < _GOOD_FIT
            and _travel(self._landmarks, self._refine(rgb, IDENTITY, gain, (1.0,))) < _TREMOR / 2
        ):
            return self.pose
        fits = [self._fit(rgb, last, gain)]
        if fits[0][0] > _GOOD_FIT:
            fits.append(self._fit(rgb, self._shift(rgb), gain))
        misfit, pose = min(fits, key=lambda fit: fit[0])
        if misfit < _GAIN * at_rest and _travel(self._landmarks, pose) > _TREMOR:
            self.pose = pose
        return self.pose

    def _fit(self, rgb: np.ndarray, start: np.ndarray, gain: float) -> tuple[float, np.ndarray]:
        pose = self._refine(rgb, start, gain, (2.0, 2.0, 1.0, 1.0, 0.5, 0.5))
        return _misfit(rgb, self._landmarks, pose, gain), pose

    def _refine(self, rgb: np.ndarray, pose: np.ndarray, gain: float, reaches: Iterable[float]) -> np.ndarray:
        """Gauss-Newton steps, each heeding the landmarks that are within its reach, in pixels."""
        for reach in reaches:
            pose = pose - cv2.solve(*_normal_equations(rgb, self._landmarks, pose, gain, reach))[1].reshape(
                2, 3
            )
        return pose

    def _shift(self, rgb: np.ndarray) -> np.ndarray:
        """The pose at the peak of the cross-correlation of the two pictures' fine detail."""
        height, width = self.reference.shape
        step = max(1, round(max(height, width) / _FFT_SIDE))
        frame, reference = (
            _detail(luma, step) for luma in (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), self.reference)
        )
        shape = rows, columns = tuple(fft.fast_length(int(side * (1 + _MAX_SHIFT))) for side in frame.shape)
        scores = fft.inverse(fft.forward(frame, shape) * fft.forward(reference, shape).conj(), shape)
        down, right = (np.array(fft.subpixel_peak(scores)) + [rows / 2, columns / 2]) % shape
        return np.array([[1, 0, (right - columns / 2) * step], [0, 1, (down - rows / 2) * step]])


def to_background(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """A frame moved into the background's place."""
    return _warp(image, pose, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)


def to_frame(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """A map in the background's place moved into the frame's."""
    return _warp(image, pose, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)


def out_of_view(shape: tuple[int, ...], pose: np.ndarray) -> np.ndarray | None:
    """(H, W) bool: the part of the background that the frame misses. None for a camera at rest."""
    if (pose == IDENTITY).all():
        return None
    return (
        _warp(np.ones(shape, np.uint8), pose, cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, cv2.BORDER_CONSTANT)
        == 0
    )


def _warp(image: np.ndarray, pose: np.ndarray, flags: int, border: int) -> np.ndarray:
    if (pose == IDENTITY).all():
        return image
    return cv2.warpAffine(image, pose, image.shape[1::-1], flags=flags, borderMode=border)


def _detail(luma: np.ndarray, step: int) -> np.ndarray:
    """A small high-passed picture, clipped so that one bright vehicle cannot outvote the scenery."""
    small = cv2.resize(luma, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.clip(small - cv2.blur(small, (5, 5)), -8, 8)


@kernel
def _pick_landmarks(luma: np.ndarray, cell: int) -> np.ndarray:
    """(N, 5) x, y, luma and its slopes along x and y, at the steepest point of each cell that has an edge."""
    height, width = luma.shape
    found, count = np.empty(((height // cell + 1) * (width // cell + 1), 5)), 0
    for top in range(2, height - cell - 1, cell):
        for left in range(2, width - cell - 1, cell):
            steepest = 25.0
            for y in range(top, top + cell, 2):
                for x in range(left, left + cell, 2):
                    along, down = (luma[y, x + 1] - luma[y, x - 1]) / 2, (luma[y + 1, x] - luma[y - 1, x]) / 2
                    if along * along + down * down > steepest:
                        steepest = along * along + down * down
                        found[count, 0], found[count, 1], found[count, 2] = x, y, luma[y, x]
                        found[count, 3], found[count, 4] = along, down
            count += steepest > 25.0
    return found[:count]


@inline
def _move(pose: np.ndarray, x: float, y: float) -> tuple[float, float]:
    return pose[0, 0] * x + pose[0, 1] * y + pose[0, 2], pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]


@inline
def _luma_at(rgb: np.ndarray, pose: np.ndarray, x: float, y: float) -> float:
    """The frame's luma, interpolated, where `pose` puts (x, y); -1 outside the frame."""
    u, v = _move(pose, x, y)
    total = -1.0
    if 0 <= u < rgb.shape[1] - 1 and 0 <= v < rgb.shape[0] - 1:
        left, top, total = int(u), int(v), 0.0
        for row in range(top, top + 2):
            for column in range(left, left + 2):
                luma = 0.299 * rgb[row, column, 0] + 0.587 * rgb[row, column, 1] + 0.114 * rgb[row, column, 2]
                total += luma * (1 - abs(u - column)) * (1 - abs(v - row))
    return total


@kernel
def _travel(landmarks: np.ndarray, pose: np.ndarray) -> float:
    """How far a pose moves the landmarks, on average, in pixels."""
    total = 0.0
    for i in range(len(landmarks)):
        u, v = _move(pose, landmarks[i, 0], landmarks[i, 1])
        total += np.sqrt((u - landmarks[i, 0]) ** 2 + (v - landmarks[i, 1]) ** 2)
    return total / len(landmarks)


@kernel
def _misfit(rgb: np.ndarray, landmarks: np.ndarray, pose: np.ndarray, gain: float) -> float:
    """0 to 1: roughly the share of landmarks that are half a pixel or more out of place."""
    total = 0.0
    for i in range(len(landmarks)):
        seen = _luma_at(rgb, pose, landmarks[i, 0], landmarks[i, 1])
        error = (seen / gain - landmarks[i, 2]) ** 2
        tolerance = 25 + 0.25 * (landmarks[i, 3] ** 2 + landmarks[i, 4] ** 2)
        total += error / (error + tolerance) if seen >= 0 else 1.0
    return total / len(landmarks)


@kernel
def _normal_equations(
    rgb: np.ndarray, landmarks: np.ndarray, pose: np.ndarray, gain: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (6, 6) matrix and (6, 1) vector of one step. Errors beyond `reach` pixels lose their weight."""
    matrix, vector, slopes = np.zeros((6, 6)), np.zeros((6, 1)), np.empty(6)
    for i in range(len(landmarks)):
        x, y, along, down = landmarks[i, 0], landmarks[i, 1], landmarks[i, 3], landmarks[i, 4]
        seen = _luma_at(rgb, pose, x, y)
        if seen >= 0:
            error, tolerance = seen / gain - landmarks[i, 2], 25 + reach**2 * (along**2 + down**2)
            weight = tolerance / (tolerance + error**2) ** 2
            slopes[0], slopes[1], slopes[2] = along * x, along * y, along
            slopes[3], slopes[4], slopes[5] = down * x, down * y, down
            for a in range(6):
                vector[a, 0] += weight * slopes[a] * error
                for b in range(6):
                    matrix[a, b] += weight * slopes[a] * slopes[b]
    for a in range(6):  # damping, for pictures whose edges all run one way
        matrix[a, a] += 0.1 if a % 3 == 2 else 0.1 * rgb.shape[0] * rgb.shape[1]
    return matrix, vector

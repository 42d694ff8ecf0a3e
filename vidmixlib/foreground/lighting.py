"""Following exposure, white balance and clouds, so that the mixtures see every frame in the same light."""

import math

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, inline, kernel

_SAMPLES = 800
_DARK, _CLIPPED = 12, 250  # values outside these say nothing about the light
_SURPRISE = 0.08  # a larger change in log brightness, within one frame and in one place only, is an object
_GAIN_RANGE = (0.2, 5.0)


class Lighting:
    """Frame = background * `exposure` (one gain a channel, free to jump) * exp(`field`) (smooth, gradual)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self.exposure = np.ones(3, F)
        step = max(1.0, (shape[0] * shape[1] / _SAMPLES) ** 0.5)
        self.field = np.zeros([max(1, round(side / step)) for side in shape], F)
        self.remember()

    def follow(self, rgb: np.ndarray, picture: np.ndarray, hidden: np.ndarray) -> None:
        """Compare a frame (H, W, 3) with the background (3, H, W), except where `hidden` (H, W) is set."""
        votes = cv2.GaussianBlur(_vote(rgb, picture, hidden, self.exposure, self.field), (9, 9), 2)
        self.field = votes[..., 0] / votes[..., 1]
        level = cv2.mean(self.field)[0]  # belongs to the exposure
        self.field -= level
        self.exposure = np.minimum(
            np.maximum(self.exposure * math.exp(level), _GAIN_RANGE[0]), _GAIN_RANGE[1]
        )

    def normalise(self, rgb: np.ndarray, picture: np.ndarray) -> np.ndarray:
        """A frame (H, W, 3) uint8 as (3, H, W) float32 luma and chroma, in the light of the background."""
        return _normalise(rgb, self.exposure, self._shade(self.field), picture)

    def remove_exposure(self, rgb: np.ndarray) -> np.ndarray:
        """A frame (H, W, 3) uint8 at the background's exposure."""
        return cv2.transform(rgb, np.diag(1 / self.exposure))

    def remember(self) -> None:
        """Note the present light for `relight`."""
        self.noted_exposure, self.noted_field = self.exposure.copy(), self.field

    def relight(self, picture: np.ndarray) -> np.ndarray:
        """The background (3, H, W) as (H, W, 3) uint8 RGB, in the light last noted."""
        rgb = np.stack(to_rgb.py_func(*picture), -1) * self.noted_exposure
        rgb *= self._shade(self.noted_field)[..., None]
        return np.rint(rgb).clip(0, 255).astype(np.uint8)

    def _shade(self, field: np.ndarray) -> np.ndarray:
        return cv2.resize(np.exp(field), self._shape[::-1])


def to_planes(rgb: np.ndarray) -> np.ndarray:
    """A picture (H, W, 3) as (3, H, W) float32 luma and chroma."""
    return np.stack(to_ycc.py_func(*rgb.astype(F).transpose(2, 0, 1)))


@inline
def to_ycc(red: float, green: float, blue: float) -> tuple[float, float, float]:
    """JPEG's luma and chroma, with grey at zero chroma so that a gain scales all three."""
    luma = F(0.299) * red + F(0.587) * green + F(0.114) * blue
    return luma, F(0.564) * (blue - luma), F(0.713) * (red - luma)


@inline
def to_rgb(luma: float, cb: float, cr: float) -> tuple[float, float, float]:
    """The inverse of `to_ycc`."""
    return luma + F(1.4025) * cr, luma - F(0.3443) * cb - F(0.7144) * cr, luma + F(1.773) * cb


@kernel
def _vote(
    rgb: np.ndarray, picture: np.ndarray, hidden: np.ndarray, exposure: np.ndarray, field: np.ndarray
) -> np.ndarray:
    """Set `exposure` to the median gain. Return (rows, columns, 2) weighted local log gains, and weights."""
    rows, columns = field.shape
    gains, usable = np.empty((rows, columns, 3), F), np.zeros((rows, columns), np.bool_)
    histogram = np.zeros((3, 1024), np.int32)  # of log gains from -2 to 2
    for i in range(rows):
        for j in range(columns):
            y, x = (2 * i + 1) * rgb.shape[0] // (2 * rows), (2 * j + 1) * rgb.shape[1] // (2 * columns)
            expected = to_rgb(picture[0, y, x], picture[1, y, x], picture[2, y, x])
            seen = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            if min(min(expected), min(seen)) > _DARK and max(max(expected), max(seen)) < _CLIPPED:
                usable[i, j] = not hidden[y, x]
                for c in range(3):
                    gains[i, j, c] = np.log(F(seen[c]) / expected[c]) - field[i, j]
                    histogram[c, min(max(int(gains[i, j, c] * 256 + 512.5), 0), 1023)] += (
                        1 + 15 * usable[i, j]
                    )
    total, level = histogram[0].sum(), 0.0
    for c in range(3):
        if total >= rows * columns // 2 + 1:
            middle, below = 0, histogram[c, 0]
            while 2 * below < total:
                middle += 1
                below += histogram[c, middle]
            exposure[c] = np.exp((middle - 512) / 256)
        level += np.log(exposure[c]) / 3
    votes = np.empty((rows, columns, 2), F)
    for i in range(rows):
        for j in range(columns):
            change = (gains[i, j, 0] + gains[i, j, 1] + gains[i, j, 2]) / 3 - level if usable[i, j] else 1.0
            weight, change = (1.0, change) if abs(change) < _SURPRISE else (0.05, 0.0)
            votes[i, j, 0], votes[i, j, 1] = weight * (field[i, j] + change), weight
    return votes


@inline
def _unlit(value: float, inverse_gain: float, expected: float) -> float:
    """One channel in the background's light. A clipped value, on either side, is only a lower bound."""
    value, clipped = F(value) * inverse_gain, value >= _CLIPPED
    value = max(value, expected) if clipped else value
    return min(value, F(255)) if expected >= F(_CLIPPED) else value


@kernel
def _normalise(rgb: np.ndarray, exposure: np.ndarray, shade: np.ndarray, picture: np.ndarray) -> np.ndarray:
    height, width = shade.shape
    planes = np.empty((3, height, width), F)
    to_red, to_green, to_blue = F(1) / exposure[0], F(1) / exposure[1], F(1) / exposure[2]
    for y in range(height):
        row = rgb[y].reshape(-1)
        for x in range(width):
            red, green, blue = to_rgb(picture[0, y, x], picture[1, y, x], picture[2, y, x])
            local = F(1) / shade[y, x]
            planes[0, y, x], planes[1, y, x], planes[2, y, x] = to_ycc(
                _unlit(row[3 * x], local * to_red, red),
                _unlit(row[3 * x + 1], local * to_green, green),
                _unlit(row[3 * x + 2], local * to_blue, blue),
            )
    return planes

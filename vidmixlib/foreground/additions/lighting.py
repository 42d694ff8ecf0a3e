"""Following exposure, white balance and clouds, so that the mixtures see every frame in the same light."""

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, clip, greater, inline, kernel, lesser
from vidmixlib.video.colour import to_rgb, to_ycc

_SAMPLES = 400
_DARK, _CLIPPED = 12, 250  # values outside these say nothing about the light
_HIGHLIGHT = 180  # grey levels
_SURPRISE = 0.08  # a larger change in brightness, within one frame and in one place only, is an object
_DIFFUSION = 0.25
_GAIN_RANGE = (0.2, 5.0)
_BINS, _BINS_PER_GAIN = 1024, 200
_SPREAD = cv2.getGaussianKernel(7, 1.5).astype(F)


class Lighting:
    """Frame = background * `exposure` (one gain a channel, free to jump) * `field` (smooth, gradual)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self.exposure = np.ones(3, F)
        step = max(1.0, (shape[0] * shape[1] / _SAMPLES) ** 0.5)
        self.field = np.ones([max(1, round(side / step)) for side in shape], F)
        self.remember()

    def follow(self, rgb: np.ndarray, picture: np.ndarray, hidden: np.ndarray) -> None:
        """Compare a frame (H, W, 3) with the background (3, H, W), except where `hidden` (H, W) is set."""
        votes = np.empty((*self.field.shape, 3), F)
        _vote(rgb, picture, hidden, self.exposure, self.field, np.zeros((3, _BINS), np.int32), votes)
        _settle(cv2.sepFilter2D(votes, -1, _SPREAD, _SPREAD), self.exposure, self.field)

    def normalise(self, rgb: np.ndarray, picture: np.ndarray) -> np.ndarray:
        """A frame (H, W, 3) uint8 as (3, H, W) float32 luma and chroma, in the light of the background."""
        planes = np.empty_like(picture)
        _normalise(rgb.reshape(len(rgb), -1), self.exposure, self._shade(self.field), picture, planes)
        return planes

    def remove_exposure(self, rgb: np.ndarray) -> np.ndarray:
        """A frame (H, W, 3) uint8 at the background's exposure."""
        return cv2.transform(rgb, np.diag(1 / self.exposure))

    def remember(self) -> None:
        """Note the present light for `relight`."""
        self.noted_exposure, self.noted_field = self.exposure.copy(), self.field.copy()

    def relight(self, picture: np.ndarray) -> np.ndarray:
        """The background (3, H, W) as (H, W, 3) uint8 RGB, in the light last noted."""
        rgb = np.stack(to_rgb.py_func(*picture), -1) * self.noted_exposure
        rgb *= self._shade(self.noted_field)[..., None]
        return np.rint(rgb).clip(0, 255).astype(np.uint8)

    def _shade(self, field: np.ndarray) -> np.ndarray:
        return cv2.resize(field, self._shape[::-1])


@kernel
def _vote(
    rgb: np.ndarray,
    picture: np.ndarray,
    hidden: np.ndarray,
    exposure: np.ndarray,
    field: np.ndarray,
    histogram: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Set `exposure` to the median gain, and `votes` (rows, columns, 3) to a weight for each cell, and that
    times the change in its light, and times its new light."""
    (rows, columns), total = field.shape, 0
    for i in range(rows):
        y = (2 * i + 1) * rgb.shape[0] // (2 * rows)
        for j in range(columns):
            x = (2 * j + 1) * rgb.shape[1] // (2 * columns)
            expected = to_rgb(picture[0, y, x], picture[1, y, x], picture[2, y, x])
            usable, gain = True, 0.0
            for c in range(3):
                usable &= _DARK < expected[c] < _CLIPPED and _DARK < rgb[y, x, c] < _CLIPPED
            for c in range(3 * usable):
                ratio = rgb[y, x, c] / (expected[c] * field[i, j])
                histogram[c, int(lesser(ratio * _BINS_PER_GAIN + 0.5, _BINS - 1.0))] += (
                    1 if hidden[y, x] else 16
                )
                gain += ratio / 3
            total += usable * (1 if hidden[y, x] else 16)
            votes[i, j, 0] = 0 if hidden[y, x] else gain
    for c in range(3 * (2 * total > rows * columns)):
        middle, below = 0, histogram[c, 0]
        while 2 * below < total:
            middle += 1
            below += histogram[c, middle]
        exposure[c] = middle / _BINS_PER_GAIN
    for i in range(rows):
        for j in range(columns):
            change = 3 * votes[i, j, 0] / (exposure[0] + exposure[1] + exposure[2] + 1e-6)
            weight, change = (1.0, change) if abs(change - 1) < _SURPRISE else (0.05, 1.0)
            votes[i, j, 0], votes[i, j, 1], votes[i, j, 2] = (
                weight,
                weight * change,
                weight * change * field[i, j],
            )


@kernel
def _settle(votes: np.ndarray, exposure: np.ndarray, field: np.ndarray) -> None:
    """Set `field` from the smoothed votes. Their mean level belongs to the exposure."""
    (rows, columns), level = field.shape, 0.0
    for i in range(rows):
        for j in range(columns):
            # Smoothing the change alone follows a steep cloud; smoothing the light fills in behind objects.
            smoothed = (1 - _DIFFUSION) * field[i, j] * votes[i, j, 1] + _DIFFUSION * votes[i, j, 2]
            field[i, j] = smoothed / votes[i, j, 0]
            level += field[i, j] / field.size
    for i in range(rows):
        for j in range(columns):
            field[i, j] = clip(field[i, j] / level, *_GAIN_RANGE)
    for c in range(3):
        exposure[c] = clip(exposure[c] * level, *_GAIN_RANGE)


@inline
def _unlit(value: float, inverse_gain: float, expected: float) -> float:
    """One channel in the background's light. A clipped value, on either side, is only a lower bound."""
    seen = F(value)
    unlit = seen * inverse_gain
    # Cameras compress highlights, so these may follow any part of a change in the light.
    highlight = clip(expected, lesser(seen, unlit), greater(seen, unlit))
    unlit = highlight if lesser(seen, expected) > F(_HIGHLIGHT) else unlit
    unlit = greater(unlit, expected) if seen >= F(_CLIPPED) else unlit
    return lesser(unlit, F(255)) if expected >= F(_CLIPPED) else unlit


@kernel
def _normalise(
    rows: np.ndarray, exposure: np.ndarray, shade: np.ndarray, picture: np.ndarray, planes: np.ndarray
) -> None:
    height, width = shade.shape
    to_red, to_green, to_blue = F(1) / exposure[0], F(1) / exposure[1], F(1) / exposure[2]
    for y in range(height):
        for x in range(width):
            red, green, blue = to_rgb(picture[0, y, x], picture[1, y, x], picture[2, y, x])
            local = F(1) / shade[y, x]
            planes[0, y, x], planes[1, y, x], planes[2, y, x] = to_ycc(
                _unlit(rows[y, 3 * x], local * to_red, red),
                _unlit(rows[y, 3 * x + 1], local * to_green, green),
                _unlit(rows[y, 3 * x + 2], local * to_blue, blue),
            )

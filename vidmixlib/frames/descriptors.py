"""A few histograms for each view, to shortlist the pairs that are worth aligning. They decide nothing."""

import numpy as np

from vidmixlib.alignment.kernels import inline, kernel
from vidmixlib.frames.features import blur, gaussian_taps

_COLOURS, _CONTEXTS, _TEXTURES = 4 * 7 * 7, 256, 64
LENGTH = _COLOURS + _CONTEXTS + _TEXTURES
_SHADES, _CHROMAS = (20, 50, 100, 170), (-60, -20, -6, 6, 20, 60)  # grey levels at which a new bin starts
COLOUR_BINS = (len(_SHADES) + 1) * (len(_CHROMAS) + 1) ** 2
_TAPS = gaussian_taps(1.5)


@kernel
def describe(ycc: np.ndarray, features: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """(LENGTH,) square roots of three histograms that exposure, white balance, shift and zoom hardly change.

    They count colours, how colour and detail vary round each pixel, and fine patterns of contrast.
    """
    height, width = visible.shape
    planes = _relative(ycc, visible)
    tone, blue, red = planes[0], planes[1], planes[2]
    support = blur(visible, _TAPS) + np.float32(1e-3)
    soft = [blur(planes[plane], _TAPS) / support for plane in range(4)]
    counts = np.zeros(LENGTH, np.float32)
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if not (visible[y - 2, x] and visible[y + 2, x] and visible[y, x - 2] and visible[y, x + 2]):
                continue
            shade = int(tone[y, x] > -0.8) + int(tone[y, x] > 0) + int(tone[y, x] > 0.8)
            counts[(shade * 7 + _tint(blue[y, x])) * 7 + _tint(red[y, x])] += 1

            context = int(soft[0][y, x - 2] > soft[0][y, x + 2])
            for plane in range(4):
                context = 2 * context + int(soft[plane][y, x] > 0)
            for plane in range(3):
                context = 2 * context + int(soft[plane][y - 2, x] > soft[plane][y + 2, x])
            counts[_COLOURS + context] += 1

            pattern = 0
            for dy, dx in ((0, 0), (0, 1), (1, 0), (0, -2), (-2, 0), (-1, -1)):
                pattern = 2 * pattern + int(features[0, y + dy, x + dx] > 0)
            counts[_COLOURS + _CONTEXTS + pattern] += 1
    return np.sqrt(counts / np.float32(counts.sum() / 3 + 1e-6))


@kernel
def _relative(ycc: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """(4, h, w) luma, two tints and local detail, each less its mean. Luma is in standard deviations."""
    height, width = visible.shape
    planes, luma = np.zeros((4, height, width), np.float32), ycc[0]
    seen, squares, totals = 1e-3, 0.0, np.zeros(4)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            if visible[y, x]:
                around = (luma[y - 1, x] + luma[y + 1, x] + luma[y, x - 1] + luma[y, x + 1]) / 4
                inside = visible[y - 1, x] * visible[y + 1, x] * visible[y, x - 1] * visible[y, x + 1]
                planes[0, y, x], planes[3, y, x] = luma[y, x], abs(luma[y, x] - around) * inside
                planes[1, y, x] = ycc[1, y, x] / (luma[y, x] + 20)
                planes[2, y, x] = ycc[2, y, x] / (luma[y, x] + 20)
                seen, squares = seen + 1, squares + luma[y, x] ** 2
                for plane in range(4):
                    totals[plane] += planes[plane, y, x]
    for plane in range(4):
        mean = totals[plane] / seen
        spread = np.sqrt(squares / seen - mean**2 + 4) if plane == 0 else 1.0
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                planes[plane, y, x] = (planes[plane, y, x] - mean) / spread * visible[y, x]
    return planes


@inline
def _tint(ratio: float) -> int:
    """One of seven bins, narrow near the picture's average."""
    steps = int(abs(ratio) > 0.03) + int(abs(ratio) > 0.1) + int(abs(ratio) > 0.25)
    return 3 + (steps if ratio > 0 else -steps)


def colour_histogram(ycc: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """(COLOUR_BINS,) square roots of the shares of a picture's own colours, which tell settings apart."""
    ycc, visible = ycc[:, ::2, ::2], visible[::2, ::2]
    shade = np.searchsorted(_SHADES, ycc[0])
    blue, red = np.searchsorted(_CHROMAS, ycc[1:])
    bins = (shade * (len(_CHROMAS) + 1) + blue) * (len(_CHROMAS) + 1) + red
    counts = np.bincount(bins.ravel(), visible.ravel(), COLOUR_BINS)
    return np.sqrt(counts / (counts.sum() + 1e-6), dtype=np.float32)


def standardise(descriptors: np.ndarray) -> np.ndarray:
    """(views, LENGTH) rows whose dot product is the mean cosine of the three histograms, each centred."""
    parts = np.split(descriptors - 0.95 * descriptors.mean(0), [_COLOURS, _COLOURS + _CONTEXTS], axis=1)
    return np.hstack([part / (3**0.5 * np.linalg.norm(part, axis=1, keepdims=True) + 1e-9) for part in parts])

"""A few histograms for each view, to shortlist the pairs that are worth aligning. They decide nothing."""

import numpy as np
from numba import njit

_COLOURS, _EDGES, _TEXTURES = 4 * 7 * 7, 8 * 3 * 4, 64
LENGTH = _COLOURS + _EDGES + _TEXTURES


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def describe(ycc: np.ndarray, features: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """(LENGTH,) square roots of three histograms that exposure, shift and modest zoom hardly change."""
    height, width = visible.shape
    luma, contrast = ycc[0], features[0]
    seen = total = squares = 1e-3
    for y in range(height):
        for x in range(width):
            if visible[y, x]:
                seen, total, squares = seen + 1, total + luma[y, x], squares + luma[y, x] ** 2
    mean = total / seen
    spread = np.sqrt(max(squares / seen - mean**2, 4.0))
    counts = np.zeros(LENGTH, np.float32)
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if not (visible[y - 2, x] and visible[y + 2, x] and visible[y, x - 2] and visible[y, x + 2]):
                continue
            tone = (luma[y, x] - mean) / spread
            blue, red = ycc[1, y, x] / (luma[y, x] + 20), ycc[2, y, x] / (luma[y, x] + 20)
            counts[(min(max(int(tone * 1.3 + 2), 0), 3) * 7 + _tint(blue)) * 7 + _tint(red)] += 1

            across, down = luma[y, x + 1] - luma[y, x - 1], luma[y + 1, x] - luma[y - 1, x]
            sides = 2.4 * across + down > 0, across - 2.4 * down > 0, 2.4 * across - down > 0
            heading = 4 * (across + 2.4 * down > 0) + int(sides[0]) + int(sides[1]) + int(sides[2])
            shade = min(max(int(tone + 1.5), 0), 2)
            strength = min((abs(across) + abs(down)) / spread, 1.0)
            counts[_COLOURS + (heading * 3 + shade) * 4 + 2 * (blue > 0) + (red > 0)] += strength

            code = 0
            for dy, dx in ((0, 0), (0, 1), (1, 0), (0, -2), (-2, 0), (-1, -1)):
                code = 2 * code + (contrast[y + dy, x + dx] > 0)
            counts[_COLOURS + _EDGES + code] += 1
    for start, stop in ((0, _COLOURS), (_COLOURS, _COLOURS + _EDGES), (_COLOURS + _EDGES, LENGTH)):
        norm = counts[start:stop].sum() + 1e-6
        for i in range(start, stop):
            counts[i] = np.sqrt(counts[i] / norm)
    return counts


@njit(inline="always")
def _tint(ratio: float) -> int:
    """One of seven bins, narrow near grey."""
    steps = int(abs(ratio) > 0.04) + int(abs(ratio) > 0.14) + int(abs(ratio) > 0.35)
    return 3 + (steps if ratio > 0 else -steps)


def standardise(descriptors: np.ndarray) -> np.ndarray:
    """(views, LENGTH) rows whose dot product is the mean cosine of the three histograms, each centred."""
    parts = np.split(descriptors - 0.95 * descriptors.mean(0), [_COLOURS, _COLOURS + _EDGES], axis=1)
    return np.hstack([part / (3**0.5 * np.linalg.norm(part, axis=1, keepdims=True) + 1e-9) for part in parts])

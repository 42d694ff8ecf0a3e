"""From a whole-pixel shift to a pose with sub-pixel shift, zoom and roll, by robust Gauss-Newton steps.

The picture is cut into tiles. Each pulls the pose its own way, and a tile that correlates badly with the
canvas, such as one on a passer-by, pulls little.
"""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.alignment.poses import Pose
from vidmixlib.alignment.warps import is_inside, sample
from vidmixlib.scenes.canvas import PRIOR_FRAMES, VARIANCE_FLOOR, Canvas

_TILE = 6  # pixels
_SEEN = 0.2  # frames
_LOG_OUTLIER_SHARE = np.log(0.1)  # a pixel may show a passer-by, and then costs no more than this
_SETTLED = 0.05  # pixels
_TILE_NOISE = 0.05  # a tile with less energy a pixel than this correlates with nothing

# Sums over a tile, where x is the patch's mean, m the canvas's, and (gx, gy) the slope of x.
_GX_GX, _GX_GY, _GY_GY, _GX_M, _GY_M, _GX_X, _GY_X, _X_X, _X_M, _M_M, _PIXELS = range(11)


class Fit(NamedTuple):
    """How a frame or cluster lies on a canvas, and how well the canvas explains it."""

    pose: Pose
    score: float  # log likelihood ratio against "any scene", for each visible pixel and channel
    overlap: float  # the share of its visible pixels that the canvas has seen


def refine(canvas: Canvas, patch: Canvas, pose: Pose, iterations: int = 8) -> Fit:
    """Climb from `pose`, which must be within about two pixels, to the best pose of `patch` on `canvas`."""
    scale, shift, score, overlap = _refine(
        canvas.sums, patch.sums, complex(pose.scale), pose(patch.middle) - canvas.origin, iterations
    )
    return Fit(Pose(scale, shift + canvas.origin - scale * patch.middle), score, overlap)


@kernel
def _refine(
    canvas: np.ndarray, patch: np.ndarray, scale: complex, shift: complex, iterations: int
) -> tuple[complex, complex, float, float]:
    """`scale` and `shift` take points measured from the patch's middle to the canvas's pixel indices."""
    height, width = patch.shape[1:]
    middle, radius = complex(width - 1, height - 1) / 2, np.hypot(height, width) / 4
    pixels, weights, values = _landmarks(patch)
    for _ in range(max(iterations, 1)):
        tiles = np.zeros((height // _TILE + 1, width // _TILE + 1, 11), np.float32)
        score, seen = _compare(canvas, pixels, weights, values, scale, shift - scale * middle, tiles)
        if iterations == 0:
            break
        stretch, move = _step(tiles, middle, radius)
        # The step moves the patch over itself, so its inverse is composed with the pose.
        scale /= 1 + stretch / radius
        shift -= scale * move
        if abs(stretch) + abs(move) < _SETTLED:
            break
    total = weights.sum() + 1e-6
    return scale, shift, score / (total * values.shape[1]), seen / total


@kernel
def _landmarks(patch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A chequerboard of seen pixels: (n, 2) row and column, (n,) weight, (n, channels, 3) mean and slopes."""
    planes, height, width = patch.shape
    most = height * width // 2 + 1
    pixels, weights = np.empty((most, 2), np.uint32), np.empty(most, np.float32)
    values = np.empty((most, planes - 2, 3), np.float32)
    count, per_frame, found = patch[0], np.float32(1) / patch[0], 0
    for y in range(1, height - 1):
        for x in range(1 + y % 2, width - 1, 2):
            least = min(count[y, x], count[y, x - 1], count[y, x + 1], count[y - 1, x], count[y + 1, x])
            if least < _SEEN:
                continue
            pixels[found, 0], pixels[found, 1], weights[found] = y, x, min(least, 1)
            for c in range(planes - 2):
                left = patch[c + 1, y, x - 1] * per_frame[y, x - 1]
                right = patch[c + 1, y, x + 1] * per_frame[y, x + 1]
                above = patch[c + 1, y - 1, x] * per_frame[y - 1, x]
                below = patch[c + 1, y + 1, x] * per_frame[y + 1, x]
                values[found, c, 0] = patch[c + 1, y, x] * per_frame[y, x]
                values[found, c, 1], values[found, c, 2] = (right - left) / 2, (below - above) / 2
            found += 1
    return pixels[:found], weights[:found], values[:found]


@kernel
def _compare(
    canvas: np.ndarray,
    pixels: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    scale: complex,
    shift: complex,
    tiles: np.ndarray,
) -> tuple[float, float]:
    """Fill `tiles` with their sums. Returns the total log likelihood ratio and the weight seen."""
    channels = values.shape[1]
    score = seen = 0.0
    for i in range(len(pixels)):
        point = scale * complex(pixels[i, 1], pixels[i, 0]) + shift
        count = sample(canvas, 0, point) if is_inside(canvas, point) else np.float32(0)
        if count < _SEEN:
            continue
        share, per_frame = count / (count + np.float32(PRIOR_FRAMES)), np.float32(1) / count
        gx_gx = gx_gy = gy_gy = gx_m = gy_m = gx_x = gy_x = x_x = x_m = m_m = np.float32(0)
        for c in range(channels):
            x, gx, gy = values[i, c, 0], values[i, c, 1], values[i, c, 2]
            m = sample(canvas, c + 1, point) * per_frame
            gx_gx, gx_gy, gy_gy = gx_gx + gx * gx, gx_gy + gx * gy, gy_gy + gy * gy
            gx_m, gy_m, gx_x, gy_x = gx_m + gx * m, gy_m + gy * m, gx_x + gx * x, gy_x + gy * x
            x_x, x_m, m_m = x_x + x * x, x_m + x * m, m_m + m * m
        sums = (gx_gx, gx_gy, gy_gy, gx_m, gy_m, gx_x, gy_x, x_x, x_m, m_m, np.float32(1))
        row, column = pixels[i, 0] // _TILE, pixels[i, 1] // _TILE
        for k in range(len(sums)):
            tiles[row, column, k] += weights[i] * share * sums[k]

        # The same μ and Φ as `Canvas.gaussian`, for this pixel alone.
        square = sample(canvas, channels + 1, point) * per_frame
        variance = np.float32(1 + share * (square - 1 + VARIANCE_FLOOR - share * m_m / channels))
        misfit = (x_x - 2 * share * x_m + share * share * m_m) / variance
        score += weights[i] * max(0.5 * (x_x - misfit - channels * np.log(variance)), _LOG_OUTLIER_SHARE)
        seen += weights[i]
    return score, seen


@kernel
def _step(tiles: np.ndarray, middle: complex, radius: float) -> tuple[complex, complex]:
    """The weighted least-squares stretch (in pixels at `radius` from the middle) and move."""
    normal, gradient = np.zeros((4, 4)), np.zeros(4)
    for row, column in np.ndindex(tiles.shape[:2]):
        tile = tiles[row, column]
        if tile[_PIXELS] == 0:
            continue
        # An averaged canvas is fainter than a frame. Left in the residual, that would read as a zoom.
        gain, noise = tile[_X_M] / (tile[_X_X] + 1e-6), _TILE_NOISE * tile[_PIXELS]
        pull_x, pull_y = tile[_GX_M] - gain * tile[_GX_X], tile[_GY_M] - gain * tile[_GY_X]
        unexplained = 1 - max(gain, 0) * tile[_X_M] / (tile[_M_M] + noise)
        weight = 1 / (0.1 + unexplained) ** 3
        place = (complex(column * _TILE, row * _TILE) + (1 + 1j) * (_TILE - 1) / 2 - middle) / radius
        # How each parameter moves this tile along x and along y.
        by_x, by_y = (place.real, -place.imag, 1.0, 0.0), (place.imag, place.real, 0.0, 1.0)
        for j in range(4):
            gradient[j] += weight * (by_x[j] * pull_x + by_y[j] * pull_y)
            with_x = weight * (by_x[j] * tile[_GX_GX] + by_y[j] * tile[_GX_GY])
            with_y = weight * (by_x[j] * tile[_GX_GY] + by_y[j] * tile[_GY_GY])
            for k in range(j + 1):
                normal[j, k] += with_x * by_x[k] + with_y * by_y[k]
    step = _solve(normal, gradient, 5.0 + 0.003 * (normal[2, 2] + normal[3, 3]))
    return complex(step[0], step[1]), complex(step[2], step[3])


@kernel
def _solve(lower: np.ndarray, right: np.ndarray, damping: float) -> np.ndarray:
    """Solve a small symmetric system given by its lower triangle, in place, without loading LAPACK."""
    size = len(right)
    for j in range(size):
        lower[j, j] += damping
    for j in range(size):
        for i in range(j + 1, size):
            factor = lower[i, j] / lower[j, j]
            right[i] -= factor * right[j]
            for k in range(j + 1, i + 1):
                lower[i, k] -= factor * lower[k, j]
    for j in range(size - 1, -1, -1):
        for i in range(j + 1, size):
            right[j] -= lower[i, j] * right[i]
        right[j] /= lower[j, j]
    return right

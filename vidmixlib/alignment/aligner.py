"""From a pose that is right to a pixel or two to a sub-pixel shift, zoom and roll, by Gauss-Newton steps.

The patch is cut into tiles. Each pulls the pose its own way, and a tile that correlates badly with the
target, such as one on a passer-by, pulls little. Both pictures come as sums (1 + planes, height, width):
how many frames saw each pixel, then the sum of each plane. Values should have a variance of about 1.
"""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, inline, kernel
from vidmixlib.alignment.poses import Pose
from vidmixlib.alignment.warps import is_inside, sample

TILE = 6  # pixels
_SEEN = 0.2  # frames
_SETTLED = 0.05  # pixels
_TILE_NOISE = 0.05  # a tile with less energy a pixel than this correlates with nothing

# Sums over a tile, where x is the patch's mean, m the target's, and (gx, gy) the slope of x.
_GX_GX, _GX_GY, _GY_GY, _GX_M, _GY_M, _GX_X, _GY_X, _X_X, _X_M, _M_M, _M, _PIXELS = range(12)


class Landmarks(NamedTuple):
    """The pixels of a patch that are compared with a target."""

    pixels: np.ndarray  # (n, 2) uint32 row and column
    weights: np.ndarray  # (n,) from 0 to 1
    values: np.ndarray  # (n, channels, 3): the mean, and its slopes along x and y
    shape: tuple[int, int]  # of the patch
    levelled: bool = False  # whether each tile's mean level is left out of the comparison

    @classmethod
    def of(cls, sums: np.ndarray, channels: int) -> "Landmarks":
        """A chequerboard of the seen pixels in a patch's first `channels` planes."""
        return cls(*_chequerboard(sums, channels), sums.shape[1:])

    @classmethod
    def sparse(cls, picture: np.ndarray, tiles: int) -> "Landmarks":
        """Those of about so many steep tiles, spread over one (height, width) float32 picture, levelled."""
        cell = math.ceil(math.sqrt(picture.size / tiles) / TILE)
        pixels, values = _steepest_tiles(picture, cell)
        return cls(pixels, np.ones(len(pixels), F), values, picture.shape, True)


class Alignment(NamedTuple):
    """The result of `align`. All but the pose describe the moment before the last step."""

    pose: Pose
    misfit: float  # the mean share of a tile's energy in the target that the patch leaves unexplained
    found: np.ndarray  # (n, 1 + planes): the target's count and means at each landmark; 0 where unseen


def align(
    target: np.ndarray, landmarks: Landmarks, pose: Pose, iterations: int, prior_frames: float = 0.0
) -> Alignment:
    """Climb from `pose`, which takes points measured from the patch's centre to the target's pixel indices.

    A pixel of the target that `prior_frames` frames saw counts for half.
    """
    scale, shift, misfit, found = _align(
        target, *landmarks, complex(pose.scale), complex(pose.shift), iterations, prior_frames
    )
    return Alignment(Pose(scale, shift), misfit, found)


@kernel
def _align(
    target: np.ndarray,
    pixels: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    shape: tuple[int, int],
    levelled: bool,
    scale: complex,
    shift: complex,
    iterations: int,
    prior_frames: float,
) -> tuple[complex, complex, float, np.ndarray]:
    height, width = shape
    middle, radius = complex(width - 1, height - 1) / 2, np.hypot(height, width) / 4
    found = np.empty((len(pixels), len(target)), F)
    for _ in range(max(iterations, 1)):
        tiles = np.zeros((height // TILE + 1, width // TILE + 1, _PIXELS + 1), F)
        _read(target, pixels, scale, shift - scale * middle, found)
        _sum_tiles(found, pixels, weights, values, F(prior_frames), tiles)
        stretch, move, misfit = _step(tiles, levelled, middle, radius)
        if iterations == 0:
            break
        # The step moves the patch over itself, so its inverse is composed with the pose.
        scale /= 1 + stretch / radius
        shift -= scale * move
        if abs(stretch) + abs(move) < _SETTLED:
            break
    return scale, shift, misfit, found


@kernel
def _chequerboard(patch: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    _, height, width = patch.shape
    most = height * width // 2 + 1
    pixels, weights = np.empty((most, 2), np.uint32), np.empty(most, F)
    values = np.empty((most, channels, 3), F)
    count, per_frame, found = patch[0], F(1) / patch[0], 0
    for y in range(1, height - 1):
        for x in range(1 + y % 2, width - 1, 2):
            least = min(count[y, x], count[y, x - 1], count[y, x + 1], count[y - 1, x], count[y + 1, x])
            if least < _SEEN:
                continue
            pixels[found, 0], pixels[found, 1], weights[found] = y, x, min(least, 1)
            for c in range(channels):
                left = patch[c + 1, y, x - 1] * per_frame[y, x - 1]
                right = patch[c + 1, y, x + 1] * per_frame[y, x + 1]
                above = patch[c + 1, y - 1, x] * per_frame[y - 1, x]
                below = patch[c + 1, y + 1, x] * per_frame[y + 1, x]
                values[found, c, 0] = patch[c + 1, y, x] * per_frame[y, x]
                values[found, c, 1], values[found, c, 2] = (right - left) / 2, (below - above) / 2
            found += 1
    return pixels[:found], weights[:found], values[:found]


@kernel
def _steepest_tiles(picture: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The chequerboard of the steepest tile in each square of `cell` by `cell` tiles, less its mean."""
    rows, columns, size = (picture.shape[0] - 1) // TILE, (picture.shape[1] - 1) // TILE, TILE**2 // 2
    most, found = (rows // cell + 1) * (columns // cell + 1) * size, 0
    pixels, values, tile = np.empty((most, 2), np.uint32), np.empty((most, 1, 3), F), np.empty((size, 5), F)
    for top in range(1, rows, cell):
        for left in range(1, columns, cell):
            steepest, best = F(0), (top, left)
            for row in range(top, min(top + cell, rows)):
                for column in range(left, min(left + cell, columns)):
                    energy = _read_tile(picture, row, column, tile)
                    if energy > steepest:
                        steepest, best = energy, (row, column)
            if _read_tile(picture, best[0], best[1], tile) > _TILE_NOISE * TILE**2:
                for k in range(3):
                    mean = tile[:, k].sum() / size
                    for i in range(size):
                        values[found + i, 0, k] = tile[i, k] - mean
                for i in range(size):
                    pixels[found + i, 0], pixels[found + i, 1] = tile[i, 3], tile[i, 4]
                found += size
    return pixels[:found], values[:found]


@inline
def _read_tile(picture: np.ndarray, row: int, column: int, tile: np.ndarray) -> float:
    """Fill `tile` (n, 5) with the value, slopes, row and column of its pixels. Returns the squared slopes."""
    energy = F(0)
    for i in range(len(tile)):
        y = row * TILE + 2 * i // TILE
        x = column * TILE + 2 * i % TILE + (y + 1) % 2
        along = F(0.5) * (picture[y, x + 1] - picture[y, x - 1])
        down = F(0.5) * (picture[y + 1, x] - picture[y - 1, x])
        tile[i, 0], tile[i, 1], tile[i, 2], tile[i, 3], tile[i, 4] = picture[y, x], along, down, y, x
        energy += along * along + down * down
    return energy


@kernel
def _read(target: np.ndarray, pixels: np.ndarray, scale: complex, shift: complex, found: np.ndarray) -> None:
    for i in range(len(pixels)):
        point = scale * complex(pixels[i, 1], pixels[i, 0]) + shift
        count = sample(target, 0, point) if is_inside(target, point) else F(0)
        if count < _SEEN:
            found[i] = 0
            continue
        found[i, 0], per_frame = count, F(1) / count
        for plane in range(1, len(target)):
            found[i, plane] = sample(target, plane, point) * per_frame


@kernel
def _sum_tiles(
    found: np.ndarray,
    pixels: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    prior_frames: float,
    tiles: np.ndarray,
) -> None:
    for i in range(len(pixels)):
        if found[i, 0] == 0:
            continue
        weight = weights[i] * found[i, 0] / (found[i, 0] + prior_frames)
        gx_gx = gx_gy = gy_gy = gx_m = gy_m = gx_x = gy_x = x_x = x_m = m_m = F(0)
        for c in range(values.shape[1]):
            x, gx, gy, m = values[i, c, 0], values[i, c, 1], values[i, c, 2], found[i, c + 1]
            gx_gx, gx_gy, gy_gy = gx_gx + gx * gx, gx_gy + gx * gy, gy_gy + gy * gy
            gx_m, gy_m, gx_x, gy_x = gx_m + gx * m, gy_m + gy * m, gx_x + gx * x, gy_x + gy * x
            x_x, x_m, m_m = x_x + x * x, x_m + x * m, m_m + m * m
        sums = (gx_gx, gx_gy, gy_gy, gx_m, gy_m, gx_x, gy_x, x_x, x_m, m_m, found[i, 1], F(1))
        row, column = pixels[i, 0] // TILE, pixels[i, 1] // TILE
        for k in range(len(sums)):
            tiles[row, column, k] += weight * sums[k]


@kernel
def _step(
    tiles: np.ndarray, levelled: bool, middle: complex, radius: float
) -> tuple[complex, complex, float]:
    """The weighted least-squares stretch (in pixels at `radius` from the middle) and move, and the misfit."""
    normal, gradient = np.zeros((4, 4)), np.zeros(4)
    misfit = used = 1e-9
    for row, column in np.ndindex(tiles.shape[:2]):
        # Levelled values sum to 0 only over a whole tile, so one that the target's edge cuts is left out.
        if tiles[row, column, _PIXELS] <= (TILE**2 // 2 - 1) * levelled:
            continue
        tile = tiles[row, column]
        # An averaged target is fainter than a frame. Left in the residual, that would read as a zoom.
        gain, noise = tile[_X_M] / (tile[_X_X] + 1e-6), _TILE_NOISE * tile[_PIXELS]
        pull_x, pull_y = tile[_GX_M] - gain * tile[_GX_X], tile[_GY_M] - gain * tile[_GY_X]
        energy = max(tile[_M_M] - levelled * tile[_M] ** 2 / tile[_PIXELS], 0)
        unexplained = max(1 - max(gain, 0) * tile[_X_M] / (energy + noise), 0)
        misfit, used, weight = misfit + unexplained, used + 1, 1 / (0.1 + unexplained) ** 3
        place = (complex(column * TILE, row * TILE) + (1 + 1j) * (TILE - 1) / 2 - middle) / radius
        # How each parameter moves this tile along x and along y.
        by_x, by_y = (place.real, -place.imag, 1.0, 0.0), (place.imag, place.real, 0.0, 1.0)
        for j in range(4):
            gradient[j] += weight * (by_x[j] * pull_x + by_y[j] * pull_y)
            with_x = weight * (by_x[j] * tile[_GX_GX] + by_y[j] * tile[_GX_GY])
            with_y = weight * (by_x[j] * tile[_GX_GY] + by_y[j] * tile[_GY_GY])
            for k in range(j + 1):
                normal[j, k] += with_x * by_x[k] + with_y * by_y[k]
    step = _solve(normal, gradient, 5.0 + 0.003 * (normal[2, 2] + normal[3, 3]))
    return complex(step[0], step[1]), complex(step[2], step[3]), misfit / used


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

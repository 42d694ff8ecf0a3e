"""Where two latent images show the same thing, tile by tile. A sum over all pixels could rest on one logo."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, greater, kernel, span
from vidmixlib.alignment.poses import Pose
from vidmixlib.alignment.warps import add_warped
from vidmixlib.scenes.canvas import Canvas

_TILE_HEIGHT, _TILE_WIDTH = 12, 16  # pixels
_PARALLAX = 2  # pixels by which a tile may be out of place
AGREES = 0.55  # correlation; unrelated tiles seldom reach it, even at their best shift


class Tiles(NamedTuple):
    """One value for each tile of the first image."""

    weight: np.ndarray  # its pixels, counting less where it is plain
    shared: np.ndarray  # the share of them that the second image has seen
    correlation: np.ndarray  # there, at the best small shift
    reliability: np.ndarray  # the correlation to expect of one place: below 1 where either image varies

    def agreeing(self) -> float:
        """The share of the overlap in which the two agree."""
        weights = self.weight * self.shared
        return float(weights @ (self.correlation > AGREES) / (weights.sum() + 1e-6))


def compare_tiles(first: Canvas, second: Canvas, pose: Pose) -> Tiles:
    """`second` lies at `pose` on `first`."""
    beneath = np.zeros_like(first.sums)
    add_warped(beneath, second.sums, *first.pixel_map(second, pose), 1.0)
    return Tiles(*_tiles(first.sums, beneath))


@kernel
def _tiles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(4, tiles) from two `Canvas.sums` on one grid."""
    planes, height, width = first.shape
    rows, columns, reach = max(round(height / _TILE_HEIGHT), 1), max(round(width / _TILE_WIDTH), 1), _PARALLAX
    a = np.zeros((planes - 2, height, width), F)
    b = np.zeros((planes - 2, height + 2 * reach, width + 2 * reach), F)
    sums = np.zeros(
        (rows, columns, 7), F
    )  # pixels, energy; then where shared: pixels, two energies, two squares
    for y in range(height):
        for x in range(width):
            if first[0, y, x] < 0.5:
                continue
            shared, tile = second[0, y, x] > 0.5, sums[y * rows // height, x * columns // width]
            per_a, per_b = F(1) / first[0, y, x], F(1) / greater(second[0, y, x], F(0.5))
            a_a = b_b = F(0)
            for c in range(planes - 2):
                mean_a, mean_b = first[c + 1, y, x] * per_a, second[c + 1, y, x] * per_b
                a_a, b_b = a_a + mean_a * mean_a, b_b + mean_b * mean_b
                if shared:
                    a[c, y, x], b[c, y + reach, x + reach] = mean_a, mean_b
            tile[0] += 1
            tile[1] += a_a
            if shared:
                squares = F(planes - 2) * first[-1, y, x] * per_a, F(planes - 2) * second[-1, y, x] * per_b
                for k, value in enumerate((F(1), a_a, b_b, squares[0], squares[1])):
                    tile[2 + k] += value
    out, products = np.zeros((4, rows * columns), F), np.empty(width, F)
    for row in range(rows):
        for down in range(2 * reach + 1):
            for across in range(2 * reach + 1):
                products[:] = 0
                for c in range(planes - 2):
                    for y in range(-(-row * height // rows), -(-(row + 1) * height // rows)):
                        own, other = a[c, y], b[c, y + down, across:]
                        for x in span(0, width):
                            products[x] += own[x] * other[x]
                for column in range(columns):
                    total, k = F(0), row * columns + column
                    for x in span(-(-column * width // columns), -(-(column + 1) * width // columns)):
                        total += products[x]
                    out[2, k] = greater(out[2, k], total)
        for column in range(columns):
            tile, k = sums[row, column], row * columns + column
            energies = tile[3] * tile[4] + F(1e-3)
            out[0, k], out[1, k] = min(tile[0], tile[1]), tile[2] / (tile[0] + F(1e-3))
            out[2, k] /= np.sqrt(energies)
            out[3, k] = np.sqrt(energies / (tile[5] * tile[6] + F(1e-3)))
    return out

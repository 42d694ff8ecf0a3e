"""How one small frame differs from another: the camera's shift, and what that leaves unexplained."""

import numpy as np

from vidmixlib.alignment import fft
from vidmixlib.alignment.kernels import F, kernel, lesser, span
from vidmixlib.frames.features import cell_means

_PLAIN_ENERGY = 50.0  # two pictures whose features hold far less energy than this look alike
_STILL = 0.05  # pixels; a smaller shift is not worth undoing


def compare(earlier: np.ndarray, later: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For luma features (n, h, w) of two times: the camera's shift x + iy, and their likeness there.

    The likeness is 1 for equal pictures, and about 0.2 for unrelated ones.
    """
    shape = fft.fast_length(earlier.shape[1] * 5 // 4), fft.fast_length(earlier.shape[2] * 5 // 4)
    products = fft.inverse(fft.forward(earlier, shape) * fft.forward(later, shape).conj(), shape)
    energy = np.einsum("nhw,nhw->n", earlier, earlier) + np.einsum("nhw,nhw->n", later, later)
    return fft.peak_shifts(products), (2 * products.max((1, 2)) + _PLAIN_ENERGY) / (energy + _PLAIN_ENERGY)


@kernel
def cell_changes(features: np.ndarray, visible: np.ndarray, shifts: np.ndarray, changes: np.ndarray) -> None:
    """Fill `changes` (n, 2, H, W) for n + 1 frames of `features` (n + 1, 3, h, w) and `visible`.

    For each cell: the mean square difference from the frame before, and what that would be were they
    unrelated. A cell may have moved by the shift or stayed put, as fits it best.
    """
    maps, moved = np.empty((3, *visible.shape[1:]), F), np.empty(changes.shape[1:], F)
    for i in range(len(shifts)):
        _differences(features[i : i + 2], visible[i : i + 2], 0j, maps, changes[i])
        if abs(shifts[i]) > _STILL:
            _differences(features[i : i + 2], visible[i : i + 2], shifts[i], maps, moved)
            for y in range(moved.shape[1]):
                for x in range(moved.shape[2]):
                    if moved[1, y, x] > changes[i, 1, y, x] / 4:
                        changes[i, 0, y, x] = lesser(changes[i, 0, y, x], moved[0, y, x])
                    else:  # it has only just come into view
                        changes[i, 0, y, x] = changes[i, 1, y, x] = 0


@kernel
def _differences(
    pair: np.ndarray, seen: np.ndarray, shift: complex, maps: np.ndarray, out: np.ndarray
) -> None:
    """One pair's two planes at one shift. `maps` (3, h, w) is space to work in."""
    height, width = seen.shape[1:]
    across, down = int(np.floor(shift.real)), int(np.floor(shift.imag))
    u, v, one = F(shift.real - across), F(shift.imag - down), np.uint64(1)
    left, right = max(-across, 0), min(width - 1 - across, width)
    maps[:] = 0
    for y in range(max(-down, 0), min(height - 1 - down, height) if left < right else 0):
        difference, energy, shared = maps[0, y, left:], maps[1, y, left:], maps[2, y, left:]
        was, now = seen[0, y + down, left + across :], seen[1, y, left:]
        for x in span(0, right - left):
            shared[x] = was[x] & now[x]
        for plane in range(3):
            above, below = (
                pair[0, plane, y + down, left + across :],
                pair[0, plane, y + down + 1, left + across :],
            )
            new = pair[1, plane, y, left:]
            for x in span(0, right - left):
                upper = above[x] + u * (above[x + one] - above[x])
                old = upper + v * (below[x] + u * (below[x + one] - below[x]) - upper)
                difference[x] += (new[x] - old) * (new[x] - old)
                energy[x] += new[x] * new[x] + old * old
    cell_means(maps[0], maps[2], out[0])
    cell_means(maps[1], maps[2], out[1])

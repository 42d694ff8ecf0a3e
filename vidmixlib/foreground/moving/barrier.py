"""How sharply each cell's motion is cut off from the frame's edge (Zhang et al. 2015).

A near wall or the ground also moves against the camera's flow, but it reaches the edge by a path along which
the motion hardly changes. A subject is an island.
"""

import numpy as np

from vidmixlib.alignment.kernels import F, greater, kernel, lesser
from vidmixlib.foreground.moving.flow import pairs

_SWEEPS = 3


def barrier(motion: np.ndarray, sweeps: int = _SWEEPS) -> np.ndarray:
    """For each cell of an (h, w) complex64 field, the least range of motion along a path to the edge."""
    ranges = np.repeat(pairs(motion), 2, -1)  # along the best path: least and most x, least and most y
    squares = np.zeros(motion.shape, F)
    squares[1:-1, 1:-1] = 1e18
    _sweep(pairs(motion), ranges, squares, sweeps)
    return np.sqrt(squares)


@kernel
def _sweep(motion: np.ndarray, ranges: np.ndarray, squares: np.ndarray, sweeps: int) -> None:
    """Raster scans, down and up in turn, in which each cell tries the paths of the two cells before it."""
    height, width = squares.shape
    for sweep in range(sweeps):
        step = -1 if sweep % 2 else 1
        for row in range(1, height - 1):
            y = np.uint64(row if step > 0 else height - 1 - row)
            for column in range(1, width - 1):
                x = np.uint64(column if step > 0 else width - 1 - column)
                u, v = motion[y, x, 0], motion[y, x, 1]
                for i, j in ((y, np.uint64(np.int64(x) - step)), (np.uint64(np.int64(y) - step), x)):
                    if squares[i, j] < squares[y, x]:
                        left, right = lesser(ranges[i, j, 0], u), greater(ranges[i, j, 1], u)
                        up, down = lesser(ranges[i, j, 2], v), greater(ranges[i, j, 3], v)
                        square = (right - left) * (right - left) + (down - up) * (down - up)
                        if square < squares[y, x]:
                            squares[y, x] = square
                            ranges[y, x, 0], ranges[y, x, 1] = left, right
                            ranges[y, x, 2], ranges[y, x, 3] = up, down

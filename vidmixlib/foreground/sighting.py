"""Finding one object in one frame: where its colours have gone, and where its pixels end."""

import numpy as np

from vidmixlib.foreground.boxes import Box
from vidmixlib.foreground.kernels import greater, kernel, lesser, span

GRID = 8  # an object's look is kept at up to this many points along each side of its box
MISMATCH = 60  # summed over channels: a point this far from its colour is simply something else


@kernel
def take_look(
    look: np.ndarray, box: Box, frame: np.ndarray, mask: np.ndarray, cover: np.ndarray, step: int
) -> int:
    """Fill `look` (GRID², 5) with x, y and colour of the foreground in no other box; return how many."""
    count = 0
    for i in range(GRID):
        y = (box[1] + (i + 0.5) / GRID * (box[3] - box[1])) * step
        for j in range(GRID):
            x = (box[0] + (j + 0.5 + 0.3 * (i % 3 - 1)) / GRID * (box[2] - box[0])) * step
            row, column = int(y) // step, int(x) // step
            if x >= 0 and y >= 0 and row < mask.shape[0] and column < mask.shape[1]:
                look[count, 0], look[count, 1] = int(x), int(y)
                for c in range(3):
                    look[count, 2 + c] = frame[int(y), int(x), lesser(c, frame.shape[2] - 1)]
                count += (mask[row, column] > 0) & (cover[row, column] < 2)
    return count


@kernel
def best_shift(
    look: np.ndarray, frame: np.ndarray, x: int, y: int, stride: int, steps: int
) -> tuple[float, int, int]:
    """The shift near (x, y) at which `look` fits the frame best, after its mismatch from 0 to 1."""
    height, width, last = frame.shape[0], frame.shape[1], frame.shape[2] - 1
    reach, side = steps * stride, 2 * steps + 1
    best, best_x, best_y, seen = 1 << 30, x, y, 0
    for trial in range(side * side):  # the middle comes first, since its score cuts the others short
        i, j = (trial // side + steps) % side - steps, (trial + steps) % side - steps
        total = MISMATCH + 16 * (i * i + j * j) // (steps * steps)
        for point in range(len(look)):
            column, row = look[point, 0] + x, look[point, 1] + y
            if reach <= column < width - reach and reach <= row < height - reach:
                v, u, error = np.uint64(row + i * stride), np.uint64(column + j * stride), 0
                for c in range(3):
                    error += abs(frame[v, u, np.uint64(lesser(c, last))] - look[point, 2 + c])
                total, seen = total + lesser(error, MISMATCH), seen + (trial == 0)
                if total >= best:
                    break
        if total < best:
            best, best_x, best_y = total, x + j * stride, y + i * stride
    return best / ((seen + 1) * MISMATCH), best_x, best_y


@kernel
def extent(
    mask: np.ndarray,
    cover: np.ndarray,
    box: Box,
    margin: int,
    thin: float,
    counts: np.ndarray,
    found: np.ndarray,
) -> int:
    """Measure the foreground in a box, and that which continues it for `margin` pixels outside all boxes.

    Row `axis` of `found` (2, 4) gets the low and high edge, and the start and end of the widest gap between
    them. Returns the number of pixels. `counts` (2, longer side) is scratch.
    """
    height, width = mask.shape
    left, top, right, bottom = (
        int(np.rint(box[0])),
        int(np.rint(box[1])),
        int(np.rint(box[2])),
        int(np.rint(box[3])),
    )
    x0, x1 = greater(left - margin, 0), greater(lesser(right + margin, width), 0)
    y0, y1 = greater(top - margin, 0), greater(lesser(bottom + margin, height), 0)
    for x in range(x0, x1):
        counts[0, x] = 0
    total = 0
    for y in range(y0, y1):
        counts[1, y], in_rows = 0, top <= y < bottom
        for x in range(x0, x1):
            in_columns = left <= x < right
            if mask[y, x] and ((in_rows and in_columns) or not cover[y, x]):
                counts[0, x] += in_rows
                counts[1, y] += in_columns
                total += in_rows and in_columns
    for axis in range(2 if total else 0):
        start, stop, low, high = (y0, y1, top, bottom) if axis else (x0, x1, left, right)
        least = 0.0
        for i in range(start, stop):
            least = greater(least, thin * counts[axis, i])
        first = last = -1
        gap_start = gap_stop = 0
        for i in range(start, stop):
            if counts[axis, i] > least:
                if last < 0 or (last < i - 1 and last < low):  # what came before is outside, and apart
                    first = i
                elif last < i - 1 and i >= high:
                    break
                elif i - 1 - last > gap_stop - gap_start:
                    gap_start, gap_stop = last + 1, i
                last = i
        found[axis, 0], found[axis, 1], found[axis, 2], found[axis, 3] = first, last + 1, gap_start, gap_stop
    return total

"""Finding one object in one frame: where its colours have gone, and where its pixels end."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import greater, inline, kernel, lesser, span
from vidmixlib.tracking.boxes import Box

GRID = 8  # an object's look is kept at up to this many points along each side of its box
MISMATCH = 60  # summed over channels: a point this far from its colour is simply something else
THIN = 0.15  # of the fullest row or column: one with no more foreground counts as empty


class View(NamedTuple):
    """What the objects are sought in. Boxes are in the mask's pixels, which are `step` of the frame's."""

    frame: np.ndarray  # (H * step, W * step, channels), or a little larger
    mask: np.ndarray  # (H, W)
    cover: np.ndarray  # (H, W): how many boxes hold each pixel
    rest: np.ndarray  # (H, W): the foreground that no object has claimed
    step: int
    elapsed: float  # seconds since the last frame


def look_at(box: Box, view: View) -> np.ndarray:
    """(N, 5): x, y and colour in the frame, at a grid of points on the foreground that is in no other box."""
    look = np.empty((GRID * GRID, 5), np.int32)
    return look[: _take_look(look, box, view.frame, view.mask, view.cover, view.step)]


@inline
def _pixel(edge: float, limit: int) -> int:
    return lesser(greater(int(np.rint(edge)), 0), limit)


@kernel
def add_cover(cover: np.ndarray, box: Box) -> bool:
    """Count one more box over its pixels of `cover` (H, W). Returns whether it has any."""
    height, width = cover.shape
    left, right, any_pixel = _pixel(box[0], width), _pixel(box[2], width), False
    for y in span(_pixel(box[1], height), _pixel(box[3], height)):
        any_pixel = left < right
        for x in span(left, right):
            cover[y, x] += 1
    return any_pixel


@kernel
def _take_look(
    look: np.ndarray, box: Box, frame: np.ndarray, mask: np.ndarray, cover: np.ndarray, step: int
) -> int:
    count = 0
    for i in range(GRID):
        y = (box[1] + (i + 0.5) / GRID * (box[3] - box[1])) * step
        for j in range(GRID):  # rows are staggered, so that stripes cannot fall between the points
            x = (box[0] + (j + 0.5 + 0.3 * (i % 3 - 1)) / GRID * (box[2] - box[0])) * step
            row, column = int(y) // step, int(x) // step
            if x >= 0 and y >= 0 and row < mask.shape[0] and column < mask.shape[1]:
                look[count, 0], look[count, 1] = int(x), int(y)
                for c in range(3):
                    look[count, 2 + c] = frame[int(y), int(x), lesser(c, frame.shape[2] - 1)]
                count += (mask[row, column] > 0) & (cover[row, column] < 2)
    return count


@kernel
def find_look(
    look: np.ndarray, frame: np.ndarray, x: int, y: int, stride: int, steps: int
) -> tuple[float, int, int]:
    """The mismatch, from 0 to 1, and the shift at which `look` fits the frame best.

    Shifts are tried `steps` strides to each side of (x, y), and then ever more finely round the best.
    """
    height, width, last = frame.shape[0], frame.shape[1], frame.shape[2] - 1
    while True:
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
        if stride == 1:
            return best / ((seen + 1) * MISMATCH), best_x, best_y
        x, y, stride, steps = best_x, best_y, (stride + 1) // 3, 1


@kernel
def measure(
    mask: np.ndarray, cover: np.ndarray, box: Box, margin: int, counts: np.ndarray, found: np.ndarray
) -> int:
    """Find the foreground in a box, and that which continues it for `margin` pixels outside all boxes.

    `found` (2, 2) gets its low and high edge along x and y. Returns the number of pixels in the box.
    `counts` (2, the longer side) is scratch.
    """
    height, width = mask.shape
    left, right = _pixel(box[0], width), _pixel(box[2], width)
    top, bottom = _pixel(box[1], height), _pixel(box[3], height)
    x0, x1 = greater(left - margin, 0), lesser(right + margin, width)
    y0, y1 = greater(top - margin, 0), lesser(bottom + margin, height)
    total, own, own_left, own_top, own_right, own_bottom = 0, 0, right, bottom, left, top
    for x in range(x0, x1):
        counts[0, x] = 0
    for y in range(y0, y1):
        counts[1, y], in_rows = 0, top <= y < bottom
        for x in range(x0, x1):
            in_columns = left <= x < right
            if mask[y, x] and ((in_rows and in_columns) or not cover[y, x]):
                counts[0, x] += in_rows
                counts[1, y] += in_columns
                total += in_rows and in_columns
                if cover[y, x] == 1 and in_rows and in_columns:
                    own, own_bottom, own_top = own + 1, y + 1, lesser(own_top, y)
                    own_left, own_right = lesser(own_left, x), greater(own_right, x + 1)
    if 3 * own > total:  # what it shares with another box counts only if it continues its own
        left, top, right, bottom = own_left, own_top, own_right, own_bottom
    for axis in range(2 if total else 0):
        start, stop, low, high = (y0, y1, top, bottom) if axis else (x0, x1, left, right)
        least = 0.0
        for i in range(low, high):
            least = greater(least, THIN * counts[axis, i])
        first = last = -1
        for i in range(start, stop):
            if counts[axis, i] > least:
                if last < 0 or (last < i - 1 and last < low):  # what came before is outside, and apart
                    first = i
                elif last < i - 1 and i >= high:
                    break
                last = i
        found[axis, 0], found[axis, 1] = first, last + 1
    return total


@kernel
def draw_edges(
    box: Box, found: np.ndarray, grow: float, shrink: float, rest: np.ndarray
) -> tuple[Box, float, float]:
    """Move a box towards the edges that `measure` found, and clear both from `rest` (H, W), with a margin.

    Returns the new box, and the shift along x and y that its opposite edges agreed on.
    """
    height, width = rest.shape
    left, right, slip_x = _draw_pair(box[0], box[2], found[0, 0], found[0, 1], width, grow, shrink)
    top, bottom, slip_y = _draw_pair(box[1], box[3], found[1, 0], found[1, 1], height, grow, shrink)
    x0, x1 = _pixel(lesser(left, found[0, 0]) - 1, width), _pixel(greater(right, found[0, 1]) + 1, width)
    for y in span(
        _pixel(lesser(top, found[1, 0]) - 1, height), _pixel(greater(bottom, found[1, 1]) + 1, height)
    ):
        for x in span(x0, x1):
            rest[y, x] = 0
    return (left, top, right, bottom), slip_x, slip_y


@inline
def _draw_pair(
    start: float, stop: float, low: float, high: float, limit: int, grow: float, shrink: float
) -> tuple[float, float, float]:
    before, after = low - start, high - stop
    common = 0.0 if before * after <= 0 else before if abs(before) < abs(after) else after
    if low == 0 or high == limit:  # the picture's border says only that the object reaches at least that far
        common = 0.0 if high - low == limit else greater(after, 0.0) if low == 0 else lesser(before, 0.0)
        if low == 0:
            start, before = lesser(start, 0.0) - common, common
        if high == limit:
            stop, after = greater(stop, high) - common, common
    before, after = before - common, after - common
    start += common + before * (grow if before < 0 else shrink)
    return start, stop + common + after * (grow if after > 0 else shrink), common

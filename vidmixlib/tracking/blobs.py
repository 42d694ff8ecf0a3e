"""A mask's connected blobs, in a form small enough to hold back until more of the video has been seen."""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import clip, greater, inline, kernel, lesser

_MIN_AREA = 6  # pixels; less is noise at any resolution
_MAX_BLOBS = 300  # the largest are kept, so that a snowstorm cannot stall the tracker
_COLOUR_SAMPLES = 400  # about how many pixels of a large blob are read for its colours

# The columns of `Blobs.table`. Compactness is the area over that of an ellipse with the same second moments:
# 1 for an ellipse, 0.95 for a rectangle, and less for whatever has legs, notches or holes.
LEFT, TOP, RIGHT, BOTTOM, AREA, COMPACTNESS = range(6)


class Blobs(NamedTuple):
    """The foreground of one frame."""

    table: np.ndarray  # (B, 6), the largest first
    runs: np.ndarray  # (R, 4) int32: row, first column, last column + 1, blob; in reading order
    colours: np.ndarray  # (P, 5) int16: x, y, red, green and blue of some of the pixels


def find_blobs(mask: np.ndarray, rgb: np.ndarray) -> Blobs:
    """The 8-connected blobs of an (H, W) mask, with colours from the (H, W, 3) frame."""
    height, width = mask.shape
    padded = np.zeros((height, width + 2), bool)
    np.not_equal(mask, 0, out=padded[:, 1:-1])
    flat = padded.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    runs, table = np.empty((len(edges) // 2, 4), np.int32), np.zeros((len(edges) // 2, 11))
    table = table[: _label(edges, width + 2, runs, table), :6]
    order = np.argsort(-table[:, AREA], kind="stable")[:_MAX_BLOBS]
    order = order[table[order, AREA] >= _MIN_AREA]
    ranks = np.full(len(table), -1, np.int32)
    ranks[order] = np.arange(len(order))
    table = table[order]
    colours = np.empty((len(runs) + 2 * _COLOUR_SAMPLES * len(table), 5), np.int16)
    kept, sampled = _sample(runs, ranks, table, rgb, colours)
    return Blobs(table, runs[:kept].copy(), colours[:sampled].copy())


@inline
def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    """Of two boxes, each left, top, right, bottom."""
    across, down = lesser(a[2], b[2]) - greater(a[0], b[0]), lesser(a[3], b[3]) - greater(a[1], b[1])
    return greater(across, 0.0) * greater(down, 0.0)


@kernel
def paint(runs: np.ndarray, left: float, top: float, across: float, down: float, canvas: np.ndarray) -> None:
    """Add each cell's share of foreground to `canvas`, whose cells are `across` by `down` pixels."""
    rows, columns = canvas.shape
    for i in range(len(runs)):
        upper, lower = clip((runs[i, 0] - top) / down, 0, rows), clip((runs[i, 0] + 1 - top) / down, 0, rows)
        if upper < lower:
            start, stop = (
                clip((runs[i, 1] - left) / across, 0, columns),
                clip((runs[i, 2] - left) / across, 0, columns),
            )
            for y in range(int(upper), math.ceil(lower)):
                share = lesser(lower, y + 1) - greater(upper, y)
                for x in range(int(start), math.ceil(stop)):
                    canvas[y, x] += share * (lesser(stop, x + 1) - greater(start, x))


@kernel
def _label(edges: np.ndarray, stride: int, runs: np.ndarray, table: np.ndarray) -> int:
    """Fill `runs` and the zeroed `table`, whose spare columns hold moments. Returns the number of blobs."""
    above = 0
    for i in range(len(runs)):  # union-find, in which a run's parent always comes before it
        y, start = edges[2 * i] // stride, edges[2 * i] % stride
        stop = edges[2 * i + 1] - y * stride
        runs[i, 0], runs[i, 1], runs[i, 2], runs[i, 3] = y, start, stop, i
        while runs[above, 0] < y - 1 or (runs[above, 0] == y - 1 and runs[above, 2] < start):
            above += 1
        other = above
        while runs[other, 0] == y - 1 and runs[other, 1] <= stop:
            root, own = other, runs[i, 3]
            while runs[root, 3] != root:
                root = runs[root, 3]
            runs[root, 3] = runs[own, 3] = runs[other, 3] = runs[i, 3] = root if root < own else own
            other += 1
    count = 0
    for i in range(len(runs)):
        y, start, stop, parent = runs[i, 0], runs[i, 1], runs[i, 2], runs[i, 3]
        runs[i, 3] = count if parent == i else runs[parent, 3]
        blob, length, x = table[runs[i, 3]], stop - start, (start + stop) / 2
        if parent == i:
            blob[LEFT], blob[TOP], count = start, y, count + 1
        blob[LEFT], blob[RIGHT], blob[BOTTOM] = lesser(blob[LEFT], start), greater(blob[RIGHT], stop), y + 1
        blob[AREA] += length
        for k, moment in enumerate((x, 1.0 * y, x * x + length * length / 12, y * y + 1 / 12, x * y)):
            blob[6 + k] += length * moment
    for blob in table[:count]:
        area = blob[AREA]
        x, y = blob[6] / area, blob[7] / area
        spread = (blob[8] / area - x * x) * (blob[9] / area - y * y) - (blob[10] / area - x * y) ** 2
        blob[COMPACTNESS] = area / (4 * math.pi * math.sqrt(spread))
    return count


@kernel
def _sample(
    runs: np.ndarray, ranks: np.ndarray, table: np.ndarray, rgb: np.ndarray, colours: np.ndarray
) -> tuple[int, int]:
    """Renumber the runs of blobs that have a rank, move them to the front, and read colours on a grid."""
    kept = sampled = 0
    for i in range(len(runs)):
        y, start, stop, rank = runs[i, 0], runs[i, 1], runs[i, 2], ranks[runs[i, 3]]
        if rank < 0:
            continue
        runs[kept, 0], runs[kept, 1], runs[kept, 2], runs[kept, 3] = y, start, stop, rank
        kept += 1
        step = 1 + int(math.sqrt(table[rank, AREA] / _COLOUR_SAMPLES))
        for x in range(start + step // 2, stop if y % step == 0 else 0, step):
            if sampled < len(colours):
                colours[sampled, 0], colours[sampled, 1] = x, y
                for channel in range(3):
                    colours[sampled, 2 + channel] = rgb[y, x, channel]
                sampled += 1
    return kept, sampled

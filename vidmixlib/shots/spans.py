"""Measures of how a picture changes over a span of time, from which gradual transitions are told."""

import numpy as np

from vidmixlib.alignment.kernels import F, greater, kernel, lesser
from vidmixlib.frames.blocks import Block

LONGEST_SECONDS = 2.6
MEASURES = (
    "sudden",  # the largest step's share of the change in colour
    "turns",  # in each cell, the largest quarter's share of it
    "cover",  # the share of cells that change
    "lopsided",  # how unlike the two halves are in change
    "unmixed",  # how far each cell's detail halfway is from that of an even mixture of the ends
    "dip",  # how far the whole frame's detail halfway is from the ends'
    "detail",  # the log detail of the plainer end
    "peak",  # how far each cell's largest unexplained step stands above its usual one
    "lasting",  # the spread in time of each cell's unexplained change, as a share of the span
    "unexplained",  # the mean share of a step
    "travel",  # the log of the pixels that the camera moved
)
SUDDEN = 0.55  # a step that makes more than this share of the change is a cut
DETAIL_NOISE = F(4)  # grey levels squared
_SECONDS = LONGEST_SECONDS / 1.43 ** np.arange(7)  # the spans tried, each at every eighth of its length
_VISIBLE = F(15)  # grey levels over three planes: a change in a cell's colour that is plain to see
_CHANGE_NOISE = F(0.05)  # in a cell's mean square difference of features


def measure_spans(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Spans (m, 2) over which the picture changes visibly and not at once, and their (m, MEASURES)."""
    times = block.times
    centres = [(times[np.flatnonzero(np.diff(times // (length / 8)))], length) for length in _SECONDS]
    moments = np.vstack([at[:, None] + length * np.linspace(-0.5, 0.5, 5) for at, length in centres])
    quarters = np.interp(moments, times, np.arange(len(block))).round().astype(np.int64)
    quarters = quarters[(quarters[:, 0] < quarters[:, 2]) & (quarters[:, 2] < quarters[:, 4])]
    values, colours = np.zeros((len(quarters), len(MEASURES)), F), np.ascontiguousarray(block.colours)
    steps = np.abs(colours - np.roll(colours, 1, 0)).sum((1, 2))
    changed = _colours(colours, np.ascontiguousarray(block.detail), block.seen, steps, quarters, values)
    spans, values = quarters[changed, ::4].copy(), values[changed]
    _timing(block.changes[:, 0].reshape(len(block), -1).copy(), block.seen, spans, values)
    unexplained, travel = (np.cumsum(each)[spans] @ [-1, 1] for each in (block.unexplained, block.followed))
    values[:, 9], values[:, 10] = unexplained / (spans @ [-1, 1]), np.log(np.abs(travel) + 3)
    return spans, values


@kernel
def _colours(
    colours: np.ndarray,
    detail: np.ndarray,
    seen: np.ndarray,
    steps: np.ndarray,
    quarters: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Which spans, given by (m, 5) samples, are worth measuring; and their first seven measures."""
    cells, changed = detail.shape[1], np.zeros(len(quarters), np.bool_)
    apart = np.empty((6, cells), F)  # over each quarter, between the ends, and over a half
    for i in range(len(quarters)):
        start, middle, end = quarters[i, 0], quarters[i, 2], quarters[i, 4]
        area, whole, largest = (
            F(cells * seen[middle]),
            _distance(colours[start], colours[end], apart[4]),
            F(0),
        )
        for step in range(start + 1, end + 1):
            largest = greater(largest, steps[step])
        if whole < _VISIBLE * area or largest > SUDDEN * whole:
            continue
        lead = _distance(colours[start], colours[middle], apart[5]) - _distance(
            colours[middle], colours[end], apart[5]
        )
        for quarter in range(4):
            _distance(colours[quarters[i, quarter]], colours[quarters[i, quarter + 1]], apart[quarter])
        turns = cover = unmixed = before = halfway = after = F(0)
        for k in range(cells):
            a, b, c, d = apart[0, k], apart[1, k], apart[2, k], apart[3, k]
            turns += greater(greater(a, b), greater(c, d)) / (a + b + c + d + _VISIBLE / F(2))
            cover += apart[4, k] / (apart[4, k] + _VISIBLE)
            mixture = (detail[start, k] + detail[end, k]) / F(4)
            unmixed += lesser(
                abs(np.log((detail[middle, k] + DETAIL_NOISE) / (mixture + DETAIL_NOISE))), F(1.5)
            )
            before, halfway, after = (
                before + detail[start, k],
                halfway + detail[middle, k],
                after + detail[end, k],
            )
        before, after = before / area + DETAIL_NOISE, after / area + DETAIL_NOISE
        changed[i], out[i, 0], out[i, 1], out[i, 2] = True, largest / whole, turns / area, cover / area
        out[i, 3], out[i, 4] = abs(lead) / whole, unmixed / area
        out[i, 5] = lesser(abs(np.log(2 * (halfway / area + DETAIL_NOISE) / (before + after))), F(1.5))
        out[i, 6] = lesser(np.log(lesser(before, after)), F(4))
    return changed


@kernel
def _distance(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> float:
    """Between colours (3, cells): each cell's into `out`, and their total."""
    total = F(0)
    for k in range(len(out)):
        out[k] = (
            abs(first[0, k] - second[0, k])
            + abs(first[1, k] - second[1, k])
            + abs(first[2, k] - second[2, k])
        )
        total += out[k]
    return total


@kernel
def _timing(changes: np.ndarray, seen: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    """`peak` and `lasting`, from each step's `changes` (n, cells). The usual is taken over the flanks too."""
    count, cells = changes.shape
    sums = np.empty((5, cells), F)
    roots, largest, weights, firsts, seconds = sums[0], sums[1], sums[2], sums[3], sums[4]
    for i in range(len(spans)):
        start, end = spans[i, 0], spans[i, 1]
        low, high = (
            greater(start - (end - start + 2) // 3, 0),
            lesser(end + (end - start + 2) // 3 + 1, count),
        )
        sums[:] = 0
        for step in range(low, high):
            change, when = changes[step], F(step - start - 1) / F(end - start - 1)
            for k in range(cells):
                roots[k] += np.sqrt(change[k])
            for k in range(cells if start < step <= end else 0):
                weight = change[k] * change[k] + F(1e-6)
                largest[k], weights[k] = greater(largest[k], change[k]), weights[k] + weight
                firsts[k], seconds[k] = firsts[k] + weight * when, seconds[k] + weight * when * when
        peak = lasting = F(0)
        for k in range(cells):
            usual = (roots[k] / F(high - low)) ** 2
            peak += lesser(
                greater(np.log((largest[k] + _CHANGE_NOISE) / (usual + _CHANGE_NOISE)), F(0)), F(2)
            )
            lasting += np.sqrt(greater(seconds[k] / weights[k] - (firsts[k] / weights[k]) ** 2, F(0)))
        out[i, 7], out[i, 8] = peak / (cells * seen[start]), lasting / cells

"""Covering one blob with silhouettes, on integral images of a small canvas round it."""

import math

import numpy as np

from vidmixlib.alignment.kernels import clip, greater, inline, kernel, lesser
from vidmixlib.tracking.blobs import AREA, BOTTOM, LEFT, RIGHT, TOP, shared_area
from vidmixlib.tracking.shapes import COLUMNS, ROWS, Shapes, deviation, scale_at

# A fit is a box's left, top, right and bottom, and then these. OWN is the width and height to expect, before
# perspective. An object that was seen whole and convex keeps its own, and is of kind -1, which fills its box.
SURE, KIND, OWN_AREA, OWN, _, FIT_COLUMNS = range(4, 10)
Place = tuple[float, float, float]  # a canvas's left and top in the frame, and the pixels across a cell

_STRAY, _FULL = 0.1, 0.9  # the chance of foreground outside every silhouette, and the most inside one
_CLAIM = 2.0  # a silhouette accounts for this many times its chance of a cell's foreground
_COST = 0.12  # nats for each pixel of an object's box
_CROWD_COST = 0.08  # and for each pixel of the largest object in its blob, against covering it with specks
_STRETCH_COST = 0.14  # nats a pixel, for each squared deviation from the size expected
_FIRST_STEP, _LAST_STEP = 0.12, 0.025  # of a box's width, as it climbs


def pixel_weights(silhouettes: np.ndarray) -> np.ndarray:
    """(K + 1, ROWS, COLUMNS, 3): the nats of foreground and of background, and the share unclaimed."""
    chances = np.concatenate([silhouettes, np.ones((1, ROWS, COLUMNS))])
    kept = chances.clip(_STRAY, _FULL)
    return np.stack(
        [np.log(kept / _STRAY), np.log((1 - kept) / (1 - _STRAY)), (1 - _CLAIM * chances).clip(0)], -1
    )


@kernel
def cover(
    blob: np.ndarray,
    canvas: np.ndarray,
    place: Place,
    shapes: Shapes,
    weights: np.ndarray,
    fits: np.ndarray,
    first: int,
    count: int,
) -> int:
    """Settle the fits from `first` to `count`, add more while that pays, and return their new number."""
    sums, trial = np.zeros((canvas.shape[1] + 1, canvas.shape[2] + 1, 2)), np.zeros(FIT_COLUMNS)
    toll = 0.0
    for stage in range(3):
        for i in range(count - 1, first - 1, -1):  # each moves to where it is best, given the others
            _integrate(canvas, place, weights, fits[:count], i, sums)
            if _climb(sums, place, shapes, weights, fits[i]) < toll:
                count -= 1
                for k in range(FIT_COLUMNS):
                    fits[i, k] = fits[count, k]
        seeded = count
        while stage == 0 and count < len(fits):
            for fit in fits[first:count]:
                toll = greater(toll, _CROWD_COST * shared_area(fit, fit))
            _integrate(canvas, place, weights, fits[:count], count, sums)
            best = toll
            for kind in range(len(shapes.sizes)):
                if _search(blob, sums, place, shapes, weights, kind, best / 2, trial):
                    gain = _climb(sums, place, shapes, weights, trial)
                    if gain > best and shared_area(trial, blob) > 0.3 * lesser(
                        shared_area(trial, trial), blob[AREA]
                    ):
                        best = gain
                        for k in range(FIT_COLUMNS):
                            fits[count, k] = trial[k]
            if best == toll:
                break
            count += 1
        if count < first + 2 or (stage == 0 and count == seeded):
            break
    return count


@kernel
def _integrate(
    canvas: np.ndarray, place: Place, weights: np.ndarray, fits: np.ndarray, but: int, sums: np.ndarray
) -> None:
    """Integral images of the foreground that no fit, `but` one, accounts for, and of the background."""
    (_, rows, columns), (left, top, cell) = canvas.shape, place
    rest = np.ones((rows, columns))
    for i in range(len(fits)):
        x0, x1 = (fits[i, LEFT] - left) / cell - 0.5, (fits[i, RIGHT] - left) / cell - 0.5
        y0, y1 = (fits[i, TOP] - top) / cell - 0.5, (fits[i, BOTTOM] - top) / cell - 0.5
        kind = int(fits[i, KIND])
        for y in range(int(greater(y0 + 1, 0.0)), int(lesser(y1 + 0.999, rows)) if i != but else 0):
            row = int(clip((y - y0) / (y1 - y0) * ROWS, 0.0, ROWS - 1.0))
            for x in range(int(greater(x0 + 1, 0.0)), int(lesser(x1 + 0.999, columns))):
                rest[y, x] *= weights[
                    kind, row, int(clip((x - x0) / (x1 - x0) * COLUMNS, 0.0, COLUMNS - 1.0)), 2
                ]
    for y in range(rows):
        unexplained = background = 0.0
        for x in range(columns):
            unexplained, background = unexplained + rest[y, x] * canvas[0, y, x], background + canvas[1, y, x]
            sums[y + 1, x + 1, 0] = sums[y, x + 1, 0] + unexplained
            sums[y + 1, x + 1, 1] = sums[y, x + 1, 1] + background


@inline
def _cell(position: float, count: int) -> int:
    return np.uint64(clip(position, 0.0, count - 1.0))  # type: ignore[return-value]


@kernel
def silhouette_gain(
    sums: np.ndarray, place: Place, weights: np.ndarray, kind: int, box: tuple, least: float
) -> float:
    """The nats that a silhouette in this left, top, width and height gains, or `least` if plainly no more."""
    (left, top, cell), (rows, columns, _) = place, sums.shape
    x0, y0 = (box[0] - left) / cell + 0.5, (box[1] - top) / cell + 0.5
    dx, dy = box[2] / cell / COLUMNS, box[3] / cell / ROWS
    a, b, c, d = (
        _cell(y0, rows),
        _cell(y0 + ROWS * dy, rows),
        _cell(x0, columns),
        _cell(x0 + COLUMNS * dx, columns),
    )
    if (sums[b, d, 0] - sums[a, d, 0] - sums[b, c, 0] + sums[a, c, 0]) * cell**2 * math.log(
        _FULL / _STRAY
    ) <= least:
        return least
    total = 0.0
    for row in range(ROWS):
        b = _cell(y0 + (row + 1) * dy, rows)
        hits, misses = sums[b, c, 0] - sums[a, c, 0], sums[b, c, 1] - sums[a, c, 1]
        for column in range(COLUMNS):
            d = _cell(x0 + (column + 1) * dx, columns)
            more_hits, more_misses = sums[b, d, 0] - sums[a, d, 0], sums[b, d, 1] - sums[a, d, 1]
            total += weights[kind, row, column, 0] * (more_hits - hits)
            total += weights[kind, row, column, 1] * (more_misses - misses)
            hits, misses = more_hits, more_misses
        a = b
    return total * cell**2


@kernel
def _search(
    blob: np.ndarray,
    sums: np.ndarray,
    place: Place,
    shapes: Shapes,
    weights: np.ndarray,
    kind: int,
    least: float,
    fit: np.ndarray,
) -> bool:
    """Try a kind on a coarse grid over the blob. If it gains more than `least`, leave the best in `fit`."""
    found, (own_width, own_height) = False, shapes.sizes[kind]
    foot = blob[TOP] + 0.3 * own_height * scale_at(shapes, blob[TOP])
    while True:
        width, height = own_width * scale_at(shapes, foot), own_height * scale_at(shapes, foot)
        if foot - 0.7 * height > blob[BOTTOM] or foot > 3 * blob[BOTTOM] - 2 * blob[TOP]:
            return found
        left, cost = blob[LEFT] - width / 2, _COST * width * height
        while left + width / 2 <= blob[RIGHT]:
            gain = silhouette_gain(
                sums, place, weights, kind, (left, foot - height, width, height), least + cost
            )
            if gain - cost > least + 1e-3:
                least, found = gain - cost, True
                fit[KIND], fit[OWN], fit[OWN + 1] = kind, own_width, own_height
                fit[LEFT], fit[TOP], fit[RIGHT], fit[BOTTOM] = left, foot - height, left + width, foot
            left += greater(width / 4, place[2])
        foot += greater(height / 6, place[2])


@kernel
def _climb(sums: np.ndarray, place: Place, shapes: Shapes, weights: np.ndarray, fit: np.ndarray) -> float:
    """Move and stretch a fit to where it gains most over its cost, and return that."""
    best, step, kind = -1e18, _FIRST_STEP, int(fit[KIND])
    while step > _LAST_STEP:
        improved, across, down = False, step * (fit[RIGHT] - fit[LEFT]), 0.6 * step * (fit[BOTTOM] - fit[TOP])
        for move in range(13):  # stay; and then either way, the whole box, its near side or its far side
            sign, sides = (move > 0) * (2 * (move % 2) - 1), (move - 1) // 4
            dx, dy = (sign * across, 0.0) if move // 2 % 2 else (0.0, sign * down)
            left, top = fit[LEFT] + dx * (sides < 2), fit[TOP] + dy * (sides < 2)
            right, bottom = fit[RIGHT] + dx * (sides != 1), fit[BOTTOM] + dy * (sides != 1)
            width, height = fit[OWN] * scale_at(shapes, bottom), fit[OWN + 1] * scale_at(shapes, bottom)
            cost = (
                width
                * height
                * (_COST + _STRETCH_COST * deviation((right - left) / width, (bottom - top) / height))
            )
            gain = silhouette_gain(
                sums, place, weights, kind, (left, top, right - left, bottom - top), best + cost
            )
            if gain - cost > best + 1e-3:
                best, improved = gain - cost, True
                fit[LEFT], fit[TOP], fit[RIGHT], fit[BOTTOM] = left, top, right, bottom
        step *= 1.0 if improved else 0.5
    fit[SURE] = best / shared_area(fit, fit)
    return best

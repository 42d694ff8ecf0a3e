"""Explaining a mask by the fewest silhouettes.

A blob is one object if it has the size of a known kind, or is large and convex, unless objects that were
apart have just run into it. Any other is covered with silhouettes, for as long as each gains more than an
object costs.
"""

import math

import numpy as np

from vidmixlib.alignment.kernels import greater, inline, kernel, lesser
from vidmixlib.tracking.blobs import AREA, BOTTOM, COMPACTNESS, LEFT, RIGHT, TOP, Blobs, paint, shared_area
from vidmixlib.tracking.covering import FIT_COLUMNS, KIND, OWN, OWN_AREA, SURE, Place, cover, pixel_weights
from vidmixlib.tracking.shapes import SMALLEST, Shapes, deviation, is_one, scale_at
from vidmixlib.video import Size

_CELLS, _MOST_CELLS = 20.0, 200  # across a typical object, and across a blob, where silhouettes are tried
_SPECK = 100.0  # a blob with this many times less area than the commonest kind is passed over
_MATCH = 2.0  # squared deviations within which a blob is of a kind
_SNAP = 0.75  # a lone silhouette that shares this much with its blob's box takes that box
_INSIDE, _APART = 0.6, 0.2  # with these shares in another, a box is part of it, or may be an object too
_SCRAP = 20.0  # a blob with this many times less area than a kind cannot be covered by one
_QUEUE = 8.0  # an object is followed into a blob of up to this many times its area
_STRANGER = 0.3  # the sureness of a blob that no kind explains
_UNVISITED = 0.3  # what background counts for where there has never been foreground
_SHRUNK, _GROWN = 0.6, 1.4  # of its own area: beyond these, something hides an object or has joined it
_MOST_ADDED = 100  # objects in a frame, beyond one for each blob


class Explainer:
    """Finds the objects in one frame after another."""

    def __init__(self) -> None:
        self._shapes: Shapes | None = None
        self._before = np.empty((0, FIT_COLUMNS))

    def explain(self, blobs: Blobs, shapes: Shapes, size: Size) -> np.ndarray:
        """(N, 5): each object's left, top, right and bottom within the frame, and its sureness, 0 to 1."""
        if shapes is not self._shapes:
            self._shapes, self._weights = shapes, pixel_weights(shapes.silhouettes)
        fits = np.zeros((len(blobs.table) + _MOST_ADDED, FIT_COLUMNS))
        self._before = fits[: _explain(blobs.table, blobs.runs, shapes, self._weights, self._before, fits)]
        corners = np.minimum(np.maximum(self._before[:, : SURE + 1], 0), (*size, *size, 1))
        return corners[(corners[:, 2:4] - corners[:, :2]).min(1) >= 1]


@kernel
def _explain(
    table: np.ndarray,
    runs: np.ndarray,
    shapes: Shapes,
    weights: np.ndarray,
    before: np.ndarray,
    fits: np.ndarray,
) -> int:
    """Fill `fits`, from the largest blob down, and return their number."""
    count, (height, width) = 0, shapes.visited.shape
    for blob in table:
        box_area, scale = shared_area(blob, blob), scale_at(shapes, blob[BOTTOM])
        nearest, typical, fill, longest = _among_kinds(blob, shapes)
        covered, first = 0.0, count
        for fit in fits[:count]:
            covered += shared_area(fit, blob) / box_area
        if covered > _INSIDE or count == len(fits) or box_area * _SPECK < typical / lesser(scale, 1.0) ** 2:
            continue
        count = _carry_over(blob, before, fits, count)
        if count == first + 1 and _SHRUNK < blob[AREA] / (fits[first, OWN_AREA] * scale**2) < _GROWN:
            count = first
        solid = is_one(blob[COMPACTNESS], blob[AREA] / box_area, fill)
        whole = plain = count == first and (nearest <= _MATCH or (solid and box_area > typical))
        coverable = 0 < typical < _SCRAP * blob[AREA] and scale > SMALLEST
        if count > first or (coverable and not plain):
            canvas, place = _canvas(blob, runs, shapes.visited, typical, longest)
            count = cover(blob, canvas, place, shapes, weights, fits, first, count)
            fitted = shared_area(fits[first], fits[first])
            alike = shared_area(fits[first], blob) > _SNAP * greater(box_area, fitted)
            whole = count == first + 1 and (alike or (solid and box_area > fitted))
        if whole or (count == first and covered < _APART):  # the blob's own box
            fit, count = fits[first], first + 1
            for k in range(4):
                fit[k] = blob[k]
            fit[SURE] = 1.0 if whole or typical == 0 else _STRANGER
            if plain or not whole:
                cut = blob[LEFT] == 0 or blob[TOP] == 0 or blob[RIGHT] == width or blob[BOTTOM] == height
                fit[KIND], fit[OWN_AREA] = -1, blob[AREA] / scale**2 if plain and solid and not cut else 0
                fit[OWN], fit[OWN + 1] = (
                    (blob[RIGHT] - blob[LEFT]) / scale,
                    (blob[BOTTOM] - blob[TOP]) / scale,
                )
    return count


@inline
def _among_kinds(blob: np.ndarray, shapes: Shapes) -> tuple[float, float, float, float]:
    """Its squared deviations from the nearest; the area and fill of one that it holds; their longest side."""
    nearest, typical, fill, longest, scale = 1e9, 0.0, 0.0, 0.0, scale_at(shapes, blob[BOTTOM])
    for k in range(len(shapes.sizes)):
        width, height = shapes.sizes[k, 0] * scale, shapes.sizes[k, 1] * scale
        off = deviation((blob[RIGHT] - blob[LEFT]) / width, (blob[BOTTOM] - blob[TOP]) / height)
        nearest, longest = lesser(nearest, off), greater(longest, greater(width, height))
        if k == 0 or width * height < blob[AREA] < typical:
            typical, fill = width * height, shapes.fills[k]
    return nearest, typical, fill, longest


@inline
def _carry_over(blob: np.ndarray, before: np.ndarray, fits: np.ndarray, count: int) -> int:
    """Move to `fits` the last frame's objects that keep their own size and are in this blob."""
    for fit in before:
        area = shared_area(fit, fit)
        inside = shared_area(fit, blob) > _INSIDE * area and _QUEUE * area > blob[AREA]
        if fit[OWN_AREA] and inside and count < len(fits):
            for k in range(FIT_COLUMNS):
                fits[count, k] = fit[k]
            fit[OWN_AREA], count = 0, count + 1
    return count


@inline
def _canvas(
    blob: np.ndarray, runs: np.ndarray, visited: np.ndarray, typical: float, longest: float
) -> tuple[np.ndarray, Place]:
    """(2, rows, columns): the foreground and the background round a blob; and where that is."""
    side, (height, width) = greater(blob[RIGHT] - blob[LEFT], blob[BOTTOM] - blob[TOP]), visited.shape
    cell = greater(1.0, greater(math.sqrt(typical) / _CELLS, side / _MOST_CELLS))
    reach = lesser(longest / 2, 2 * side) + 3
    left, top = greater(blob[LEFT] - reach, 0.0), greater(blob[TOP] - reach, 0.0)
    right, bottom = lesser(blob[RIGHT] + reach, width), lesser(blob[BOTTOM] + reach, height)
    canvas = np.zeros((2, int((bottom - top) / cell + 0.5), int((right - left) / cell + 0.5)))
    paint(runs, left, top, cell, cell, canvas[0])
    for y in range(canvas.shape[1]):
        row = visited[int(lesser(top + (y + 0.5) * cell, height - 1))]
        for x in range(canvas.shape[2]):
            weight = 1.0 if row[int(lesser(left + (x + 0.5) * cell, width - 1))] else _UNVISITED
            canvas[1, y, x] = (1 - canvas[0, y, x]) * weight
    return canvas, (left, top, cell)

"""Explaining a mask by the fewest silhouettes.

A blob is one object if it has the size of a known kind, or is large and convex, unless objects that were
apart have just run into it. Any other is covered with silhouettes, for as long as each gains more than an
object costs.
"""

import math

import numpy as np

from vidmixlib.alignment.kernels import greater, kernel, lesser
from vidmixlib.tracking.blobs import AREA, BOTTOM, COMPACTNESS, LEFT, RIGHT, TOP, Blobs, paint, shared_area
from vidmixlib.tracking.covering import FIT_COLUMNS, KIND, OWN, OWN_AREA, SURE, cover, pixel_weights
from vidmixlib.tracking.shapes import SMALLEST, Shapes, deviation, is_one, scale_at
from vidmixlib.video import Size

_CELLS, _MOST_CELLS = 20.0, 200  # across a typical object, and across a blob, where silhouettes are tried
_SPECK = 100.0  # a blob with this many times less area than the commonest kind is passed over
_MATCH = 2.0  # squared deviations within which a blob is of a kind
_SNAP = 0.75  # a lone silhouette that shares this much with its blob's box takes that box
_INSIDE = 0.6  # of a box: with this much in another, it is part of that one
_STRANGER = 0.3  # the sureness of a blob that no kind explains
_UNVISITED = 0.3
_SHRUNK = 0.6
_SEED_ALL = 0.0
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
        self._before = fits[
            : _explain(blobs.table, blobs.runs, shapes, self._weights, self._before, *size, fits)
        ]
        corners = np.minimum(np.maximum(self._before[:, : SURE + 1], 0), (*size, *size, 1))
        return corners[(corners[:, 2:4] - corners[:, :2]).min(1) >= 1]


@kernel
def _explain(
    table: np.ndarray,
    runs: np.ndarray,
    shapes: Shapes,
    weights: np.ndarray,
    before: np.ndarray,
    width: int,
    height: int,
    fits: np.ndarray,
) -> int:
    """Fill `fits`, from the largest blob down, and return their number."""
    count, sizes = 0, shapes.sizes
    for blob in table:
        across, down, scale = (
            blob[RIGHT] - blob[LEFT],
            blob[BOTTOM] - blob[TOP],
            scale_at(shapes, blob[BOTTOM]),
        )
        covered, nearest, typical, fill, reach = 0.0, 1e9, 0.0, 0.0, 0.0
        for fit in fits[:count]:
            covered += shared_area(fit, blob) / (across * down)
        for k in range(len(sizes)):
            nearest = lesser(nearest, deviation(across / sizes[k, 0] / scale, down / sizes[k, 1] / scale))
            reach, area = (
                greater(reach, scale * greater(sizes[k, 0], sizes[k, 1])),
                sizes[k, 0] * sizes[k, 1] * scale**2,
            )
            if k == 0 or area < blob[AREA] < typical:
                typical, fill = area, shapes.fills[k]
        if (
            covered > _INSIDE
            or count == len(fits)
            or across * down * _SPECK < typical / lesser(scale, 1.0) ** 2
        ):
            continue
        first = count
        for fit in before:
            area = shared_area(fit, fit)
            inside = shared_area(fit, blob) > _INSIDE * area and 8 * area > blob[AREA]
            if fit[OWN_AREA] and inside and count < len(fits):
                for k in range(FIT_COLUMNS):
                    fits[count, k] = fit[k]
                fit[OWN_AREA], count = 0, count + 1
        if count == first + 1 and blob[AREA] > _SHRUNK * fits[first, OWN_AREA] * scale**2:
            count = first  # nothing hides it, or has joined it
        solid = is_one(blob[COMPACTNESS], blob[AREA] / (across * down), fill)
        whole = known = count == first and (nearest <= _MATCH or (solid and across * down > typical))
        if count > first or not (whole or typical == 0 or 20 * blob[AREA] < typical or scale == SMALLEST):
            cell = greater(1.0, greater(math.sqrt(typical) / _CELLS, greater(across, down) / _MOST_CELLS))
            reach = lesser(reach / 2, 2 * greater(across, down)) + 3
            left, top = greater(blob[LEFT] - reach, 0.0), greater(blob[TOP] - reach, 0.0)
            right, bottom = lesser(blob[RIGHT] + reach, width), lesser(blob[BOTTOM] + reach, height)
            canvas = np.zeros((2, int((bottom - top) / cell + 0.5), int((right - left) / cell + 0.5)))
            paint(runs, left, top, cell, cell, canvas[0])
            for y in range(canvas.shape[1]):
                row = shapes.visited[int(lesser(top + (y + 0.5) * cell, height - 1))]
                for x in range(canvas.shape[2]):
                    visited = row[int(lesser(left + (x + 0.5) * cell, width - 1))]
                    canvas[1, y, x] = (1 - canvas[0, y, x]) * (1.0 if visited else _UNVISITED)
            count = cover(blob, canvas, (left, top, cell), shapes, weights, fits, first, count)
            fitted = shared_area(fits[first], fits[first])
            alike = shared_area(fits[first], blob) > _SNAP * greater(across * down, fitted)
            whole = count == first + 1 and (alike or (solid and across * down > fitted))
        if whole or (count == first and covered < 0.2):
            fit, count = fits[first], first + 1
            for k in range(4):
                fit[k] = blob[k]
            fit[SURE] = 1.0 if whole or typical == 0 else _STRANGER
            cut = blob[LEFT] == 0 or blob[TOP] == 0 or blob[RIGHT] == width or blob[BOTTOM] == height
            if known or not whole:
                fit[KIND], fit[OWN], fit[OWN + 1] = -1, across / scale, down / scale
                fit[OWN_AREA] = blob[AREA] / scale**2 if known and (solid or _SEED_ALL > 0) and not cut else 0
    return count

"""The plan of a panorama, on a coarse grid: its outline, and the picture that each cell is taken from."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.panoramas.layers import Layer, match_exposures, oddness, packed
from vidmixlib.panoramas.placed import CLEAR, Placed
from vidmixlib.panoramas.seams import BARRED, expand

# What a picture pays for a cell. A step of a seam costs 2 between unlike colours, and at most 8.
_ODD, _SURELY_ODD = 1.5, 0.3  # from this oddness up
_STAND_IN = 0.05  # if another picture was chosen to cover the cell
_OUTRANKED = 0.2  # and more, if that one's view was on screen for longer
_KEPT = -8.0  # if it is to be shown
_NEW_PICTURE = 10.0  # once, for being shown at all: each must be read and blended
_CRACK = 0.15  # of a frame's short side: the widest notch in the outline, and the shortest, that is a crack

Keep = Callable[[Sequence[Layer], Sequence[np.ndarray]], dict[int, np.ndarray]]


class Montage(NamedTuple):
    layers: list[Layer]
    odd: list[np.ndarray]  # see `oddness`
    labels: np.ndarray  # (rows, columns) an index into `layers`; -1 where none shows the cell
    cells: float  # to a source pixel
    outlines: list[np.ndarray]  # (4,) corners each. The panorama is their union


def plan(
    covering: Sequence[Placed], others: Sequence[Placed], cells: float, size: complex, keep: Keep, sweeps: int
) -> Montage:
    """`covering` sets the outline, and `others` may stand in for them within it.

    `keep` takes the layers and their oddness. For some layers it says, from 0 to 1, how much each cell must
    be shown, usual or not. Everything else that comes and goes is left out, if some picture saw behind it.
    Each picture is offered the cells `sweeps` times.
    """
    shape = math.ceil(size.imag * cells), math.ceil(size.real * cells)
    first, rest = (
        [layer for placed in group if (layer := Layer.of(placed.framed(CLEAR), cells, shape))]
        for group in (covering, others)
    )
    layers, labels, inside = first + rest, np.full(shape, -1, np.int64), np.zeros(shape, np.uint8)
    outlines = [layer.placed.outline() for layer in first]
    fill(inside, [outline * cells for outline in outlines])
    side = min(covering[0].size) * cells if covering else 0
    closed = cv2.morphologyEx(inside, cv2.MORPH_CLOSE, square(int(_CRACK * side) | 1))
    for layer in rest:  # a crack between two pictures is worth filling, however thin
        cracks = (closed[layer.box] > inside[layer.box]) & (closed[layer.box] == 255) & (layer.depth > 0.5)
        if cracks.sum() > _CRACK * side:
            outlines.append(layer.placed.outline())
            fill(inside, [outlines[-1] * cells])
    for index, layer in enumerate(layers):
        labels[layer.box][(labels[layer.box] < 0) & (layer.depth > 0) & (inside[layer.box] > 0)] = index
    if not layers:
        return Montage([], [], labels, cells, [])

    match_exposures(layers, shape)
    odd, costs = oddness(layers, shape), []
    kept, views = keep(layers, odd), np.array([layer.placed.view for layer in layers])[labels]
    for index, layer in enumerate(layers):
        cost = cv2.blur(np.minimum(odd[index] / _SURELY_ODD, 1), (3, 3))
        cost = _ODD * np.maximum(cost - cost.mean(), 0)  # parallax makes a whole picture a little odd
        cost += _STAND_IN * (labels[layer.box] != index) + _OUTRANKED * (
            views[layer.box] != layer.placed.view
        )
        if index in kept:
            cost += kept[index] * (_KEPT - cost)
        costs.append(np.where(layer.depth > 0, cost, np.float32(BARRED)))
    stack = packed(layers, costs)
    for index in [*range(len(layers))] * sweeps:
        expand(*stack, labels, index, _NEW_PICTURE * (not (labels == index).any()))
    return Montage(layers, odd, labels, cells, outlines)


def fill(mask: np.ndarray, outlines: Sequence[np.ndarray]) -> None:
    """Set an (h, w) uint8 mask to 255 within some polygons, measured from its corner, with smooth edges."""
    for outline in outlines:
        points = np.round(16 * (np.column_stack([outline.real, outline.imag]) - 0.5)).astype(np.int32)
        cv2.fillPoly(mask, [points], [255], cv2.LINE_AA, 4)

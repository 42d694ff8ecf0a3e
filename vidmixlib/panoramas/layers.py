"""Small copies of the pictures on one coarse grid, matched in exposure, and what is unusual in each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.alignment.poses import bounds
from vidmixlib.panoramas.placed import CLEAR, Placed
from vidmixlib.panoramas.seams import dissent

_EXPOSURE_ROUNDS = 3  # each evens out neighbours; many would carry one end's exposure to the other
_DARK = 8.0  # grey levels added before ratios are taken, so that noise in the black does not count
_BY_COLOUR = 0.3  # the share of oddness that is decided by colour alone
_LEVELS = 12  # of each channel, in the table of suspect colours
_SUSPECT = 0.3  # a colour that is outvoted by this much on average is surely a subject's
_THINNEST = 0.15  # of a frame's short side: a narrower strip beside an overlay would be a sliver
_MIDDLE_VOTE = 0.4  # against 1 at the edge of a frame: a camera keeps its subject in the middle


@dataclass
class Layer:
    """One picture on its (h, w) box of the grid."""

    placed: Placed
    box: tuple[slice, slice]
    colours: np.ndarray  # (h, w, 3) float32, with `gains` applied
    depth: np.ndarray  # (h, w) float32: 1 in the window's middle, falling to 0 outside and under overlays
    gains: np.ndarray = field(default_factory=lambda: np.ones(3, np.float32))

    @classmethod
    def of(cls, placed: Placed, cells: float, shape: tuple[int, int]) -> "Layer | None":
        """On a grid of this shape, with `cells` to a source pixel. None if it lies off the grid."""
        low, high = bounds(placed.outline() * cells)
        left, top = max(math.floor(low.real), 0), max(math.floor(low.imag), 0)
        right, bottom = min(math.ceil(high.real), shape[1]), min(math.ceil(high.imag), shape[0])
        if left >= right or top >= bottom:
            return None

        def warped(image: np.ndarray, border: int) -> np.ndarray:
            matrix = placed.matrix(image.shape, cells) - [[0, 0, left], [0, 0, top]]
            return cv2.warpAffine(image, matrix, (right - left, bottom - top), borderMode=border)

        depth, window = np.zeros(placed.visible.shape, np.float32), placed.box(placed.visible.shape)
        depth[window] = _tent(depth[window].shape)
        if not (clear := placed.visible[window] == CLEAR).all():
            strip = square(int(_THINNEST * min(clear.shape)) | 1)
            wide = cv2.dilate(cv2.erode(clear.view(np.uint8), strip, borderValue=[0]), strip)
            depth[window][cv2.erode(wide, square(3)) == 0] = -1  # which wins where it half covers a cell
        colours = warped(cv2.blur(placed.small(), (3, 3)), cv2.BORDER_REPLICATE).astype(np.float32)
        depth = np.maximum(warped(depth, cv2.BORDER_CONSTANT), 0)
        return cls(placed, np.s_[top:bottom, left:right], colours, depth)


@lru_cache(maxsize=16)
def _tent(shape: tuple[int, int]) -> np.ndarray:
    down, across = (1 - np.abs(np.linspace(-1, 1, side + 2)[1:-1]) for side in shape)
    return np.sqrt(np.outer(down, across)).astype(np.float32)


def mean_colours(
    layers: Sequence[Layer], weights: Sequence[np.ndarray], shape: tuple[int, int]
) -> np.ndarray:
    """(rows, columns, 3) the weighted mean of the layers."""
    sums, total = np.zeros((*shape, 3), np.float32), np.full(shape, 1e-9, np.float32)
    for layer, weight in zip(layers, weights, strict=True):
        sums[layer.box] += layer.colours * cv2.merge([weight] * 3)
        total[layer.box] += weight
    return sums / cv2.merge([total] * 3)


def match_exposures(layers: Sequence[Layer], shape: tuple[int, int]) -> None:
    """Move each layer's gains towards the mean of its neighbours. Being means, they cannot run away."""
    for _ in range(_EXPOSURE_ROUNDS):
        mean = mean_colours(layers, [layer.depth for layer in layers], shape)
        for layer in layers:
            some = np.s_[1::3, 1::3]
            ratios = ((mean[layer.box][some] + _DARK) / (layer.colours[some] + _DARK))[layer.depth[some] > 0]
            if len(ratios):
                gains = np.partition(ratios, len(ratios) // 2, axis=0)[len(ratios) // 2]
                layer.gains, layer.colours = layer.gains * gains, cv2.transform(layer.colours, np.diag(gains))


def packed(layers: Sequence[Layer], fourth: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The `cells` and `boxes` that the functions of `seams` take."""
    cells = [
        cv2.merge([layer.colours, last]).reshape(-1, 4) for layer, last in zip(layers, fourth, strict=True)
    ]
    boxes = [(layer.box[0].start, layer.box[1].start, *layer.depth.shape) for layer in layers]
    return np.concatenate(cells), np.column_stack([np.cumsum([0, *map(len, cells[:-1])]), boxes])


def oddness(layers: Sequence[Layer], shape: tuple[int, int]) -> list[np.ndarray]:
    """(h, w) for each layer, from 0 to 1: how much more like a passing subject than the best layer there.

    The pictures vote. Then the colours that were often outvoted lose their say, and they vote again: a slow
    subject is in most pictures of its place, but is known by its colours from where it was not.
    """
    depth = np.concatenate([layer.depth.ravel() for layer in layers])
    cells, boxes = packed(layers, [layer.depth for layer in layers])
    votes = cells[:, 3] = (depth > 0) * (1 - (1 - _MIDDLE_VOTE) * depth)

    def excess(values: np.ndarray) -> list[np.ndarray]:
        values, least = np.where(depth > 0, values, 2), np.full(shape, 2, np.float32)
        own = [values[first : first + h * w].reshape(h, w) for first, _, _, h, w in boxes.tolist()]
        for layer, part in zip(layers, own, strict=True):
            np.minimum(least[layer.box], part, out=least[layer.box])
        return [
            (part - least[layer.box]) * (layer.depth > 0) for layer, part in zip(layers, own, strict=True)
        ]

    outvoted = np.concatenate([part.ravel() for part in excess(dissent(cells, boxes))])
    levels = cv2.convertScaleAbs(cells[:, :3], alpha=_LEVELS / 256).astype(np.int32)
    colours = (levels[:, 0] * 32 + levels[:, 1]) * 32 + levels[:, 2]
    rates = np.bincount(colours, outvoted)[colours] / (np.bincount(colours, depth > 0)[colours] + 3)
    suspect = np.minimum(rates / _SUSPECT, 1).astype(np.float32)
    cells[:, 3] = votes * (1.05 - suspect) ** 2
    return excess((1 - _BY_COLOUR) * dissent(cells, boxes) + _BY_COLOUR * suspect)

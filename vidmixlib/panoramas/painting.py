"""Painting a scene's panorama from a few sharp pictures, at the poses that the model found.

The model's own mean is small, and blurred by whatever moved.
"""

import math
from collections.abc import Sequence

import numpy as np

from vidmixlib.panoramas.layers import Layer
from vidmixlib.panoramas.layout import Panorama
from vidmixlib.panoramas.montage import plan
from vidmixlib.panoramas.placed import CLEAR, OVERLAY, Placed, cover
from vidmixlib.panoramas.rendering import Read, opacity, render, surround, window
from vidmixlib.panoramas.sheets import Sheet
from vidmixlib.storage import jpeg
from vidmixlib.video.base import spread

_MOST_PIXELS = 3_000_000
_CELLS = 24  # across a frame's short side, on the grid where seams are found
_USUAL_OVERLAY = 0.3  # the share of pictures that must have it
_WITNESSES = 2  # further pictures consulted, for each that is needed to cover the panorama


def paint(candidates: Sequence[Placed], read: Read, width: float, height: float, scale: float) -> Panorama:
    """A panorama spanning `width` by `height` source pixels, with up to `scale` pixels for each.

    The most typical picture is shown with whatever is in it. The others add the place round it.
    """
    scale = min(scale, math.sqrt(_MOST_PIXELS / (width * height)))
    sheet = Sheet((max(round(height * scale), 1), max(round(width * scale), 1)), scale)
    candidates = _sharing_overlays(candidates)
    chosen = cover(candidates, width, height) if candidates else []
    covering = [candidates[index] for index in chosen]
    picture = np.zeros((*sheet.shape, 3), np.uint8)
    if len(covering) > 1:
        others = [placed for index, placed in enumerate(candidates) if index not in chosen]
        others, cells = spread(others, _WITNESSES * len(covering)), _CELLS / min(covering[0].size)
        montage = plan(covering, others, cells, complex(width, height), _keep_first, 1)
        render(montage, sheet, picture, read)
        outlines = montage.outlines
    else:  # one picture is whole, captions and all
        covering = [placed.framed(OVERLAY) for placed in covering]
        outlines = [placed.outline() for placed in covering]
        for placed, image in zip(covering, read(covering), strict=True):
            picture = sheet.warp(*window(image, placed, sheet), np.s_[0 : sheet.shape[0], 0 : sheet.shape[1]])
    surround(picture, opacity(outlines, sheet))
    return Panorama(jpeg.encode(picture), width, height)


def _sharing_overlays(candidates: Sequence[Placed]) -> list[Placed]:
    """An overlay is found only after a while, so each picture also avoids those of the scene's others."""
    usual = {
        size: np.mean([p.visible == OVERLAY for p in candidates if p.size == size], 0) > _USUAL_OVERLAY
        for size in {placed.size for placed in candidates}
    }
    return [p._replace(visible=p.visible - (usual[p.size] & (p.visible == CLEAR))) for p in candidates]


def _keep_first(layers: Sequence[Layer], odd: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
    """Less so towards its edges, so that a subject which they cut can be left out."""
    return {0: layers[0].depth}

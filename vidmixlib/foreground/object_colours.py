"""The one foreground mixture that all pixels share: the colours of the things that have passed lately."""

import numpy as np

from vidmixlib.alignment.kernels import F, clip, inline
from vidmixlib.mixtures.recursive import RecursiveMixture

_LUMA_STEP, _LUMA_CELLS, _CHROMA_STEP, _CHROMA_CELLS = 16, 16, 8, 17
_CHROMAS = (np.arange(_CHROMA_CELLS) - _CHROMA_CELLS // 2) * _CHROMA_STEP
_LUMAS = (np.arange(_LUMA_CELLS) + 0.5) * _LUMA_STEP
_CELLS = np.reshape(np.meshgrid(_LUMAS, _CHROMAS, _CHROMAS, indexing="ij"), (3, -1)).T
_FLOOR = (64, 16, 16)  # half a cell, squared, so that the table misses no peak
_FORGETTING = 0.9  # for each batch; there is one a second
_BATCH = 256
_MAX_COMPONENTS = 8
_UNSEEN = 0.5  # the share left to colours that no object has had yet


class ObjectColours:
    """A full-covariance recursive mixture in luma and chroma. `table` is its density on a grid of colours."""

    def __init__(self, planes: np.ndarray) -> None:
        # Anything may turn up, in colours about twice as strong as the scene's: none, if the video is grey.
        chroma = np.square(planes[1:]).mean((1, 2)).clip(0, 100)
        self.restore(np.ones(1), np.array([[128, 0, 0]]), np.diag([80**2, *(4 * chroma)])[None])
        self.unseen = (np.exp(self.mixture.log_density(_CELLS)) + 1e-8).astype(F)
        self.table = self.unseen.copy()

    def restore(self, counts: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        """Set the mixture's parameters."""
        self.mixture = RecursiveMixture(counts, means, covariances, _FORGETTING, _FLOOR)

    def learn(self, planes: np.ndarray, mask: np.ndarray) -> None:
        """Update on a sample of the masked pixels, with a new component at the worst explained of them."""
        pixels = np.flatnonzero(mask > 0)
        if len(pixels) == 0:
            return
        colours = planes.reshape(3, -1)[:, pixels[:: len(pixels) // _BATCH + 1]].T
        mixture = self.mixture
        mixture.add(len(colours) / 50, colours[mixture.log_density(colours).argmin()], np.diag([400, 36, 36]))
        mixture.update(colours)
        mixture.prune(0.01)
        mixture.merge(0.5, _MAX_COMPONENTS)
        self.table = (_UNSEEN * self.unseen + (1 - _UNSEEN) * np.exp(mixture.log_density(_CELLS))).astype(F)


@inline
def _index(position: float, cells: int) -> np.int32:
    return np.int32(clip(position, F(0), F(cells - 1)))


@inline
def cell(luma: float, cb: float, cr: float) -> np.uint32:
    """Where a colour's density is in `ObjectColours.table`."""
    blue = _index(cb * F(1 / _CHROMA_STEP) + F(_CHROMA_CELLS / 2), _CHROMA_CELLS)
    red = _index(cr * F(1 / _CHROMA_STEP) + F(_CHROMA_CELLS / 2), _CHROMA_CELLS)
    return np.uint32(
        (_index(luma * F(1 / _LUMA_STEP), _LUMA_CELLS) * _CHROMA_CELLS + blue) * _CHROMA_CELLS + red
    )

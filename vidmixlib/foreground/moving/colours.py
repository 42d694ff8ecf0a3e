"""Telling subjects from their surroundings by colour, once motion has found them roughly."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from vidmixlib.alignment.kernels import F, clip, kernel
from vidmixlib.foreground.moving.pooling import fading_means

BINS = 16  # along luma and each chroma
_WIDTH = 20.0  # of a bin, in the units of `Picture.colours`
_BLUR = 0.4  # bins
_KEEP = 0.95  # the share of a frame's counts that survives a step in time
_SURROUND = 20  # cells round a subject in which the ground's colours count fully
_FAR = 0.03  # the weight of ground that is farther off
_STRAY = 0.02  # the share of each layer's cells that motion gives to the other
_UNSEEN = 0.5, 2.0  # cells of a subject and of the ground that every colour starts with


def colour_odds(
    pictures: Sequence[np.ndarray], chances: Sequence[np.ndarray], count: int, before: np.ndarray | None
) -> tuple[list[np.ndarray], np.ndarray]:
    """(h, w) log odds by colour in the first `count` pictures, and the running counts up to the last of them.

    `chances` are each cell's probability of being a subject, and `before` is the last call's running counts.
    """
    bins, counts = zip(*map(_count, pictures, chances), strict=True)
    means, sums = fading_means(np.reshape(counts, (len(counts), -1)), count, _KEEP, before)
    means = means[:count].reshape(count, 2, BINS, BINS, BINS)
    subject, ground = gaussian_filter(means, _BLUR, radius=1, axes=(2, 3, 4)).swapaxes(0, 1)
    odds = np.log((subject + _STRAY * ground + _UNSEEN[0]) / (ground + _STRAY * subject + _UNSEEN[1]))
    return list(map(np.take, odds, bins)), sums


def _count(colours: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's bin, and the (2, BINS**3) histograms of the subjects and of the ground near them."""
    box = _SURROUND, _SURROUND
    near = np.minimum(8 * cv2.blur(cv2.blur(chance, box), box), 1) + _FAR
    bins, counts = np.empty(chance.shape, np.uint16), np.zeros((2, BINS**3), F)
    _fill(colours, chance, near, bins, counts)
    return bins, counts


@kernel
def _fill(
    colours: np.ndarray, chance: np.ndarray, near: np.ndarray, bins: np.ndarray, counts: np.ndarray
) -> None:
    for y in range(len(bins)):
        for x in range(bins.shape[1]):
            index = int(colours[y, x, 0] * F(1 / _WIDTH))
            for axis in range(1, 3):
                chroma = (colours[y, x, axis] - F(256)) * F(1 / _WIDTH) + F(BINS / 2)
                index = index * BINS + int(clip(chroma, F(0), F(BINS - 1)))
            bins[y, x] = index
            counts[0, index] += chance[y, x]
            counts[1, index] += (F(1) - chance[y, x]) * near[y, x]

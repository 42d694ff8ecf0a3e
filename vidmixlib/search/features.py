"""Corners of a picture, each with a 128-bit code for the edges around it. Nothing here is learned.

A corner's surroundings are described as in SIFT (Lowe, 2004), by eight directions of gradient in four by four
cells, but are not turned to a direction of their own: video is upright, and saying so tells far more places
apart. The code is the signs of that description's cosine transform, whose terms are nearly uncorrelated.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numba.extending import intrinsic
from scipy.fft import dct

from vidmixlib.alignment.kernels import inline
from vidmixlib.video import Size
from vidmixlib.video.base import resized

PIXELS = 480 * 270  # that a frame is scaled to. The side of a square of this area is the unit of length
BITS = 128
WORD_BITS = 22  # the code's first and most reliable bits, which serve as an address
PLACE_UNIT = 1 / 1024  # places are stored as whole numbers of this
LOG_STEP = float(
    np.log(2) / 2
)  # between scales: a description still matches when it is wrong by half of this
_THINNING = 0.6  # a scale's corners over those of the one before. Above 1/2, as coarse ones survive more
_CELL = 7  # pixels
REACH = 2 * _CELL  # of a description from its corner, in pixels at its own scale
_MARGIN = 4  # pixels at the border that can hold no corner
_FAINTEST = 0.01  # a corner's strength; one grey level of noise stays below this


def _transform() -> np.ndarray:
    """(128, 128): cosines down and across the cells, times waves round the directions. Word first."""
    cosines, turn = dct(np.eye(4), norm="ortho", axis=0), np.arange(8) * np.pi / 4
    waves = [wave(cycles * turn) for cycles in (1, 2, 3) for wave in (np.cos, np.sin)]
    terms = np.kron(np.kron(cosines, cosines), [np.ones(8), *waves, np.cos(4 * turn)])
    # The terms that vary most in photographs, as the digits (down, across, wave).
    word = "003 002 001 102 103 013 011 202 021 004 302 031 100 010 023 203 112 111 113 121 212 014"
    first = np.ravel_multi_index(np.array([list(term) for term in word.split()], int).T, (4, 4, 8))
    return terms[[*first, *np.setdiff1d(range(BITS), first)]].T.astype(np.float32)


_TRANSFORM = _transform()


def scaled_size(size: Size, pixels: float = PIXELS) -> Size:
    """The same shape with that many pixels."""
    scale = (pixels / (size[0] * size[1])) ** 0.5
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def brightness(picture: np.ndarray, pixels: float = PIXELS) -> np.ndarray:
    """(height, width) float32 from RGB. The square root brings out what lies in shadow."""
    grey = resized(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), scaled_size(picture.shape[1::-1], pixels))
    return np.sqrt(grey.astype(np.float32) + 8)


def describe(image: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` corners of a `brightness`: places (n, 3) and cells (n, 4, 4, 8).

    A place is x and y from the centre, and the log of the size of a pixel at the corner's scale.
    """
    places, cells = [np.zeros((0, 3))], [np.zeros((0, 4, 4, 8), np.float32)]
    for level, layer in enumerate(_pyramid(image)):
        smooth = cv2.GaussianBlur(layer, (0, 0), 0.7)
        across, down = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
        slope, angle = cv2.cartToPolar(across, down)
        y, x = _corners(smooth, slope, int(count * (1 - _THINNING) * _THINNING**level))
        pixel = image.shape[1] / layer.shape[1] / PIXELS**0.5
        offsets = (np.column_stack([x, y]) - np.divide(layer.shape[::-1], 2)) * pixel
        places.append(np.column_stack([offsets, np.full(len(x), np.log(pixel))]))
        cells.append(_cells(slope, angle, y, x))
    return np.concatenate(places).astype(np.float32), np.concatenate(cells)


def spectra(cells: np.ndarray) -> np.ndarray:
    """(n, 128): the terms whose signs make the codes."""
    return cells.reshape(-1, BITS) @ _TRANSFORM


def codes(terms: np.ndarray) -> np.ndarray:
    """(n, 2) uint64 from `spectra`. The word is the low bits of the first."""
    return np.packbits(terms > 0, axis=1, bitorder="little").view("<u8")


@intrinsic
def _ones(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@inline
def differing_bits(low: int, high: int, other_low: int, other_high: int) -> int:
    """The Hamming distance between two codes, each given as its halves."""
    return np.int32(_ones(low ^ other_low) + _ones(high ^ other_high))  # type: ignore[call-arg, return-value]


def _pyramid(image: np.ndarray) -> Iterator[np.ndarray]:
    shrink = np.exp(-LOG_STEP)
    while min(image.shape) > 2 * REACH:
        yield image
        image = cv2.resize(cv2.GaussianBlur(image, (0, 0), 0.5), None, fx=shrink, fy=shrink)


def _corners(image: np.ndarray, slope: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the strongest corners. Each lies at the top left of its pixel."""
    strength = np.sqrt(np.maximum(cv2.cornerMinEigenVal(image, 4), 0))
    # Busy parts are marked down, so that quiet ones get some corners too.
    merit = strength / np.sqrt(_pooled(slope, 3 * _CELL) + 0.05)
    peaks = (merit == cv2.dilate(merit, np.ones((5, 5), np.uint8))) & (strength > _FAINTEST)
    y, x = np.add(np.nonzero(peaks[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]), _MARGIN)
    best = np.argsort(-merit[y, x], kind="stable")[:count]
    return y[best], x[best]


def _cells(slope: np.ndarray, angle: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(n, 4, 4, 8): how much edge faces each way in the cells round each corner."""
    height, width = slope.shape
    eighths = angle.ravel() * np.float32(4 / np.pi)
    lower, pixel = eighths.astype(np.int32), np.arange(0, 8 * slope.size, 8, dtype=np.int32)
    upper_share = (eighths - np.floor(eighths)) * slope.ravel()
    planes = np.zeros(8 * slope.size, np.float32)
    planes[pixel + (lower & 7)], planes[pixel + (lower + 1 & 7)] = slope.ravel() - upper_share, upper_share
    offsets = np.floor((np.arange(4) - 1.5) * _CELL).astype(int)
    rows, columns = (y[:, None] + offsets).clip(0, height - 1), (x[:, None] + offsets).clip(0, width - 1)
    cells = _pooled(planes.reshape(height, width, 8), _CELL)[rows[:, :, None], columns[:, None]].clip(0)
    # Evening out the cells, and the square root, stop one lamp or hard edge from deciding the whole code.
    totals = cells.sum(-1, keepdims=True)
    return np.sqrt(cells / (totals + totals.mean((1, 2), keepdims=True) + 1e-9))


def _pooled(image: np.ndarray, side: int) -> np.ndarray:
    """Averaged under a tent that reaches `side` pixels each way."""
    return cv2.blur(cv2.blur(image, (side, side)), (side, side))

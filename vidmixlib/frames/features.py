"""What the model sees of a frame: a small image that exposure and white balance hardly change.

Both kinds of feature are scaled so that a pixel of "any scene" is roughly N(0, 1).
"""

from typing import Literal

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F, kernel, span
from vidmixlib.video.colour import to_planes
from vidmixlib.video.colour import to_ycc as pixel_to_ycc

FeatureKind = Literal["contrast", "raw"]
MODEL_PIXELS = 64 * 36
CELL = 4  # model pixels along a side of the coarse cells in which change is measured

_GAINS = np.array([1, 2, 2], np.float32)[:, None, None]  # chroma varies about half as much as luma
_NOISE_FLOOR = 2.0  # grey levels; weaker texture is not amplified to full contrast


def gaussian_taps(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * round(2 * sigma) + 1, sigma, cv2.CV_32F).ravel()


_SURROUND, _NEIGHBOURHOOD, _SMOOTH = gaussian_taps(1.5), gaussian_taps(2.0), gaussian_taps(0.6)


def model_size(size: tuple[int, int]) -> tuple[int, int]:
    """The (width, height) with about `MODEL_PIXELS` pixels and the proportions of `size`."""
    aspect = min(max(size) / min(size), 16)
    ideal = (MODEL_PIXELS / aspect) ** 0.5
    # Of the sizes near the ideal, the one that keeps pixels most nearly square.
    short = min(
        range(round(ideal) - 2, round(ideal) + 3),
        key=lambda side: abs(round(side * aspect) / side - aspect) / aspect + 0.002 * abs(side - ideal),
    )
    long = round(short * aspect)
    return (long, short) if size[0] >= size[1] else (short, long)


def to_ycc(rgb: np.ndarray) -> np.ndarray:
    """(height, width, 3) RGB as (3, height, width) float32 luma and doubled chroma, in grey levels."""
    return to_planes(rgb) * _GAINS


@kernel
def shrunk_ycc(thumbnail: np.ndarray) -> np.ndarray:
    """`to_ycc` of a (2h, 2w, 3) uint8 picture at half its size: (3, h, w)."""
    out = np.empty((3, thumbnail.shape[0] // 2, thumbnail.shape[1] // 2), F)
    both = np.empty(thumbnail[0].size, F)
    for y in range(out.shape[1]):
        upper, lower = thumbnail[2 * y].reshape(-1), thumbnail[2 * y + 1].reshape(-1)
        for i in span(0, len(both)):
            both[i] = (F(upper[i]) + F(lower[i])) * F(0.25)
        for x in range(out.shape[2]):
            pair = both[6 * x :]
            luma, blue, red = pixel_to_ycc(pair[0] + pair[3], pair[1] + pair[4], pair[2] + pair[5])
            out[0, y, x], out[1, y, x], out[2, y, x] = luma, _GAINS[1, 0, 0] * blue, _GAINS[2, 0, 0] * red
    return out


@kernel
def cell_means(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (h // CELL, w // CELL) with the mean of `values * weights` (h, w) in each cell."""
    rows, columns = out.shape
    top, left = (len(values) - rows * CELL) // 2, (values.shape[1] - columns * CELL) // 2
    line = np.empty(columns * CELL, F)
    for row in range(rows):
        line[:] = 0
        for y in range(top + row * CELL, top + (row + 1) * CELL):
            value, weight = values[y, left:], weights[y, left:]
            for x in span(0, len(line)):
                line[x] += value[x] * weight[x]
        for column in range(columns):
            total = F(0)
            for x in span(column * CELL, (column + 1) * CELL):
                total += line[x]
            out[row, column] = total / F(CELL**2)


def raw_pixels(ycc: np.ndarray) -> np.ndarray:
    """The paper's input: the pixels themselves, with mid-grey at 0."""
    return (ycc - np.array([128, 0, 0], np.float32)[:, None, None]) / 64


@kernel
def local_contrast(ycc: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel minus its surround, over the local size of such differences.

    Takes `ycc` (channels, h, w) and `visible` (h, w), which is 0 where a pixel must be ignored. Returns the
    features (channels, h, w), and the (h, w) local mean square of the differences, in grey levels squared.
    """
    channels, height, width = ycc.shape
    tiny = np.float32(1e-6)
    detail = np.empty_like(ycc)
    power = np.zeros_like(visible)
    support = blur(visible, _SURROUND)
    for c in range(channels):
        for y in range(height):
            for x in range(width):
                detail[c, y, x] = ycc[c, y, x] * visible[y, x]
        surround = blur(detail[c], _SURROUND)
        for y in range(height):
            for x in range(width):
                detail[c, y, x] -= visible[y, x] * surround[y, x] / (support[y, x] + tiny)
                power[y, x] += detail[c, y, x] ** 2
    power = blur(power, _NEIGHBOURHOOD) / (blur(visible, _NEIGHBOURHOOD) + tiny)
    gain = np.sqrt(np.float32(2 * channels) / (power + np.float32(_NOISE_FLOOR**2)))
    for c in range(channels):
        smooth = blur(detail[c] * gain, _SMOOTH)
        for y in range(height):
            for x in range(width):
                detail[c, y, x] = smooth[y, x] * visible[y, x]
    return detail, power


@kernel
def blur(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Separable filter with zeros outside. On a flat, padded copy every tap is one long vector loop."""
    height, width = image.shape
    reach = len(taps) // 2
    stride = width + reach
    size = height * stride
    padded = np.zeros(size + 2 * reach, np.float32)
    for y in range(height):
        row = padded[reach + y * stride :]
        for x in range(width):
            row[x] = image[y, x]
    across = np.zeros(size + 2 * reach * stride, np.float32)
    _filter(padded, taps, 1, across[reach * stride : reach * stride + size])
    down = np.zeros(size, np.float32)
    _filter(across, taps, stride, down)
    return down.reshape(height, stride)[:, :width].copy()


@kernel
def _filter(source: np.ndarray, taps: np.ndarray, step: int, result: np.ndarray) -> None:
    for k in range(len(taps)):
        shifted, tap = source[k * step :], taps[k]
        for i in range(len(result)):
            result[i] += tap * shifted[i]

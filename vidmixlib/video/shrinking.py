"""Small RGB pictures averaged straight from a decoder's planes, with no full-size picture between."""

import re
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange

from vidmixlib.alignment.kernels import kernel
from vidmixlib.video.base import Size

Window = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of a frame

_PLANAR_YUV = re.compile(r"yuvj?4[0-4]{2}p(\d+le)?")
# The shares of red and blue in luma, by H.273 matrix code. Like FFmpeg, read untagged video (2) as BT.601.
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), **dict.fromkeys((2, 5, 6), (0.299, 0.114))}
_ROW_WEIGHT = 256  # the whole-number weights of the rows under one output pixel add up to this


class Shrinker:
    """Averages one window of frames laid out like `frame` down to `size`, as uint8 or uint16 RGB."""

    def __init__(self, frame: av.VideoFrame, window: Window, size: Size, dtype: type[np.integer]) -> None:
        layout = frame.format
        bits = layout.components[0].bits
        self._sample, self._sum = ("u1", "u2") if bits == 8 else ("u2", "u4")
        self._shape, self._dtype = (size[1], size[0], 3), dtype
        box = np.multiply(window, (frame.width, frame.height) * 2).round(6)
        self._boxes = np.array([box, box * ((layout.chroma_width(4), layout.chroma_height(4)) * 2) / 4])
        full_range = frame.color_range == ColorRange.JPEG or "j" in layout.name
        matrix = _yuv_to_rgb(*_LUMA_SHARES[frame.colorspace], bits, full_range) * np.iinfo(dtype).max
        matrix[:, 3] += 0.5  # so that truncating rounds
        self._matrix = matrix.astype(np.float32)

    @staticmethod
    def reads(frame: av.VideoFrame) -> bool:
        """Whether the frame is in one of the usual planar YUV layouts."""
        planar = _PLANAR_YUV.fullmatch(frame.format.name) and frame.planes[0].line_size > 0
        return bool(planar) and frame.colorspace in _LUMA_SHARES

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        # Always read-only, so that one compilation serves whoever owns the frame.
        views = [(memoryview(cast(bytes, plane)).toreadonly(), plane.height) for plane in frame.planes]
        luma, blue, red = (np.frombuffer(view, self._sample).reshape(rows, -1) for view, rows in views)
        out = np.empty(self._shape, self._dtype)
        _shrink(luma, blue, red, self._boxes, self._matrix, np.empty(frame.width, self._sum), out)
        return out


def _yuv_to_rgb(red: float, blue: float, bits: int, full_range: bool) -> np.ndarray:
    """The (3, 4) matrix that takes samples (Y, Cb, Cr, 1) to RGB between 0 and 1."""
    green, step = 1 - red - blue, 2 ** (bits - 8)
    spans = np.full(3, 2**bits - 1) if full_range else step * np.array([219, 224, 224])
    zeros = step * np.array([0 if full_range else 16, 128, 128])
    to_red, to_blue = 2 * (1 - red), 2 * (1 - blue)
    gains = np.array([[1, 0, to_red], [1, -to_blue * blue / green, -to_red * red / green], [1, to_blue, 0]])
    return np.column_stack([gains / spans, -(gains / spans) @ zeros])


@kernel
def _average(plane: np.ndarray, box: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (h, w) with the means of equal cells of `box`: left, top, right and bottom in `plane`."""
    height, width = out.shape
    first, stop = int(box[0]), min(int(np.ceil(box[2])), plane.shape[1])
    count = np.uint64(stop - first)  # unsigned indices let the loops vectorise
    cell_width, cell_height = (box[2] - box[0]) / width, (box[3] - box[1]) / height
    columns, parts = np.empty(width + 1, np.uint32), np.empty(width + 1, np.float64)
    for x in range(width + 1):
        edge = box[0] - first + cell_width * x
        columns[x] = min(int(edge), stop - first - 1)
        parts[x] = edge - columns[x]
    running, at_edges = np.empty(stop - first, np.int64), np.empty(width + 1, np.float64)
    scale = 1 / (_ROW_WEIGHT * cell_width)
    for y in range(height):
        top, given = box[1] + y * cell_height, 0
        row = int(top)
        for i in range(count):
            sums[i] = 0
        while given < _ROW_WEIGHT:
            upto = min(int((row + 1 - top) / cell_height * _ROW_WEIGHT + 0.5), _ROW_WEIGHT)
            line, weight = plane[min(row, len(plane) - 1), first:], np.uint16(upto - given)
            for i in range(count):
                sums[i] += weight * line[i]
            row, given = row + 1, upto
        total = 0
        for i in range(count):
            running[i] = total
            total += sums[i]
        for x in range(width + 1):
            at_edges[x] = running[columns[x]] + parts[x] * sums[columns[x]]
        for x in range(width):
            out[y, x] = (at_edges[x + 1] - at_edges[x]) * scale


@kernel
def _shrink(
    luma: np.ndarray,
    blue: np.ndarray,
    red: np.ndarray,
    boxes: np.ndarray,
    matrix: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (h, w, 3) with area averages of the planes, mapped to RGB by `matrix` (3, 4) float32.

    `boxes` (2, 4) gives the part to read of the luma plane and of the chroma planes. `sums` is one row of
    scratch space, of an unsigned type twice as wide as a sample.
    """
    height, width, _ = out.shape
    means = np.empty((3, height, width), np.float32)
    _average(luma, boxes[0], sums, means[0])
    _average(blue, boxes[1], sums, means[1])
    _average(red, boxes[1], sums, means[2])
    floor, ceiling = np.float32(0), np.float32(256**out.itemsize - 1)
    gain, r_red, g_blue, g_red, b_blue = matrix[0, 0], matrix[0, 2], matrix[1, 1], matrix[1, 2], matrix[2, 1]
    r_zero, g_zero, b_zero = matrix[0, 3], matrix[1, 3], matrix[2, 3]
    for row in range(height):
        ys, us, vs, pixels = means[0, row], means[1, row], means[2, row], out[row].reshape(3 * width)
        for x in range(width):
            y, u, v = gain * ys[x], us[x], vs[x]
            pixels[3 * x] = np.int32(min(max(y + r_red * v + r_zero, floor), ceiling))
            pixels[3 * x + 1] = np.int32(min(max(y + g_blue * u + g_red * v + g_zero, floor), ceiling))
            pixels[3 * x + 2] = np.int32(min(max(y + b_blue * u + b_zero, floor), ceiling))

"""From a decoder's frame to upright RGB: orientation, crop, size, interlacing and HDR."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from vidmixlib.video.base import Crop, Size, resized
from vidmixlib.video.hdr import HDR_TRANSFERS, tone_map
from vidmixlib.video.matrices import OWN_MATRICES, SCALER_MATRICES, rgb_signal
from vidmixlib.video.shrinking import Shrinker, Window

_WHOLE: Window = (0, 0, 1, 1)
_SHRINK_FROM = 3  # stored pixels across one output pixel; below this FFmpeg's scaler is the faster

_Scaler = Callable[[av.VideoFrame], np.ndarray]


class Orientation(NamedTuple):
    """The steps, in this order, that turn a stored picture upright."""

    transpose: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transpose = abs(b) > abs(a)
        down, right = (b, c) if transpose else (d, a)
        return cls(transpose, -1 if down < 0 else 1, -1 if right < 0 else 1)

    def stored_window(self, crop: Crop, size: Size) -> Window:
        """Where a rectangle of the upright picture, whose size is `size`, lies in the stored one."""
        x, y, width, height = crop
        x = x if self.column_step > 0 else size[0] - x - width
        y = y if self.row_step > 0 else size[1] - y - height
        left, top, right, bottom = x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1]
        return (top, left, bottom, right) if self.transpose else (left, top, right, bottom)


class Converter:
    """Converts the frames of one stream, displayed at `size`, to the part of them that `crop` shows."""

    def __init__(self, orientation: Orientation, size: Size, crop: Crop | None) -> None:
        self._orientation, self._size = orientation, crop[2:] if crop else size
        self._window = orientation.stored_window(crop, size) if crop else _WHOLE
        # Building a scaler costs more than using it, so keep one for each thread, size and kind of frame.
        self._scalers: dict[tuple[object, ...], _Scaler] = {}

    def __call__(self, frame: av.VideoFrame, size: Size | None) -> np.ndarray:
        transpose, row_step, column_step = self._orientation
        width, height = size or self._size
        stored = (height, width) if transpose else (width, height)
        hdr = frame.color_trc in HDR_TRANSFERS
        kind = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, hdr)
        key = (threading.get_ident(), stored, kind)
        if key not in self._scalers:
            self._scalers[key] = self._scaler(frame, stored, hdr)
        picture = self._scalers[key](frame)
        if hdr:
            picture = tone_map(picture, frame.color_trc)
        if transpose:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(picture[::row_step, ::column_step])

    def _scaler(self, frame: av.VideoFrame, size: Size, deep: bool) -> _Scaler:
        left, top, right, bottom = self._window
        step = min((right - left) * frame.width / size[0], (bottom - top) * frame.height / size[1])
        if step >= _SHRINK_FROM and Shrinker.reads(frame):
            return Shrinker(frame, self._window, size, np.uint16 if deep else np.uint8)
        return partial(_rescale, VideoReformatter(), self._window, size, "rgb48le" if deep else "rgb24")


def _rescale(
    scaler: VideoReformatter, window: Window, size: Size, layout: str, frame: av.VideoFrame
) -> np.ndarray:
    direct = window == _WHOLE and not frame.interlaced_frame
    width, height = size if direct else (frame.width, frame.height)
    picture = _rgb(scaler, frame, (width, height), layout)
    if direct:
        return picture
    if frame.interlaced_frame:
        picture = _deinterlaced(picture)
    left, top, right, bottom = (round(edge) for edge in np.multiply(window, (width, height) * 2))
    left, top = min(left, width - 1), min(top, height - 1)
    return resized(picture[top : max(bottom, top + 1), left : max(right, left + 1)], size)


def _rgb(scaler: VideoReformatter, frame: av.VideoFrame, size: Size, layout: str) -> np.ndarray:
    scale = partial(scaler.reformat, frame, *size, interpolation="AREA", threads=1)
    if frame.colorspace not in OWN_MATRICES:  # a damaged or reserved tag counts as none
        scaled = scale(
            layout, src_colorspace=None if frame.colorspace in SCALER_MATRICES else Colorspace.ITU601
        )
        picture = scaled.to_ndarray()
        return picture.copy() if scaled is frame else picture  # the decoder may still need its own pixels
    # Told that both sides have one matrix, the scaler leaves the samples' meaning alone.
    same = Colorspace.ITU709
    planes = scale(
        "yuv444p16le", same, same, src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG
    )
    signal = rgb_signal(planes.to_ndarray().transpose(2, 0, 1), frame.colorspace, frame.color_trc)
    kind = np.uint8 if layout == "rgb24" else np.uint16
    return np.rint(signal * np.iinfo(kind).max).astype(kind)


def _deinterlaced(picture: np.ndarray) -> np.ndarray:
    """Keep the top field, and hold each line of the other between its neighbours, which removes combing."""
    result = picture.copy()
    above, lines, below = picture[:-2:2], result[1:-1:2], picture[2::2]
    np.minimum(np.maximum(lines, np.minimum(above, below)), np.maximum(above, below), out=lines)
    if len(picture) % 2 == 0:
        result[-1] = picture[-2]
    return result

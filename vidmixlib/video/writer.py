"""Writing H.264 files that any player and browser opens."""

import os
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from vidmixlib.video.base import DEFAULT_FPS, Size

_TICK = Fraction(1, 90000)


class VideoWriter:
    """A context manager that encodes RGB frames. The same frames always give the same file.

    `quality` is x264's constant rate factor: lower is better and larger. Odd sizes grow by one pixel.
    """

    def __init__(
        self, path: str | os.PathLike[str], size: Size, fps: float = DEFAULT_FPS, quality: int = 23
    ) -> None:
        self._container = av.open(f"file:{Path(path).expanduser().absolute()}", "w")
        options = {"crf": str(quality), "preset": "veryfast", "threads": "2"}
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(self._stream, av.VideoStream)
        self._stream.width, self._stream.height = (side + side % 2 for side in size)
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK
        self._scaler = VideoReformatter()
        self._fps, self._written, self._last_tick = fps, 0, -1

    def write(self, rgb: np.ndarray, time: float | None = None) -> None:
        """Append a (height, width, 3) uint8 picture, shown at `time` seconds or else at the steady rate."""
        stream = self._stream
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
        frame = self._scaler.reformat(frame, stream.width, stream.height, "yuv420p", threads=1)
        seconds = self._written / self._fps if time is None else time
        self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._container.mux(stream.encode(frame))
        self._written += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._container:
            if kind is None:
                self._container.mux(self._stream.encode(None))

"""Writing MP4 (H.264) and WebM (VP9) files that any player and browser opens."""

import os
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from vidmixlib.errors import InputError
from vidmixlib.storage import atomic_path
from vidmixlib.video.base import DEFAULT_FPS, Size
from vidmixlib.video.sound import SAMPLE_RATE

_TICK = Fraction(1, 120_000)  # a whole number of these lasts a frame at every usual rate, 23.976 too
_BT601, _BT709 = 6, 1  # codes in H.273


class VideoWriter:
    """A context manager that encodes RGB frames: as VP9 if `path` ends in .webm, and else as H.264.

    The file appears only once the block has finished, and the same frames always give the same file.
    `quality` is x264's constant rate factor: lower is better and larger. Odd sizes grow by one pixel.
    With `sound`, the file has a stereo track that `write_sound` fills.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        size: Size,
        fps: float = DEFAULT_FPS,
        quality: int = 23,
        sound: bool = False,
    ) -> None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".mp4", ".m4v", ".mov", ".mkv", ".webm"):
            raise InputError(f"{path}: a video's name must end in .mp4, .m4v, .mov, .mkv or .webm")
        if suffix == ".webm":
            codec = "libvpx-vp9"
            options = {
                "crf": str(quality + 10),
                "b": "0",
                "deadline": "realtime",
                "cpu-used": "8",
                "g": "120",
            }
        else:
            codec, options = "libx264", {"crf": str(quality), "preset": "veryfast"}
        with ExitStack() as stack:
            staged = stack.enter_context(atomic_path(path))
            layout = {"fflags": "+bitexact"} | (
                {} if suffix in (".webm", ".mkv") else {"movflags": "faststart"}
            )
            self._container = stack.enter_context(av.open(f"file:{staged}", "w", container_options=layout))
            rate = Fraction(fps).limit_denominator(1001)
            stream = self._container.add_stream(codec, rate, options | {"threads": "2"})
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = (side + side % 2 for side in size)
            stream.pix_fmt = "yuv420p"
            context = stream.codec_context
            context.time_base, context.colorspace, context.color_range = _TICK, _BT601, ColorRange.MPEG
            context.color_primaries = context.color_trc = _BT709
            self._sound = None
            if sound:
                self._sound = self._container.add_stream(
                    "libopus" if suffix == ".webm" else "aac", SAMPLE_RATE
                )
            self._stream, self._cleanup = stream, stack.pop_all()
        self._scaler = VideoReformatter()
        self.samples_written = 0
        self._fps, self._written, self._last_tick = fps, 0, -1

    def write(self, rgb: np.ndarray, time: float | None = None) -> None:
        """Append a (height, width, 3) uint8 picture, shown at `time` seconds or else at the steady rate."""
        stream = self._stream
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
        frame = self._scaler.reformat(frame, stream.width, stream.height, "yuv420p", threads=1)
        seconds = self._written / self._fps if time is None else time
        self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._mux(frame)
        self._written += 1

    def write_sound(self, samples: np.ndarray) -> None:
        """Append (2, n) float32 samples at `SAMPLE_RATE`."""
        assert isinstance(self._sound, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
        frame.sample_rate, frame.pts, frame.time_base = (
            SAMPLE_RATE,
            self.samples_written,
            Fraction(1, SAMPLE_RATE),
        )
        self._container.mux(self._sound.encode(frame))
        self.samples_written += frame.samples

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(1 / self._fps / _TICK)  # or players drop the last frame
            self._container.mux(packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is not None:
            self._cleanup.__exit__(kind, error, trace)
            return
        with self._cleanup:
            if not self._written:
                raise InputError("there are no frames to write")
            self._mux(None)
            if isinstance(self._sound, av.AudioStream):
                self._container.mux(self._sound.encode(None))

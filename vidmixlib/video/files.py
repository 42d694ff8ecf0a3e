"""Video files, decoded by PyAV with their timestamps, orientation and pixel aspect honoured."""

import threading
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from vidmixlib.errors import InputError
from vidmixlib.video.base import DEFAULT_FPS, Frame, Size, Video

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg draws these as video
_NO_OTHER_FILES = {"protocol_whitelist": "none"}  # playlists and concat lists name other files and hosts


class _Orientation(NamedTuple):
    """The steps, in this order, that turn a stored picture upright."""

    transpose: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transpose = abs(b) > abs(a)
        down, right = (b, c) if transpose else (d, a)
        return cls(transpose, -1 if down < 0 else 1, -1 if right < 0 else 1)


class VideoFile(Video):
    """A file in any container and codec that FFmpeg reads."""

    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
        with self._open() as (container, stream), closing(_decode(container, stream, [])) as frames:
            first = next(frames, None)
            if first is None:
                raise InputError(f"{path}: no frame of its video can be decoded")
            self._orientation = _Orientation.of(first)
            width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
            self.size = (first.height, width) if self._orientation.transpose else (width, first.height)
            self.fps = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
            seconds = (container.duration or 0) / av.time_base
            self.frame_count = stream.frames or round(seconds * self.fps) or None

    def __iter__(self) -> Iterator[Frame]:
        # Building a scaler costs more than using it, so keep one for each size and thread.
        scalers: dict[tuple[int, Size], VideoReformatter] = defaultdict(VideoReformatter)
        failures: list[str] = []
        with self._open() as (container, stream):
            stream.thread_type = "AUTO"
            clock = _Clock(1 / self.fps)
            for frame in _decode(container, stream, failures):
                ticks, unit = frame.best_effort_timestamp, stream.time_base
                stamp = None if ticks is None or unit is None else ticks * unit.numerator / unit.denominator
                yield Frame(clock.advance(stamp), partial(self._rgb, scalers, frame))
        self.losses = (f"{len(failures)} damaged part(s) skipped ({failures[0]})",) if failures else ()

    def _rgb(
        self, scalers: dict[tuple[int, Size], VideoReformatter], frame: av.VideoFrame, size: Size | None
    ) -> np.ndarray:
        size = size or self.size
        transpose, row_step, column_step = self._orientation
        width, height = size[::-1] if transpose else size
        scaler = scalers[threading.get_ident(), size]
        picture = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()
        if transpose:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(picture[::row_step, ::column_step])

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        # Given an open file, FFmpeg never reads the name as a URL or a pattern.
        with self.path.open("rb") as file:
            try:
                container = av.open(
                    file,
                    "r",
                    container_options=_NO_OTHER_FILES,
                    buffer_size=1 << 18,
                    metadata_errors="replace",
                )
            except (av.FFmpegError, OSError) as error:
                raise InputError(f"{self.path}: not a video file, or too damaged to open") from error
            with container:
                cover_art = av.stream.Disposition.attached_pic
                streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
                if not streams or container.format.name in _TEXT_FORMATS:
                    raise InputError(f"{self.path}: the file holds no video")
                if streams[0].codec_context is None:
                    raise InputError(f"{self.path}: there is no decoder for its video codec")
                yield container, streams[0]


class _Clock:
    """Turns a file's timestamps into seconds since its first frame, always rising."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._origin: float | None = None
        self._time = -period

    def advance(self, stamp: float | None) -> float:
        expected = self._time + self._period
        if stamp is None:
            self._time = expected
        elif self._origin is None or stamp - self._origin < self._time - 1:  # joined recordings restart it
            self._origin, self._time = stamp - expected, expected
        else:
            self._time = max(stamp - self._origin, self._time + 1e-6)
        return self._time


def _decode(
    container: InputContainer, stream: av.VideoStream, failures: list[str]
) -> Generator[av.VideoFrame, None, None]:
    """Every frame that can be decoded. Going packet by packet gets past damage, noted in `failures`."""
    try:
        for packet in container.demux(stream):
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                failures.append(str(error.strerror))
    except av.FFmpegError as error:
        failures.append(str(error.strerror))
        yield from stream.decode(None)

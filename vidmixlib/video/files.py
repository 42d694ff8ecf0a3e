"""Video files, decoded by PyAV with their timestamps, orientation and pixel aspect honoured."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from functools import partial
from pathlib import Path

import av

from vidmixlib.errors import InputError
from vidmixlib.video.base import DEFAULT_FPS, Crop, Frame, Video, check_size
from vidmixlib.video.containers import open_stream
from vidmixlib.video.decoding import Decoding
from vidmixlib.video.pictures import Converter, Orientation

# Codecs, besides those with key frames only, in which each packet of progressive video is one frame.
_COUNTABLE_CODECS = {"h264", "hevc", "av1", "vp8", "vp9", "mpeg2video"}
_REORDERING = 32  # packets; no frame is stored further than this from its place
_RESTART = 1.0  # seconds; a stamp this far back begins another recording, joined to the last
_SEEK_MARGINS = (0, 1, 4, 16)  # seconds before the target; some containers land after it


class VideoFile(Video):
    """A file in any container and codec that FFmpeg reads."""

    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        with (
            open_stream(path) as (container, stream),
            closing(Decoding(container, stream).frames()) as frames,
        ):
            first = next(frames, None)
            if first is None:
                raise InputError(f"{path}: no frame of its video can be decoded")
            self._orientation = Orientation.of(first)
            width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
            self.size = (first.height, width) if self._orientation.transpose else (width, first.height)
            check_size(path, self.size)
            self.fps = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
            seconds = (container.duration or 0) / av.time_base
            self.frame_count = stream.frames or round(seconds * self.fps) or None
            self._tick = stream.time_base or Fraction(1, av.time_base)
            self._origin = first.pts  # None if only decoding from the start gives the frames their times
            self._may_restart = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
            codec = stream.codec_context.codec
            in_fields = first.interlaced_frame and codec.name == "h264"
            self._countable = codec.intra_only or (
                codec.canonical_name in _COUNTABLE_CODECS and not in_fields
            )

    def __iter__(self) -> Iterator[Frame]:
        return self.read(0, math.inf, None, False)

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        convert = Converter(self._orientation, self.size, crop)
        can_seek = start > 0 and self._origin is not None
        if can_seek and self._may_restart:
            can_seek = self._packets_before(start) is not None
        targets = [start - margin for margin in _SEEK_MARGINS if can_seek and margin < start]
        for target in (*targets, None):
            with closing(self._timed(target, start, end, draft)) as timed:
                try:
                    for time, frame in timed:
                        yield Frame(time, partial(convert, frame))
                    return
                except _SeekMissed:
                    continue

    def count_before(self, time: float) -> int:
        count = self._packets_before(time) if self._countable else None
        return super().count_before(time) if count is None else count

    def _timed(
        self, target: float | None, start: float, end: float, draft: bool
    ) -> Generator[tuple[float, av.VideoFrame], None, None]:
        """The frames from `start` to `end`, decoding from the key frame at `target` or else from the top."""
        damaged: list[float] = []  # times of the frames next to damage
        with open_stream(self.path, draft) as (container, stream):
            stream.thread_type = "AUTO"
            clock = _Clock(self._tick, 1 / self.fps)
            if target is not None and self._origin is not None:
                try:
                    container.seek(self._origin + int(target / self._tick), stream=stream)
                except av.FFmpegError as error:
                    raise _SeekMissed from error
                clock.origin = self._origin
            decoding = Decoding(container, stream, from_key=target is not None)
            landed, time, missing = target is None, 0.0, 0.0
            for frame in decoding.frames():
                time = clock.advance(frame.best_effort_timestamp)
                if not landed and (time > start or frame.pts is None or not frame.key_frame):
                    raise _SeekMissed
                landed = True
                if time >= end:
                    break
                if time >= start:
                    damaged += [time] * bool(decoding.damage)
                    yield time, frame
                decoding.damage = 0
            else:
                damaged += [time] * bool(decoding.damage and time >= start)
                missing = decoding.missing_seconds(1 / self.fps)
        if not landed:
            raise _SeekMissed
        self.losses = _describe(damaged, time, missing)

    def _packets_before(self, time: float) -> int | None:
        """How many packets are shown before `time`; None if their stamps cannot be trusted for that."""
        if self._origin is None:
            return None
        before, after, previous = 0, 0, -math.inf
        with open_stream(self.path) as (container, stream):
            try:
                for packet in container.demux(stream):
                    if not packet.size or packet.is_discard:
                        continue
                    if packet.pts is None:
                        return None
                    shown = _seconds(packet.pts - self._origin, self._tick)
                    # The clock restarted, or one of two packets with nearly one stamp is never shown.
                    if shown < previous - _RESTART or abs(shown - previous) < 0.2 / self.fps:
                        return None
                    previous = shown
                    before, after = before + (0 <= shown < time), after + (shown >= time)
                    if after > _REORDERING:
                        break
            except av.FFmpegError:
                return None
        return before


class _SeekMissed(Exception):
    """A seek did not lead to a key frame at or before the time wanted."""


class _Clock:
    """Turns a file's timestamps into seconds since its first frame, always rising."""

    def __init__(self, tick: Fraction, period: float) -> None:
        self.origin: int | None = None  # the stamp that is shown at `_offset`
        self._tick, self._period = tick, period
        self._offset, self._time = 0.0, -period

    def advance(self, stamp: int | None) -> float:
        time = expected = self._time + self._period
        if stamp is not None:
            if self.origin is not None:
                time = self._offset + _seconds(stamp - self.origin, self._tick)
            if self.origin is None or time < self._time - _RESTART:
                self.origin, self._offset, time = stamp, expected, expected
        self._time = max(time, self._time + 1e-6)
        return self._time


def _seconds(ticks: int, tick: Fraction) -> float:
    return ticks * tick.numerator / tick.denominator


def _describe(damaged: list[float], last: float, missing: float) -> tuple[str, ...]:
    losses = []
    if damaged:
        where = f"near {damaged[0]:.2f} s"
        if len(damaged) > 1:
            where = f"in {len(damaged)} places from {damaged[0]:.2f} s to {damaged[-1]:.2f} s"
        losses.append(f"damaged data {where}: frames there are missing or patched")
    if missing:
        losses.append(f"the file is cut off after {last:.2f} s: about {missing:.1f} s are missing")
    return tuple(losses)

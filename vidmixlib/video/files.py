"""Video files, decoded by PyAV with their timestamps, orientation and pixel aspect honoured."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from vidmixlib.errors import InputError
from vidmixlib.storage import fingerprint
from vidmixlib.video.base import MAX_PIXELS, Crop, Frame, Size, Video, check_size, printable
from vidmixlib.video.containers import READ_ERRORS, decoder_options, open_stream, stamps_may_repeat
from vidmixlib.video.decoding import Decoding, Losses
from vidmixlib.video.matrices import OWN_MATRICES, RESERVED_MATRIX, SCALER_MATRICES
from vidmixlib.video.pictures import Converter, Orientation
from vidmixlib.video.skimming import HeldBack, Skimmer
from vidmixlib.video.sound import Soundtrack, main_tracks
from vidmixlib.video.timing import Clock, PacketIndex, nominal_rate

# Codecs, besides those with key frames only, in which each packet of progressive video is one frame.
_COUNTABLE_CODECS = {"h264", "hevc", "av1", "vp8", "vp9", "mpeg2video"}
_SEEK_MARGINS = (0, 1, 4, 16)  # seconds before the target; some containers land after it


class _SeekMissed(Exception):
    """A seek did not lead to a key frame at or before the time wanted."""


class VideoFile(Video):
    """A file in any container and codec that FFmpeg reads."""

    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name = path.absolute(), printable(path.name)
        self.fingerprint, self._losses = fingerprint(path), Losses()
        with (
            open_stream(path) as (container, stream),
            closing(Decoding(container, stream).frames()) as frames,
        ):
            first = next(frames, None)
            if first is None:
                raise InputError(
                    f"{path}: no frame of its video can be decoded; "
                    f"it is damaged, encrypted or past the limit of {MAX_PIXELS:,} pixels"
                )
            self._orientation = Orientation.of(first)
            width = max(1, round(first.width * (stream.sample_aspect_ratio or 1)))
            self.size = (first.height, width) if self._orientation.transpose else (width, first.height)
            check_size(path, self.size)
            if first.colorspace not in (*SCALER_MATRICES, *OWN_MATRICES, RESERVED_MATRIX):
                raise InputError(
                    f"{path}: its colour matrix, H.273's number {first.colorspace}, is not supported"
                )
            self.fps = nominal_rate(container, stream)
            seconds = (container.duration or 0) / av.time_base
            if container.format.name.startswith(("matroska", "asf")):  # these measure from zero
                seconds = max(seconds - (container.start_time or 0) / av.time_base, 0)
            self.frame_count, self.duration = stream.frames or round(seconds * self.fps) or None, seconds
            self._clock = Clock(stream.time_base or Fraction(1, av.time_base), 1 / self.fps, first.pts)
            self._sound_tracks = main_tracks(container)
            self.has_sound = bool(self._sound_tracks)
            tags = (container.metadata, *(track.metadata for track in container.streams))
            self.timecode = next((v for tag in tags for k, v in tag.items() if k.lower() == "timecode"), "")
            self._index = PacketIndex(self.path, self._clock)
            codec = stream.codec_context.codec
            in_fields = first.interlaced_frame and codec.name == "h264"
            self._countable = codec.intra_only or (
                codec.canonical_name in _COUNTABLE_CODECS and not in_fields
            )

    @property
    def losses(self) -> tuple[str, ...]:
        return self._losses.lines()

    def __iter__(self) -> Iterator[Frame]:
        return self.read(0, math.inf, None, False)

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        convert, losses = Converter(self._orientation, self.size, crop), Losses()
        # An error among the last packets stops a threaded decoder short, so those get a second pass.
        for threaded in (True, False):
            targets = [start - margin for margin in _SEEK_MARGINS if margin < start]
            for target in (*targets, None):
                with suppress(_SeekMissed):
                    for frame in self._pass(target, start, end, draft, threaded, convert, losses):
                        yield frame
                        start = math.nextafter(frame.time, math.inf)
                    break
            if not losses.stopped_short:
                break
        self._losses = losses

    def count_before(self, time: float) -> int:
        count = self._index.count_before(time) if self._countable else None
        return super().count_before(time) if count is None else count

    def sound(self, time: float) -> Soundtrack:
        """The sound from the moment when the picture is at `time`."""
        return Soundtrack(self.path, self._sound_tracks, self._clock.seconds(self._clock.origin or 0) + time)

    def _pass(
        self,
        target: float | None,
        start: float,
        end: float,
        draft: bool,
        threaded: bool,
        convert: Converter,
        losses: Losses,
    ) -> Generator[Frame, None, None]:
        """The frames from `start` to `end`, decoding from the key frame at `target` or else from the top."""
        with open_stream(self.path, draft) as (container, stream):
            stream.thread_type = "AUTO" if threaded else "NONE"
            if target is not None:
                self._seek(container, stream, target)
            decoding = Decoding(container, stream, self._clock.period, midway=target is not None)
            landed, time = target is None, 0.0
            skims = draft and threaded and self._countable and self._clock.origin is not None
            skimmer = Skimmer(stream, decoder_options(draft)) if skims and Skimmer.suits(stream) else None
            frames = skimmer.merged(decoding.frames(skimmer.holds_back)) if skimmer else decoding.frames()
            for time, frame in self._clock.timed(frames):
                if not landed and (time > start or frame.pts is None or not frame.key_frame):
                    raise _SeekMissed
                landed, damaged = True, decoding.met_damage()
                if time >= end:
                    return
                if damaged and time >= start - (0 if threaded else 1):  # threads can swallow a last error
                    losses.damaged.append(time)
                spare = skimmer is not None and skimmer.is_spare(frame)
                if time >= start and isinstance(frame, av.VideoFrame):
                    yield Frame(time, partial(convert, frame), spare)
                elif time >= start and skimmer and isinstance(frame, HeldBack):
                    late = partial(
                        _decode_late, skimmer, frame, convert, partial(losses.damaged.append, time)
                    )
                    yield Frame(time, late, spare, held_back=True)
            if not landed:
                raise _SeekMissed
            losses.close(decoding, time)
            losses.stopped_short |= skimmer is not None and skimmer.leaves_any()

    def _seek(self, container: InputContainer, stream: av.VideoStream, target: float) -> None:
        if self._clock.origin is None:
            raise _SeekMissed
        try:
            if not stamps_may_repeat(container):
                container.seek(self._clock.origin + int(target / self._clock.tick), stream=stream)
            elif (byte := self._index.key_position(target)) is not None:
                container.seek(byte, unsupported_byte_offset=True)
            else:
                raise _SeekMissed
        except READ_ERRORS as error:
            raise _SeekMissed from error


def _decode_late(
    skimmer: Skimmer, held: HeldBack, convert: Converter, note_damage: Callable[[], None], size: Size | None
) -> np.ndarray:
    frame = skimmer.decode(held)
    if frame.pts != held.pts or frame.is_corrupt:
        note_damage()
    return convert(frame, size)

"""One pass over a stream's packets, which gets past damage and keeps an account of it."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from vidmixlib.video.containers import READ_ERRORS, packets
from vidmixlib.video.framing import asf_is_broken, ts_is_broken

# Containers whose header states the length. For others FFmpeg estimates it from what is there.
_STATED_LENGTH = ("matroska", "asf", "flv", "mxf", "avi")
_SHORT_BY = 0.25  # seconds, on top of two frames, before a file counts as cut off
_IN_FLIGHT = 32  # packets inside a decoder, at most
_JOIN = 32  # times the shortest pause; a longer one in a transport stream is two recordings joined
_BLOCK_OVERHEAD = 256  # bytes between two Matroska blocks, at most


class Decoding:
    """The frames of `stream`. After a seek, `midway` starts them at the next key frame.

    `period` is the usual seconds between frames.
    """

    def __init__(
        self,
        container: InputContainer,
        stream: av.VideoStream,
        period: float = math.inf,
        midway: bool = False,
    ) -> None:
        self._container, self._stream, self._period, self._midway = container, stream, period, midway
        self._pause = 1.5 * period / (stream.time_base or 1)  # ticks; a longer step may have lost a frame
        self._previous: int | None = None  # the stamp of the last frame out
        self._damaged, self._count = False, 0
        self._last: dict[int, av.Packet] = {}  # by stream
        self._sent: deque[int] = deque(maxlen=_IN_FLIGHT)  # the latest stamps into the decoder
        self._shown: deque[int | None] = deque(maxlen=3 * _IN_FLIGHT)  # and out of it

    def frames(
        self, holds_back: Callable[[av.Packet], bool] | None = None
    ) -> Generator[av.VideoFrame, None, None]:
        for packet in chain(self._packets(), [None]):
            if packet is not None and holds_back and holds_back(packet):
                self._shown.append(packet.pts)
                continue
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self._damaged = True
                continue
            for frame in frames:
                self._damaged |= frame.is_corrupt or self._dropped_before(frame)
                self._shown.append(frame.pts)
                self._previous = frame.pts
                yield frame

    def met_damage(self) -> bool:
        """Whether anything was wrong since the last call."""
        damaged, self._damaged = self._damaged, False
        return damaged

    def stopped_short(self) -> bool:
        """Once all is read, whether any of the last packets gave no frame."""
        return not set(self._sent) <= set(self._shown)

    def skipped_packets(self) -> int:
        """Once all is read, how many in an AVI's index were passed over. The rest then come too early."""
        whole_avi = self._container.format.name == "avi" and not self._midway
        return max(len(self._stream.index_entries) - self._count, 0) if whole_avi else 0

    def missing_seconds(self) -> float:
        """Once all is read, by how much the file fell short of the length in its header; 0 if hardly."""
        container, stream, period = self._container, self._stream, self._period
        if stream.index not in self._last:
            return 0.0
        if container.format.name.startswith("mov") and len(entries := stream.index_entries):
            final = entries[len(entries) - 1]  # an MP4 lists where every frame lies
            if final.pos + final.size <= (container.size or 0):
                return 0.0
            return float((final.timestamp - (self._last[stream.index].dts or 0)) * (stream.time_base or 0))
        if not container.format.name.startswith(_STATED_LENGTH):
            return 0.0
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:
            stated = float(stream.frames * stream.time_base)
        latest = float(max(self._sent, default=0) * (stream.time_base or 0))
        short_by = stated - max(latest + period, *map(_end_time, self._last.values()))
        return short_by if short_by > _SHORT_BY + 2 * period else 0.0

    def _dropped_before(self, frame: av.VideoFrame) -> bool:
        """Whether packets gave no frame, as H.264 and HEVC decoders let happen once a key frame is lost."""
        if (
            self._stream.codec_context.name not in ("h264", "hevc")
            or self._previous is None
            or frame.pts is None
        ):
            return False
        margin = self._pause / 2  # nearer than this lies a frame's second field
        between = (stamp for stamp in self._sent if self._previous + margin < stamp < frame.pts - margin)
        return any(stamp not in self._shown for stamp in between)

    def _lost_between(self, previous: av.Packet | None, packet: av.Packet, skipped: bool) -> bool:
        """Whether a pause between two packets is damage that the demuxer jumped over in silence."""
        kind, path = self._container.format.name, self._container.name
        if previous is None:
            return kind == "asf" and not self._midway and asf_is_broken(Path(path), 0, packet.pos or 0)
        before, after = (previous.dts, packet.dts) if kind == "mpegts" else (previous.pts, packet.pts)
        if before is None or after is None or after - before <= self._pause:
            return False
        if kind == "asf" and previous.pos and packet.pos:
            return asf_is_broken(Path(path), previous.pos, packet.pos)
        if kind == "mpegts" and previous.pos and packet.pos and after - before < _JOIN * self._pause:
            return ts_is_broken(Path(path), previous.pos, packet.pos, self._stream.id)
        return skipped

    def _packets(self) -> Iterator[av.Packet]:
        started, index = not self._midway, self._stream.index
        resynchronises, next_byte, skipped = self._container.format.name.startswith("matroska"), 0, False
        try:
            for packet in packets(self._container):
                if resynchronises and packet.pos is not None:
                    skipped |= packet.pos > next_byte + _BLOCK_OVERHEAD
                    next_byte = max(packet.pos, next_byte) + packet.size
                previous, self._last[packet.stream_index] = self._last.get(packet.stream_index), packet
                if packet.stream_index == index and (started := started or packet.is_keyframe):
                    self._damaged |= packet.is_corrupt or self._lost_between(previous, packet, skipped)
                    skipped, self._count = False, self._count + 1
                    if packet.pts is not None and not packet.is_discard:
                        self._sent.append(packet.pts)
                    yield packet
        except READ_ERRORS:
            self._damaged = True


@dataclass
class Losses:
    """What a reading of a file, or of a stretch of it, could not get."""

    damaged: list[float] = field(default_factory=list)  # the times of frames next to damage
    stopped_short: bool = False
    _at_end: list[str] = field(default_factory=list)

    def close(self, decoding: Decoding, last: float) -> None:
        """Take note of how a pass ended, with its last frame at time `last`."""
        self.stopped_short, self._at_end = decoding.stopped_short(), []
        if missing := decoding.missing_seconds():
            self._at_end = [f"the file is cut off after {last:.2f} s: about {missing:.1f} s are missing"]
        elif skipped := decoding.skipped_packets():
            self._at_end = [f"{skipped} damaged frame(s) are missing, so later frames are timed early"]
        elif decoding.met_damage():
            self.damaged.append(last)

    def lines(self) -> tuple[str, ...]:
        if not self.damaged:
            return tuple(self._at_end)
        first, last = (f"{time:.2f} s" for time in (min(self.damaged), max(self.damaged)))
        where = f"near {first}" if first == last else f"in places from {first} to {last}"
        return f"damaged data {where}: frames there are missing or patched", *self._at_end


def _end_time(packet: av.Packet) -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    return float(((stamp or 0) + (packet.duration or 0)) * packet.time_base)

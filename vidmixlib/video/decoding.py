"""One pass over a stream's packets, which gets past damage and keeps an account of it."""

from collections.abc import Generator, Iterator

import av
from av.container import InputContainer

# Containers whose header states the length. For others FFmpeg estimates it from what is there.
_STATED_LENGTH = ("mov", "matroska", "asf", "flv", "mxf", "avi")
_SHORT_BY = 0.25  # seconds, on top of two frames, before a file counts as cut off
_BLOCK_OVERHEAD = 256  # bytes between two Matroska blocks, at most


class Decoding:
    """The frames of `stream`, from the first key frame if `from_key`, and a count of the damage met."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, from_key: bool = False) -> None:
        self._container, self._stream, self._from_key = container, stream, from_key
        self.damage = 0
        self._last: dict[int, av.Packet] = {}  # by stream

    def frames(self) -> Generator[av.VideoFrame, None, None]:
        for packet in self._packets():
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self.damage += 1
                continue
            for frame in frames:
                self.damage += frame.is_corrupt
                yield frame
        yield from self._drain()

    def missing_seconds(self, period: float) -> float:
        """Once all is read, by how much the file fell short of the length in its header; 0 if hardly."""
        container, stream = self._container, self._stream
        if not container.format.name.startswith(_STATED_LENGTH) or not self._last:
            return 0.0
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:
            stated = float(stream.frames * stream.time_base)
        reached = max(map(_end_time, self._last.values())) + stream.codec_context.reorder_depth * 2 * period
        return stated - reached if stated - reached > _SHORT_BY + 2 * period else 0.0

    def _packets(self) -> Iterator[av.Packet]:
        started, index = not self._from_key, self._stream.index
        resynchronises, next_byte, skipped = self._container.format.name.startswith("matroska"), 0, False
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue  # a decoder would take it for the end
                if resynchronises and packet.pos is not None:  # this demuxer jumps over damage silently
                    skipped |= packet.pos > next_byte + _BLOCK_OVERHEAD
                    next_byte = max(packet.pos, next_byte) + packet.size
                previous, self._last[packet.stream_index] = self._last.get(packet.stream_index), packet
                if packet.stream_index == index and (started := started or packet.is_keyframe):
                    self.damage += packet.is_corrupt or (skipped and _gap(previous, packet))
                    skipped = False
                    yield packet
        except av.FFmpegError:
            self.damage += 1

    def _drain(self) -> Iterator[av.VideoFrame]:
        try:
            yield from self._stream.decode(None)
        except av.FFmpegError:
            self.damage += 1


def _end_time(packet: av.Packet) -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    return float(((stamp or 0) + (packet.duration or 0)) * packet.time_base)


def _gap(previous: av.Packet | None, packet: av.Packet) -> bool:
    if previous is None or previous.pts is None or packet.pts is None:
        return False
    return packet.pts - previous.pts > 1.5 * (previous.duration or 0)

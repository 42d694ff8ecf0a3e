"""Leaving undecoded the H.264 and HEVC frames that no other frame needs, until someone asks for them.

Which frames are spare depends on the file alone. Whether one is held back or decoded in passing changes
only the cost, for its pixels are the same either way.
"""

import heapq
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import av

_MOST_IN_A_ROW = 3  # spare frames
_LONGEST_GROUP = 600  # packets from a key frame; going back further would cost too much
_BUSY = 2.0  # a reference frame this much larger than usual suggests a cut, so its neighbours are decoded
_CREDIT = 150.0  # frames' worth of saved work that can be banked, or owed before holding back stops
_COLOUR_TAGS = ("colorspace", "color_range", "color_trc", "color_primaries")


@dataclass(slots=True)
class _Stored:
    data: bytes
    pts: int | None
    spare: bool


@dataclass(order=True, slots=True)
class HeldBack:
    """Stands where a frame would have come out of the decoder."""

    pts: int
    group: list[_Stored] = field(compare=False)  # the packets from its key frame on
    position: int = field(compare=False)
    stand_in: av.VideoFrame = field(compare=False, init=False)  # should nothing in its group decode
    key_frame = False

    @property
    def best_effort_timestamp(self) -> int:
        return self.pts


class Skimmer:
    """Sits round one pass of a decoder, and runs a second one from the last key frame on demand."""

    def __init__(self, stream: av.VideoStream, options: dict[str, str]) -> None:
        context = stream.codec_context
        self._codec, self._extradata, self._options = context.name, context.extradata, options
        self._colours = {tag: getattr(context, tag) for tag in _COLOUR_TAGS}
        self._group: list[_Stored] = []
        self._held: list[HeldBack] = []  # a heap
        self._decoded_spares: set[int] = set()
        self._usual = self._latest = 0.0  # bytes in reference frames
        self._busy, self._in_a_row, self._top_layer, self._credit = True, 0, 0, 0.0
        self._replay: _Replay | None = None
        self._lock = threading.Lock()

    @staticmethod
    def suits(stream: av.VideoStream) -> bool:
        """Whether the packets are H.264 or HEVC units behind four-byte lengths, as in MP4, MOV and MKV."""
        header = stream.codec_context.extradata or b""
        place = {"h264": 4, "hevc": 21}.get(stream.codec_context.name, len(header))
        return place < len(header) and header[0] == 1 and header[place] & 3 == 3

    def holds_back(self, packet: av.Packet) -> bool:
        """Take note of the next packet. True if the decoder is not to have it."""
        if packet.is_keyframe:
            self._group = []
        group, data, pts = self._group, bytes(packet), packet.pts
        if (not group and not packet.is_keyframe) or len(group) > _LONGEST_GROUP + 16:
            return False
        unneeded = self._is_unneeded(data)
        self._in_a_row = self._in_a_row + 1 if unneeded else 0
        group.append(_Stored(data, pts, unneeded))
        if not unneeded:
            self._busy = packet.is_keyframe or len(data) > _BUSY * self._usual
            self._usual += (len(data) - self._usual) / 4 * (not packet.is_keyframe)
            self._latest = len(data)
            return False
        if (
            pts is None
            or pts < (group[0].pts or 0)  # it leans on the group before
            or packet.is_discard
            or len(group) > _LONGEST_GROUP
            or self._in_a_row % (_MOST_IN_A_ROW + 1) == 0
            or len(data) > _BUSY * max(self._usual, self._latest)  # it shows something of its own
        ):
            return False
        hold = not self._busy and self._credit > -_CREDIT
        self._credit = min(self._credit + (1 if hold else 0.1), _CREDIT)
        if hold:
            heapq.heappush(self._held, HeldBack(pts, group, len(group) - 1))
        else:
            self._decoded_spares.add(pts)
        return hold

    def merged(self, frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame | HeldBack]:
        """The decoder's frames, with those held back in their places."""
        group, stand_in = None, None
        for frame in frames:
            while self._held and frame.pts is not None and self._held[0].pts < frame.pts:
                held = heapq.heappop(self._held)
                if stand_in is None or held.group is not group:  # one a group, so that few are kept alive
                    group, stand_in = held.group, frame
                held.stand_in = stand_in
                yield held
            yield frame

    def leaves_any(self) -> bool:
        """Once all is read, whether frames held back come after the last one decoded."""
        return bool(self._held)

    def is_spare(self, frame: av.VideoFrame | HeldBack) -> bool:
        """Ask once for each frame."""
        if frame.pts in self._decoded_spares:
            self._decoded_spares.remove(frame.pts)
            return True
        return isinstance(frame, HeldBack)

    def decode(self, held: HeldBack) -> av.VideoFrame:
        """The frame after all or, if it proves damaged, the one before.

        Asking in order of time lets the second decoder carry on where it stopped.
        """
        with self._lock:
            if self._replay is None or not self._replay.reaches(held):
                context = av.CodecContext.create(self._codec, "r")
                assert isinstance(context, av.VideoCodecContext)
                context.extradata, context.options = self._extradata, dict(self._options)
                context.thread_type = "NONE"
                for tag, value in self._colours.items():
                    setattr(context, tag, value)
                self._replay = _Replay(context, held.group)
            before = len(self._replay.fed)
            frame = self._replay.decode(held)
            self._credit -= 2 * (len(self._replay.fed) - before)  # reference frames cost more
        return frame or held.stand_in

    def _is_unneeded(self, data: bytes) -> bool:
        """Whether the packet holds a picture that none refers to, and nothing else that lasts."""
        place, pictures = 0, 0
        while place + 5 < len(data):
            first, second = data[place + 4 : place + 6]
            if self._codec == "h264":
                picture, passing = first == 1, first in (6, 9, 12)  # SEI, delimiter and filler units
            else:
                kind, layer = first >> 1, second & 7
                self._top_layer = max(self._top_layer, layer)
                picture, passing = (
                    kind in (0, 2, 4) and layer == self._top_layer,
                    kind in (35, 38, 39, 40, 62),
                )
            if not (picture or passing):
                return False
            place, pictures = place + 4 + int.from_bytes(data[place : place + 4]), pictures + picture
        return pictures > 0 and place == len(data)


class _Replay:
    """A decoder working through one stored group of packets."""

    def __init__(self, context: av.VideoCodecContext, group: list[_Stored]) -> None:
        self._context, self._group, self._next = context, group, 0
        self._ready: deque[av.VideoFrame] = deque()  # out of the decoder, but not yet reached
        self._shown: av.VideoFrame | None = None  # the last that was
        self._asked, self._flushed = -1 << 63, False
        self.fed: set[int] = set()

    def reaches(self, held: HeldBack) -> bool:
        ahead = held.position >= self._next and not self._flushed
        return held.group is self._group and held.pts >= self._asked and (ahead or held.position in self.fed)

    def decode(self, held: HeldBack) -> av.VideoFrame | None:
        """The last frame up to `held` that can be decoded."""
        self._asked = held.pts
        while not (self._shown and self._shown.pts == held.pts):
            if self._ready and (self._ready[0].pts or 0) <= held.pts:
                self._shown = self._ready.popleft()
            elif self._ready or self._flushed:
                break
            else:
                self._feed(held)
        return self._shown

    def _feed(self, held: HeldBack) -> None:
        packet, position = None, self._next
        self._flushed = position == len(self._group)
        if not self._flushed:
            stored, self._next = self._group[position], position + 1
            if stored.spare and position < held.position:
                return
            packet = av.Packet(stored.data)
            packet.pts = stored.pts
            self.fed.add(position)
        with suppress(av.FFmpegError):
            self._ready.extend(self._context.decode(packet))

"""When a file's frames are shown: from their stamps as they are decoded, or from its packets alone."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from av.container import InputContainer

from vidmixlib.video.base import DEFAULT_FPS
from vidmixlib.video.containers import READ_ERRORS, open_stream, packets
from vidmixlib.video.skimming import HeldBack

Stamped = TypeVar("Stamped", bound=av.VideoFrame | HeldBack)

_REORDERING = 32  # packets; no frame is stored further than this from its place
_TIMED_PACKETS = 100  # enough to find the usual step between stamps


def nominal_rate(container: InputContainer, stream: av.VideoStream) -> float:
    """The usual frames a second. This uses up packets.

    FFmpeg guesses a rate on whose grid all the first stamps lie. That is exact for steady video, but one late
    frame makes it a multiple, and a browser's recordings give only their clock's 1,000.
    """
    guessed, average = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS), stream.average_rate
    stamps = []
    with suppress(*READ_ERRORS):
        stamps = [packet.pts for packet in islice(packets(container, stream), _TIMED_PACKETS)]
    if (
        None in stamps
        or not stream.time_base
        or not len(steps := np.sort(np.diff(np.unique(np.array(stamps)))))
    ):
        return guessed
    middle = steps[len(steps) // 4 : len(steps) - len(steps) // 4]
    measured = 1 / float(middle.mean() * stream.time_base)
    if guessed < 1.5 * measured:  # film stored with pulldown is at 1.25
        return guessed
    return float(average) if average and math.isclose(average, measured, rel_tol=0.02) else measured


@dataclass(frozen=True)
class Clock:
    """Turns a file's stamps into seconds since its first frame."""

    tick: Fraction  # seconds
    period: float  # nominal seconds between frames
    origin: int | None  # the first frame's stamp; None if only decoding from the top gives frames their times

    def seconds(self, ticks: int) -> float:
        return ticks * self.tick.numerator / self.tick.denominator

    def timed(self, frames: Iterable[Stamped]) -> Iterator[tuple[float, Stamped]]:
        """Each frame with its time, which always rises. One with no usable stamp follows after a period."""
        origin, offset, time, previous = self.origin, 0.0, -self.period, -math.inf
        for frame, following in pairwise(chain(frames, [None])):
            assert frame is not None
            stamp, later = frame.best_effort_timestamp, following.best_effort_timestamp if following else None
            expected = time + self.period
            if stamp is None or (
                later is not None and (previous < later < stamp or stamp < previous < later)
            ):
                time = expected  # its neighbours agree with each other and not with it
            else:
                if origin is None or stamp < previous:  # joined recordings restart the clock
                    origin, offset = stamp, expected
                time, previous = max(offset + self.seconds(stamp - origin), time + 1e-6), stamp
            yield time, frame


@dataclass
class PacketIndex:
    """The times of a file's packets, read without decoding and only as far as they are needed."""

    path: Path
    clock: Clock
    _reach: float = -math.inf
    _packets: list[tuple[float, int | None]] | None = None  # time; position if a key frame

    def count_before(self, time: float) -> int | None:
        """How many packets are shown before `time`; None if their stamps cannot be trusted."""
        found = self._up_to(time)
        return None if found is None else sum(0 <= shown < time for shown, _ in found)

    def key_position(self, time: float) -> int | None:
        """The byte at which the last key frame up to `time` begins; None if that is not known."""
        keys = [byte for shown, byte in self._up_to(time) or () if byte is not None and shown <= time]
        return keys[-1] if keys else None

    def _up_to(self, time: float) -> list[tuple[float, int | None]] | None:
        if time > self._reach:
            reach = max(time, 2 * self._reach)  # so that many steps forward cost little more than one
            self._packets, self._reach = self._scan(reach), reach
        return self._packets

    def _scan(self, reach: float) -> list[tuple[float, int | None]] | None:
        found: list[tuple[float, int | None]] = []
        beyond, latest = 0, -math.inf
        with open_stream(self.path) as (container, stream):
            try:
                for packet in packets(container, stream):
                    if packet.is_discard:
                        continue
                    if packet.pts is None or self.clock.origin is None:
                        return None
                    shown = self.clock.seconds(packet.pts - self.clock.origin)
                    if packet.is_keyframe and shown < latest:
                        return None  # the clock restarted
                    latest = max(latest, shown)
                    found.append((shown, packet.pos if packet.is_keyframe else None))
                    if (beyond := beyond + (shown >= reach)) > _REORDERING:
                        break
            except READ_ERRORS:
                return None
        # Of two packets with nearly the same stamp, one is never shown or the clock restarted.
        times = sorted(shown for shown, _ in found)
        return found if all(b - a > self.clock.period / 5 for a, b in pairwise(times)) else None

"""A file's sound from a given time on, so that clips keep it."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from vidmixlib.video.containers import READ_ERRORS, open_stream, packets, stamps_may_repeat

SAMPLE_RATE = 48_000
_LEAD = 0.5  # seconds decoded before the start, for the codec to settle
_JITTER = SAMPLE_RATE // 25  # samples; a smaller gap or overlap comes from rounded stamps


class Soundtrack:
    """Stereo sound from `start`, in seconds on the file's own clock. Where there is none, it is silent."""

    def __init__(self, path: Path | None = None, start: float = 0.0) -> None:
        self._blocks = _placed_blocks(path, start)
        self._taken, self._place, self._block = 0, 0, np.zeros((2, 0), np.float32)

    def take(self, count: int) -> np.ndarray:
        """The next (2, count) float32 samples."""
        samples, first = np.zeros((2, count), np.float32), self._taken
        self._taken += count
        while True:
            end = self._place + self._block.shape[1]
            low, high = max(self._place, first), min(end, self._taken)
            if low < high:
                samples[:, low - first : high - first] = self._block[
                    :, low - self._place : high - self._place
                ]
            if end >= self._taken or (following := next(self._blocks, None)) is None:
                return samples
            self._place, self._block = following

    def close(self) -> None:
        self._blocks.close()


def _placed_blocks(path: Path | None, start: float) -> Generator[tuple[int, np.ndarray], None, None]:
    """Blocks (2, n), each with the number of its first sample, counted from `start`."""
    if path is None:
        return
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}  # broadcasts change layout midway
    place = None
    with open_stream(path) as (container, _), suppress(*READ_ERRORS):
        for time, frame in _frames(container, start - _LEAD):
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            resampler = resamplers.setdefault(kind, av.AudioResampler("fltp", "stereo", SAMPLE_RATE))
            stamped = round((time - start) * SAMPLE_RATE)
            place = stamped if place is None or abs(stamped - place) > _JITTER else place
            for part in resampler.resample(frame):
                yield place, part.to_ndarray()
                place += part.samples


def _frames(container: InputContainer, start: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """The main sound stream's frames from `start` on, with their times. Damage leaves a gap."""
    stream = container.streams.best("audio")
    if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
        return
    if start > 0 and not stamps_may_repeat(container):
        with suppress(av.FFmpegError):
            container.seek(int(start * av.time_base))
    previous, time, shift = -math.inf, 0.0, 0.0
    for packet in packets(container, stream):
        if packet.pts is not None:
            stamp = float(packet.pts * packet.time_base)
            if stamp < previous - 0.1:  # joined recordings restart the clock
                shift = time - stamp
            previous, time = stamp, stamp + shift
        if time < start:
            time += float((packet.duration or 0) * packet.time_base)
            continue
        with suppress(av.FFmpegError):
            for frame in stream.decode(packet):
                yield time, frame
                time += frame.samples / frame.sample_rate

"""A file's sound from a given time on, so that clips keep it."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from vidmixlib.video.containers import READ_ERRORS, open_stream, packets, stamps_may_repeat

SAMPLE_RATE = 48_000
_LEAD = 0.5  # seconds decoded before the start, for the codec to settle
_JITTER = SAMPLE_RATE // 25  # samples; a smaller gap or overlap comes from rounded stamps
_Blocks = Generator[tuple[int, np.ndarray], None, None]


def main_tracks(container: InputContainer) -> list[int]:
    """The streams of a file's main sound: one, unless each channel is a mono track of its own, as in MXF."""
    if (best := container.streams.best("audio")) is None:
        return []
    decodable = (stream for stream in container.streams.audio if stream.codec_context is not None)
    mono = [stream.index for stream in decodable if stream.channels == 1 and stream.language == best.language]
    return mono if best.index in mono else [best.index]


class Soundtrack:
    """Stereo sound from `start`, in seconds on the file's own clock. Where there is none, it is silent.

    Several `streams` go left and right in turn.
    """

    def __init__(self, path: Path | None = None, streams: Sequence[int] = (), start: float = 0.0) -> None:
        self._channels = 1 if len(streams) > 1 else 2
        blocks = (_placed_blocks(path, stream, self._channels, start) for stream in streams if path)
        self._tracks = [_Track(own, self._channels) for own in blocks]

    def take(self, count: int) -> np.ndarray:
        """The next (2, count) float32 samples."""
        samples = np.zeros((2, count), np.float32)
        for number, track in enumerate(self._tracks):
            samples[number % 2 :][: self._channels] += track.take(count)
        return samples.clip(-1, 1)

    def close(self) -> None:
        for track in self._tracks:
            track.close()


class _Track:
    """One stream's blocks, read as a steady run of samples."""

    def __init__(self, blocks: _Blocks, channels: int) -> None:
        self._blocks = blocks
        self._taken, self._place, self._block = 0, 0, np.zeros((channels, 0), np.float32)

    def take(self, count: int) -> np.ndarray:
        samples, first = np.zeros((len(self._block), count), np.float32), self._taken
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


def _placed_blocks(path: Path, stream: int, channels: int, start: float) -> _Blocks:
    """Blocks (channels, n), each with the number of its first sample, counted from `start`."""
    layout = "mono" if channels == 1 else "stereo"
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}  # broadcasts change layout midway
    place = None
    with open_stream(path) as (container, _), suppress(*READ_ERRORS):
        for time, frame in _frames(container, stream, start - _LEAD):
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            resampler = resamplers.setdefault(kind, av.AudioResampler("fltp", layout, SAMPLE_RATE))
            stamped = round((time - start) * SAMPLE_RATE)
            place = stamped if place is None or abs(stamped - place) > _JITTER else place
            for part in resampler.resample(frame):
                yield place, part.to_ndarray()
                place += part.samples


def _frames(container: InputContainer, index: int, start: float) -> Iterator[tuple[float, av.AudioFrame]]:
    """A sound stream's frames from `start` on, with their times. Damage leaves a gap."""
    stream = container.streams[index]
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

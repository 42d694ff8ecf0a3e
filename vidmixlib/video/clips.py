"""Random access: one frame by its time, and stretches of video joined into a file that browsers play."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import user_path
from vidmixlib.video.base import Frame, Size
from vidmixlib.video.excerpts import SLACK, Excerpt
from vidmixlib.video.files import VideoFile
from vidmixlib.video.sound import SAMPLE_RATE, Soundtrack
from vidmixlib.video.sources import Source, open_video
from vidmixlib.video.streaming import with_progress
from vidmixlib.video.writer import VideoWriter

Clip = tuple[Source, float | None, float | None]  # a video, and the start and end of a stretch in seconds


def frame_at(source: Source, time: float) -> Frame:
    """The frame on show `time` seconds after the first: the last one that starts no later."""
    video = open_video(source)
    if not 0 <= time < math.inf:
        raise InputError(f"{video.name}: no frame is shown at {time:g} s")
    reach = 1 / video.fps
    while True:  # at a variable rate, or past the end, it may have started long before
        start = max(time - reach, 0)
        if last := deque(open_video(video, start=start, end=time + 2 * SLACK), maxlen=1):
            return last[0]
        if start == 0:
            raise InputError(f"{video.name}: no frame can be read")
        reach *= 8


def write_clips(
    clips: Iterable[Clip],
    path: str | os.PathLike[str],
    max_size: Size | None = None,
    sound: bool = True,
    progress: bool = False,
) -> None:
    """Join `clips` as H.264 and AAC or, if `path` ends in .webm, as VP9 and Opus.

    The result is as large as the largest video, and upright only if all are. It is shrunk to fit in
    `max_size`, and other shapes get black bars.
    Frames keep their pace, and each clip starts one frame after the last frame of the one before.
    """
    parts = [Excerpt(open_video(source), start, end, None, False) for source, start, end in clips]
    if not parts:
        raise InputError("there are no clips to write")
    target = user_path(path)
    if target.exists() and any(part.path and part.path.samefile(target) for part in parts):
        raise InputError(f"{path}: this is a source of the clips; choose another name")
    full = _holding([part.size for part in parts])
    width, height = _fitted(full, np.minimum(full, max_size or full).tolist())
    size = max(width - width % 2, 2), max(height - height % 2, 2)
    sound = sound and any(isinstance(part.whole, VideoFile) and part.whole.has_sound for part in parts)
    with VideoWriter(path, size, max(part.fps for part in parts), sound=sound) as writer:
        elapsed = 0.0
        for part in parts:
            inner = size if part.size == full else _fitted(part.size, size)
            frames = iter(with_progress(part, part, progress))
            if (first := next(frames, None)) is None:
                continue
            shift = elapsed - first.time
            track = part.whole.sound(first.time) if isinstance(part.whole, VideoFile) else Soundtrack()
            with closing(track):
                for frame in chain([first], frames):
                    writer.write(_centred(frame.rgb(inner), size), frame.time + shift)
                    elapsed = frame.time + shift + 1 / part.fps
                    while sound and (due := round(elapsed * SAMPLE_RATE) - writer.samples_written) > 0:
                        writer.write_sound(track.take(min(due, SAMPLE_RATE)))


def clip_bytes(
    clips: Iterable[Clip],
    max_size: Size | None = None,
    kind: Literal["mp4", "webm"] = "mp4",
    sound: bool = True,
) -> bytes:
    """The file that `write_clips` would write."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"clips.{kind}")
        write_clips(clips, path, max_size, sound)
        return path.read_bytes()


def _holding(sizes: list[Size]) -> Size:
    """A frame that holds each wide size or, if there is none, each size. None has more pixels than it."""
    width, height = np.max([size for size in sizes if size[0] >= size[1]] or sizes, axis=0).tolist()
    scale = math.sqrt(max(max(map(math.prod, sizes)) / (width * height), 1))
    return round(width * scale), round(height * scale)


def _centred(picture: np.ndarray, size: Size) -> np.ndarray:
    across, down = size[0] - picture.shape[1], size[1] - picture.shape[0]
    if not (across or down):
        return picture
    return np.pad(picture, ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)))


def _fitted(size: Size, bounds: Size) -> Size:
    scale = min(bounds[0] / size[0], bounds[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)

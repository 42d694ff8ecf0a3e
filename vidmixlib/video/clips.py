"""Random access: one frame by its time, and stretches of video joined into a file that browsers play."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import user_path
from vidmixlib.video.base import Frame, Size
from vidmixlib.video.excerpts import SLACK
from vidmixlib.video.sources import Source, open_video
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


def write_clips(clips: Iterable[Clip], path: str | os.PathLike[str], max_size: Size | None = None) -> None:
    """Join `clips`, without sound, as H.264 or, if `path` ends in .webm, as VP9.

    The result has the first video's shape, shrunk to fit in `max_size`; other shapes get black bars.
    Frames keep their pace, and each clip starts one frame after the last frame of the one before.
    """
    parts = [open_video(source, start=start, end=end) for source, start, end in clips]
    if not parts:
        raise InputError("there are no clips to write")
    target = user_path(path)
    if target.exists() and any(part.path and part.path.samefile(target) for part in parts):
        raise InputError(f"{path}: this is a source of the clips; choose another name")
    width, height = _fitted(parts[0].size, np.minimum(parts[0].size, max_size or parts[0].size).tolist())
    width, height = max(width - width % 2, 2), max(height - height % 2, 2)
    with VideoWriter(path, (width, height), parts[0].fps) as writer:
        elapsed = 0.0
        for part in parts:
            inner = (width, height) if part.size == parts[0].size else _fitted(part.size, (width, height))
            left, top = (width - inner[0]) // 2, (height - inner[1]) // 2
            canvas, shift = np.zeros((height, width, 3), np.uint8), None
            for frame in part:
                shift = elapsed - frame.time if shift is None else shift
                canvas[top : top + inner[1], left : left + inner[0]] = frame.rgb(inner)
                writer.write(canvas, frame.time + shift)
                elapsed = frame.time + shift + 1 / part.fps


def clip_bytes(
    clips: Iterable[Clip], max_size: Size | None = None, kind: Literal["mp4", "webm"] = "mp4"
) -> bytes:
    """The file that `write_clips` would write."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"clips.{kind}")
        write_clips(clips, path, max_size)
        return path.read_bytes()


def _fitted(size: Size, bounds: Size) -> Size:
    scale = min(bounds[0] / size[0], bounds[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)

"""Choosing the reader for whatever the user passed."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import user_path
from vidmixlib.video.base import DEFAULT_FPS, Crop, Video
from vidmixlib.video.excerpts import Excerpt
from vidmixlib.video.files import VideoFile
from vidmixlib.video.stills import FrameArray, FrameFolder

Source = str | os.PathLike[str] | np.ndarray | Sequence[np.ndarray] | Video


def open_video(
    source: Source,
    fps: float = DEFAULT_FPS,
    start: float | None = None,
    end: float | None = None,
    crop: Crop | None = None,
    draft: bool = False,
) -> Video:
    """Open a video file, a folder of images or an array of frames. Files ignore `fps`: they have a clock.

    `start` and `end` keep the frames with `start <= time < end`, in seconds, so ranges that meet share no
    frame and miss none; a range may be empty. Frames keep the times they have in the whole source, and
    are numbered from `Video.first_frame`. `crop` is (x, y, width, height) in displayed pixels. `draft`
    decodes faster and less exactly, which suits thumbnails.
    """
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}")
    video = _open_whole(source, fps)
    if start is None and end is None and crop is None and not draft:
        return video
    return Excerpt(video, start, end, crop, draft)


def _open_whole(source: Source, fps: float) -> Video:
    if isinstance(source, Video):
        return source
    if isinstance(source, np.ndarray):
        return FrameArray(source, fps)
    if isinstance(source, (str, os.PathLike)):
        return _open_path(source, fps)
    if isinstance(source, Sequence) and all(isinstance(frame, np.ndarray) for frame in source):
        return FrameArray([np.asarray(frame) for frame in source], fps)
    raise InputError(f"expected a path or an array of frames, not {type(source).__name__}")


def _open_path(source: str | os.PathLike[str], fps: float) -> Video:
    path = user_path(source)
    if not path.exists():
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise InputError(f"{path}: no such file or folder{where}")
    if path.is_dir():
        return FrameFolder(path, fps)
    if not path.is_file():
        raise InputError(f"{source}: not a regular file; save the stream to one first")
    return VideoFile(path)

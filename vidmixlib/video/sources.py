"""Choosing the reader for whatever the user passed."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.video.base import DEFAULT_FPS, Video
from vidmixlib.video.files import VideoFile
from vidmixlib.video.stills import FrameArray, FrameFolder

Source = str | os.PathLike[str] | np.ndarray | Sequence[np.ndarray] | Video


def open_video(source: Source, fps: float = DEFAULT_FPS) -> Video:
    """Open a video file, a folder of images or an array of frames. Files ignore `fps`: they have a clock."""
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}")
    if isinstance(source, Video):
        return source
    if isinstance(source, (str, os.PathLike)):
        path = Path(source).expanduser()
        if source == "" or not path.exists():
            raise InputError(f"{source}: no such file or folder")
        if path.is_dir():
            return FrameFolder(path, fps)
        if not path.is_file():
            raise InputError(f"{source}: not a regular file; save the stream to one first")
        return VideoFile(path)
    if isinstance(source, np.ndarray) or (
        isinstance(source, Sequence) and all(isinstance(frame, np.ndarray) for frame in source)
    ):
        return FrameArray(source, fps)
    raise InputError(f"expected a path or an array of frames, not {type(source).__name__}")

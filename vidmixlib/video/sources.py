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
from vidmixlib.video.images import HEIF_SUFFIXES, TIFF_SUFFIXES
from vidmixlib.video.stills import FrameArray, ImageFiles

Source = str | os.PathLike[str] | np.ndarray | Sequence[np.ndarray] | Video


def open_video(
    source: Source,
    fps: float = DEFAULT_FPS,
    start: float | None = None,
    end: float | None = None,
    crop: Crop | None = None,
    draft: bool = False,
) -> Video:
    """Open a video file, a folder of images or an array of frames. Video files ignore `fps`.

    `start` and `end` keep the frames with `start <= time < end`, in seconds, so ranges that meet share no
    frame and miss none; a range may be empty. Frames keep the times they have in the whole source, and
    are numbered from `Video.first_frame`. `crop` is (x, y, width, height) in displayed pixels. `draft`
    decodes faster and less exactly, which suits thumbnails.
    """
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}")
    video = _open_whole(source, float(fps))
    if start is None and end is None and crop is None and not draft:
        return video
    return Excerpt(video, start, end, crop, draft)


def read_picture(source: str | os.PathLike[str] | np.ndarray) -> np.ndarray:
    """An image file, upright by its EXIF tag, or one frame as an array: as (height, width, 3) uint8 RGB."""
    if isinstance(source, np.ndarray):
        return next(iter(FrameArray([source], DEFAULT_FPS))).rgb()
    if (path := _existing(source)).is_dir():
        raise InputError(f"{path}: a folder, not a picture")
    return next(iter(ImageFiles(path, DEFAULT_FPS))).rgb()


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


def _existing(source: str | os.PathLike[str]) -> Path:
    path = user_path(source)
    if not path.exists():
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise InputError(f"{path}: no such file or folder{where}")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{source}: not a regular file; save the stream to one first")
    return path


def _open_path(source: str | os.PathLike[str], fps: float) -> Video:
    path = _existing(source)
    # Of these files FFmpeg would give one page, or one tile.
    if path.is_dir() or path.suffix.lower() in TIFF_SUFFIXES | HEIF_SUFFIXES:
        return ImageFiles(path, fps)
    return VideoFile(path)

"""All that is taken from a decoded frame before it is dropped."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.shots.features import model_size
from vidmixlib.video import Size, Video

_PICTURE_PIXELS = 640 * 360
_PICTURE_GAP = 12  # frames, at most
_PICTURE_CHANGE = 14.0  # grey levels; a change this large since the last picture calls for another


class Glimpse(NamedTuple):
    """A frame's thumbnail, at twice the model's size, and for some frames a sharper picture for display."""

    time: float
    thumbnail: np.ndarray  # (2h, 2w, 3) uint8
    picture: np.ndarray | None = None  # (height, width, 3) uint8


def picture_size(size: Size) -> Size:
    """The size of the pictures that panoramas are made from: never larger than the source."""
    scale = min((_PICTURE_PIXELS / (size[0] * size[1])) ** 0.5, 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def glimpses(video: Video) -> Iterator[Glimpse]:
    """Stream a video. Pictures come more often while it changes fast, and at once after a jump."""
    width, height = model_size(video.size)
    pictured = previous = np.zeros((2 * height, 2 * width, 3), np.uint8)
    gap, motion = _PICTURE_GAP, 0.0
    for frame in video:
        thumbnail = frame.rgb((2 * width, 2 * height))
        gap, earlier_motion, motion = gap + 1, motion, _distance(thumbnail, previous)
        jumped = motion > 2 * earlier_motion + _PICTURE_CHANGE / 2
        drifted = gap >= _PICTURE_GAP // 2 and _distance(thumbnail, pictured) > _PICTURE_CHANGE
        if gap >= _PICTURE_GAP or jumped or drifted:
            yield Glimpse(frame.time, thumbnail, frame.rgb(picture_size(video.size)))
            pictured, gap = thumbnail, 0
        else:
            yield Glimpse(frame.time, thumbnail)
        previous = thumbnail


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size

"""All that is taken from a decoded frame before it is dropped."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.frames.features import model_size
from vidmixlib.video import Frame, Size, Video

_PICTURE_PIXELS = 640 * 360
_PICTURE_GAP = 12  # frames, at most
_PICTURE_CHANGE = 14.0  # grey levels; a change this large since the last picture calls for another
_HOLDABLE_PIXELS = 1280 * 720  # a larger frame is shrunk at once, in case its picture is wanted
_FLUENT_FPS = 20.0  # from this rate up, neighbouring frames say nearly the same

Lazy = Callable[[], np.ndarray]


class Passed(NamedTuple):
    """A frame that was passed over, but can still be read."""

    time: float
    thumbnail: Lazy

    def glimpse(self, stand_in: np.ndarray) -> "Glimpse":
        """A second look. If the frame is too damaged to decode, its thumbnail is `stand_in`."""
        try:
            return Glimpse(self.time, self.thumbnail())
        except InputError:
            return Glimpse(self.time, stand_in)


class Glimpse(NamedTuple):
    """A frame's thumbnail, at twice the model's size, and for some frames a sharper picture for display."""

    time: float
    thumbnail: np.ndarray  # (2h, 2w, 3) uint8
    picture: Lazy | None = None  # gives (height, width, 3) uint8
    passed: tuple[Passed, ...] = ()  # the frames since the last glimpse


def picture_size(size: Size) -> Size:
    """The size of the pictures that panoramas are made from: never larger than the source."""
    scale = min((_PICTURE_PIXELS / (size[0] * size[1])) ** 0.5, 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def glimpses(video: Video, skim: bool = True) -> Iterator[Glimpse]:
    """Stream a video. Pictures come more often while it changes fast, and at once after a jump."""
    width, height = model_size(video.size)
    size, holdable = (2 * width, 2 * height), video.size[0] * video.size[1] <= _HOLDABLE_PIXELS
    pictured = previous = np.zeros((size[1], size[0], 3), np.uint8)
    gap, motion = _PICTURE_GAP, 0.0
    for frame, passed in _chosen(video, size, skim and video.fps >= _FLUENT_FPS):
        thumbnail, picture = frame.rgb(size), None
        gap, earlier_motion, motion = gap + 1 + len(passed), motion, _distance(thumbnail, previous)
        jumped = motion > 2 * earlier_motion + _PICTURE_CHANGE / 2
        drifted = gap >= _PICTURE_GAP // 2 and _distance(thumbnail, pictured) > _PICTURE_CHANGE
        if gap >= _PICTURE_GAP or jumped or drifted:
            picture, pictured, gap = _later(frame, picture_size(video.size), holdable), thumbnail, 0
        yield Glimpse(frame.time, thumbnail, picture, passed)
        previous = thumbnail


def _chosen(video: Video, size: Size, skim: bool) -> Iterator[tuple[Frame, tuple[Passed, ...]]]:
    """About every second frame and at least every fifth, with those passed over. Never a spare one."""
    passed: list[Passed] = []
    last = None
    for frame in video:
        if skim and last and len(passed) < 4 and (frame.spare or not passed):
            passed.append(Passed(frame.time, _later(frame, size, frame.held_back)))
        else:
            yield frame, tuple(passed)
            passed = []
        last = frame
    if last and passed:
        yield last, tuple(passed[:-1])


def _later(frame: Frame, size: Size, hold: bool) -> Lazy:
    """The frame's pixels on demand: made now, unless it is cheap to `hold` the frame until then."""
    return partial(frame.rgb, size) if hold else frame.rgb(size).view


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size

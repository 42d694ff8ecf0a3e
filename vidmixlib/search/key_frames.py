"""Choosing the frames that stand for a video in the index, with no knowledge of its cuts or scenes."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.search.features import brightness, scaled_size
from vidmixlib.video import Frame, Size

_LOOK_EVERY = 0.19  # seconds, at least: five times a second at the usual rates
_LONGEST = 0.95  # seconds that one key frame stands for while the picture changes
_THUMBNAIL = (32, 18)
_ALIKE = 0.3  # correlation of thumbnails, below which the view is a new one however soon it comes
_JUMP = 3  # times the largest change from look to look so far
_UNCHANGED = 0.3  # the most that any pixel of a thumbnail changes by, in `brightness`: 7 levels at mid-grey


class KeyFrame(NamedTuple):
    start: float  # seconds; it stands for the frames from here to the next one's start
    time: float
    image: np.ndarray  # its `brightness`


class _Look(NamedTuple):
    time: float
    image: np.ndarray
    thumbnail: np.ndarray


def key_frames(frames: Iterable[Frame], size: Size) -> Iterator[KeyFrame]:
    """The sharpest frame of each second, or of each shorter view, unless it repeats the one before."""
    last = np.full(_THUMBNAIL[::-1], np.inf)
    for run in _runs(_looks(frames, scaled_size(size))):
        best = max(run, key=lambda look: cv2.norm(cv2.Laplacian(cv2.pyrDown(look.image), -1), cv2.NORM_L1))
        if np.abs(best.thumbnail - last).max() > _UNCHANGED:
            last = best.thumbnail
            yield KeyFrame(run[0].time, best.time, best.image)


def thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA)


def _looks(frames: Iterable[Frame], size: Size) -> Iterator[_Look]:
    due = -math.inf
    for frame in frames:
        if frame.time >= due and not frame.spare:
            due, image = frame.time + _LOOK_EVERY, brightness(frame.rgb(size))
            yield _Look(frame.time, image, thumbnail(image))


def _runs(looks: Iterable[_Look]) -> Iterator[list[_Look]]:
    run: list[_Look] = []
    for look in looks:
        if run and not _continues(run, look):
            yield run
            run = []
        run.append(look)
    if run:
        yield run


def _continues(run: list[_Look], look: _Look) -> bool:
    """Whether one frame can stand for both: they are near in time, alike, and have no jump between them."""
    thumbnails = np.array([each.thumbnail.ravel() for each in (*run, look)])
    *steps, step = np.abs(np.diff(thumbnails, axis=0)).mean(1)
    (first_variance, covariance), (_, variance) = np.cov(thumbnails[[0, -1]])
    return bool(
        look.time - run[0].time <= _LONGEST
        and covariance >= _ALIKE * math.sqrt(first_variance * variance)
        and step <= _JUMP * max(steps, default=step) + _UNCHANGED
    )

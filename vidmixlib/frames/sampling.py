"""Choosing the frames worth a look, and all that is taken from them before the decoder moves on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.kernels import F, kernel
from vidmixlib.frames.features import model_size
from vidmixlib.video import Frame, Size, Video

_BLOCK, _BLOCK_PICTURES = 64, 24  # samples handed on at a time, and pictures among them, at most
_FLUENT_FPS = 20.0  # from this rate up, neighbouring frames say nearly the same
_MOST_PASSED = 3  # frames in a row; a shot of five then always has a sample
_JUMP, _NOISE = 1.5, 0.5  # a difference this many times the last, and grey levels more, may hide a cut
_ALIKE = 0.7  # so may thumbnails that correlate less than this, however fast the camera was moving
_PICTURE_PIXELS = 640 * 360
_PICTURE_SECONDS = 0.5  # at most, between pictures
_PICTURE_DIFFERENCE = 25.0  # grey levels from the last picture that call for another in half that time


class Samples(NamedTuple):
    """Some of a stretch of frames, at twice the model's size (h, w)."""

    rows: np.ndarray  # (n,) their numbers, from 0 at the first frame read
    times: np.ndarray  # (n,) seconds
    thumbnails: np.ndarray  # (n, 2h, 2w, 3) uint8
    pictures: list[np.ndarray | None]  # for a few, a sharper (height, width, 3) uint8 picture to paint with
    passed: list[list[float]]  # for each, the times of the frames passed over just before it


class _Sample(NamedTuple):
    frame: Frame
    thumbnail: np.ndarray
    passed: list[float]
    jumped: bool = False


def picture_size(size: Size) -> Size:
    """The size of the pictures that panoramas are made from: never larger than the source."""
    scale = min((_PICTURE_PIXELS / (size[0] * size[1])) ** 0.5, 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def sample(video: Video, skim: bool = True) -> Iterator[Samples]:
    """Stream a video in blocks. Pictures come more often while it changes fast, and at once after a jump."""
    block: list[tuple[int, float, np.ndarray, np.ndarray | None, list[float]]] = []
    row, pictures, pictured, pictured_at = -1, 0, np.empty(0), -np.inf
    for frame, thumbnail, passed, jumped in _chosen(video, skim and video.fps >= _FLUENT_FPS):
        row, picture, age = row + len(passed) + 1, None, (frame.time - pictured_at) / _PICTURE_SECONDS
        if jumped or age >= 1 or (age >= 0.45 and _compare(thumbnail, pictured)[0] > _PICTURE_DIFFERENCE):
            picture, pictured, pictured_at = frame.rgb(picture_size(video.size)), thumbnail, frame.time
        block.append((row, frame.time, thumbnail, picture, passed))
        pictures += picture is not None
        if len(block) == _BLOCK or pictures == _BLOCK_PICTURES:
            yield _stacked(block)
            block, pictures = [], 0
    if block:
        yield _stacked(block)


def _stacked(block: list) -> Samples:
    rows, times, thumbnails, pictures, passed = zip(*block, strict=True)
    return Samples(np.array(rows), np.array(times), np.array(thumbnails), list(pictures), list(passed))


def _chosen(video: Video, skim: bool) -> Iterator[_Sample]:
    """About every second frame, never a spare one; and all between two that differ suspiciously."""
    width, height = model_size(video.size)
    size, previous, usual = (2 * width, 2 * height), None, 0.0
    for frame, passed in _strides(video, skim):
        thumbnail = frame.rgb(size)
        difference, likeness = (0.0, 1.0) if previous is None else _compare(previous, thumbnail)
        rate = difference / (len(passed) + 1) ** 0.5
        if previous is not None and (rate > _JUMP * usual + _NOISE or likeness < _ALIKE):
            run = [*((between, between.rgb(size)) for between in passed), (frame, thumbnail)]
            for between, small in run:
                step = _compare(previous, small)[0]
                yield _Sample(between, small, [], step > 3 * usual + 4 * _NOISE and step > difference / 2)
                previous = small
        else:
            yield _Sample(frame, thumbnail, [between.time for between in passed])
        previous, usual = thumbnail, rate


def _strides(video: Video, skim: bool) -> Iterator[tuple[Frame, list[Frame]]]:
    """Frames to look at, the first and last among them, each with those passed over before it."""
    passed: list[Frame] = []
    for number, frame in enumerate(video):
        odd = round(frame.time * video.fps) % 2  # the same frames are chosen wherever reading starts
        if skim and number and len(passed) < _MOST_PASSED and (frame.spare or (odd and not passed)):
            passed.append(frame)
        else:
            yield frame, passed
            passed = []
    if passed:
        yield passed[-1], passed[:-1]


@kernel
def _compare(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The root mean square difference of two uint8 thumbnails, and their correlation."""
    a, b = first.reshape(-1), second.reshape(-1)
    sum_a = sum_b = a_a = b_b = a_b = F(0)
    for i in range(len(a)):
        x, y = F(a[i]) - F(128), F(b[i]) - F(128)
        sum_a, sum_b, a_a, b_b, a_b = sum_a + x, sum_b + y, a_a + x * x, b_b + y * y, a_b + x * y
    n = float(len(a))
    spreads = (a_a - sum_a * sum_a / n + n) * (b_b - sum_b * sum_b / n + n)  # plain pictures are alike
    return np.sqrt(abs(a_a + b_b - 2 * a_b) / n), (a_b - sum_a * sum_b / n + n) / np.sqrt(abs(spreads))

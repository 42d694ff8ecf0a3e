"""What every source of frames looks like to the rest of the library."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import fingerprint

T = TypeVar("T")
Size = tuple[int, int]  # width, height
Crop = tuple[int, int, int, int]  # x, y, width, height, in displayed pixels
DEFAULT_FPS = 25.0  # for sources that bring no clock
MAX_PIXELS = 8192 * 8192  # in one frame; twice 8K video


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded frame. Its pixels are converted only when asked for, and only at the size asked for."""

    time: float  # seconds since the first frame
    _convert: Callable[[Size | None], np.ndarray]
    spare: bool = False  # in a draft: no other frame needs it, so a reader in a hurry should pass it over
    held_back: bool = False  # a spare frame that has not been decoded: cheap to keep, but dear to read

    def rgb(self, size: Size | None = None) -> np.ndarray:
        """The upright picture, (height, width, 3) uint8, at `size` or else at the video's own."""
        return self._convert(size)

    def cropped(self, crop: Crop | None) -> "Frame":
        """The frame cut to `crop`, if there is one."""
        if crop is None:
            return self
        x, y, width, height = crop
        part = np.s_[y : y + height, x : x + width]
        return Frame(self.time, lambda size: resized(self.rgb()[part], size or (width, height)))


class Video(ABC):
    """A source of frames. Iterating streams it from the start, and can be repeated."""

    name: str
    path: Path | None = None  # absolute, so that any process can open it; None for frames in memory
    size: Size  # as displayed: upright, with square pixels
    fps: float  # nominal; each frame carries its true time
    frame_count: int | None  # for a file, an estimate from the container
    fingerprint: str = ""  # of the file or folder when it was opened; empty for frames in memory
    timecode: str = ""  # of the source's first frame, if the camera or an editor recorded one
    duration: float = 0.0  # seconds in the whole source; for a file, as its container says; 0 if unknown

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @property
    def losses(self) -> tuple[str, ...]:
        """What the last full pass could not read. Asking for a held-back frame's pixels can add to it."""
        return ()

    @property
    def first_frame(self) -> int:
        """The number, in the whole source, of the first frame that iterating yields."""
        return 0

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        """The frames with `start <= time < end`. Sources that can seek or cut corners override this."""
        for frame in takewhile(lambda frame: frame.time < end, self):
            if frame.time >= start:
                yield frame.cropped(crop)

    def count_before(self, time: float) -> int:
        """How many frames come before `time`."""
        return sum(1 for _ in self.read(0, time, None, True))

    def check_unchanged(self) -> None:
        """Raise InputError if its file is no longer the one that was opened."""
        if self.path and not self.path.is_dir() and fingerprint(self.path) != self.fingerprint:
            raise InputError(f"{self.path}: the file changed while it was being read")

    def __repr__(self) -> str:
        return f"<Video {self.name!r}, {self.size[0]}x{self.size[1]}, {self.fps:.4g} frames a second>"


def is_picture(value: object) -> bool:
    """Whether it is an array shaped like one frame: (height, width), with or without 1, 3 or 4 channels."""
    return isinstance(value, np.ndarray) and value.ndim >= 2 and value.shape[2:] in ((), (1,), (3,), (4,))


def resized(picture: np.ndarray, size: Size) -> np.ndarray:
    """A copy of `picture` at `size`, averaged where it shrinks and interpolated where it grows."""
    shrinks = size[0] <= picture.shape[1] and size[1] <= picture.shape[0]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, at even steps from the first to the last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def printable(name: str) -> str:
    """A file's name as text that can be written anywhere, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def check_size(source: object, size: Size) -> None:
    """Refuse frames past `MAX_PIXELS`, before memory is spent on them."""
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(
            f"{source}: a frame of {size[0]}x{size[1]} is past the limit of {MAX_PIXELS:,} pixels"
        )

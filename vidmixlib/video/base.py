"""What every source of frames looks like to the rest of the library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Size = tuple[int, int]  # width, height
DEFAULT_FPS = 25.0  # for sources that bring no clock


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded frame. Its pixels are converted only when asked for, and only at the size asked for."""

    time: float  # seconds since the first frame
    _convert: Callable[[Size | None], np.ndarray]

    def rgb(self, size: Size | None = None) -> np.ndarray:
        """The upright picture, (height, width, 3) uint8, at `size` or else at the video's own."""
        return self._convert(size)


class Video(ABC):
    """A source of frames. Iterating streams it from the start, and can be repeated."""

    name: str
    path: Path | None = None  # None for frames in memory
    size: Size  # as displayed: upright, with square pixels
    fps: float  # nominal; each frame carries its true time
    frame_count: int | None  # for a file, the container's estimate
    losses: tuple[str, ...] = ()  # what the last full pass could not read

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def __repr__(self) -> str:
        return f"<Video {self.name!r}, {self.size[0]}x{self.size[1]}, {self.fps:.4g} frames a second>"

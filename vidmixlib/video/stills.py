"""Video made of still pictures: a folder of numbered images, a TIFF's pages, or frames already in memory."""

import math
import re
import zlib
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import fingerprint
from vidmixlib.video.base import Crop, Frame, Size, Video, is_picture, printable, resized, spread
from vidmixlib.video.images import IMAGE_SUFFIXES, pages, read_page

_SAMPLED = 16  # pictures that stand for a whole folder


class _Stills(Video):
    """Pictures shown at a steady rate. A picture of another size is scaled to that of the first."""

    frame_count: int

    @abstractmethod
    def _picture(self, index: int) -> np.ndarray:
        """(height, width, 3) uint8 RGB."""

    def _start(self, frame_count: int, fps: float) -> None:
        self.frame_count, self.fps, self.duration = frame_count, fps, frame_count / fps
        height, width = self._picture(0).shape[:2]
        self.size = (width, height)

    def __iter__(self) -> Iterator[Frame]:
        return self.read(0, math.inf, None, False)

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        for index in range(self.count_before(start), self.count_before(end)):
            yield Frame(index / self.fps, partial(self._resized, self._picture(index))).cropped(crop)

    def count_before(self, time: float) -> int:
        return bisect_left(range(self.frame_count), time, key=lambda index: index / self.fps)

    def _resized(self, picture: np.ndarray, size: Size | None) -> np.ndarray:
        return resized(picture, size or self.size)


class ImageFiles(_Stills):
    """The images of one folder, in the order of their numbers (2 before 10), or the pages of one file.

    An image that cannot be read is named in `losses`, and the nearest one before it takes its place, so
    that frame numbers keep matching the files.
    """

    path: Path

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.name = path.absolute(), printable(path.resolve().name)
        files = _images_in(self.path) if path.is_dir() else [self.path]
        if not files:
            raise InputError(f"{path}: the folder holds no images")
        self.fingerprint = _folder_fingerprint(files) if path.is_dir() else fingerprint(path)
        self._pages = [page for file in files for page in pages(file)]
        self._unreadable: set[int] = set()
        self._last_read = range(0)
        self._start(len(self._pages), fps)

    @property
    def losses(self) -> tuple[str, ...]:
        lost = [self._pages[index] for index in sorted(self._unreadable) if index in self._last_read]
        names = [printable(page.path.name) for page in lost]
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        return (f"unreadable images, each replaced by its neighbour: {listed}",) if names else ()

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        yield from super().read(start, end, crop, draft)
        self._last_read = range(self.count_before(start), self.count_before(end))

    def _picture(self, index: int) -> np.ndarray:
        for nearest in chain(range(index, -1, -1), range(index + 1, len(self._pages))):
            if nearest not in self._unreadable:
                if (picture := read_page(self._pages[nearest])) is not None:
                    return _as_bytes(picture, 1.0 if picture.dtype == np.uint8 else self._gain)
                self._unreadable.add(nearest)
        cause = "none of its images can be read" if self.path.is_dir() else "not a picture, or a damaged one"
        raise InputError(f"{self.path}: {cause}")

    @cached_property
    def _gain(self) -> float:
        """One for all the deep images, so that their brightness can be compared."""
        sample = (picture for picture in map(read_page, spread(self._pages, _SAMPLED)) if picture is not None)
        peaks = [np.nan_to_num(picture, posinf=0).max() for picture in sample if picture.dtype != np.uint8]
        return _gain_to_bytes(max(peaks, default=np.uint16(65535)))


def _images_in(folder: Path) -> list[Path]:
    images = [f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
    images = [image for image in images if image.is_file()]
    numbered = [image for image in images if re.search(r"\d", image.stem)]
    return sorted(numbered if 2 * len(numbered) > len(images) else images, key=_natural_order)


def _folder_fingerprint(files: list[Path]) -> str:
    """From the length of every file, and the contents of a few."""
    checksum = zlib.crc32(np.array([file.stat().st_size for file in files], "<i8").tobytes())
    for file in spread(files, _SAMPLED):
        with suppress(OSError):  # reading it will name it
            checksum = zlib.crc32(fingerprint(file).encode(), checksum)
    return f"{len(files)}-{checksum:08x}"


class FrameArray(_Stills):
    """Frames in memory, each (height, width) grey, or (height, width, channels) grey, RGB or RGBA.

    Integers span 0 to 255, or for uint16 the fewest bits of 8, 10, 12, 14 and 16 that hold every value.
    Floats span 0 to 1, or 0 to 255 if any value is above 2.
    """

    def __init__(self, frames: np.ndarray | Sequence[np.ndarray], fps: float) -> None:
        self.name = "array"
        if isinstance(frames, np.ndarray) and (frames.ndim == 2 or frames.shape[2:] in ((3,), (4,))):
            frames = frames[None]  # a single picture
        if getattr(frames, "ndim", 1) == 0 or len(frames) == 0:
            raise InputError("the array holds no frames")
        for frame in frames:
            if not is_picture(frame) or frame.size == 0:
                raise InputError(f"a frame must be (height, width[, 1, 3 or 4 channels]), not {frame.shape}")
            if frame.dtype.kind not in "uif":
                raise InputError(f"frames must hold integers or floats, not {frame.dtype}")
        self._frames, self._gain = frames, _checked_gain(frames)
        self._start(len(frames), fps)

    def _picture(self, index: int) -> np.ndarray:
        return _as_bytes(self._frames[index], self._gain)


def _as_bytes(picture: np.ndarray, gain: float) -> np.ndarray:
    picture = np.atleast_3d(picture)[..., :3]
    if picture.dtype != np.uint8:
        picture = np.rint(np.clip(np.nan_to_num(picture * gain), 0, 255)).astype(np.uint8)
    return (
        cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.shape[2] == 1 else np.ascontiguousarray(picture)
    )


def _gain_to_bytes(brightest: np.number) -> float:
    """Cameras put 10, 12 or 14 bits in 16 without saying so: white is the first depth that holds it all."""
    if brightest.dtype.kind == "f" and brightest <= 2:
        return 255.0
    if brightest <= 255 or (
        brightest.dtype != np.uint16 and brightest <= 2 * 255
    ):  # as added noise leaves it
        return 1.0
    return 255 / next((white for white in (1023, 4095, 16383, 65535) if brightest <= white), float(brightest))


def _checked_gain(frames: np.ndarray | Sequence[np.ndarray]) -> float:
    dtype = frames[0].dtype
    if dtype == np.uint8:
        return 1.0
    brightest = np.max([np.abs(frame).max() for frame in frames])
    if not np.isfinite(brightest):
        raise InputError("the frames hold NaN or infinite values")
    if brightest > 2 * 255 and dtype != np.uint16:
        raise InputError(f"{dtype} frames must span 0 to 1 or 0 to 255, but these reach {brightest:g}")
    gain = _gain_to_bytes(brightest)
    if np.mean(frames[0] * gain < -64) > 0.1:  # more than added noise explains
        raise InputError("frames must span 0 to 1 or 0 to 255, but these are centred on zero")
    return gain


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name

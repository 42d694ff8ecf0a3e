"""Video made of still pictures: a folder of numbered images, or frames already in memory."""

import io
import math
import re
import warnings
import zlib
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import fingerprint
from vidmixlib.video.base import MAX_PIXELS, Crop, Frame, Size, Video, check_size, printable, resized, spread

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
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


class FrameFolder(_Stills):
    """The images of one folder, in the order of their numbers (2 before 10). Other files are ignored.

    An image that cannot be read is named in `losses`, and the nearest one before it takes its place, so
    that frame numbers keep matching the files.
    """

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.name = path.absolute(), printable(path.resolve().name)
        images = [f for f in self.path.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
        images = [image for image in images if image.is_file()]
        numbered = [image for image in images if re.search(r"\d", image.stem)]
        self._files = sorted(numbered if 2 * len(numbered) > len(images) else images, key=_natural_order)
        self._unreadable: dict[int, str] = {}
        if not self._files:
            raise InputError(f"{path}: the folder holds no images")
        lengths = np.array([file.stat().st_size for file in self._files], "<i8").tobytes()
        sampled = "".join(map(fingerprint, spread(self._files, _SAMPLED))).encode()
        self.fingerprint = f"{len(self._files)}-{zlib.crc32(lengths + sampled):08x}"
        self._start(len(self._files), fps)

    def read(self, start: float, end: float, crop: Crop | None, draft: bool) -> Iterator[Frame]:
        yield from super().read(start, end, crop, draft)
        indices = range(self.count_before(start), self.count_before(end))
        names = [name for index, name in sorted(self._unreadable.items()) if index in indices]
        if names:
            listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
            self.losses = (f"unreadable images, each replaced by its neighbour: {listed}",)

    def _picture(self, index: int) -> np.ndarray:
        for nearest in chain(range(index, -1, -1), range(index + 1, len(self._files))):
            if nearest not in self._unreadable:
                if (picture := _read_image(self._files[nearest])) is not None:
                    return picture
                self._unreadable[nearest] = printable(self._files[nearest].name)
        raise InputError(f"{self.path}: none of its images can be read")


def _read_image(path: Path) -> np.ndarray | None:
    """Upright by its EXIF tag, as (height, width, 3) uint8 RGB; None if it is damaged."""
    from PIL import Image  # reads the size without decoding

    encoded = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(encoded)) as header:
            size = header.size
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError):
        return None
    check_size(path, size)
    picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
    return None if picture is None else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


class FrameArray(_Stills):
    """Frames in memory, each (height, width) grey, or (height, width, channels) grey, RGB or RGBA.

    Integers span 0 to 255, or for uint16 its whole range if any value is above that. Floats span 0 to 1,
    or 0 to 255 if any value is above 2.
    """

    def __init__(self, frames: np.ndarray | Sequence[np.ndarray], fps: float) -> None:
        self.name = "array"
        if isinstance(frames, np.ndarray) and (frames.ndim == 2 or frames.shape[2:] in ((3,), (4,))):
            frames = frames[None]  # a single picture
        if getattr(frames, "ndim", 1) == 0 or len(frames) == 0:
            raise InputError("the array holds no frames")
        for frame in frames:
            if frame.shape[2:] not in ((), (1,), (3,), (4,)) or frame.ndim < 2 or frame.size == 0:
                raise InputError(f"a frame must be (height, width[, 1, 3 or 4 channels]), not {frame.shape}")
            if frame.dtype.kind not in "uif":
                raise InputError(f"frames must hold integers or floats, not {frame.dtype}")
        self._frames, self._gain = frames, _gain_to_bytes(frames)
        self._start(len(frames), fps)

    def _picture(self, index: int) -> np.ndarray:
        picture = np.atleast_3d(self._frames[index])[..., :3]
        if picture.dtype != np.uint8:
            picture = np.rint(np.clip(picture * self._gain, 0, 255)).astype(np.uint8)
        return np.ascontiguousarray(np.broadcast_to(picture, (*picture.shape[:2], 3)))


def _gain_to_bytes(frames: np.ndarray | Sequence[np.ndarray]) -> float:
    dtype = frames[0].dtype
    if dtype == np.uint8:
        return 1.0
    brightest = np.max([np.abs(frame).max() for frame in frames])
    if not np.isfinite(brightest):
        raise InputError("the frames hold NaN or infinite values")
    if dtype == np.uint16 and brightest > 255:
        return 1 / 257
    if brightest > 2 * 255:
        raise InputError(f"{dtype} frames must span 0 to 1 or 0 to 255, but these reach {brightest:g}")
    gain = 255.0 if dtype.kind == "f" and brightest <= 2 else 1.0
    if np.mean(frames[0] * gain < -64) > 0.1:  # more than added noise explains
        raise InputError("frames must span 0 to 1 or 0 to 255, but these are centred on zero")
    return gain


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name

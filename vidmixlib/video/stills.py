"""Video made of still pictures: a folder of numbered images, or frames already in memory."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.video.base import Frame, Size, Video

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class _Stills(Video):
    """Pictures shown at a steady rate. A picture of another size is scaled to that of the first."""

    frame_count: int

    def _picture(self, index: int) -> np.ndarray:
        """(height, width, 3) uint8 RGB."""
        raise NotImplementedError

    def _start(self, frame_count: int, fps: float) -> None:
        self.frame_count, self.fps = frame_count, fps
        height, width = self._picture(0).shape[:2]
        self.size = (width, height)

    def __iter__(self) -> Iterator[Frame]:
        for index in range(self.frame_count):
            yield Frame(index / self.fps, partial(self._resized, self._picture(index)))

    def _resized(self, picture: np.ndarray, size: Size | None) -> np.ndarray:
        return cv2.resize(picture, size or self.size, interpolation=cv2.INTER_AREA)


class FrameFolder(_Stills):
    """The images of one folder, in the order of their numbers (2 before 10). Other files are ignored."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.name = path, path.resolve().name
        images = (f for f in path.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != ".")
        self._files = sorted(images, key=_natural_order)
        if not self._files:
            raise InputError(f"{path}: the folder holds no images")
        self._start(len(self._files), fps)

    def _picture(self, index: int) -> np.ndarray:
        encoded = np.fromfile(self._files[index], np.uint8)
        picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None  # applies EXIF rotation
        if picture is None:
            raise InputError(f"{self._files[index]}: not a readable image")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


class FrameArray(_Stills):
    """Frames in memory, each (height, width) grey, or (height, width, channels) grey, RGB or RGBA.

    uint16 spans its whole range and other integers 0 to 255. Floats span 0 to 1, or 0 to 255 if any
    value is above 2.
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
    if dtype in (np.uint8, np.uint16):
        return 255 / np.iinfo(dtype).max
    brightest = np.max([np.abs(frame).max() for frame in frames])
    if not np.isfinite(brightest):
        raise InputError("the frames hold NaN or infinite values")
    if brightest > 2 * 255:
        raise InputError(f"{dtype} frames must span 0 to 1 or 0 to 255, but these reach {brightest:g}")
    return 255.0 if dtype.kind == "f" and brightest <= 2 else 1.0


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name

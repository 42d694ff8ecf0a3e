"""A home video with known answers: a seeded hand-held camera wandering over the sample photographs."""

import hashlib
import math
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.recfunctions import repack_fields
from platformdirs import user_cache_path

from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.samples.camerawork import SWIPE, TRUTH, write_script
from vidmixlib.samples.files import PHOTOS, photo
from vidmixlib.storage import PathLike, atomic_path
from vidmixlib.video import Frame, Size, Video, VideoWriter

_DATE, _DATE_COLOUR = "14 JUL 2006", np.array([255, 200, 90], np.float32)


class HomeVideo(Video):
    """What `home_video` returns. Frames are drawn only when asked for, straight at the size asked for.

    `truth` has one row a frame:
    - `scene`: an index into `PHOTOS`; -1 for a blank or a dissolve; -2 for a swipe.
    - `shot`: counts from 0. It changes at a cut, round a blank and half way through a dissolve.
    - `x`, `y`, `zoom`, `angle`: `Pose.of` these takes a point of the full-size frame, measured from its
      centre, to the photograph's pixel. They are NaN where `scene` is negative.
    """

    name = "home_video"
    frame_count: int

    def __init__(self, script: np.ndarray, size: Size, fps: float) -> None:
        self._script, self.size, self.fps, self.frame_count = script, size, fps, len(script)
        self.truth: np.ndarray = repack_fields(script[list(TRUTH.names or ())])

    def __iter__(self) -> Iterator[Frame]:
        for index in range(self.frame_count):
            yield Frame(index / self.fps, partial(self.rgb, index))

    def rgb(self, index: int, size: Size | None = None) -> np.ndarray:
        """Any one frame, as (height, width, 3) uint8."""
        size = size or self.size
        row = self._script[index]
        if row["scene"] >= 0:
            picture = self._view(index, size)
        elif row["mix"] == 0:
            return np.zeros((size[1], size[0], 3), np.uint8)
        else:
            before, after = self._view(row["before"], size), self._view(row["after"], size)
            if row["scene"] == SWIPE:
                picture = _swipe(before, after, row["mix"])
            else:
                picture = cv2.addWeighted(before, 1 - row["mix"], after, row["mix"], 0)
        where, opacity = _date_stamp(self.size, size)
        picture[where] = picture[where] + opacity * (_DATE_COLOUR - picture[where])
        return picture

    def save(self, path: PathLike) -> Path:
        """Write the video as H.264."""
        with atomic_path(path) as staged, VideoWriter(staged, self.size, self.fps) as writer:
            for frame in self:
                writer.write(frame.rgb())
        return Path(path).expanduser()

    def _view(self, index: int, size: Size) -> np.ndarray:
        row = self._script[index]
        pose = Pose.of(row["x"], row["y"], row["zoom"], row["angle"])
        stride = np.divide(self.size, size)  # full-size pixels to one of those drawn
        half_octaves = tuple(max(0, int(2 * math.log2(step / pose.zoom) - 1)) for step in stride)
        level, shrink = _pyramid_level(int(row["scene"]), half_octaves)
        matrix = pose.matrix()
        matrix[:, :2] *= stride
        matrix[:, 2] += 0.5 - matrix[:, :2] @ (np.subtract(size, 1) / 2)
        matrix *= shrink
        matrix[:, 2] -= 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(level, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.convertScaleAbs(picture, picture, row["gain"])


def home_video(
    seconds: float = 60, scenes: int = 6, seed: int = 0, size: Size = (640, 360), fps: float = 25
) -> HomeVideo:
    """A home video that returns at least three times to each of the first `scenes` of `PHOTOS`.

    It pans (scene 1 is three frames wide), zooms, rolls and shakes. Visits differ in exposure and are
    joined by cuts, with now and then a swipe, a dissolve or a blank. There are flashes and a date stamp.
    """
    if scenes not in range(1, len(PHOTOS) + 1):
        raise InputError(f"scenes must be a whole number from 1 to {len(PHOTOS)}, not {scenes}")
    if not (fps > 0 and 12 * scenes <= seconds * fps < math.inf):
        raise InputError(f"{seconds} seconds at {fps} frames a second cannot hold {scenes} recurring scenes")
    if min(size) < 16:
        raise InputError(f"size must be at least 16 pixels each way, not {size}")
    places = [(PHOTOS[scene], _photo(scene).shape[1::-1]) for scene in range(int(scenes))]
    size = (size[0], size[1])
    script = write_script(places, round(seconds * fps), size, fps, np.random.default_rng(seed))
    return HomeVideo(script, size, fps)


def home_video_file(
    seconds: float = 60, scenes: int = 6, seed: int = 0, size: Size = (640, 360), fps: float = 25
) -> Path:
    """The same video as an MP4 file, made once and kept in the user's cache folder."""
    # The key covers the camera's code, so that no release is served another's video.
    key = hashlib.sha256(repr((float(seconds), scenes, seed, tuple(size), float(fps))).encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):
        key.update(module.read_bytes())
    path = user_cache_path("vidmixlib") / key.hexdigest()[:12] / "home_video.mp4"
    if not path.exists():
        video = home_video(seconds, scenes, seed, size, fps)
        path.parent.mkdir(parents=True, exist_ok=True)
        video.save(path)
    return path


@cache
def _photo(scene: int) -> np.ndarray:
    return photo(PHOTOS[scene])


@cache
def _pyramid_level(scene: int, half_octaves: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A photograph shrunk by so many half octaves in x and y, and the exact (2, 1) factors."""
    full = np.array(_photo(scene).shape[1::-1])
    width, height = np.ceil(full * 0.5 ** np.divide(half_octaves, 2)).astype(int)
    shrunk = cv2.resize(_photo(scene), (width, height), interpolation=cv2.INTER_AREA)
    return shrunk, ([width, height] / full)[:, None]


def _swipe(before: np.ndarray, after: np.ndarray, mix: float) -> np.ndarray:
    """The camera whips from one picture to the next, which lies to its right."""
    width = before.shape[1]
    left = round(mix * width)
    return cv2.blur(np.hstack([before, after]), (width // 6 + 1, 1))[:, left : left + width].copy()


@lru_cache(maxsize=16)
def _date_stamp(full: Size, size: Size) -> tuple[tuple[slice, slice], np.ndarray]:
    """The box that the date covers in a frame drawn at `size`, and its (height, width, 1) opacity."""
    scale = min(full) / 720
    ink = np.zeros(full[::-1], np.uint8)
    (width, height), _ = cv2.getTextSize(_DATE, cv2.FONT_HERSHEY_DUPLEX, scale, 1)
    corner = (full[0] - width - 2 * height, full[1] - 2 * height)
    cv2.putText(
        ink, _DATE, corner, cv2.FONT_HERSHEY_DUPLEX, scale, 255, max(1, round(2 * scale)), cv2.LINE_AA
    )
    opacity = cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
    left, top, across, down = cv2.boundingRect(opacity)
    box = (slice(top, top + down), slice(left, left + across))
    return box, opacity[box][..., None] / np.float32(255)

"""The plain records that a `Summary` is made of."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidmixlib.alignment.poses import corners

if TYPE_CHECKING:
    from vidmixlib.video import Video

# One row a frame. `view` is -1 for a blank frame. The pose is on the panorama of its default-level scene.
FRAME = np.dtype(
    [
        *[("video", "i4"), ("frame", "i4"), ("time", "f8"), ("shot", "i4"), ("view", "i4")],
        *[("x", "f4"), ("y", "f4"), ("zoom", "f4"), ("angle", "f4")],
    ]
)
POSE = ["x", "y", "zoom", "angle"]
# One row for each gradual transition, in order. `row` is the row of the frames at which the new shot starts,
# `first` that of the first mixed frame, and `stop` the one after the last. `kind` indexes TRANSITION_KINDS.
TRANSITION = np.dtype([("row", "i8"), ("kind", "i1"), ("first", "i8"), ("stop", "i8")])
TRANSITION_KINDS = ("dissolve", "fade", "wipe")


class Recording(NamedTuple):
    """One source video."""

    name: str
    path: str  # absolute; empty for frames that were in memory
    size: tuple[int, int]  # width and height, as displayed and after any crop
    fps: float  # nominal
    losses: tuple[str, ...] = ()  # what could not be read
    crop: tuple[int, int, int, int] | None = None  # x, y, width and height of the part that was read
    fingerprint: str = ""  # `Video.fingerprint`; empty for frames in memory and in version 1 of summary.npz
    timecode: str = ""  # of the source's first frame, if it has one
    duration: float = 0.0  # seconds in the whole source; 0 if unknown

    @property
    def url(self) -> str:
        """`path` as a file URL, in the manner of the system that wrote it."""
        return (PurePosixPath if self.path.startswith("/") else PureWindowsPath)(self.path).as_uri()

    @classmethod
    def of(cls, video: "Video", name: str, losses: tuple[str, ...] = ()) -> "Recording":
        identity = video.fingerprint, video.timecode, video.duration
        path, crop = str(video.path or ""), getattr(video, "crop", None)
        return cls(name, path, video.size, video.fps, losses, crop, *identity)


class Preview(NamedTuple):
    """A small picture of one whole frame."""

    row: int  # of `Summary.frames`
    jpeg: bytes


def outlines(frames: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(frames, 4) corners x + iy of FRAME rows on their panoramas, given each video's (width, height)."""
    upright = np.array([corners(*size) for size in sizes])[frames["video"]]
    scale = np.exp(1j * np.radians(frames["angle"])) / frames["zoom"]
    return scale[:, None] * upright + (frames["x"] + 1j * frames["y"])[:, None]

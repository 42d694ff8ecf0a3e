"""The plain records that a `Summary` is made of."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import corners

# One row a frame. `view` is -1 for a blank frame. The pose is on the panorama of its default-level scene.
FRAME = np.dtype(
    [
        *[("video", "i4"), ("frame", "i4"), ("time", "f8"), ("shot", "i4"), ("view", "i4")],
        *[("x", "f4"), ("y", "f4"), ("zoom", "f4"), ("angle", "f4")],
    ]
)
POSE = ["x", "y", "zoom", "angle"]


class Recording(NamedTuple):
    """One source video."""

    name: str
    path: str  # absolute; empty for frames that were in memory
    size: tuple[int, int]  # width and height, as displayed and after any crop
    fps: float  # nominal
    losses: tuple[str, ...] = ()  # what could not be read
    crop: tuple[int, int, int, int] | None = None  # x, y, width and height of the part that was read


class Preview(NamedTuple):
    """A small picture of one whole frame."""

    row: int  # of `Summary.frames`
    jpeg: bytes


def outlines(frames: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(frames, 4) corners x + iy of FRAME rows on their panoramas, given each video's (width, height)."""
    upright = np.array([corners(*size) for size in sizes])[frames["video"]]
    scale = np.exp(1j * np.radians(frames["angle"])) / frames["zoom"]
    return scale[:, None] * upright + (frames["x"] + 1j * frames["y"])[:, None]

"""What the first pass leaves behind: views, the links between them, and where every frame lies."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.scenes.canvas import Canvas

BLANK = -1  # the view and scene of a frame that shows nothing
_STEPS = 24  # of a kept frame's int8 features, to one standard deviation

# One row a frame. `run` changes at every shot and swipe. The pose is on the view, in model pixels.
FRAME_ROW = np.dtype(
    [("time", "f8"), ("shot", "i4"), ("run", "i4"), ("view", "i4"), ("scale", "c8"), ("shift", "c8")]
)


class KeptFrame(NamedTuple):
    """One of the few small frames that a view keeps for batch EM."""

    frame: int
    planes: np.ndarray  # (1 + channels, h, w) int8: which pixels are visible, then the features

    @classmethod
    def of(cls, frame: int, canvas: Canvas) -> "KeptFrame":
        return cls(frame, np.clip(np.rint(canvas.sums[:-1] * _STEPS), -127, 127).astype(np.int8))

    def canvas(self) -> Canvas:
        planes = self.planes * np.float32(1 / _STEPS)
        return Canvas.of_frame(planes[1:], planes[0])


@dataclass(slots=True)
class View:
    """A first-pass cluster: frames that show nearly the same thing, with axes centred on the first."""

    canvas: Canvas
    frame_size: complex  # width + height * 1j of its frames, in model pixels
    descriptor: np.ndarray  # the mean over its kept frames
    kept: list[KeptFrame] = field(default_factory=list)


class Link(NamedTuple):
    """A reason to merge two views: `second` lies at `pose` on `first`, and saying so saves `nats`."""

    first: int
    second: int
    pose: Pose
    nats: float


@dataclass(slots=True)
class FirstPass:
    """The sufficient statistics of a stretch of video. Those of several stretches can be joined."""

    frames: np.ndarray  # (frames,) FRAME_ROW
    views: list[View]
    links: list[Link]  # where the camera ran from one view into another

    def pose(self, frame: int) -> Pose:
        row = self.frames[frame]
        return Pose(complex(row["scale"]), complex(row["shift"]))

    @classmethod
    def join(cls, parts: list["FirstPass"]) -> "FirstPass":
        """One after another, with frames, shots, runs and views numbered throughout."""
        tables, views, links = list[np.ndarray](), list[View](), list[Link]()
        start = 0
        for part in parts:
            table, offset = part.frames.copy(), len(views)
            table["view"] += np.where(table["view"] == BLANK, 0, offset)
            for column in ("shot", "run"):
                table[column] += tables[-1][column][-1] + 1 if tables else 0
            links += [Link(link.first + offset, link.second + offset, *link[2:]) for link in part.links]
            for view in part.views:
                kept = [KeptFrame(frame + start, planes) for frame, planes in view.kept]
                views.append(View(view.canvas, view.frame_size, view.descriptor, kept))
            tables.append(table)
            start += len(table)
        return cls(np.concatenate(tables), views, links)

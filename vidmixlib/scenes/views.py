"""What the first pass leaves behind: views, the links between them, and where every frame lies."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose, centre, corners
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.shots.marking import MARK

BLANK = -1  # the view and scene of a frame that shows nothing
CONTINUITY_NATS = 15.0  # the prior log odds that frames a moment apart, with no cut between, show one place
_STEPS = 24  # of a packed value, to 1
_MOST_FRAMES = 5  # a packed count stops here, so that a long stay cannot outvote all others

# One row a frame. The pose is on the view, in model pixels. `sharpness` is as in `Summary`.
FRAME_ROW = np.dtype(
    [("time", "f8"), *MARK.descr, ("view", "i4"), ("scale", "c8"), ("shift", "c8"), ("sharpness", "u1")]
)


class Packed(NamedTuple):
    """A canvas in a quarter of the memory."""

    planes: np.ndarray  # (channels + 2, h, w) int8: count, means and standard deviation
    origin: complex

    @classmethod
    def of(cls, canvas: Canvas) -> "Packed":
        planes = canvas.sums / np.maximum(canvas.count, 1e-6)
        planes[0] = np.minimum(canvas.count, _MOST_FRAMES)
        planes[-1] -= np.einsum("chw,chw->hw", planes[1:-1], planes[1:-1]) / (len(planes) - 2)
        planes[-1] = np.sqrt(np.maximum(planes[-1], 0))
        return cls(np.rint(planes * _STEPS).clip(-127, 127).astype(np.int8), canvas.origin)

    def canvas(self) -> Canvas:
        planes = self.planes * np.float32(1 / _STEPS)
        return Canvas(Canvas.of_gaussian(planes[1:-1], planes[-1] ** 2, planes[0]).sums, self.origin)

    def corners(self) -> np.ndarray:
        shape = self.planes.shape
        return self.origin + centre(shape) + corners(shape[2] - 1, shape[1] - 1)


class View(NamedTuple):
    """A first-pass cluster: frames that show nearly the same thing, with axes centred on the first."""

    statistics: Packed
    frame_size: complex  # width + height * 1j of its frames, in model pixels
    descriptor: np.ndarray  # the mean over a few of its frames
    colours: np.ndarray  # likewise


class Link(NamedTuple):
    """A reason to merge two views: `second` lies at `pose` on `first`, and saying so saves `nats`."""

    first: int
    second: int
    pose: Pose
    nats: float


class FirstPass(NamedTuple):
    """The sufficient statistics of a stretch of video. Those of several stretches can be joined."""

    frames: np.ndarray  # (frames,) FRAME_ROW
    views: list[View]
    links: list[Link]  # where the camera ran from one view into another

    def pose(self, frame: int) -> Pose:
        row = self.frames[frame]
        return Pose(complex(row["scale"]), complex(row["shift"]))

    def seconds(self) -> np.ndarray:
        """(frames,) for how long each is on screen; 0 unless it is steady."""
        frames = self.frames
        lengths = np.diff(frames["time"], append=-np.inf)
        last = lengths <= 0  # of its video
        lengths[last] = np.median(lengths[~last]) if not last.all() else 1
        return lengths * frames["steady"]

    @classmethod
    def join(cls, parts: list["FirstPass"]) -> "FirstPass":
        """One after another, with views numbered throughout. A run may go on from one into the next."""
        tables, views, links = list[np.ndarray](), list[View](), list[Link]()
        for before, part in zip([None, *parts], parts, strict=False):
            table, offset = part.frames.copy(), len(views)
            table["view"] += np.where(table["view"] == BLANK, 0, offset)
            if before and not table["breaks"][0]:
                ends = int(tables[-1]["view"][-1]), int(table["view"][0])
                if BLANK not in ends:
                    links.append(Link(*ends, before.pose(-1) @ part.pose(0).inverse(), CONTINUITY_NATS))
            links += [Link(link.first + offset, link.second + offset, *link[2:]) for link in part.links]
            views += part.views
            tables.append(table)
        return cls(np.concatenate(tables), views, links)

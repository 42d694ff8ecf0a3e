"""What the first pass leaves behind: views, the links between them, and where every frame lies."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose, centre, corners
from vidmixlib.scenes.canvas import Canvas

BLANK = -1  # the view and scene of a frame that shows nothing
CONTINUITY_NATS = 40.0  # the prior log odds that views joined by an unbroken run are one place
_STEPS = 24  # of a packed value, to 1

# One row a frame. `run` changes at every shot and swipe. The pose is on the view, in model pixels.
FRAME_ROW = np.dtype(
    [
        ("time", "f8"),
        ("shot", "i4"),
        ("run", "i4"),
        ("view", "i4"),
        ("steady", "?"),
        ("scale", "c8"),
        ("shift", "c8"),
    ]
)


class Packed(NamedTuple):
    """A canvas in a quarter of the memory. Counts stop at five, so a long stay cannot outvote all others."""

    read: Callable[[], bytes]  # int8 planes of count, means and variance, which may be kept on disk
    shape: tuple[int, ...]  # (channels + 2, h, w)
    origin: complex

    @classmethod
    def of(cls, canvas: Canvas) -> "Packed":
        planes = canvas.sums / np.maximum(canvas.count, 1e-6)
        planes[0] = np.minimum(canvas.count, 5)
        planes[-1] -= np.einsum("chw,chw->hw", planes[1:-1], planes[1:-1]) / (len(planes) - 2)
        data = np.rint(planes * _STEPS).clip(-127, 127).astype(np.int8).tobytes()
        return cls(partial(bytes, data), planes.shape, canvas.origin)

    def canvas(self) -> Canvas:
        planes = np.frombuffer(self.read(), np.int8).reshape(self.shape) * np.float32(1 / _STEPS)
        return Canvas(Canvas.of_gaussian(planes[1:-1], planes[-1], planes[0]).sums, self.origin)

    def corners(self) -> np.ndarray:
        return self.origin + centre(self.shape) + corners(self.shape[2] - 1, self.shape[1] - 1)


class KeptFrame(NamedTuple):
    """One of the few small frames that a view keeps for batch EM."""

    statistics: Packed
    descriptor: np.ndarray


class View(NamedTuple):
    """A first-pass cluster: frames that show nearly the same thing, with axes centred on the first."""

    statistics: Packed
    frame_size: complex  # width + height * 1j of its frames, in model pixels
    descriptor: np.ndarray  # the mean over its kept frames
    kept: dict[int, KeptFrame]  # by frame number


class Link(NamedTuple):
    """A reason to merge two views: `second` lies at `pose` on `first`, and saying so saves `nats`."""

    first: int
    second: int
    pose: Pose
    nats: float


class Opening(NamedTuple):
    """How a stretch that begins in the middle of a shot follows on from the frame before it."""

    same_run: bool
    step: complex  # the camera's shift


class FirstPass(NamedTuple):
    """The sufficient statistics of a stretch of video. Those of several stretches can be joined."""

    frames: np.ndarray  # (frames,) FRAME_ROW
    views: list[View]
    links: list[Link]  # where the camera ran from one view into another
    opening: Opening | None = None

    def pose(self, frame: int) -> Pose:
        row = self.frames[frame]
        return Pose(complex(row["scale"]), complex(row["shift"]))

    @classmethod
    def join(cls, parts: list["FirstPass"]) -> "FirstPass":
        """One after another, with frames, shots, runs and views numbered throughout."""
        tables, views, links = list[np.ndarray](), list[View](), list[Link]()
        start = 0
        for before, part in zip([None, *parts], parts, strict=False):
            table, offset = part.frames.copy(), len(views)
            table["view"] += np.where(table["view"] == BLANK, 0, offset)
            if before:
                same_run = part.opening is not None and part.opening.same_run
                table["shot"] += tables[-1]["shot"][-1] + (part.opening is None)
                table["run"] += tables[-1]["run"][-1] + (not same_run)
                ends = int(tables[-1]["view"][-1]), int(table["view"][0])
                if part.opening and same_run and BLANK not in ends:
                    pose = before.pose(-1) @ Pose(1, part.opening.step) @ part.pose(0).inverse()
                    links.append(Link(*ends, pose, CONTINUITY_NATS))
            links += [Link(link.first + offset, link.second + offset, *link[2:]) for link in part.links]
            for view in part.views:
                views.append(view._replace(kept={frame + start: kept for frame, kept in view.kept.items()}))
            tables.append(table)
            start += len(table)
        return cls(np.concatenate(tables), views, links)

"""Online EM: one streaming pass that gives every frame a view and a pose, and starts views as needed."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.frames.descriptors import LENGTH
from vidmixlib.frames.features import raw_pixels
from vidmixlib.frames.observations import Observation, Role
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import naming_cost, saved_nats
from vidmixlib.scenes.inference import score_shifts
from vidmixlib.scenes.refinement import Fit, refine
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import (
    BLANK,
    CONTINUITY_NATS,
    FRAME_ROW,
    FirstPass,
    KeptFrame,
    Link,
    Opening,
    Packed,
    View,
)

_REACH, _ZOOM_REACH = 0.32, 0.15  # how far a view's frames may stray from its first: in frames, and log zoom
_SHORTEST_STAY = 6  # frames; without it, water or a crowd would start a view on every frame
_LEARN_GAP = 4  # frames; neighbours in time are nearly copies, and would make a view too sure
_FOLLOWED = 0.25  # a frame whose `change` is less can be placed by the camera's shift alone
_KEEP_GAP, _MOST_KEPT = 8, 12  # frames between those kept for batch EM, and the most that a view keeps
_RECALLED, _RECALL_LIKENESS = 2, 0.95  # earlier views tried for a frame, if their descriptors are this alike


class Placement(NamedTuple):
    """Where a frame went. `score` is the log likelihood ratio that the view it was in before gave it.

    It is NaN for a frame that opens a run, or that was placed by the camera's shift alone.
    """

    view: int
    pose: Pose
    score: float


@dataclass(slots=True)
class OpenView:
    """A view that may still learn. `finish` packs it into a `View`."""

    canvas: Canvas
    frame_size: complex
    descriptor: np.ndarray
    kept: dict[int, KeptFrame] = field(default_factory=dict)

    @property
    def last_kept(self) -> int:
        return next(reversed(self.kept))


class OnlineEM:
    """Feed it a video's marked observations in order, then call `finish`."""

    def __init__(self, settings: Settings | None = None, continues: bool = False) -> None:
        """`continues` says that the first frame to come is not the video's first."""
        self._continues = continues
        self._opening: Opening | None = None
        self.views: list[OpenView] = []
        self._settings = settings or Settings()
        self._links: list[Link] = []
        self._table, self._count = np.zeros(1024, FRAME_ROW), 0
        self._descriptors = np.zeros((64, LENGTH), np.float32)  # of the views, for recall
        self._shot = self._run = -1
        self._view, self._pose = BLANK, Pose()
        self._entered = self._learnt = self._tracked = 0  # frame numbers
        self._latest: tuple[int, Observation, Canvas] | None = None  # the current view's last steady frame
        self._unplaced: list[tuple[int, Observation]] = []  # passing frames, waiting for a steady one

    def add(self, observation: Observation) -> Placement:
        """Place one frame. A passing frame that opens a run has no view until a steady one follows."""
        frame = self._count
        if frame == 0 and self._continues and not observation.starts_shot:
            self._opening = Opening(not observation.breaks_continuity, observation.step)
        if frame == 0 or observation.breaks_continuity or observation.role is Role.BLANK:
            self._end_run()
        self._shot += frame == 0 or observation.starts_shot
        self._run += frame == 0 or observation.breaks_continuity
        score = math.nan
        if frame == len(self._table):
            self._table = np.resize(self._table, 2 * frame)
        steady = observation.role is Role.STEADY
        if steady and (self._view == BLANK or self._is_due(frame, observation)):
            score = self._place(frame, observation)
        elif self._view != BLANK:
            self._pose @= Pose(1, observation.step)
        elif observation.role is Role.PASSING:
            self._unplaced.append((frame, observation))
        self._table[frame] = (
            observation.glimpse.time,
            self._shot,
            self._run,
            self._view,
            steady,
            *self._pose,
        )
        self._count += 1
        return Placement(self._view, self._pose, score)

    def finish(self) -> FirstPass:
        self._end_run()
        views = [
            View(Packed.of(view.canvas), view.frame_size, view.descriptor, view.kept) for view in self.views
        ]
        return FirstPass(self._table[: self._count].copy(), views, self._links, self._opening)

    def _is_due(self, frame: int, observation: Observation) -> bool:
        """Whether to fit the frame to the view. Those between two that are fitted share the correction."""
        return not observation.guessed and (
            frame - self._tracked >= _LEARN_GAP
            or observation.change > _FOLLOWED
            or observation.glimpse.picture is not None
        )

    def _spread(self, frame: int, correction: Pose) -> None:
        rows = self._table[self._tracked + 1 : frame]
        share = np.arange(1, len(rows) + 1) / (len(rows) + 1)
        rows["shift"] += share * correction.shift * rows["scale"]
        rows["scale"] *= 1 + share * (correction.scale - 1)
        self._tracked = frame

    def _place(self, frame: int, observation: Observation) -> float:
        raw = self._settings.features == "raw"
        patch = Canvas.of_frame(
            raw_pixels(observation.pixels) if raw else observation.features, observation.visible
        )
        if self._view == BLANK:
            self._enter(frame, observation, patch)
            self._place_waiting(observation)
            return math.nan
        view, threshold = self.views[self._view], self._settings.threshold
        predicted = self._pose @ Pose(1, observation.step)
        fit = self._track(view.canvas, patch, predicted)
        self._spread(frame, predicted.inverse() @ fit.pose)
        unexplained = fit.score < threshold and frame - self._entered >= _SHORTEST_STAY
        if unexplained or not _within_reach(view, fit.pose):
            previous = self._view
            self._enter(frame, observation, patch)
            self._links.append(Link(previous, self._view, fit.pose @ self._pose.inverse(), CONTINUITY_NATS))
            return fit.score
        self._pose, self._latest = fit.pose, (frame, observation, patch)
        if frame - self._learnt >= _LEARN_GAP or fit.score < threshold + 0.2:
            view.canvas.add(patch, fit.pose)
            self._learnt = frame
        if frame - view.last_kept >= max(_KEEP_GAP, (frame - self._entered) // (_MOST_KEPT // 2)):
            self._keep_latest()
        return fit.score

    def _track(self, canvas: Canvas, patch: Canvas, predicted: Pose) -> Fit:
        """Climb from where the frame should be. If that fails, a jolt may have been mismeasured: search."""
        fit = refine(canvas, patch, predicted, iterations=3)
        if fit.score < self._settings.threshold / 2:
            found = refine(canvas, patch, score_shifts(canvas, patch).best())
            if found.score > self._settings.threshold and _is_convincing(canvas, patch, found.pose, 1):
                return found
        return fit

    def _enter(self, frame: int, observation: Observation, patch: Canvas) -> None:
        """Move to an earlier view that explains the frame, or else to a new one."""
        self._leave_view()
        descriptor = observation.descriptor()
        if recalled := self._recall(descriptor, patch):
            self._view, self._pose = recalled
            self.views[self._view].canvas.add(patch, self._pose)
        else:
            self._view, self._pose = len(self.views), Pose()
            self.views.append(OpenView(patch.copy(), complex(*patch.shape[::-1]), descriptor))
            if self._view == len(self._descriptors):
                self._descriptors = np.resize(self._descriptors, (2 * self._view, LENGTH))
        self._entered = self._learnt = self._tracked = frame
        self._latest = (frame, observation, patch)
        self._keep_latest()

    def _recall(self, descriptor: np.ndarray, patch: Canvas) -> tuple[int, Pose] | None:
        likeness = np.einsum("vd,d->v", self._descriptors[: len(self.views)], descriptor) / 3
        if self._view != BLANK:
            likeness[self._view] = 0
        for index in np.argsort(-likeness, kind="stable")[:_RECALLED].tolist():
            if likeness[index] > _RECALL_LIKENESS:
                view = self.views[index]
                pose, score, _ = refine(view.canvas, patch, score_shifts(view.canvas, patch).best())
                if (
                    score > self._settings.threshold + 0.1
                    and _within_reach(view, pose, 0.8)
                    and _is_convincing(view.canvas, patch, pose, len(self.views))
                ):
                    return index, pose
        return None

    def _keep_latest(self) -> None:
        assert self._latest
        frame, observation, patch = self._latest
        view = self.views[self._view]
        descriptor = observation.descriptor()
        view.descriptor += (descriptor - view.descriptor) / (len(view.kept) + 1)
        self._descriptors[self._view] = view.descriptor
        view.kept[frame] = KeptFrame(Packed.of(patch), descriptor)
        if len(view.kept) > _MOST_KEPT:  # drop the one whose neighbours are closest in time
            frames = np.array(list(view.kept))
            del view.kept[int(frames[1 + np.argmin(frames[2:] - frames[:-2])])]

    def _leave_view(self) -> None:
        if self._latest and self._latest[0] > self.views[self._view].last_kept + 2:
            self._keep_latest()
        self._latest = None

    def _end_run(self) -> None:
        if self._unplaced:  # the run had no steady frame, so its middle frame must serve
            middle = len(self._unplaced) // 2
            self._unplaced, ((frame, observation), *later) = self._unplaced[:middle], self._unplaced[middle:]
            self._place(frame, observation)
            self._assign(frame, self._pose)
            for frame, observation in later:
                self._pose @= Pose(1, observation.step)
                self._assign(frame, self._pose)
        self._leave_view()
        self._view, self._pose = BLANK, Pose()

    def _place_waiting(self, following: Observation) -> None:
        """Reckon backwards from the first steady frame of a run to the passing frames before it."""
        pose = self._pose
        while self._unplaced:
            pose @= Pose(1, -following.step)
            frame, following = self._unplaced.pop()
            self._assign(frame, pose)

    def _assign(self, frame: int, pose: Pose) -> None:
        row = self._table[frame]
        row["view"], row["scale"], row["shift"] = self._view, pose.scale, pose.shift


def _within_reach(view: OpenView, pose: Pose, share: float = 1.0) -> bool:
    offset = max(abs(pose.shift.real) / view.frame_size.real, abs(pose.shift.imag) / view.frame_size.imag)
    return offset < share * _REACH and abs(math.log(abs(pose.scale))) < share * _ZOOM_REACH


def _is_convincing(canvas: Canvas, patch: Canvas, pose: Pose, n_views: int) -> bool:
    """A high score is not enough after a search: one plain picture explains any other."""
    return saved_nats(canvas, patch, pose) > 2 * naming_cost(n_views)

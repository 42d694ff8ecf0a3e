"""Online EM: one streaming pass that gives every frame a view and a pose, and starts views as needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.frames.blocks import Block
from vidmixlib.frames.descriptors import LENGTH, colour_histogram, describe
from vidmixlib.frames.features import raw_pixels, shrunk_ycc
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import naming_cost, same_place_nats, saved_nats
from vidmixlib.scenes.inference import score_shifts
from vidmixlib.scenes.refinement import Fit, refine
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import BLANK, CONTINUITY_NATS, FRAME_ROW, FirstPass, Link, Packed, View
from vidmixlib.shots.marking import MARK, NOTHING

_REACH, _ZOOM_REACH = 0.32, 0.15  # how far a view's frames may stray from its first: in frames, and log zoom
_SHORTEST_STAY = 0.22  # seconds; without it, water or a crowd would start a view on every frame
_FIT_GAP = 0.15  # seconds; neighbours in time are nearly copies, and would make a view too sure
_UNSURE, _SLIP = 0.2, 0.1  # a calm picture waits until this much is unexplained, a pixel's move counting so
_MOMENT = 0.7  # seconds; frames further apart, as in a time lapse, may show anything
_FOLLOWED = 0.25  # a sample that leaves less unexplained can be placed by the camera's shift alone
_RECALLED, _RECALL_LIKENESS = 2, 0.95  # earlier views tried for a frame, if their descriptors are this alike


class Placement(NamedTuple):
    """A sample that was fitted to a view."""

    block: Block
    sample: int
    view: int
    pose: Pose


@dataclass(slots=True)
class _OpenView:
    """A view that may still learn."""

    canvas: Canvas
    frame_size: complex
    descriptor: np.ndarray
    colours: np.ndarray
    learnt: int = 1  # frames


class OnlineEM:
    """Feed it a video's marked blocks in order, then call `finish`."""

    def __init__(
        self, settings: Settings | None = None, watch: Callable[[Placement], None] | None = None
    ) -> None:
        """`watch` is told of each sample that is fitted."""
        self._settings, self._watch = settings or Settings(), watch
        self._views: list[_OpenView] = []
        self._links: list[Link] = []
        self._descriptors = np.zeros((64, LENGTH), np.float32)  # of the views, for recall
        self._marks: list[np.ndarray] = []  # of each block
        self._framings = [np.zeros((0, 2), complex)]
        self._times: list[list[float]] = []  # of each sample's frames, its own last
        self._shifts: list[complex] = []  # of each sample
        self._placed: list[tuple[int, Pose]] = []  # each sample's view and pose
        self._view, self._pose = BLANK, Pose()
        self._entered = self._fitted_at = -math.inf  # seconds
        self._unsure = 0.0  # the change that has gathered since
        self._unfitted = 0  # samples since the last one fitted
        self._stand_in: tuple[Block, int] | None = None  # the last sample of a run with no steady one yet

    def add(self, block: Block, marks: np.ndarray) -> None:
        """Place each sample. Those between two that are fitted move by the camera's shift."""
        self._marks.append(marks)
        self._framings.append(block.framings)
        hard = (block.unexplained > _FOLLOWED).tolist()
        doubts = (block.unexplained + _SLIP * np.abs(block.shifts)).tolist()
        columns = block.times.tolist(), block.shifts.tolist(), marks[["breaks", "steady", "blank"]].tolist()
        for sample, (time, shift, (breaks, steady, blank)) in enumerate(zip(*columns, strict=True)):
            if breaks or blank:
                self._end_run()
            self._times.append([*block.passed[sample], time])
            self._shifts.append(0j if breaks else shift)
            self._pose @= Pose(1, shift)
            self._unsure += doubts[sample]
            overdue = time - self._fitted_at >= _FIT_GAP and self._unsure > _UNSURE
            due = self._view == BLANK or overdue or hard[sample]
            if steady and (due or block.pictures[sample] is not None):
                self._fit(block, sample)
            else:
                self._placed.append((self._view, self._pose))
                self._unfitted += not blank
                self._stand_in = (block, sample) if self._view == BLANK and not blank else None

    def finish(self) -> FirstPass:
        """A frame that was passed over is placed on the way to the next sample."""
        self._end_run()
        views = [View(Packed.of(v.canvas), v.frame_size, v.descriptor, v.colours) for v in self._views]
        gaps = np.array([len(times) for times in self._times], int)
        samples = np.repeat(np.arange(len(gaps)), gaps)
        early = np.cumsum(gaps)[samples] - 1 - np.arange(len(samples))  # frames before its sample
        frames = np.zeros(len(samples), FRAME_ROW)
        frames["time"] = [time for times in self._times for time in times]
        frames[list(MARK.names or ())] = np.concatenate([np.zeros(0, MARK), *self._marks])[samples]
        frames["begins"][early < gaps[samples] - 1] = NOTHING
        frames["breaks"] &= early == gaps[samples] - 1
        view, scale, shift = (
            np.array([(v, *pose) for v, pose in self._placed], complex).reshape(-1, 3)[samples].T
        )
        stretch, offset = np.concatenate(self._framings)[samples].T
        frames["view"], frames["scale"] = view.real, scale * stretch
        frames["shift"] = shift + scale * (
            offset - np.array(self._shifts, complex)[samples] * early / gaps[samples]
        )
        return FirstPass(frames, views, self._links)

    def _fit(self, block: Block, sample: int) -> None:
        time, raw = float(block.times[sample]), self._settings.features == "raw"
        features = raw_pixels(shrunk_ycc(block.thumbnails[sample])) if raw else block.features[sample]
        patch = Canvas.of_frame(features, block.visible[sample])
        if self._view == BLANK:
            self._enter(block, sample, patch)
            self._place_waiting()
        else:
            previous, view, threshold = self._view, self._views[self._view], self._settings.threshold
            fit = self._track(view.canvas, patch)
            self._spread(fit.pose)
            unexplained = fit.score < threshold and time - self._entered >= _SHORTEST_STAY
            if unexplained or not _within_reach(view, fit.pose):
                self._enter(block, sample, patch)
                prior = CONTINUITY_NATS if time - self._fitted_at < _MOMENT else 0.0
                self._links.append(Link(previous, self._view, fit.pose @ self._pose.inverse(), prior))
            else:
                self._pose = fit.pose
                self._learn(block, sample, patch)
        self._placed.append((self._view, self._pose))
        self._fitted_at, self._unfitted, self._unsure, self._stand_in = time, 0, 0.0, None
        if self._watch:
            self._watch(Placement(block, sample, self._view, self._pose))

    def _track(self, canvas: Canvas, patch: Canvas) -> Fit:
        """Climb from where the frame should be. If that fails, a jolt may have been mismeasured: search."""
        fit = refine(canvas, patch, self._pose, iterations=3)
        if fit.score < self._settings.threshold / 2:
            found = refine(canvas, patch, score_shifts(canvas, patch).best())
            # A high score is not enough after a search: one plain picture explains any other.
            if found.score > self._settings.threshold and saved_nats(
                canvas, patch, found.pose
            ) > 2 * naming_cost(1):
                return found
        return fit

    def _spread(self, fitted: Pose) -> None:
        """The samples since the last one fitted each get a share of the correction to this one."""
        correction = self._pose.inverse() @ fitted
        for back in range(1, self._unfitted + 1):
            share, (view, pose) = 1 - back / (self._unfitted + 1), self._placed[-back]
            pose @= Pose(1 + share * (correction.scale - 1), share * correction.shift)
            self._placed[-back] = view, pose

    def _place_waiting(self) -> None:
        """Reckon backwards from the first steady sample of a run to those before it."""
        pose = self._pose
        for back in range(1, self._unfitted + 1):
            pose @= Pose(1, -self._shifts[-back])
            self._placed[-back] = self._view, pose

    def _learn(self, block: Block, sample: int, patch: Canvas) -> None:
        """The M-step. The view's histograms are averaged over its first, second, fourth, eighth... frames."""
        view = self._views[self._view]
        view.canvas.add(patch, self._pose)
        view.learnt += 1
        if view.learnt.bit_count() == 1:
            descriptor, colours = _histograms(block, sample)
            view.descriptor += (descriptor - view.descriptor) / view.learnt.bit_length()
            view.colours += (colours - view.colours) / view.learnt.bit_length()
            self._descriptors[self._view] = view.descriptor

    def _enter(self, block: Block, sample: int, patch: Canvas) -> None:
        """Move to an earlier view that explains the frame, or else to a new one."""
        descriptor, colours = _histograms(block, sample)
        if recalled := self._recall(descriptor, patch):
            self._view, self._pose = recalled
            self._learn(block, sample, patch)
        else:
            self._view, self._pose = len(self._views), Pose()
            self._views.append(_OpenView(patch, complex(*patch.shape[::-1]), descriptor, colours))
            if self._view == len(self._descriptors):
                self._descriptors = np.resize(self._descriptors, (2 * self._view, LENGTH))
            self._descriptors[self._view] = descriptor
        self._entered = float(block.times[sample])

    def _recall(self, descriptor: np.ndarray, patch: Canvas) -> tuple[int, Pose] | None:
        likeness = np.einsum("vd,d->v", self._descriptors[: len(self._views)], descriptor) / 3
        if self._view != BLANK:
            likeness[self._view] = 0
        for index in np.argsort(-likeness, kind="stable")[:_RECALLED].tolist():
            if likeness[index] > _RECALL_LIKENESS:
                view = self._views[index]
                pose, score, _ = refine(view.canvas, patch, score_shifts(view.canvas, patch).best())
                if (
                    score > self._settings.threshold + 0.1
                    and _within_reach(view, pose, 0.8)
                    and same_place_nats(view.canvas, patch, pose) > 2 * naming_cost(len(self._views))
                ):
                    return index, pose
        return None

    def _end_run(self) -> None:
        if self._stand_in:  # the run had no steady sample, so its last must serve
            self._placed.pop()
            self._unfitted -= 1
            self._fit(*self._stand_in)
        self._view, self._pose, self._unfitted = BLANK, Pose(), 0


def _histograms(block: Block, sample: int) -> tuple[np.ndarray, np.ndarray]:
    pixels, visible = shrunk_ycc(block.thumbnails[sample]), block.visible[sample].astype(np.float32)
    return describe(pixels, block.features[sample], visible), colour_histogram(pixels, visible)


def _within_reach(view: _OpenView, pose: Pose, share: float = 1.0) -> bool:
    offset = max(abs(pose.shift.real) / view.frame_size.real, abs(pose.shift.imag) / view.frame_size.imag)
    return offset < share * _REACH and abs(math.log(abs(pose.scale))) < share * _ZOOM_REACH

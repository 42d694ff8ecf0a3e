"""Batch EM on the frames that each view kept: a second look, once all of the video has been seen."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose
from vidmixlib.labels import groups
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.clusters import Clustering
from vidmixlib.scenes.inference import score_shifts
from vidmixlib.scenes.merging import Effort, Matcher, Probe
from vidmixlib.scenes.refinement import Fit, refine
from vidmixlib.scenes.views import FirstPass, Packed
from vidmixlib.threads import threaded_map

_EFFORT = Effort(each=2, per_view=0, per_miss=24)
_GAP = 12  # frames, at least, between those that are placed again
_SWEEPS = 3
_SETTLED = 0.5  # pixels; a visit that moved less is left alone in the next sweep
_EXPLAINED, _OVERLAP = 0.2, 0.4  # what a new pose must reach, in score for each pixel shared, and in overlap


def reassign(first_pass: FirstPass, clustering: Clustering, zoom_and_roll: bool = True) -> None:
    """Let the kept frames choose a cluster again, taking their own along if that shortens the description.

    Parallax and moving subjects blur a view's mean, so single frames can match where views did not.
    """
    probes = [
        Probe(index, first_pass.pose(frame), *kept)
        for index, view in enumerate(first_pass.views)
        for frame, kept in view.kept.items()
    ]
    matcher = Matcher(clustering, probes, zoom_and_roll)
    while matcher.round(_EFFORT):
        pass
    clustering.note_level("batch EM")


class _Visit(NamedTuple):
    """One run's frames in a cluster, and the current poses of those that were kept."""

    frames: np.ndarray
    poses: dict[int, Pose]


def reposition(first_pass: FirstPass, labels: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Better (frames, 2) scales and shifts, given each frame's cluster and its pose there.

    Tracking drifts, and a merge trusts one match. So each visit in turn is taken out of its cluster's
    statistics, placed on what the others saw (the E-step), and added back (the M-step).
    """
    improved = poses.copy()
    kept = {frame: held.statistics for view in first_pass.views for frame, held in view.kept.items()}

    def revisit(frames: np.ndarray) -> None:
        visits = []
        for run in np.split(frames, np.flatnonzero(np.diff(first_pass.frames["run"][frames])) + 1):
            if chosen := _spaced([frame for frame in run.tolist() if frame in kept]):
                visits.append(_Visit(run, {frame: Pose(*poses[frame].tolist()) for frame in chosen}))
        if len(visits) > 1:
            _sweep(visits, kept)
            for visit in visits:
                improved[visit.frames] = _corrected(visit, poses)

    threaded_map(revisit, groups(labels))
    return improved


def _sweep(visits: list[_Visit], kept: dict[int, Packed]) -> None:
    """Place each visit of one cluster on the others, in place, until none moves."""
    everything = [(kept[frame], pose) for visit in visits for frame, pose in visit.poses.items()]
    canvas = Canvas.covering(np.concatenate([pose(frame.corners()) for frame, pose in everything]))
    for frame, pose in everything:
        canvas.add(frame.canvas(), pose, grow=False)
    restless = sorted(visits, key=lambda visit: len(visit.poses))
    for _ in range(_SWEEPS):
        restless = [
            visit
            for visit in restless
            if _replace(canvas, {frame: kept[frame].canvas() for frame in visit.poses}, visit.poses)
            > _SETTLED
        ]


def _spaced(frames: list[int]) -> list[int]:
    chosen = frames[:1]
    for frame in frames[1:]:
        if frame - chosen[-1] >= (_GAP if frame < frames[-1] else _GAP // 2):
            chosen.append(frame)
    return chosen


def _replace(canvas: Canvas, patches: dict[int, Canvas], poses: dict[int, Pose]) -> float:
    """One visit's E and M steps, in place. Returns the farthest that a frame moved, in pixels."""
    for frame, patch in patches.items():
        canvas.add(patch, poses[frame], -1.0, grow=False)
    fits = {frame: refine(canvas, patch, poses[frame], iterations=4) for frame, patch in patches.items()}
    corrections = {frame: fit.pose @ poses[frame].inverse() for frame, fit in fits.items() if _is_good(fit)}
    for frame in fits.keys() - corrections.keys():
        if fits[frame].overlap > _OVERLAP and corrections:  # it has drifted from frames that do fit
            nearby = canvas.cropped(poses[frame](1.4 * patches[frame].corners()))
            shift = score_shifts(nearby, patches[frame].warped(poses[frame])).best()
            if _is_good(fit := refine(canvas, patches[frame], shift @ poses[frame])):
                corrections[frame] = fit.pose @ poses[frame].inverse()
    moved = 0.0
    for frame, patch in patches.items():
        if corrections:
            pose = corrections[min(corrections, key=lambda other: abs(other - frame))] @ poses[frame]
            moved = max(moved, float(np.abs(pose(patch.corners()) - poses[frame](patch.corners())).max()))
            poses[frame] = pose
        canvas.add(patch, poses[frame], grow=False)
    return moved


def _is_good(fit: Fit) -> bool:
    return fit.overlap > _OVERLAP and fit.score > _EXPLAINED * fit.overlap


def _corrected(visit: _Visit, before: np.ndarray) -> np.ndarray:
    """Carry the kept frames' corrections over to the frames between them."""
    changes = np.array([pose @ Pose(*before[frame]).inverse() for frame, pose in visit.poses.items()])
    scale, shift = (np.interp(visit.frames, list(visit.poses), column) for column in changes.T)
    return np.column_stack([scale * before[visit.frames, 0], scale * before[visit.frames, 1] + shift])

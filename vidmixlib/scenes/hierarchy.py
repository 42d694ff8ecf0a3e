"""From the first pass to every level of the hierarchy, and the pose of every frame."""

from typing import NamedTuple

import numpy as np

from vidmixlib.labels import groups
from vidmixlib.scenes.batch import reassign, reposition
from vidmixlib.scenes.clusters import Clustering, Level
from vidmixlib.scenes.grouping import coarser_levels
from vidmixlib.scenes.merging import merge_by_continuity, merge_by_matching
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import FirstPass


class Hierarchy(NamedTuple):
    """Nested levels, finest first."""

    levels: list[Level]
    default_level: int  # the one with the shortest description
    labels: np.ndarray  # (frames,) each frame's cluster at that level; -1 where it is blank
    poses: np.ndarray  # (frames, 2) complex scale and shift of each frame on that cluster, in model pixels


def build_hierarchy(first_pass: FirstPass, settings: Settings | None = None) -> Hierarchy:
    """Merge by continuity, then by matching statistics, then run batch EM on the kept frames."""
    settings, clustering = settings or Settings(), Clustering(first_pass.views)
    if first_pass.views and settings.continuity:
        merge_by_continuity(clustering, first_pass.links)
    if first_pass.views and settings.recursion:
        merge_by_matching(clustering, settings.zoom_and_roll)
        if settings.batch_em:
            reassign(first_pass, clustering, settings.zoom_and_roll)
    labels = np.append(clustering.labels(), -1)[first_pass.frames["view"]]
    poses = _frame_poses(first_pass, clustering, labels)
    if settings.batch_em:
        poses = reposition(first_pass, labels, poses)
    levels = clustering.levels
    if first_pass.views:
        descriptors = np.array([view.descriptor for view in first_pass.views])
        levels = levels + coarser_levels(levels[-1], descriptors, clustering.cost)
    return Hierarchy(levels, int(np.argmin([level.description_length for level in levels])), labels, poses)


def _frame_poses(first_pass: FirstPass, clustering: Clustering, labels: np.ndarray) -> np.ndarray:
    """(frames, 2), on axes where each cluster's usual frame is upright and about its own size."""
    table = first_pass.frames
    of_views = np.array([*(clustering.pose(view) for view in range(len(first_pass.views))), (1, 0)], complex)
    scale, shift = of_views[table["view"]].T
    poses = np.column_stack([scale * table["scale"], scale * table["shift"] + shift])
    for frames in groups(labels):
        scales = poses[frames, 0]
        size = max(np.median(np.abs(scales)), np.abs(scales).max() / 2)
        poses[frames] /= size * np.exp(1j * np.median(np.angle(scales)))
    return poses

"""From the first pass to every level of the hierarchy, and the pose of every frame."""

from typing import NamedTuple

import numpy as np

from vidmixlib.labels import groups
from vidmixlib.scenes.clusters import Clustering, Level
from vidmixlib.scenes.grouping import coarser_levels
from vidmixlib.scenes.loops import close_loops
from vidmixlib.scenes.merging import merge_by_continuity, merge_by_matching
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.splitting import absorb_fragments, split_unexplained
from vidmixlib.scenes.views import FirstPass


class Hierarchy(NamedTuple):
    """Nested levels, finest first."""

    levels: list[Level]
    default_level: int  # the scenes: where the evidence for merging ran out
    labels: np.ndarray  # (frames,) each frame's cluster at that level; -1 where it is blank
    poses: np.ndarray  # (frames, 2) complex scale and shift of each frame on that cluster, in model pixels
    claims: np.ndarray  # (views,) the order in which they should be painted, highest first


def build_hierarchy(first_pass: FirstPass, settings: Settings | None = None) -> Hierarchy:
    """Merge where there is evidence, close loops, split what one panorama cannot show, and group the rest."""
    settings, clustering = settings or Settings(), Clustering(first_pass)
    if first_pass.views and settings.continuity:
        merge_by_continuity(clustering, first_pass.links)
    if first_pass.views and settings.recursion:
        merge_by_matching(clustering, first_pass.links if settings.continuity else [], settings.zoom_and_roll)
    if settings.close_loops:
        close_loops(clustering)
    if settings.splitting:
        split_unexplained(clustering)
    totals = np.bincount(clustering.labels(), clustering.seconds)[clustering.labels()]
    if settings.continuity:
        absorb_fragments(clustering, first_pass.links)
    levels = clustering.finish()
    labels = np.append(levels[-1].labels, -1)[first_pass.frames["view"]]
    groups_above = coarser_levels(levels[-1], clustering) if first_pass.views else []
    claims = np.lexsort([-np.arange(len(totals)), clustering.seconds, totals]).argsort()
    return Hierarchy(
        levels + groups_above, len(levels) - 1, labels, _frame_poses(first_pass, clustering, labels), claims
    )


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

"""A summary's arrays and panoramas, remade to agree with each frame's corrected scene and shot."""

from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.labels import groups, numbered
from vidmixlib.panoramas.layout import Panorama, Part, box_round, compose, extent, side_by_side
from vidmixlib.storage import jpeg
from vidmixlib.summary.records import POSE

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_MOST_PREVIEWS = 24  # compared with one panorama
_ALIKE = 0.7  # correlation of a preview with the panorama at its pose; a passer-by leaves more than this


def corrected(found: "Summary", labels: np.ndarray, begins: np.ndarray) -> "Summary":
    """`labels` and `begins` are (frames,): any numbering of the scenes, and whether a shot begins."""
    frames, transitions = found.frames.copy(), found.transitions
    frames["shot"] = np.cumsum(begins) - 1
    if transitions is not None:
        transitions = transitions[begins[transitions["row"]]]
    summary = replace(found, frames=frames, transitions=transitions)
    if np.array_equal(labels, before := found.labels()):
        return summary

    # A view that has lost a visit becomes two. Its parts split with it, and a scene joins its first group.
    shown = np.flatnonzero(labels >= 0)
    keys = frames["view"][shown].astype(np.int64) * (labels.max() + 1) + labels[shown]
    _, firsts, views = np.unique(keys, return_index=True, return_inverse=True)
    frames["view"][shown], firsts = np.argsort(np.argsort(firsts))[views], shown[np.sort(firsts)]
    old, scenes = found.hierarchy[:, found.frames["view"][firsts]], numbered(labels[firsts].tolist())
    leaders = np.unique(scenes, return_index=True)[1][scenes]  # each view's scene's first view
    parts = [numbered(list(zip(level, scenes, strict=True))) for level in old[: found.default_level]]
    coarser = [numbered(level[leaders].tolist()) for level in old[found.default_level + 1 :]]
    summary.hierarchy = np.array([*parts, scenes, *coarser])
    summary.panoramas = [_panorama(found, rows, before[rows], frames) for rows in groups(summary.labels())]
    return summary


def _panorama(found: "Summary", rows: np.ndarray, origins: np.ndarray, frames: np.ndarray) -> Panorama:
    """Rows of several found scenes share no alignment, and so lie side by side. Moves `frames` to match."""
    shares = [(scene, rows[origins == scene]) for scene in np.unique(origins).tolist()]
    boxes, pictures = zip(*(_share(found, *share) for share in shares), strict=True)
    parts = side_by_side(range(len(pictures)), pictures)
    for part in parts:
        own, box = shares[part.scene][1], boxes[part.scene]
        frames["x"][own] += part.x - box.left
        frames["y"][own] += part.y - box.top
    return pictures[0] if len(parts) == 1 else Panorama(jpeg.encode(compose(parts, pictures)), *extent(parts))


def _share(found: "Summary", scene: int, rows: np.ndarray) -> tuple[Part, Panorama]:
    """The box that some of a scene's frames saw. Their previews cover what it shows of other frames."""
    whole = found.panoramas[scene]
    if len(rows) == len(found.scenes()[scene].rows):
        return Part(scene, 0, 0, whole.width, whole.height), whole
    box = box_round(found.outlines[rows], scene, whole)
    picture = compose([box], found.panoramas)
    scale = picture.shape[1] / box.width
    own = np.flatnonzero(np.isin([preview.row for preview in found.previews], rows))
    for row, encoded in (found.previews[index] for index in own[:: len(own) // _MOST_PREVIEWS + 1]):
        preview, frame = jpeg.decode(encoded), found.frames[row]
        enlarged = Pose(found.videos[frame["video"]].size[0] / preview.shape[1]) @ Pose(
            1, -centre(preview.shape[:2])
        )
        on_box = Pose(scale, -scale * complex(box.left, box.top) - 0.5 - 0.5j)
        matrix = (on_box @ Pose.of(*frame[POSE].tolist()) @ enlarged).matrix()
        there = cv2.warpAffine(
            picture, matrix, preview.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        if cv2.matchTemplate(there, preview, cv2.TM_CCOEFF_NORMED).item() < _ALIKE:
            cv2.warpAffine(
                preview, matrix, picture.shape[1::-1], picture, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
            )
    return box, Panorama(jpeg.encode(picture), box.width, box.height)

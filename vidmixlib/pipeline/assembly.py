"""The reduce step: from the pieces of every video to one `Summary`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose, bounds
from vidmixlib.frames.features import model_size
from vidmixlib.frames.sampling import picture_size
from vidmixlib.labels import groups
from vidmixlib.panoramas.layout import Panorama
from vidmixlib.panoramas.painting import Placed, paint
from vidmixlib.pipeline.spill import Shelved
from vidmixlib.scenes.hierarchy import Hierarchy, build_hierarchy
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import FirstPass
from vidmixlib.summary.records import FRAME, Preview, Recording, outlines
from vidmixlib.summary.result import Summary
from vidmixlib.threads import threaded_map

_MOST_PREVIEWS = 1200
_MOST_CANDIDATES = 400  # pictures for one panorama


class Reading(NamedTuple):
    """One video, read."""

    recording: Recording
    first_frame: int
    pieces: list[Shelved]


def assemble(readings: Sequence[Reading], settings: Settings) -> Summary:
    """Merge the statistics of all pieces into one hierarchy, and paint its scenes."""
    pieces = [piece for reading in readings for piece in reading.pieces]
    first_pass = FirstPass.join([piece.first_pass for piece in pieces])
    hierarchy = build_hierarchy(first_pass, settings)
    videos = [reading.recording for reading in readings]
    frames, sizes = _frame_rows(readings, first_pass, hierarchy)

    pictures, previews, start = {}, {}, 0
    for piece in pieces:
        pictures.update({start + frame: picture for frame, picture in piece.pictures.items()})
        previews.update({start + frame: preview for frame, preview in piece.previews.items()})
        start += len(piece.first_pass.frames)

    def panorama(rows: np.ndarray, size: complex) -> Panorama:
        pictured = [row for row in rows.tolist() if row in pictures]
        candidates = []
        for row in pictured[:: len(pictured) // _MOST_CANDIDATES + 1]:
            video, *_, x, y, zoom, angle = frames[row].tolist()
            pose, run = Pose.of(x, y, zoom, angle), int(first_pass.frames["run"][row])
            candidates.append(Placed(*pictures[row], videos[video].size, pose, run))
        source = videos[_commonest(frames["video"][rows])].size
        return paint(candidates, size.real, size.imag, picture_size(source)[0] / source[0])

    return Summary(
        videos,
        frames,
        np.array([level.labels for level in hierarchy.levels]),
        hierarchy.default_level,
        threaded_map(panorama, groups(hierarchy.labels), sizes),
        [
            Preview(row, previews[row]())
            for row in _thinned(np.array(sorted(previews), int), hierarchy.labels)
        ],
        np.array([level.description_length for level in hierarchy.levels]),
    )


def _frame_rows(
    readings: Sequence[Reading], first_pass: FirstPass, hierarchy: Hierarchy
) -> tuple[np.ndarray, list[complex]]:
    """The FRAME rows, with poses in source pixels from each panorama's corner; and each panorama's size."""
    counts = [sum(len(piece.first_pass.frames) for piece in reading.pieces) for reading in readings]
    frames = np.zeros(sum(counts), FRAME)
    frames["video"] = np.repeat(np.arange(len(counts)), counts)
    frames["frame"] = np.concatenate(
        [r.first_frame + np.arange(n) for r, n in zip(readings, counts, strict=True)]
    )
    for column in ("time", "shot", "view"):
        frames[column] = first_pass.frames[column]
    frames["zoom"] = 1

    video_sizes = np.array([reading.recording.size for reading in readings])
    strides = np.array([size[0] / model_size(size)[0] for size in video_sizes.tolist()])  # source pixels
    sizes = []
    for rows in groups(hierarchy.labels):
        scene, (scale, shift) = frames[rows], hierarchy.poses[rows].T
        stride = strides[_commonest(scene["video"])]
        scene["zoom"] = strides[scene["video"]] / (stride * np.abs(scale))
        scene["angle"] = np.angle(scale, deg=True)
        scene["x"], scene["y"] = stride * shift.real, stride * shift.imag
        steady = first_pass.frames["steady"][rows]  # a swipe runs off the panorama
        low, high = bounds(outlines(scene[steady] if steady.any() else scene, video_sizes))
        scene["x"] -= low.real
        scene["y"] -= low.imag
        frames[rows] = scene
        sizes.append(high - low)
    return frames, sizes


def _commonest(numbers: np.ndarray) -> int:
    return int(np.bincount(numbers).argmax())


def _thinned(rows: np.ndarray, labels: np.ndarray) -> list[int]:
    """A bounded choice of previews: one for each scene, and the rest evenly spread."""
    if len(rows) <= _MOST_PREVIEWS:
        return rows.tolist()
    each_scene = [own[len(own) // 2] for own in groups(labels[rows]) if len(own)]
    spread = np.linspace(0, len(rows) - 1, max(_MOST_PREVIEWS - len(each_scene), _MOST_PREVIEWS // 4))
    return rows[np.union1d(each_scene, spread).astype(int)].tolist()

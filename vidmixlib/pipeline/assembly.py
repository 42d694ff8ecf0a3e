"""The reduce step: from the pieces of every video to one `Summary`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose, bounds
from vidmixlib.frames.features import model_size
from vidmixlib.frames.sampling import picture_size
from vidmixlib.labels import groups
from vidmixlib.panoramas.layout import Panorama
from vidmixlib.panoramas.painting import paint
from vidmixlib.panoramas.placed import Placed
from vidmixlib.pipeline.pieces import Piece
from vidmixlib.pipeline.spill import Spill
from vidmixlib.scenes.hierarchy import Hierarchy, build_hierarchy
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import FirstPass
from vidmixlib.shots.marking import CUT, NOTHING
from vidmixlib.storage import jpeg
from vidmixlib.summary.previews import thinned
from vidmixlib.summary.records import FRAME, TRANSITION, Preview, Recording, outlines
from vidmixlib.summary.result import Summary
from vidmixlib.threads import threaded_map

_MOST_PREVIEWS, _SPARE_PREVIEWS = 1200, 300  # in all; or so many beyond one for each scene
_MOST_CANDIDATES = 400  # pictures for one panorama


class Reading(NamedTuple):
    """One video, read."""

    recording: Recording
    first_frame: int
    pieces: list[Piece]


def assemble(readings: Sequence[Reading], settings: Settings, spill: Spill) -> Summary:
    """Merge the statistics of all pieces into one hierarchy, and paint its scenes."""
    pieces = [piece for reading in readings for piece in reading.pieces]
    for reading in readings:
        reading.pieces[0].first_pass.frames[["begins", "breaks"]][0] = CUT, True
    first_pass = FirstPass.join([piece.first_pass for piece in pieces])
    hierarchy = build_hierarchy(first_pass, settings)
    videos = [reading.recording for reading in readings]
    frames, sizes = _frame_rows(readings, first_pass, hierarchy)

    pictures, previews, start = {}, {}, 0
    for piece in pieces:
        pictures.update({start + picture.row: picture for picture in piece.pictures})
        previews.update({start + row: ticket for row, ticket in piece.previews})
        start += len(piece.first_pass.frames)

    def decoded(row: int, shrink: int = 1) -> np.ndarray:
        return jpeg.decode(spill.read(pictures[row].jpeg), shrink)

    def read(wanted: Sequence[Placed]) -> Iterator[np.ndarray]:
        return (decoded(placed.row) for placed in wanted)

    def panorama(rows: np.ndarray, size: complex) -> Panorama:
        pictured = [row for row in rows.tolist() if row in pictures]
        pictured.sort(key=lambda row: -hierarchy.claims[frames["view"][row]])
        candidates = []
        for row in pictured[:_MOST_CANDIDATES]:
            video, *_, view, x, y, zoom, angle = frames[row].tolist()
            pose, small = Pose.of(x, y, zoom, angle), partial(decoded, row, 8)
            candidates.append(Placed(row, small, pictures[row].visible, videos[video].size, pose, view))
        source = videos[_commonest(frames["video"][rows])].size
        return paint(candidates, read, size.real, size.imag, picture_size(source)[0] / source[0])

    rows = np.array(sorted(previews), int)
    budget = max(_MOST_PREVIEWS, len(sizes) + _SPARE_PREVIEWS)
    rows = rows[thinned([frames["view"][rows], hierarchy.labels[rows]], 1, budget)]
    return Summary(
        videos,
        frames,
        np.array([level.labels for level in hierarchy.levels]),
        hierarchy.default_level,
        threaded_map(panorama, groups(hierarchy.labels), sizes),
        [Preview(row, spill.read(previews[row])) for row in rows.tolist()],
        np.array([level.description_length for level in hierarchy.levels]),
        transitions=_transitions(first_pass.frames, frames["video"]),
        sharpness=first_pass.frames["sharpness"].copy(),
    )


def _transitions(marks: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """TRANSITION rows. Each spans the mixed frames on both sides of its shot's start."""
    rows = np.flatnonzero(marks["begins"] > CUT)
    edges = np.flatnonzero(np.diff(marks["mixed"]) | (np.diff(videos) > 0)) + 1
    edges = np.r_[0, edges, len(marks)]
    before, after = (np.searchsorted(edges, at, "right") for at in (rows - 1, rows))
    found = np.zeros(len(rows), TRANSITION)
    found["row"], found["kind"] = rows, marks["begins"][rows]
    found["first"] = np.where(marks["mixed"][rows - 1], edges[before - 1], rows)
    found["stop"] = np.where(marks["mixed"][rows], edges[after], rows)
    return found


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
    frames["time"], frames["view"] = first_pass.frames["time"], first_pass.frames["view"]
    frames["shot"] = np.cumsum(first_pass.frames["begins"] != NOTHING) - 1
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

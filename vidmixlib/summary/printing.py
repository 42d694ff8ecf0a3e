"""A scene's panorama painted afresh from its videos, at any resolution."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.frames.blocks import measure
from vidmixlib.frames.features import model_size
from vidmixlib.frames.sampling import Samples
from vidmixlib.panoramas.fitting import bent, fit_bends
from vidmixlib.panoramas.moments import subjects
from vidmixlib.panoramas.montage import plan
from vidmixlib.panoramas.placed import BAR, CLEAR, Placed, cover, visibility
from vidmixlib.panoramas.rendering import opacity, render, surround
from vidmixlib.panoramas.sheets import LevelSheet, largest_rectangle
from vidmixlib.storage import jpeg
from vidmixlib.summary.records import POSE
from vidmixlib.summary.sources import frames_at
from vidmixlib.video.base import resized, spread

if TYPE_CHECKING:
    from vidmixlib.summary.result import Scene, Summary

MOST_PIXELS = 250_000_000  # a gigabyte with transparency
_CELLS = 48  # across a frame's short side, on the grid where seams are found
_SWEEPS = 2  # of graph cuts through the pictures
_FITTED_SIDE = 288  # pixels on the short side of the copies that pictures are fitted together on
_APART = 0.08  # frames between the pictures of a view
_SPELLS = 24  # of the scene's time, each with a picture of its own, so that a still camera sees behind things
_MOST_WITNESSES = 150  # pictures consulted beyond those needed to cover the scene
_MOST_PREVIEWS = 160  # searched for overlays
_CROP_SIDE = 240  # cells on the short side of the grid where the crop is found


def print_scene(scene: "Scene", scale: float, crop: bool, transparent: bool, moments: int) -> np.ndarray:
    """See `Scene.panorama`."""
    if isinstance(scale, bool) or not (isinstance(scale, Real) and 0 < scale <= 4):
        raise InputError(f"scale must be more than 0 and at most 4, not {scale!r}")
    if not (isinstance(moments, Integral) and moments >= 0):
        raise InputError(f"moments must be a whole number, 0 or more, not {moments!r}")
    if len(scene.parts) > 1:
        raise InputError(f"{scene.name} holds several scenes, which share no panorama; choose one of them")
    summary = scene.summary
    size = complex(*summary.panoramas[scene.parts[0].scene][1:])
    if (pixels := math.prod(scene.size) * scale**2) > MOST_PIXELS:
        fitting = math.floor(100 * scale * math.sqrt(MOST_PIXELS / pixels)) / 100
        raise InputError(
            f"{scene.name} would be past the limit of {MOST_PIXELS:,} pixels; try a scale of {fitting}"
        )

    pictures, bends = _fitted(summary, _candidates(summary, _rows(scene), size))
    chosen = cover(pictures, size.real, size.imag)
    if len(chosen) == 1:  # nothing saw behind an overlay, so it stays whole
        pictures = [p._replace(visible=np.uint8(CLEAR) * (p.visible != BAR)) for p in pictures]
    others = [placed for index, placed in enumerate(pictures) if index not in chosen]
    cells = _CELLS / min(pictures[0].size)
    montage = plan(
        [pictures[index] for index in chosen], others, cells, size, partial(subjects, moments), _SWEEPS
    )
    if not montage.outlines:
        raise InputError(f"{scene.name} has no picture to paint with")
    sheet = LevelSheet.round(montage.outlines, [placed.pose for placed in pictures], scale)
    if crop:
        sheet = _cropped(sheet, montage.outlines)

    def read(wanted: Sequence[Placed]) -> Iterator[np.ndarray]:
        rows = [placed.row for placed in wanted]
        return (
            bent(frame.rgb(), bends[row]) for row, frame in zip(rows, frames_at(summary, rows), strict=True)
        )

    picture = np.zeros((*sheet.shape, 4 if transparent else 3), np.uint8)
    render(montage, sheet, picture, read)
    surround(picture, opacity(montage.outlines, sheet))
    return picture


def _rows(scene: "Scene") -> np.ndarray:
    """The sharpest frame at each spot of each view, and in each spell of time. Longer views come first."""
    summary, rows = scene.summary, scene._now.rows
    points, whole = summary.outlines[rows], summary.panoramas[scene.parts[0].scene]
    offsets = points - complex(whole.width, whole.height) / 2
    usable = ((abs(offsets.real) < whole.width / 2 + 1) & (abs(offsets.imag) < whole.height / 2 + 1)).all(1)
    for _, _, first, stop in [] if summary.transitions is None else summary.transitions.tolist():
        usable[slice(*np.searchsorted(rows, [first, stop]))] = False
    rows = rows[usable] if usable.any() else rows
    frames, (width, height) = summary.frames[rows], summary.videos[summary.frames["video"][rows[0]]].size
    spots = np.column_stack([frames["x"] / width, frames["y"] / height, np.log(frames["zoom"])]) // _APART
    spells = np.arange(len(rows)) * _SPELLS // len(rows)
    sharpness = np.zeros(len(rows)) if summary.sharpness is None else summary.sharpness[rows].astype(float)
    order = np.argsort(-sharpness, kind="stable")
    keys = np.column_stack([frames["view"], spots]), spells
    best = np.union1d(*(order[np.unique(key[order], return_index=True, axis=0)[1]] for key in keys))
    lengths = np.bincount(frames["view"])[frames["view"][best]]
    return rows[best[np.lexsort([frames["view"][best], -lengths])]]


def _candidates(summary: "Summary", rows: np.ndarray, size: complex) -> list[Placed]:
    """Those worth reading, as yet without their pixels."""
    clear, pictures = np.full((16, 16), CLEAR, np.uint8), []
    for row, frame in zip(rows.tolist(), summary.frames[rows], strict=True):
        pose = Pose.of(*frame[POSE].tolist())
        pictures.append(
            Placed(row, clear.copy, clear, summary.videos[frame["video"]].size, pose, frame["view"])
        )
    wanted = {*cover(pictures, size.real, size.imag), *spread(range(len(pictures)), _MOST_WITNESSES)}
    return [pictures[index] for index in sorted(wanted)]


def _fitted(summary: "Summary", pictures: list[Placed]) -> tuple[list[Placed], dict[int, np.ndarray]]:
    """The pictures with small copies and masks, bent to fit together; and each row's bend."""
    sizes, greys, smalls = {placed.row: placed.size for placed in pictures}, {}, {}
    for row, frame in zip(sorted(sizes), frames_at(summary, sorted(sizes)), strict=True):
        width, height = (max(round(side * _FITTED_SIDE / min(sizes[row])), 1) for side in sizes[row])
        rgb = frame.rgb((width, height))
        greys[row], smalls[row] = (
            cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
            resized(rgb, (width // 2, height // 2)),
        )
    masks = _masks(summary, smalls)
    pictures = [placed._replace(visible=masks[placed.row]) for placed in pictures]
    bends = fit_bends(pictures, [greys[placed.row] for placed in pictures])
    for index, (placed, bend) in enumerate(zip(pictures, bends, strict=True)):
        small = bent(smalls.pop(placed.row), bend)
        visible = cv2.erode(placed.visible, square(3))  # a cell may hold the edge of an overlay
        visible = cv2.resize(visible, small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        visible[[0, -1]] = visible[:, [0, -1]] = BAR  # which spreads over what the bend draws in
        pictures[index] = placed._replace(small=small.copy, visible=bent(visible, bend, cv2.INTER_NEAREST))
    return pictures, dict(zip((placed.row for placed in pictures), bends, strict=True))


def _masks(summary: "Summary", smalls: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Some rows' `Placed.visible`. An overlay shows against other scenes, so previews are seen first."""
    videos, masks = summary.frames["video"], {}
    for video in {videos[row] for row in smalls}:
        rows, (width, height) = (
            [row for row in smalls if videos[row] == video],
            model_size(summary.videos[video].size),
        )
        previews = spread([p for p in summary.previews if videos[p.row] == video], _MOST_PREVIEWS)
        stream = []
        for group in filter(None, ([jpeg.decode(p.jpeg) for p in previews], [smalls[row] for row in rows])):
            thumbnails, count = np.array([resized(rgb, (2 * width, 2 * height)) for rgb in group]), len(group)
            stream.append(
                Samples(np.arange(count), np.zeros(count), thumbnails, [None] * count, [[]] * count)
            )
        *_, block = measure(stream)
        masks.update({row: visibility(block, sample) for sample, row in enumerate(rows)})
    return masks


def _cropped(sheet: LevelSheet, outlines: Sequence[np.ndarray]) -> LevelSheet:
    """The largest upright rectangle that is all picture."""
    step = min(sheet.shape) / _CROP_SIDE
    coarse = replace(sheet, scale=sheet.scale / step).part(0j, complex(*sheet.shape[::-1]) / step)
    inside = cv2.erode(opacity(outlines, coarse), square(3), borderValue=[0]) == 255
    low, high = largest_rectangle(inside)
    return sheet.part(low * step, high * step)

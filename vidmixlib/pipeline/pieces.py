"""The map step: the first pass over one stretch of one video. Pieces need nothing from each other."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vidmixlib.frames.blocks import measure
from vidmixlib.frames.sampling import Samples, sample
from vidmixlib.pipeline.pictures import Album, Picture, sharpness
from vidmixlib.scenes.online import OnlineEM
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import FirstPass
from vidmixlib.shots.marking import CONTEXT_SECONDS, mark_shots
from vidmixlib.summary.records import Preview
from vidmixlib.video import Video, open_video, prefetch, with_progress

PIECE_FRAMES = 15_000  # ten minutes; this bounds the memory of the first pass
_BLOCKS_AHEAD = 3  # shots are settled in bursts, which must not stall the decoder
_PREVIEW_GAP, _PREVIEWS_A_VIDEO = 0.4, 1200  # seconds, at least; and about how many at most


class Stretch(NamedTuple):
    """Which frames of a video make one piece: those with `start <= time < end`."""

    video: Video
    start: float
    end: float
    settings: Settings


class Piece(NamedTuple):
    """All that is left of a stretch of video once it has been read. Frames are numbered from its first."""

    first_pass: FirstPass
    pictures: list[Picture]
    previews: list[Preview]
    losses: tuple[str, ...]


def plan(video: Video, settings: Settings) -> list[Stretch]:
    """Cut a video into stretches. Where depends on the video alone, so every machine gives one result."""
    start, count = getattr(video, "start", 0.0), round((video.frame_count or 0) / PIECE_FRAMES)
    cuts = [start + piece * PIECE_FRAMES / video.fps for piece in range(1, count)]
    return [Stretch(video, *ends, settings) for ends in pairwise([-math.inf, *cuts, math.inf])]


def read_piece(stretch: Stretch, progress: bool = False) -> Piece:
    """Stream a stretch once. A few seconds either side are read too, so shots are found as in one pass."""
    video = open_video(
        stretch.video,
        start=max(stretch.start - CONTEXT_SECONDS, 0),
        end=stretch.end + CONTEXT_SECONDS,
        draft=True,
    )
    album = Album(max(_PREVIEW_GAP, (stretch.video.frame_count or 0) / video.fps / _PREVIEWS_A_VIDEO))
    online, first_row = OnlineEM(stretch.settings, album.add), None
    measured = dict[int, int]()  # the sharpness of each sample that has a picture, by row
    with closing(prefetch(sample(video), 1, _BLOCKS_AHEAD)) as stream:
        counted = _counted(stream, video, progress)
        for block, marks in mark_shots(measure(counted, stretch.settings.mask_overlays), video.fps):
            earliest = np.array(
                [min(passed, default=time) for passed, time in zip(block.passed, block.times, strict=True)]
            )
            own = slice(np.searchsorted(block.times, stretch.start), np.searchsorted(earliest, stretch.end))
            if own.start < own.stop:
                online.add(block[own], marks[own])
                for row, picture, steady in zip(
                    block.rows[own], block.pictures[own], marks["steady"][own], strict=True
                ):
                    if steady and picture is not None:
                        measured[row] = sharpness(picture)
                if first_row is None:
                    first_row = int(block.rows[own.start]) - len(block.passed[own.start])
    first_pass, (pictures, previews) = online.finish(), album.finish()
    first_pass.frames["sharpness"][[row - (first_row or 0) for row in measured]] = list(measured.values())
    start, stop = np.searchsorted(first_pass.frames["time"], [stretch.start, stretch.end]).tolist()
    offset, last = (first_row or 0) + start, stop - start - 1
    return Piece(
        first_pass._replace(frames=first_pass.frames[start:stop]),
        [picture._replace(row=min(picture.row - offset, last)) for picture in pictures],
        [preview._replace(row=preview.row - offset) for preview in previews if preview.row - offset <= last],
        video.losses,
    )


def _counted(stream: Iterable[Samples], video: Video, progress: bool) -> Iterator[Samples]:
    """The progress bar counts every frame, those passed over too."""
    frames = (
        samples if row == samples.rows[-1] else None
        for samples in stream
        for row in range(samples.rows[0] - len(samples.passed[0]), samples.rows[-1] + 1)
    )
    return filter(None, with_progress(frames, video, progress))

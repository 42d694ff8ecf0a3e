"""The map step: the first pass over one stretch of one video. Pieces need nothing from each other."""

import math
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

from vidmixlib.frames.observations import observe
from vidmixlib.frames.sampling import glimpses
from vidmixlib.pipeline.pictures import Album, Picture
from vidmixlib.scenes.online import OnlineEM
from vidmixlib.scenes.settings import Settings
from vidmixlib.scenes.views import FirstPass
from vidmixlib.shots.boundaries import CONTEXT_SECONDS, mark_shots
from vidmixlib.summary.records import Preview
from vidmixlib.video import Video, open_video, prefetch, with_progress

PIECE_FRAMES = 15_000  # ten minutes; this bounds the memory of the first pass
_BATCHES_AHEAD = 24  # shots are settled in bursts, which must not stall the decoder
_PREVIEW_GAP, _PREVIEWS_A_VIDEO = 0.4, 1200  # seconds, at least; and about how many at most


class Job(NamedTuple):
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


def plan(video: Video, settings: Settings) -> list[Job]:
    """Cut a video into stretches. Where depends on the video alone, so every machine gives one result."""
    start, count = getattr(video, "start", 0.0), round((video.frame_count or 0) / PIECE_FRAMES)
    cuts = [start + piece * PIECE_FRAMES / video.fps for piece in range(1, count)]
    return [Job(video, *ends, settings) for ends in pairwise([-math.inf, *cuts, math.inf])]


def read_piece(job: Job, progress: bool = False) -> Piece:
    """Stream a stretch once. A few seconds either side are read too, so shots are found as in one pass."""
    video = open_video(
        job.video, start=max(job.start - CONTEXT_SECONDS, 0), end=job.end + CONTEXT_SECONDS, draft=True
    )
    online = OnlineEM(job.settings, continues=job.start > -math.inf)
    album = Album(max(_PREVIEW_GAP, (job.video.frame_count or 0) / video.fps / _PREVIEWS_A_VIDEO))
    with closing(prefetch(glimpses(video), depth=_BATCHES_AHEAD)) as stream:
        marked = mark_shots(
            observe(with_progress(stream, video, progress), job.settings.mask_overlays), video.fps
        )
        own = (observation for observation in marked if job.start <= observation.glimpse.time < job.end)
        for frame, observation in enumerate(own):
            album.add(frame, observation, online.add(observation))
    return Piece(online.finish(), *album.finish(), video.losses)

"""A whole video in, a stream of masks and boxes out."""

import warnings
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.foreground.segmenter import Segmenter
from vidmixlib.tracking.tracker import Tracker
from vidmixlib.tracking.tracks import Sighting, Tracks
from vidmixlib.video import Crop, Source, Video, open_video, prefetch, with_progress
from vidmixlib.video.base import DEFAULT_FPS

_LOOK_AHEAD, _LOOK_INTERVAL = 30.0, 0.5  # seconds
_LOOK_SAMPLES = 24  # at least, if there are so many frames


@dataclass(frozen=True, slots=True)
class Step:
    """The result for one frame."""

    frame: int  # its number in the whole source
    time: float  # seconds since the source's first frame
    rgb: np.ndarray = field(repr=False)  # (H, W, 3) uint8
    mask: np.ndarray = field(repr=False)  # (H, W) uint8, 255 for foreground
    sightings: tuple[Sighting, ...]  # the objects in view
    segmenter: Segmenter = field(repr=False)  # describes this frame until the next step is taken


def segment(
    source: Source,
    *,
    fps: float = DEFAULT_FPS,
    start: float | None = None,
    end: float | None = None,
    crop: Crop | None = None,
    segmenter: Segmenter | None = None,
    progress: bool = True,
    **settings: Any,
) -> Generator[Step, None, None]:
    """Segment and track a video file, a folder of images or an array, yielding a `Step` for each frame.

    `fps`, `start`, `end` and `crop` are those of `open_video`, and `settings` those of `Segmenter`. The model
    is started from a look at the first 30 seconds, unless `segmenter` is one that has already seen frames.
    """
    if segmenter is not None and settings:
        raise InputError(f"give either a segmenter or its settings ({', '.join(settings)}), not both")
    video = open_video(source, fps, start, end, crop)
    return _steps(video, segmenter or Segmenter(video.fps, **settings), progress)


def track(source: Source, **options: Any) -> Tracks:
    """The tracks of a whole video. `options` are those of `segment`."""
    return Tracks(sighting for step in segment(source, **options) for sighting in step.sightings)


def _steps(video: Video, segmenter: Segmenter, progress: bool) -> Generator[Step, None, None]:
    if not segmenter.started:
        count = max(round(_LOOK_AHEAD * video.fps), _LOOK_SAMPLES)
        stride = max(1, min(int(_LOOK_INTERVAL * video.fps), (video.frame_count or count) // _LOOK_SAMPLES))
        opening = islice(video, 0, count, stride)
        with closing(prefetch((frame.rgb() for frame in opening), 1)) as samples:
            segmenter.prime(samples, stride / video.fps)
    tracker, batch = Tracker(), max(1, 2**20 // (video.size[0] * video.size[1]))
    with closing(prefetch(((frame.time, frame.rgb()) for frame in video), batch)) as frames:
        for number, (time, rgb) in enumerate(with_progress(frames, video, progress), video.first_frame):
            mask = segmenter.apply(rgb, time)
            boxes = tracker.update(mask, rgb, time)
            sightings = tuple(Sighting(number, time, id, *box) for id, box in boxes.items())
            yield Step(number, time, rgb, mask, sightings, segmenter)
    for loss in video.losses:
        warnings.warn(f"{video.name}: {loss}", stacklevel=2)

"""A whole video in: masks and boxes frame by frame, or tracks at the end."""

import math
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.foreground.moving.rig import FIXED, Camera, Foresight, Rig
from vidmixlib.foreground.segmenter import Segmenter
from vidmixlib.tracking.detections import Detections, Detector
from vidmixlib.tracking.joining import Joiner
from vidmixlib.tracking.tracker import Tracker
from vidmixlib.tracking.tracks import Sighting, Tracks
from vidmixlib.video import Crop, Source, Video, open_video, prefetch, with_progress
from vidmixlib.video.base import DEFAULT_FPS


@dataclass(frozen=True, slots=True)
class Step:
    """The result for one frame."""

    frame: int  # its number in the whole source
    time: float  # seconds since the source's first frame
    rgb: np.ndarray = field(repr=False)  # (H, W, 3) uint8
    mask: np.ndarray = field(repr=False)  # (H, W) uint8, 255 for foreground
    sightings: tuple[Sighting, ...]  # the objects in view, as far as the frames up to this one tell
    segmenter: Segmenter = field(repr=False)  # describes this frame until the next step is taken
    camera: Camera = FIXED  # its shot, whether the camera was moving, and its pose on the ground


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

    `fps`, `start`, `end` and `crop` are those of `open_video`, and `settings` those of `Segmenter`, but
    nothing is absorbed unless `absorb_after` is given. The model is started by looking ahead, unless
    `segmenter` is one that has already seen frames.
    """
    video = open_video(source, fps, start, end, crop)
    return _followed(masks(video, segmenter_for(video, segmenter, **settings), progress))


def track(
    source: Source,
    *,
    detections: Detections | None = None,
    fps: float = DEFAULT_FPS,
    start: float | None = None,
    end: float | None = None,
    crop: Crop | None = None,
    progress: bool = True,
    **settings: Any,
) -> Tracks:
    """The tracks of a whole video, joined with its future known. The options are those of `segment`.

    `detections` takes the place of the masks: a MOTChallenge file, or a function from an RGB picture to
    (n, 5) x, y, width, height and a score from 0 to 1.
    """
    video = open_video(source, fps, start, end, crop)
    if detections is None:
        return join_masks(video, segmenter_for(video, **settings), progress).tracks()
    if settings:
        raise InputError(f"{min(settings)} is a setting of the masks, which are not used with detections")
    return join_detections(video, detections, progress).tracks()


def segmenter_for(video: Video, segmenter: Segmenter | None = None, **settings: Any) -> Segmenter:
    """The one given, or a new one. In a file, whoever walks in stays foreground however long they rest."""
    if segmenter is not None and settings:
        raise InputError(f"give either a segmenter or its settings ({', '.join(settings)}), not both")
    settings.setdefault("absorb_after", math.inf)
    return segmenter or Segmenter(video.fps, **settings)


def pictures(video: Video, progress: bool) -> Generator[tuple[int, float, np.ndarray], None, None]:
    """Each frame's number, time and picture, decoded ahead on another thread."""
    batch, number = max(1, 2**20 // (video.size[0] * video.size[1])), None
    with closing(prefetch(((frame.time, frame.rgb()) for frame in video), batch)) as frames:
        for number, (time, rgb) in enumerate(with_progress(frames, video, progress), video.first_frame):
            yield number, time, rgb
    if number is None:
        raise InputError(f"{video.name}: there are no frames to read")
    for loss in video.losses:
        warnings.warn(f"{video.name}: {loss}", stacklevel=2)


def masks(video: Video, segmenter: Segmenter, progress: bool) -> Generator[Step, None, None]:
    """The steps of a video, with no sightings."""
    with closing(pictures(video, progress)) as frames, segmenter.reading(video) as apply:
        for number, time, rgb in frames:
            yield Step(number, time, rgb, apply(rgb, time), (), segmenter, segmenter.camera)


def join_masks(
    video: Video, segmenter: Segmenter, progress: bool, watch: Callable[[Step], None] = lambda step: None
) -> Joiner:
    """A joiner that has seen all the segmenter's masks. `watch` is shown each step on the way."""
    joiner = Joiner(video.size, video.fps, video.first_frame)
    with closing(masks(video, segmenter, progress)) as steps:
        for step in steps:
            joiner.add_mask(step.mask, step.rgb, step.time, step.camera)
            watch(step)
    return joiner


def join_detections(video: Video, detections: Detections, progress: bool) -> Joiner:
    """A joiner that has seen all a detector's boxes."""
    detector, joiner = Detector(detections, video), Joiner(video.size, video.fps, video.first_frame)
    rig = Rig()
    with closing(pictures(video, progress)) as frames, closing(Foresight(video)) as foresight:
        for number, time, rgb in frames:
            foresight.see(rig, rgb, rgb, 1 / video.fps, time)
            joiner.add_detections(detector(number, rgb), rgb, time, rig.camera)
    if getattr(video, "end", math.inf) == math.inf:
        detector.check_ended()
    return joiner


def _followed(steps: Generator[Step, None, None]) -> Generator[Step, None, None]:
    tracker = Tracker()
    with closing(steps):
        for step in steps:
            boxes = tracker.update(step.mask, step.rgb, step.time, step.camera).items()
            yield replace(
                step, sightings=tuple(Sighting(step.frame, step.time, id, *box) for id, box in boxes)
            )

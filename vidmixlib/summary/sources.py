"""The one way back from a summary to its videos, which never gives another video's pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import jpeg

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary
    from vidmixlib.video import Clip, Frame, Video

_PREVIEWS_COMPARED, _COMPARED_AT = 5, (32, 18)  # so small that scalers and JPEG make no difference
_WORTH_SEEKING = 10.0  # seconds; key frames closer than this are reached by decoding on
_MOST_DIFFERENCE = 6.0  # grey levels, on average; a draft's own errors reach about 2


def open_source(summary: "Summary", index: int) -> "Video":
    """The video that `summary.videos[index]` was made from, with the same crop, once it has been checked."""
    from vidmixlib.video import open_video  # slow to import, and a saved summary seldom needs it

    recording = summary.videos[index]
    if not recording.path:
        raise InputError(f"{recording.name}: it was not read from a file")
    if not Path(recording.path).exists():
        raise InputError(f"{recording.name}: it is no longer at {recording.path}")
    whole = open_video(recording.path, recording.fps)
    if recording.fingerprint in ("", whole.fingerprint):
        video = open_video(whole, crop=recording.crop)
        if video.size == recording.size and (recording.fingerprint or _shows_previews(summary, index, video)):
            return video
    raise InputError(f"{recording.path}: it is no longer the video that was summarised")


def frames_at(summary: "Summary", rows: Sequence[int] | np.ndarray) -> "Iterator[Frame]":
    """The frames of some rows, which must be in rising order."""
    from vidmixlib.video import open_video
    from vidmixlib.video.excerpts import SLACK

    wanted = summary.frames[rows]
    for index in np.unique(wanted["video"]).tolist():
        times, video = wanted["time"][wanted["video"] == index], open_source(summary, index)
        for run in np.split(times, np.flatnonzero(np.diff(times) > _WORTH_SEEKING) + 1):
            frames = iter(open_video(video, start=run[0]))
            for time in run.tolist():
                frame = next((frame for frame in frames if frame.time >= time - SLACK), None)
                if frame is None:
                    raise InputError(f"{video.path}: it is shorter than when it was summarised")
                yield frame


def clips(summary: "Summary", stretches: list[range]) -> "list[Clip]":
    """Ranges of rows, each within one video, in the form that `write_clips` takes."""
    indices = [summary.frames["video"][rows[0]] for rows in stretches]
    videos = {index: open_source(summary, index) for index in set(indices)}
    return [(videos[index], *span(summary, rows)) for index, rows in zip(indices, stretches, strict=True)]


def span(summary: "Summary", rows: range) -> tuple[float, float]:
    """When, in their video, some rows come on screen and when they go."""
    times = summary.frames["time"]
    return float(times[rows[0]]), float(times[rows[-1]] + summary.durations[rows[-1]])


def _shows_previews(summary: "Summary", index: int, video: "Video") -> bool:
    """The check for a summary that has no fingerprints: a few of its previews must be the video's frames."""
    from vidmixlib.video import frame_at
    from vidmixlib.video.base import resized, spread

    own = [preview for preview in summary.previews if summary.frames["video"][preview.row] == index]
    for preview in spread(own, _PREVIEWS_COMPARED):
        stored = resized(jpeg.decode(preview.jpeg), _COMPARED_AT)
        shown = resized(frame_at(video, summary.frames["time"][preview.row]).rgb(), _COMPARED_AT)
        if np.abs(stored.astype(int) - shown).mean() > _MOST_DIFFERENCE:
            return False
    return True

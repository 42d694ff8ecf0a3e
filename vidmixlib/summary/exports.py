"""A summary for other tools: key frames, a scene's clips, the skim and editing timelines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidmixlib.errors import InputError, missing_extra
from vidmixlib.labels import groups
from vidmixlib.storage import PathLike, atomic_path, user_path
from vidmixlib.summary import timecodes
from vidmixlib.summary.edl import edit_list
from vidmixlib.summary.moments import sharp_moment
from vidmixlib.summary.records import Recording
from vidmixlib.summary.shots import key_rows, one_line, shot_rows, takes
from vidmixlib.summary.sources import clips, frames_at

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary
    from vidmixlib.video import Size

SKIM_SECONDS = 2.5  # of each scene: long enough to know a place by


class KeyFrame(NamedTuple):
    """The frame that stands for a shot."""

    shot: int
    video: str
    frame: int
    time: float
    picture: np.ndarray  # (height, width, 3) uint8 RGB, at the video's own size


def key_frames(summary: "Summary") -> Iterator[KeyFrame]:
    """One frame for each shot, read again from the source."""
    rows = key_rows(summary)
    keys = summary.frames[["shot", "video", "frame", "time"]][rows].tolist()
    for (shot, video, number, time), frame in zip(keys, frames_at(summary, rows), strict=True):
        yield KeyFrame(shot, summary.videos[video].name, number, time, frame.rgb())


def skim(summary: "Summary", level: int | None, seconds: float) -> list[range]:
    """A sharp excerpt of every scene, in order."""
    if not seconds > 0:
        raise InputError(f"seconds must be more than 0, not {seconds}")
    labels = summary.labels(level)
    stretches = shot_rows(summary, labels)
    by_scene = groups(labels[[rows.start for rows in stretches]])
    excerpts = [sharp_moment(summary, [stretches[at] for at in own], min(seconds, 1e9)) for own in by_scene]
    return sorted(excerpts, key=lambda rows: rows.start)


def write_rows(summary: "Summary", stretches: list[range], path: PathLike, max_size: "Size | None") -> None:
    """Write ranges of rows, in turn and with their sound, as one .mp4 or .webm file."""
    from vidmixlib.video import write_clips

    write_clips(clips(summary, stretches), path, max_size)


def timeline(summary: "Summary", level: int | None = None, rate: float | None = None) -> Any:
    """An `opentimelineio.schema.Timeline` with a clip for each shot, cut again wherever the scene changes.

    Clips count frames at `rate`, or else at their video's own. A gradual transition is a marker, since its
    mixing is already in the footage.
    """
    otio = require_opentimelineio()
    track, all_takes = otio.schema.Track("Shots"), list(takes(summary, level))
    ends = {take.recording.name: take.times[1] for take in all_takes}

    def time_range(video: Recording, start: float, end: float) -> Any:
        own = rate or timecodes.editing_rate(video.fps)
        counts = round(start * own), round(end * own) - round(start * own)
        return otio.opentime.TimeRange(*(otio.opentime.RationalTime(count, own) for count in counts))

    for take in all_takes:
        video = take.recording
        media = otio.schema.MissingReference()
        if video.path:
            media = otio.schema.ExternalReference(video.url)
        zero = timecodes.start_seconds(video.timecode, video.fps)
        media.name = one_line(video.name)
        media.available_range = time_range(video, zero, max(zero + video.duration, ends[video.name]))
        clip = otio.schema.Clip(take.name, media, time_range(video, *take.times))
        clip.metadata["vidmixlib"] = {"shot": take.shot, "scene": take.scene, "transition": take.transition}
        if take.mixed:
            clip.markers.append(otio.schema.Marker(take.transition, time_range(video, *take.mixed)))
        if clip.source_range.duration.value:  # else it is shorter than a frame at this rate
            track.append(clip)
    return otio.schema.Timeline(one_line(summary.videos[0].name), [track])


def write_timeline(summary: "Summary", path: PathLike, level: int | None = None) -> None:
    """Write the shots as OpenTimelineIO (.otio) or as a CMX 3600 edit decision list (.edl)."""
    match user_path(path).suffix.lower():
        case ".otio":
            text = require_opentimelineio().adapters.write_to_string(timeline(summary, level), "otio_json")
        case ".edl":
            text = edit_list(list(takes(summary, level)))
        case _:
            raise InputError(f"{path}: a timeline's name must end in .otio or .edl")
    with atomic_path(path) as staged:
        staged.write_text(text, "utf-8")


def require_opentimelineio() -> Any:
    """The `opentimelineio` module, or an error that says how to get it."""
    try:
        import opentimelineio
    except ImportError as error:
        raise missing_extra("OpenTimelineIO timelines need", "edit") from error
    return opentimelineio

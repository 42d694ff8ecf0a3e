"""A summary for other tools: a shot list, key frames, a scene's clips and editing timelines."""

import re
from collections.abc import Iterator
from itertools import pairwise, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidmixlib.errors import InputError, missing_extra
from vidmixlib.storage import PathLike, atomic_path, user_path
from vidmixlib.summary import timecodes
from vidmixlib.summary.records import Recording

if TYPE_CHECKING:
    from vidmixlib.summary.result import Scene, Summary
    from vidmixlib.video import Clip, Size, Video

_WORTH_SEEKING = 10.0  # seconds; key frames closer than this are reached by decoding on


class KeyFrame(NamedTuple):
    """The frame that stands for a shot."""

    shot: int
    video: str
    frame: int
    time: float
    picture: np.ndarray  # (height, width, 3) uint8 RGB, at the video's own size


def shot_table(summary: "Summary", level: int | None = None) -> dict[str, np.ndarray]:
    """The columns of shots.csv. A shot's end is the first frame, and the first moment, after it."""
    frames, labels, shots = summary.frames, summary.labels(level), _shots(summary)
    keys = _key_rows(summary)
    first, last = frames[[shot[0] for shot in shots]], frames[[shot[-1] for shot in shots]]
    starts, ends = np.transpose([_span(summary, shot) for shot in shots])
    rates = [timecodes.editing_rate(summary.videos[video].fps) for video in first["video"]]
    columns = {
        "video": np.array([summary.videos[video].name for video in first["video"]], object),
        "shot": first["shot"],
        "scene": labels[keys],
        "start_frame": first["frame"],
        "end_frame": last["frame"] + 1,
        "start_time": starts,
        "end_time": ends,
        "duration": ends - starts,
    }
    for name, times in (("start", starts.tolist()), ("end", ends.tolist())):
        codes = [timecodes.smpte(round(time * rate), rate) for time, rate in zip(times, rates, strict=True)]
        columns[f"{name}_timecode"] = np.array([timecodes.clock(time) for time in times], object)
        columns[f"{name}_smpte"] = np.array(codes, object)
    return columns | {"key_frame": frames["frame"][keys], "key_time": frames["time"][keys]}


def key_frames(summary: "Summary") -> Iterator[KeyFrame]:
    """One frame for each shot, read again from the source."""
    from vidmixlib.video import open_video
    from vidmixlib.video.excerpts import SLACK

    keys = summary.frames[_key_rows(summary)]
    for index, recording in enumerate(summary.videos):
        own, video = keys[keys["video"] == index], open_source(recording)
        for run in np.split(own, np.flatnonzero(np.diff(own["time"]) > _WORTH_SEEKING) + 1):
            frames = iter(open_video(video, start=run["time"][0]))
            for shot, number, time in run[["shot", "frame", "time"]].tolist():
                frame = next((frame for frame in frames if frame.time >= time - SLACK), None)
                if frame is None:
                    raise InputError(f"{recording.path}: it is shorter than when it was summarised")
                yield KeyFrame(shot, recording.name, number, time, frame.rgb())


def write_scene_clips(scene: "Scene", path: PathLike, max_size: "Size | None" = None) -> None:
    """Write all of a scene's visits, in order and with their sound, as one .mp4 or .webm file."""
    from vidmixlib.video import write_clips

    write_clips(clips(scene.summary, scene.visits), path, max_size)


def clips(summary: "Summary", stretches: list[range]) -> "list[Clip]":
    """Ranges of rows, each within one video, in the form that `write_clips` takes."""
    indices = [summary.frames["video"][rows[0]] for rows in stretches]
    videos = {index: open_source(summary.videos[index]) for index in set(indices)}
    return [(videos[index], *_span(summary, rows)) for index, rows in zip(indices, stretches, strict=True)]


def open_source(recording: Recording) -> "Video":
    """The video that a summary was made from, with the same crop."""
    from vidmixlib.video import open_video

    if not recording.path:
        raise InputError(f"{recording.name}: it was not read from a file")
    if not Path(recording.path).exists():
        raise InputError(f"{recording.name}: it is no longer at {recording.path}")
    video = open_video(recording.path, recording.fps, crop=recording.crop)
    if video.size != recording.size:
        raise InputError(f"{recording.path}: it is no longer the video that was summarised")
    return video


def timeline(summary: "Summary", level: int | None = None, rate: float | None = None) -> Any:
    """An `opentimelineio.schema.Timeline` with a clip for each shot, cut again wherever the scene changes.

    Clips count frames at `rate`, or else at their video's own.
    """
    otio, labels, scenes = require_opentimelineio(), summary.labels(level), summary.scenes(level)
    rates = [rate or timecodes.editing_rate(video.fps) for video in summary.videos]
    zeros = [_start_seconds(video) for video in summary.videos]
    track = otio.schema.Track("Shots")
    for rows in _shots(summary, labels):
        first, scene = summary.frames[rows[0]], int(labels[rows[0]])
        index, shot = first["video"], int(first["shot"])
        video, own_rate = summary.videos[index], rates[index]
        start, end = (round((zeros[index] + time) * own_rate) for time in _span(summary, rows))
        if start == end:
            continue  # shorter than a frame at this rate
        media = otio.schema.MissingReference()
        if video.path:
            media = otio.schema.ExternalReference(Path(video.path).as_uri())
        media.name = _one_line(video.name)
        times = (otio.opentime.RationalTime(count, own_rate) for count in (start, end - start))
        name = _one_line(scenes[scene].name) if scene >= 0 else "Blank"
        clip = otio.schema.Clip(name, media, otio.opentime.TimeRange(*times))
        clip.metadata["vidmixlib"] = {"shot": shot, "scene": scene}
        track.append(clip)
    return otio.schema.Timeline(_one_line(summary.videos[0].name), [track])


def write_timeline(summary: "Summary", path: PathLike, level: int | None = None) -> None:
    """Write `timeline` as OpenTimelineIO (.otio) or as a CMX 3600 edit decision list (.edl)."""
    suffix = user_path(path).suffix.lower()
    if suffix not in (".otio", ".edl"):
        raise InputError(f"{path}: a timeline's name must end in .otio or .edl")
    adapters = require_opentimelineio(edl=suffix == ".edl").adapters
    if suffix == ".otio":
        text = adapters.write_to_string(timeline(summary, level), "otio_json")
    else:
        rate = timecodes.smpte_rate(timecodes.editing_rate(summary.videos[0].fps))
        edit = timeline(summary, level, rate)
        for clip in edit.find_clips():  # editors find the media by this name
            note = [f"SCENE: {clip.name}"]
            reel = re.sub(r"[^A-Za-z0-9]", "", Path(clip.media_reference.name).stem)[:8] or "AX"
            clip.name, clip.metadata["cmx_3600"] = clip.media_reference.name, {"reel": reel, "comments": note}
        title, events = adapters.write_to_string(edit, "cmx_3600", rate=rate).split("\n", 1)
        counting = "DROP FRAME" if ";" in timecodes.smpte(0, rate) else "NON-DROP FRAME"
        text = f"{title}\nFCM: {counting}\n{events}"  # the adapter leaves this line out
    with atomic_path(path) as staged:
        staged.write_text(text, "utf-8")


def require_opentimelineio(edl: bool = False) -> Any:
    """The `opentimelineio` module, or an error that says how to get it."""
    try:
        import opentimelineio
    except ImportError:
        pass
    else:
        if not edl or "cmx_3600" in opentimelineio.adapters.available_adapter_names():
            return opentimelineio
    raise missing_extra("timelines need", "edit")


def _shots(summary: "Summary", labels: np.ndarray | None = None) -> list[range]:
    """Each shot as a range of rows; or, given `labels`, each part of a shot that has one label."""
    changes = (np.diff(summary.frames["shot"]) != 0) | (np.diff(summary.frames["video"]) != 0)
    return _runs(changes if labels is None else changes | (np.diff(labels) != 0))


def _runs(changes: np.ndarray) -> list[range]:
    return list(starmap(range, pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1])))


def _key_rows(summary: "Summary") -> list[int]:
    """For each shot, the middle of its longest stretch in one scene: blank only if all of the shot is."""
    labels, rows = summary.labels(), []
    for shot in _shots(summary):
        own = labels[shot.start : shot.stop]
        longest = max(_runs(np.diff(own) != 0), key=lambda run: (own[run.start] >= 0, len(run)))
        rows.append(shot.start + longest[len(longest) // 2])
    return rows


def _span(summary: "Summary", rows: range) -> tuple[float, float]:
    times = summary.frames["time"]
    return float(times[rows[0]]), float(times[rows[-1]] + summary.durations[rows[-1]])


def _start_seconds(recording: Recording) -> float:
    """Where the source's own time code starts, by which editors place a clip; 0 if it has none or is gone."""
    from vidmixlib.video.files import VideoFile

    if not recording.path or not Path(recording.path).is_file():
        return 0.0
    rate = timecodes.editing_rate(recording.fps)
    return timecodes.smpte_frame(VideoFile(Path(recording.path)).timecode or "", rate) / rate


def _one_line(text: str) -> str:
    return " ".join(text.splitlines()).encode(errors="replace").decode()

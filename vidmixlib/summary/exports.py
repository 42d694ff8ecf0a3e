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
from vidmixlib.summary.records import TRANSITION_KINDS, Recording
from vidmixlib.summary.sources import clips, open_source, span

if TYPE_CHECKING:
    from vidmixlib.summary.result import Scene, Summary
    from vidmixlib.video import Size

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
    starts, ends = np.transpose([span(summary, shot) for shot in shots])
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
    columns |= {"key_frame": frames["frame"][keys], "key_time": frames["time"][keys]}
    return columns | _transition_columns(summary, shots)


def _transition_columns(summary: "Summary", shots: list[range]) -> dict[str, np.ndarray]:
    """How each shot begins, and the span of its mixed frames. A start or a cut has an empty one."""
    frames, starts = summary.frames, np.array([shot.start for shot in shots])
    opens_video = np.diff(frames["video"], prepend=-1)[starts] > 0
    kinds = np.where(opens_video, "start", "" if summary.transitions is None else "cut").astype(object)
    numbers, times = (np.tile(frames[name][starts], (2, 1)) for name in ("frame", "time"))  # (2, shots)
    if summary.transitions is None:
        numbers, times = np.where(opens_video, [numbers, times], np.nan)
    else:
        for row, kind, first, stop in summary.transitions.tolist():
            shot = np.searchsorted(starts, row)
            kinds[shot] = TRANSITION_KINDS[kind]
            if first < stop:
                numbers[:, shot] = frames["frame"][[first, stop - 1]] + [0, 1]
                times[:, shot] = span(summary, range(first, stop))
    names = [f"transition_{edge}_{unit}" for unit in ("frame", "time") for edge in ("start", "end")]
    return {"transition": kinds, **dict(zip(names, [*numbers, *times], strict=True))}


def key_frames(summary: "Summary") -> Iterator[KeyFrame]:
    """One frame for each shot, read again from the source."""
    from vidmixlib.video import open_video
    from vidmixlib.video.excerpts import SLACK

    keys = summary.frames[_key_rows(summary)]
    for index, recording in enumerate(summary.videos):
        own, video = keys[keys["video"] == index], open_source(summary, index)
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
        start, end = (round((zeros[index] + time) * own_rate) for time in span(summary, rows))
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


def _start_seconds(recording: Recording) -> float:
    """Where the source's own time code starts, by which editors place a clip; 0 if it has none or is gone."""
    from vidmixlib.video.files import VideoFile

    if not recording.path or not Path(recording.path).is_file():
        return 0.0
    rate = timecodes.editing_rate(recording.fps)
    return timecodes.smpte_frame(VideoFile(Path(recording.path)).timecode or "", rate) / rate


def _one_line(text: str) -> str:
    return " ".join(text.splitlines()).encode(errors="replace").decode()

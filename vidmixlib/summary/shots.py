"""A summary's shots: as the table in shots.csv, and as the clips of a timeline."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidmixlib.summary import timecodes
from vidmixlib.summary.moments import sharp_moment
from vidmixlib.summary.records import TRANSITION_KINDS, Recording
from vidmixlib.summary.sources import open_source, span

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary


class Take(NamedTuple):
    """A shot, or as much of one as shows a single scene. Times are seconds on its source's own time code."""

    recording: Recording
    shot: int
    scene: int
    name: str
    times: tuple[float, float]
    transition: str  # how it begins; empty in the middle of a shot, or if that is not known
    mixed: tuple[float, float] | None  # the span of a gradual transition


def shot_table(summary: "Summary", level: int | None = None) -> dict[str, np.ndarray]:
    """The columns of shots.csv. A shot's end is the first frame, and the first moment, after it."""
    frames, labels, shots = summary.frames, summary.labels(level), shot_rows(summary)
    keys = key_rows(summary)
    first, last = frames[[shot[0] for shot in shots]], frames[[shot[-1] for shot in shots]]
    starts, ends = np.transpose([span(summary, shot) for shot in shots])
    rates = [timecodes.labelling_rate(summary.videos[video].fps) for video in first["video"]]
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


def takes(summary: "Summary", level: int | None = None) -> Iterator[Take]:
    """Each shot, cut again wherever the scene changes."""
    labels, scenes, shots = summary.labels(level), summary.scenes(level), shot_rows(summary)
    columns = _transition_columns(summary, shots)
    wanted = (columns[f"transition{name}"].tolist() for name in ("", "_start_time", "_end_time"))
    beginnings = dict(zip((shot.start for shot in shots), zip(*wanted, strict=True), strict=True))
    recordings = [_as_it_is(summary, index) for index in range(len(summary.videos))]
    for rows in shot_rows(summary, labels):
        first, scene = summary.frames[rows[0]], int(labels[rows[0]])
        recording = recordings[first["video"]]
        zero = timecodes.start_seconds(recording.timecode, recording.fps)
        (start, end), (kind, mixed_from, mixed_to) = span(summary, rows), beginnings.get(rows[0], ("", 0, 0))
        name = scenes[scene].name if scene >= 0 else "Blank"
        mixed = (zero + mixed_from, zero + mixed_to) if kind in TRANSITION_KINDS else None
        yield Take(
            recording, int(first["shot"]), scene, one_line(name), (zero + start, zero + end), kind, mixed
        )


def one_line(text: str) -> str:
    """A user's text as one line that UTF-8 can hold."""
    return " ".join(text.splitlines()).encode(errors="replace").decode()


def _as_it_is(summary: "Summary", index: int) -> Recording:
    """A source that is still there is checked, or an editor would cut from another video."""
    recording = summary.videos[index]
    if not (recording.path and Path(recording.path).exists()):
        return recording
    return Recording.of(open_source(summary, index), recording.name)


def shot_rows(summary: "Summary", labels: np.ndarray | None = None) -> list[range]:
    """Each shot as a range of rows; or, given `labels`, each part of a shot that has one label."""
    changes = (np.diff(summary.frames["shot"]) != 0) | (np.diff(summary.frames["video"]) != 0)
    return _runs(changes if labels is None else changes | (np.diff(labels) != 0))


def _runs(changes: np.ndarray) -> list[range]:
    return list(starmap(range, pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1])))


def key_rows(summary: "Summary") -> list[int]:
    """For each shot, a sharp frame of its longest stretch in one scene: blank only if the whole shot is."""
    labels, rows = summary.labels(), []
    for shot in shot_rows(summary):
        own = labels[shot.start : shot.stop]
        longest = max(_runs(np.diff(own) != 0), key=lambda run: (own[run.start] >= 0, len(run)))
        rows.append(sharp_moment(summary, [shot[longest.start : longest.stop]]).start)
    return rows

"""The files that `vidmix segment` makes from finished tracks."""

from bisect import bisect
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidmixlib.tables import write_csv
from vidmixlib.tracking import Ground, Tracks
from vidmixlib.tracking.tracks import Crossing
from vidmixlib.video import Video, VideoWriter, with_progress, write_clips
from vidmixlib.view.overlay import annotate, tinted


class Survey(NamedTuple):
    """What the user drew on the picture."""

    lines: dict[str, np.ndarray]
    zones: dict[str, np.ndarray]
    ground: Ground | None


def write_counts(folder: Path, tracks: Tracks, survey: Survey, interval: float | None) -> None:
    """counts.csv and crossings.csv, and intervals.csv if there is an interval."""
    totals = tracks.counts(survey.lines)
    write_csv(folder / "counts.csv", {name: totals[name] for name in ("line", "direction", "count")})
    rows = [(name, *crossing) for name, line in survey.lines.items() for crossing in tracks.crossings(line)]
    write_csv(
        folder / "crossings.csv",
        {name: [row[k] for row in rows] for k, name in enumerate(("line", *Crossing._fields))},
    )
    if interval is not None:
        write_csv(folder / "intervals.csv", tracks.counts(survey.lines, interval))


def write_activity(folder: Path, tracks: Tracks, clips_of: Video | None) -> None:
    """activity.csv, and a clip of each stretch if there is a video to cut them from."""
    table = tracks.activity()
    if clips_of:
        (folder / "clips").mkdir()
        table["clip"] = np.array(
            [f"clips/{number:04}.mp4" for number in range(1, len(table["start"]) + 1)], str
        )
        for start, end, name in zip(table["start"], table["end"], table["clip"], strict=True):
            write_clips([(clips_of, start, end)], folder / name)
    write_csv(folder / "activity.csv", table)


def write_plot(path: Path, tracks: Tracks, survey: Survey, background: np.ndarray) -> None:
    """Every path over the scene."""
    from matplotlib.figure import Figure

    from vidmixlib.view.trajectories import plot_trajectories

    figure = Figure((10, 8))
    plot_trajectories(figure.add_subplot(), tracks, background, survey.lines, survey.zones)
    figure.savefig(path, dpi=130, bbox_inches="tight")


def write_overlay(
    path: Path, video: Video, tracks: Tracks, survey: Survey, next_mask: Callable[[], np.ndarray] | None
) -> None:
    """The video with the final ids and the counts so far. `next_mask` gives each frame's mask in turn."""
    passages: dict[str, dict[str, list[int]]] = {}
    for name, line in survey.lines.items():
        crossings = tracks.crossings(line)
        passages[name] = {
            way: [c.frame for c in crossings if c.direction == way] for way in tracks.count(line)
        }
    origin = None
    with VideoWriter(path, video.size, video.fps) as film:
        for number, frame in enumerate(with_progress(video, video), video.first_frame):
            origin = frame.time if origin is None else origin
            marks = [(zone, name) for name, zone in survey.zones.items()]
            for name, ways in passages.items():
                counts = "  ".join(f"{way} {bisect(frames, number)}" for way, frames in ways.items())
                marks.append((survey.lines[name], f"{name}: {counts}"))
            picture = tinted(frame.rgb(), next_mask()) if next_mask else frame.rgb().copy()
            film.write(
                annotate(picture, tracks.at(number), marks, pose=tracks.camera.pose(number)),
                frame.time - origin,
            )

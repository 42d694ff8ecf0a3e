"""`vidmix segment`: a video in; tracks, masks and measurements out."""

import argparse
import math
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from vidmixlib.cli.options import add_video_options, seconds, video_options
from vidmixlib.errors import InputError
from vidmixlib.wording import counted

if TYPE_CHECKING:
    from vidmixlib.cli.segment_files import Survey
    from vidmixlib.foreground import Segmenter
    from vidmixlib.tracking import Step, Tracks
    from vidmixlib.tracking.joining import Joiner
    from vidmixlib.video import Video

_EXAMPLES = """examples:
  vidmix segment junction.mp4 --out run
  vidmix segment junction.mp4 --out run --line north=0,200,640,200 --interval 15:00 --overlay --plot
  vidmix segment junction.mp4 --out run --tracks run/tracks.csv --line 320,0,320,360
  vidmix segment arena.mp4 --out run --zone centre=100,80,220,80,220,160,100,160 --speeds
  vidmix segment street.mp4 --out run --detections det.txt --mot
  vidmix segment frames/ --fps 10 --out run --masks --roi 0,100,640,100,640,360,0,360
  vidmix segment monday.mp4 --out monday --save-model
  vidmix segment tuesday.mp4 --out tuesday --resume monday/model.npz"""
_SWITCHES = {
    "masks": "masks/000000.png: one a frame, white for foreground",
    "overlay": "overlay.mp4: the video with its masks, boxes and counts",
    "plot": "trajectories.png: every object's path",
    "mot": "mot.txt: the tracks in MOTChallenge's format",
    "save-model": "model.npz: for --resume",
    "speeds": "motion.csv and objects.csv: smoothed places, speeds and distances",
    "activity": "activity.csv: the stretches in which something moves",
    "clips": "clips/0001.mp4: a clip of each of those stretches",
}
_FILES = {  # what each option writes
    "masks": ["masks/[0-9]*.png"],
    "overlay": ["overlay.mp4"],
    "plot": ["trajectories.png"],
    "mot": ["mot.txt"],
    "save_model": ["model.npz"],
    "speeds": ["motion.csv", "objects.csv"],
    "activity": ["activity.csv"],
    "clips": ["activity.csv", "clips/[0-9]*.mp4"],
    "line": ["counts.csv", "crossings.csv"],
    "interval": ["intervals.csv"],
    "zone": ["zones.csv"],
}
_MASK_OPTIONS = ("masks", "save_model", "absorb_after", "roi", "resume", "freeze")


def add_parser(subparsers: Any) -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "segment",
        help="find, track and count what moves, under a fixed or a moving camera",
        description="Find, track and count what moves, under a fixed or a moving camera. Writes tracks.csv.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("video", metavar="VIDEO", help="a video file or a folder of images")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    group = parser.add_argument_group("what else to write")
    for flag, text in _SWITCHES.items():
        group.add_argument(f"--{flag}", action="store_true", help=text)
    group = parser.add_argument_group("what to measure; lines, zones and ground points may be repeated")
    for flag, kind, metavar, text in (
        (
            "--line",
            _named,
            "[NAME=]X1,Y1,X2,Y2",
            "counts.csv and crossings.csv: what crosses it, by direction",
        ),
        ("--zone", _named, "[NAME=]X,Y,X,Y,X,Y,...", "zones.csv: each stay inside this polygon"),
        ("--ground", _numbers, "X,Y,EAST,NORTH", "a pixel and its place; four give --speeds in their unit"),
    ):
        group.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=text)
    group.add_argument(
        "--interval", type=seconds, metavar="TIME", help="intervals.csv: counts for each, as 15:00"
    )
    group = parser.add_argument_group("in place of the masks").add_mutually_exclusive_group()
    group.add_argument(
        "--detections", metavar="FILE", help="track a detector's boxes, in MOTChallenge's format"
    )
    group.add_argument("--tracks", metavar="FILE", help="measure an earlier tracks.csv of this video")
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--absorb-after",
        type=float,
        metavar="SECONDS",
        help="when something that has stopped becomes background (default: never)",
    )
    group.add_argument(
        "--roi", metavar="X,Y,X,Y,...|IMAGE", help="report only inside this polygon, or this image's white"
    )
    group.add_argument("--resume", metavar="MODEL", help="go on from a model.npz of the same camera")
    group.add_argument("--freeze", action="store_true", help="learn nothing after the start")
    add_video_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Write the results, all or none, and say what was found."""
    from vidmixlib.storage import output_folder
    from vidmixlib.video import open_video

    video = open_video(options.video, **video_options(options))
    survey, segmenter = _survey(options, video), _segmenter(options, video)
    names = [name for option, files in _FILES.items() if getattr(options, option) for name in files]
    inputs = [
        options.video,
        options.roi,
        options.detections,
        options.tracks,
        None if options.save_model else options.resume,
    ]
    if options.tracks:  # measuring again must not cost what only segmenting can make
        inputs += [Path(options.out, name) for name in ("tracks.csv", "masks", "model.npz")]
    else:
        names.append("tracks.csv")
    with (
        output_folder(options.out, "segment", names, filter(None, inputs)) as folder,
        warnings.catch_warnings(record=True) as notes,
    ):
        tracks, frames = _write(folder, options, video, survey, segmenter)
    for note in notes:
        print(f"vidmix: {note.message}", file=sys.stderr)
    read = f"{counted(frames, 'frame')}, " if frames else ""
    print(f"{video.name}: {read}{counted(len(tracks.paths()), 'track')}; results in {options.out}")
    if tracks.camera.moving_frames or tracks.camera.last.shot:
        print(f"camera: {tracks.camera}; lines and zones are placed on the first frame of each shot")
    for name, line in survey.lines.items():
        print(f"line {name}: " + ", ".join(f"{count} {way}" for way, count in tracks.count(line).items()))
    for name, zone in survey.zones.items():
        stays = tracks.time_in(zone, survey.ground)
        print(f"zone {name}: {counted(len(stays), 'object')}, {sum(stays.values()):.1f} s in all")


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between them") from None


def _named(text: str) -> tuple[str, list[float]]:
    name, _, numbers = text.rpartition("=")
    return name.strip(), _numbers(numbers)


def _survey(options: argparse.Namespace, video: "Video") -> "Survey":
    """The lines, zones and ground, checked before the work begins."""
    from vidmixlib.cli.segment_files import Survey
    from vidmixlib.tracking.geometry import Ground, Line, Zone

    def by_name(given: list, kind: Callable) -> dict[str, Any]:
        names = [name or str(number) for number, (name, _) in enumerate(given, 1)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two {kind.__name__.lower()}s are called {twice[0]!r}")
        return {name: kind(values, video.size).points for name, (_, values) in zip(names, given, strict=True)}

    if options.interval is not None and not (options.line and options.interval >= 1 / video.fps):
        raise InputError("--interval needs a --line, and must be a frame or longer")
    if any(len(point) != 4 for point in options.ground):
        raise InputError("each --ground is four numbers: a pixel's x and y, and its place on the ground")
    ground = (
        Ground([p[:2] for p in options.ground], [p[2:] for p in options.ground]) if options.ground else None
    )
    options.speeds |= bool(ground)
    return Survey(by_name(options.line, Line), by_name(options.zone, Zone), ground)


def _segmenter(options: argparse.Namespace, video: "Video") -> "Segmenter | None":
    from vidmixlib.foreground import Segmenter
    from vidmixlib.tracking.stream import segmenter_for

    if options.detections or options.tracks:
        if unused := [name for name in _MASK_OPTIONS if getattr(options, name) not in (None, False)]:
            flag, other = unused[0].replace("_", "-"), "--tracks" if options.tracks else "--detections"
            raise InputError(f"--{flag} is about the masks, and none are made with {other}")
        return None
    segmenter = Segmenter.load(options.resume) if options.resume else segmenter_for(video)
    segmenter.fps, segmenter.frozen = video.fps, options.freeze
    if options.absorb_after is not None:
        segmenter.absorb_after = options.absorb_after
    if options.roi is not None:
        segmenter.roi = _read_roi(options.roi)
    return segmenter


def _read_roi(text: str) -> Any:
    from vidmixlib.video import open_video

    if Path(text).expanduser().is_file():
        return next(iter(open_video(text))).rgb().max(-1) > 127
    try:
        corners = _numbers(text)
        return list(zip(corners[::2], corners[1::2], strict=True))
    except (argparse.ArgumentTypeError, ValueError):
        raise InputError(f"--roi {text}: neither an image file nor x,y pairs") from None


def _write(
    folder: Path, options: argparse.Namespace, video: "Video", survey: "Survey", segmenter: "Segmenter | None"
) -> tuple["Tracks", int]:
    """Make every file. Returns the tracks, and the number of frames that were read for them."""
    import cv2
    import numpy as np

    from vidmixlib.cli import segment_files as files
    from vidmixlib.tables import write_csv
    from vidmixlib.tracking.stream import join_detections, join_masks

    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)  # between small jobs its idle threads spin, on the core that decoding needs
        # The overlay waits for the final ids, and its masks wait on disk.
        spool = (
            stack.enter_context(tempfile.TemporaryFile(dir=folder)) if options.overlay and segmenter else None
        )
        joiner: Joiner | None
        if segmenter:
            joiner = join_masks(
                video, segmenter, True, _mask_keeper(folder if options.masks else None, spool)
            )
        else:
            joiner = join_detections(video, options.detections, True) if options.detections else None
        tracks = joiner.tracks() if joiner else _read_tracks(options.tracks, video)
        if spool:
            spool.seek(0)
        if options.overlay:
            next_mask = (lambda: np.asarray(cv2.imdecode(np.load(spool), 0))) if spool else None
            files.write_overlay(folder / "overlay.mp4", video, tracks, survey, next_mask)
    if not options.tracks:
        tracks.save(folder / "tracks.csv")
    if options.mot:
        tracks.save_mot(folder / "mot.txt")
    if survey.lines:
        files.write_counts(folder, tracks, survey, options.interval)
    if survey.zones:
        write_csv(folder / "zones.csv", tracks.visits(survey.zones, survey.ground))
    if options.speeds:
        write_csv(folder / "motion.csv", tracks.motion(survey.ground))
        write_csv(folder / "objects.csv", tracks.objects(survey.ground))
    if options.activity or options.clips:
        files.write_activity(folder, tracks, video if options.clips else None)
    if options.plot:
        background = (
            segmenter.background
            if segmenter and not (tracks.camera.moved or tracks.camera.last.shot)
            else next(iter(video)).rgb()
        )
        files.write_plot(folder / "trajectories.png", tracks, survey, background)
    if segmenter and options.save_model:
        segmenter.save(folder / "model.npz")
    return tracks, joiner.frame_count if joiner else 0


def _mask_keeper(folder: Path | None, spool: IO[bytes] | None) -> Callable[["Step"], None]:
    import cv2
    import numpy as np

    def keep(step: "Step") -> None:
        if folder or spool:
            png = cv2.imencode(".png", step.mask)[1]
            if folder:
                (folder / f"masks/{step.frame:06}.png").write_bytes(png.data)
            if spool:
                np.save(spool, png)

    if folder:
        (folder / "masks").mkdir()
    return keep


def _read_tracks(path: str, video: "Video") -> "Tracks":
    """The part of a tracks.csv that lies between the video's start and end."""
    from vidmixlib.tracking import Tracks
    from vidmixlib.video.excerpts import SLACK

    tracks, (width, height) = Tracks.read(path), video.size
    sightings = list(tracks)
    if any(seen.x >= width or seen.y >= height for seen in sightings):
        raise InputError(f"{path}: it has boxes outside the {width}x{height} frame of {video.name}")
    start, end = getattr(video, "start", 0.0), getattr(video, "end", math.inf)
    kept = [seen for seen in sightings if start <= seen.time + SLACK < end]
    last = min(
        end, max(video.duration or (video.frame_count or 0) / video.fps, kept[-1].time if kept else start)
    )
    return Tracks(kept, video.size, (start, last), tracks.camera)

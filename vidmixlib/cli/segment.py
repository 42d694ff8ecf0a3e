"""`vidmix segment`: a fixed camera in, tracks and masks out."""

import argparse
import sys
import warnings
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidmixlib.cli.options import add_video_options, video_options
from vidmixlib.errors import InputError

if TYPE_CHECKING:
    from vidmixlib.foreground import Segmenter
    from vidmixlib.tracking.counting import LineCounter
    from vidmixlib.video import Video

_EXAMPLES = """examples:
  vidmix segment junction.mp4 --out run
  vidmix segment junction.mp4 --out run --line 0,200,640,200 --overlay --plot
  vidmix segment frames/ --fps 10 --out run --masks --roi 0,100,640,100,640,360,0,360
  vidmix segment monday.mp4 --out monday --save-model
  vidmix segment tuesday.mp4 --out tuesday --resume monday/model.npz"""
_EXTRAS = {
    "masks": ("masks/000000.png", "one a frame, white for foreground"),
    "overlay": ("overlay.mp4", "the video with its masks and boxes"),
    "plot": ("trajectories.png", "every object's path"),
    "mot": ("mot.txt", "the tracks in MOTChallenge's format"),
    "save-model": ("model.npz", "for --resume"),
}


def add_parser(subparsers: Any) -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "segment",
        help="find and track what moves in front of a fixed camera",
        description="Find and track what moves in front of a fixed camera. Always writes tracks.csv.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("video", metavar="VIDEO", help="a video file or a folder of images")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    group = parser.add_argument_group("what else to write")
    for flag, (name, content) in _EXTRAS.items():
        group.add_argument(f"--{flag}", action="store_true", help=f"{name}: {content}")
    group.add_argument(
        "--line",
        type=_numbers,
        action="append",
        default=[],
        metavar="X1,Y1,X2,Y2",
        help="counts.csv and crossings.csv: what crosses this line, by direction; may be repeated",
    )
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--absorb-after",
        type=float,
        metavar="SECONDS",
        help="when something that has stopped becomes background (default: 120; inf for never)",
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
    from vidmixlib.tracking.counting import LineCounter
    from vidmixlib.video import open_video

    video = open_video(options.video, **video_options(options))
    counters, segmenter = [LineCounter(line) for line in options.line], _segmenter(options, video)
    names = [name for flag, (name, _) in _EXTRAS.items() if getattr(options, flag.replace("-", "_"))]
    names += ["tracks.csv", "counts.csv", "crossings.csv"] if counters else ["tracks.csv"]
    with (
        output_folder(options.out, "segment", names) as folder,
        warnings.catch_warnings(record=True) as notes,
    ):
        frames, objects = _write_steps(folder, options, video, segmenter, counters)
        if counters:
            _write_counts(folder, counters)
        if options.plot:
            _write_plot(folder, segmenter, counters)
        if options.save_model:
            segmenter.save(folder / "model.npz")
    for note in notes:
        print(f"vidmix: {note.message}", file=sys.stderr)
    print(f"{video.name}: {frames} frames, {objects} tracks; results in {options.out}")
    for number, counter in enumerate(counters, 1):
        print(f"line {number}: " + ", ".join(f"{count} {name}" for name, count in counter.counts().items()))


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between them") from None


def _segmenter(options: argparse.Namespace, video: "Video") -> "Segmenter":
    from vidmixlib.foreground import Segmenter

    segmenter = Segmenter.load(options.resume) if options.resume else Segmenter()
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


def _write_steps(
    folder: Path,
    options: argparse.Namespace,
    video: "Video",
    segmenter: "Segmenter",
    counters: list["LineCounter"],
) -> tuple[int, int]:
    """Write all that grows frame by frame. Returns the numbers of frames and of tracks."""
    import cv2

    from vidmixlib.tracking import segment
    from vidmixlib.tracking.tracks import CSV_HEADER
    from vidmixlib.video import VideoWriter
    from vidmixlib.view.overlay import overlay

    frames, objects, origin = 0, 0, 0.0
    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)  # between small jobs its idle threads spin, on the core that decoding needs
        table = stack.enter_context((folder / "tracks.csv").open("w", newline=""))
        table.write(CSV_HEADER)
        mot = options.mot and stack.enter_context((folder / "mot.txt").open("w", newline=""))
        film = options.overlay and stack.enter_context(
            VideoWriter(folder / "overlay.mp4", video.size, video.fps)
        )
        if options.masks:
            (folder / "masks").mkdir()
        for step in stack.enter_context(closing(segment(video, segmenter=segmenter))):
            frames, origin = frames + 1, origin if frames else step.time
            for sighting in step.sightings:
                objects = max(objects, sighting.id)
                table.write(sighting.csv_line())
                if mot:
                    mot.write(sighting.mot_line())
                for counter in counters:
                    counter.see(*sighting)
            if options.masks:
                (folder / f"masks/{step.frame:06}.png").write_bytes(cv2.imencode(".png", step.mask)[1].data)
            if film:
                film.write(overlay(step, counters), step.time - origin)
    return frames, objects


def _write_counts(folder: Path, counters: list["LineCounter"]) -> None:
    counts, crossings = ["line,direction,count\n"], ["line,frame,time,id,direction\n"]
    for line, counter in enumerate(counters, 1):
        counts += [f"{line},{direction},{count}\n" for direction, count in counter.counts().items()]
        crossings += [
            "{},{},{:.6f},{},{}\n".format(line, *crossing) for crossing in sorted(counter.crossings)
        ]
    (folder / "counts.csv").write_text("".join(counts), newline="")
    (folder / "crossings.csv").write_text("".join(crossings), newline="")


def _write_plot(folder: Path, segmenter: "Segmenter", counters: list["LineCounter"]) -> None:
    from matplotlib.figure import Figure

    from vidmixlib.tracking import Tracks
    from vidmixlib.view.trajectories import plot_trajectories

    figure, tracks = Figure((10, 8)), Tracks.read(folder / "tracks.csv")
    plot_trajectories(figure.add_subplot(), tracks, segmenter.background, [c.ends for c in counters])
    figure.savefig(folder / "trajectories.png", dpi=130, bbox_inches="tight")

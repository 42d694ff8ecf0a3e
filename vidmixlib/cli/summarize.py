"""`vidmix summarize`: video in, scenes out."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidmixlib.cli.options import add_video_options, expanded, seconds, video_options
from vidmixlib.errors import InputError, missing_extra

if TYPE_CHECKING:
    from vidmixlib.summary import Summary

_FILES = [f"{table}{kind}.csv" for table in ("frames", "scenes", "shots") for kind in ("", "-excel")]
_FILES += ["summary.npz", "index.html", "panoramas/scene_*.jpg"]
_FOLDERS = {"key_frames": "key_frames/shot_*.jpg", "clips": "clips/scene_*.mp4"}
_EXAMPLES = """examples:
  vidmix summarize holiday.mp4 --out holiday
  vidmix summarize tapes/*.avi --out archive
  vidmix summarize talk.mkv --out talk --start 1:30 --end 12:00 --crop 0,0,1280,640
  vidmix summarize film.mov --out film --key-frames --clips --otio --edl
  vidmix summarize /mnt/videos/*.mp4 --out archive --scheduler tcp://127.0.0.1:8786

The exit code is 1 if some of several videos could not be read, and 2 if nothing was written."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "summarize",
        help="group a video into recurring scenes, each with a panorama",
        description="Group videos into recurring scenes. Writes frames.csv, scenes.csv, shots.csv,\n"
        "panoramas/, summary.npz, and index.html, which browses them.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("videos", nargs="+", metavar="VIDEO", help="a video file or a folder of frames")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument(
        "--min-shot-length",
        type=seconds,
        default=0.0,
        metavar="TIME",
        help="ignore a cut that follows another by less than this (default: keep every cut)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the videos on this Dask cluster")
    parser.add_argument(
        "--cache", metavar="DIR", help="keep what was read here, for good, and not in your cache folder"
    )
    add_video_options(parser)
    extras = parser.add_argument_group("what else to write")
    extras.add_argument("--key-frames", action="store_true", help="key_frames/: a picture of each shot")
    extras.add_argument("--clips", action="store_true", help="clips/: each scene's footage as one MP4")
    extras.add_argument("--otio", action="store_true", help="timeline.otio, for OpenTimelineIO")
    extras.add_argument("--edl", action="store_true", help="timeline.edl, a CMX 3600 edit decision list")
    extras.add_argument(
        "--no-convert",
        action="store_true",
        help="do not write playable/: copies, for the page, of the videos that web browsers cannot play",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from vidmixlib.pipeline.store import PieceStore
    from vidmixlib.pipeline.summarize import summarize
    from vidmixlib.storage import output_folder, user_path, work_folder
    from vidmixlib.summary.exports import require_opentimelineio

    if options.otio:
        require_opentimelineio()  # before the long work, not after it
    timelines = [f"timeline.{kind}" for kind in ("otio", "edl") if getattr(options, kind)]
    names = [*_FILES, *timelines, *(pattern for flag, pattern in _FOLDERS.items() if getattr(options, flag))]
    videos, out = [video for text in options.videos for video in expanded(text)], user_path(options.out)
    with (
        _client(options.scheduler) as client,
        output_folder(out, "summarize", names, inputs=videos) as scratch,
        nullcontext(options.cache) if options.cache else work_folder(out) as pieces,
    ):
        store = PieceStore(pieces)
        summary = summarize(
            videos,
            min_shot_length=options.min_shot_length,
            client=client,
            cache=store,
            **video_options(options),
        )
        _write(summary, scratch, out, not options.no_convert)
        _write_extras(summary, scratch, options, timelines)
        if not options.cache:
            store.drop_unused()
    for problem in summary.problems:
        print(f"vidmix: {problem}", file=sys.stderr)
    print(f"{summary.counts}: {out / 'index.html'}")
    if (out / "shots-excel.csv").exists():
        print("In Excel, open the tables that end in -excel.csv: it garbles the names in the others.")
    return 1 if summary.failures else 0


def _write(summary: "Summary", scratch: Path, out: Path, convert: bool) -> None:
    from vidmixlib.tables import write_csv
    from vidmixlib.view.browser import write_page

    names = [f"panoramas/scene_{index:03}.jpg" for index in range(len(summary.panoramas))]
    (scratch / "panoramas").mkdir()
    for name, panorama in zip(names, summary.panoramas, strict=True):
        (scratch / name).write_bytes(panorama.jpeg)
    scenes = summary.scene_table() | {"panorama": names}
    tables: dict[str, Any] = {
        "frames": summary.frame_table(),
        "scenes": scenes,
        "shots": summary.shot_table(),
    }
    for name, table in tables.items():
        write_csv(scratch / f"{name}.csv", table)
        # Excel needs a byte-order mark, which other programs would take for part of the first column's name.
        if not all(video.name.isascii() for video in summary.videos):
            write_csv(scratch / f"{name}-excel.csv", table, "utf-8-sig")
    summary.save(scratch / "summary.npz")
    write_page(summary, scratch / "index.html", out, convert)


def _write_extras(
    summary: "Summary", scratch: Path, options: argparse.Namespace, timelines: list[str]
) -> None:
    from vidmixlib.storage import jpeg

    for name in timelines:
        summary.write_timeline(scratch / name)
    if options.key_frames:
        (scratch / "key_frames").mkdir()
        for key in summary.key_frames():
            (scratch / f"key_frames/shot_{key.shot:04}.jpg").write_bytes(jpeg.encode(key.picture, 92))
    if options.clips:
        (scratch / "clips").mkdir()
        for scene in summary.scenes():
            scene.write_clips(scratch / f"clips/scene_{scene.index:03}.mp4")


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--scheduler needs", "dask") from error
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there") from error

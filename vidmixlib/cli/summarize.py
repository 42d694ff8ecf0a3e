"""`vidmix summarize`: video in, scenes out."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidmixlib.cli.options import add_video_options, seconds, video_options
from vidmixlib.errors import InputError

if TYPE_CHECKING:
    from vidmixlib.summary import Summary

_FILES = ("frames.csv", "scenes.csv", "summary.npz", "index.html")
_EXAMPLES = """examples:
  vidmix summarize holiday.mp4 --out holiday
  vidmix summarize tapes/*.avi --out archive
  vidmix summarize talk.mkv --out talk --start 1:30 --end 12:00 --crop 0,0,1280,640
  vidmix summarize /mnt/videos/*.mp4 --out archive --scheduler tcp://127.0.0.1:8786

The exit code is 1 if some of several videos could not be read, and 2 if none could."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "summarize",
        help="group a video into recurring scenes, each with a panorama",
        description="Group videos into recurring scenes. Writes frames.csv, scenes.csv, panoramas/,\n"
        "summary.npz, and index.html, which browses them.",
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
    add_video_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from vidmixlib.storage import output_folder, user_path
    from vidmixlib.summary.piece_store import PieceStore
    from vidmixlib.summary.pipeline import summarize

    out = user_path(options.out)
    store = PieceStore(out / ".vidmix_pieces")
    with _client(options.scheduler) as client, output_folder(out, "summarize", _FILES) as scratch:
        summary = summarize(
            options.videos,
            min_shot_length=options.min_shot_length,
            client=client,
            cache=store,
            **video_options(options),
        )
        _write(summary, scratch, out)
    store.drop_unused()
    for problem in summary.problems:
        print(f"vidmix: {problem}", file=sys.stderr)
    shots = summary.frames["shot"][-1] + 1
    print(
        f"{len(summary.frames)} frames, {shots} shots, {len(summary.panoramas)} scenes: {out / 'index.html'}"
    )
    return 1 if summary.failures else 0


def _write(summary: "Summary", scratch: Path, out: Path) -> None:
    from vidmixlib.tables import write_csv
    from vidmixlib.view.browser import write_page

    names = [f"panoramas/scene_{index:03}.jpg" for index in range(len(summary.panoramas))]
    (scratch / "panoramas").mkdir()
    for name, panorama in zip(names, summary.panoramas, strict=True):
        (scratch / name).write_bytes(panorama.jpeg)
    write_csv(scratch / "frames.csv", summary.frame_table())
    write_csv(scratch / "scenes.csv", summary.scene_table() | {"panorama": names})
    summary.save(scratch / "summary.npz")
    write_page(summary, scratch / "index.html", out)


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'vidmixlib[dask]'") from error
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there") from error

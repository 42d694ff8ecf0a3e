"""`vidmix summarize`: video in, scenes out."""

import argparse
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from vidmixlib.cli import results
from vidmixlib.cli.options import add_video_options, expanded, seconds, video_options
from vidmixlib.errors import InputError, missing_extra

_EXAMPLES = """examples:
  vidmix summarize holiday.mp4 --out holiday
  vidmix summarize tapes/*.avi --out archive
  vidmix summarize talk.mkv --out talk --start 1:30 --end 12:00 --crop 0,0,1280,640
  vidmix summarize film.mov --out film --key-frames --clips --skim --otio --edl
  vidmix summarize /mnt/videos/*.mp4 --out archive --scheduler tcp://127.0.0.1:8786

Names and corrections that are in DIR are kept, and follow their footage.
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
    results.add_extras(parser).add_argument(
        "--no-convert",
        action="store_true",
        help="do not write playable/: copies, for the page, of the videos that web browsers cannot play",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from vidmixlib.pipeline.store import PieceStore
    from vidmixlib.pipeline.summarize import summarize
    from vidmixlib.storage import output_folder, user_path, work_folder

    extras = results.wanted(options)
    videos, out = [video for text in options.videos for video in expanded(text)], user_path(options.out)
    with (
        _client(options.scheduler) as client,
        output_folder(out, results.JOB, results.names(extras), inputs=videos) as scratch,
        nullcontext(options.cache) if options.cache else work_folder(out) as pieces,
    ):
        results.take_over(out, videos)  # so that a damaged file is named before the long work
        store = PieceStore(pieces)
        summary = summarize(
            videos,
            min_shot_length=options.min_shot_length,
            client=client,
            cache=store,
            **video_options(options),
        )
        summary.add_edits(results.take_over(out, videos))  # with any that were saved meanwhile
        results.write(summary, scratch, out, extras, not options.no_convert)
        if not options.cache:
            store.drop_unused()
    results.report(summary, out)
    return 1 if summary.failures else 0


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

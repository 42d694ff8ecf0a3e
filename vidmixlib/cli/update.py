"""`vidmix update`: names and corrections in, an output folder that shows them out."""

import argparse
from fnmatch import filter as matching
from typing import Any

from vidmixlib.cli import results
from vidmixlib.cli.options import expanded

_EXAMPLES = """examples:
  vidmix update archive
  vidmix update archive ~/Downloads/edits.json --skim

Edits are taken from DIR/summary.npz, from DIR/edits*.json and from each FILE.
The key frames, clips, skim and timelines that are in DIR are written again."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "update",
        help="bring names and corrections into an output folder",
        description="Write an output folder again with its names and corrections, without summarising again.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="DIR", help="a folder from vidmix summarize")
    parser.add_argument("files", nargs="*", metavar="FILE", help="edits saved by the page, or a summary")
    results.add_extras(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from vidmixlib.storage import output_folder, user_path
    from vidmixlib.storage.folders import written_by
    from vidmixlib.summary import load

    out = user_path(options.folder)
    videos = [video.path for video in load(out / results.SUMMARY).videos if video.path]
    present = [name for name in written_by(out, results.JOB) if (out / name).exists()]
    extras = results.wanted(options) | {
        flag for flag, name in results.EXTRAS.items() if matching(present, name)
    }
    with output_folder(out, results.JOB, results.names(extras), inputs=videos) as scratch:
        summary = results.take_over(out, videos)
        assert not isinstance(summary, list)
        for file in (file for text in options.files for file in expanded(text)):
            summary.add_edits(file)
        results.write(summary, scratch, out, extras, convert=False)
    results.report(summary, out)
    return 0

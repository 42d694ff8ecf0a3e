"""`vidmix find`: a picture in, the moments that show its place out."""

import argparse
import sys
from typing import Any

from vidmixlib.cli.options import expanded
from vidmixlib.errors import InputError

_COLUMNS = ("picture", "video", "frame", "time", "scene", "score")
_EXAMPLES = """examples:
  vidmix find archive photo.jpg
  vidmix find archive album/*.heic --csv found.csv

The first search reads the videos and keeps an index in DIR/summary.search.
The exit code is 0 whether or not a place is there, 1 if some of the pictures
or videos could not be read, and 2 if nothing was searched."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "find",
        help="find where in summarised videos a picture's place is shown",
        description="Find where in summarised videos a picture's place is shown, best first.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="DIR", help="a folder from vidmix summarize, or a saved summary")
    parser.add_argument("pictures", nargs="+", metavar="PICTURE", help="JPEG, HEIC, PNG, TIFF or WebP")
    parser.add_argument("--csv", metavar="FILE", help=f"write every hit here, as {','.join(_COLUMNS)}")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from vidmixlib.storage import user_path
    from vidmixlib.summary import load
    from vidmixlib.summary.hits import describe, find
    from vidmixlib.summary.search_index import open_index
    from vidmixlib.tables import write_csv
    from vidmixlib.video import read_picture
    from vidmixlib.video.base import printable

    folder = user_path(options.folder)
    summary = load(folder / "summary.npz" if folder.is_dir() else folder)
    if options.csv is not None:
        _check_replaceable(options.csv)
    index, table, failed = None, [], False
    for path in (path for text in options.pictures for path in expanded(text)):
        try:
            picture = read_picture(path)  # before the long work, not after it
        except (InputError, OSError) as error:
            print(f"vidmix: {error}", file=sys.stderr)
            failed = True
            continue
        index = index or open_index(summary)
        hits, name = find(summary, index, picture), printable(path)
        print("\n".join(f"{name}: {line}" for line in [*map(describe, hits)] or ["not found"]), flush=True)
        table += [(name, *hit) for hit in hits]
    if index is None:
        return 2
    if options.csv is not None:
        write_csv(options.csv, {column: [row[n] for row in table] for n, column in enumerate(_COLUMNS)})
    for problem in index.problems:
        print(f"vidmix: not searched: {problem}", file=sys.stderr)
    return 1 if failed or index.problems else 0


def _check_replaceable(text: str) -> None:
    """In `--csv *.jpg` the shell names a photograph. So only an earlier table of hits is ever replaced."""
    from vidmixlib.storage import user_path

    path, header = user_path(text), ",".join(_COLUMNS).encode()
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(len(header) + 2).strip() in (b"", header):
                return
    raise InputError(f"{path}: it is not a table of hits, so it is kept; choose another name")

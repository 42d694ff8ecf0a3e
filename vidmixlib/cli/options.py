"""The flags that choose what to read of a video, shared by the subcommands."""

import argparse
import glob
import os
import re
from typing import Any

_TIME = re.compile(r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+")


def add_video_options(parser: argparse.ArgumentParser) -> None:
    """Add --start, --end, --crop and --fps. `video_options` reads them back."""
    group = parser.add_argument_group("what to read")
    group.add_argument("--start", type=seconds, metavar="TIME", help="start here, as 90.5 or 0:01:30.5")
    group.add_argument("--end", type=seconds, metavar="TIME", help="stop just before this time")
    group.add_argument(
        "--crop",
        type=rectangle,
        metavar="X,Y,W,H",
        help="look only at this rectangle, in pixels from the top left of the picture as it is shown",
    )
    group.add_argument(
        "--fps", type=float, default=25.0, help="frames a second for a folder of images (default: 25)"
    )


def video_options(options: argparse.Namespace) -> dict[str, Any]:
    """The parsed flags as keyword arguments for `open_video`."""
    return {name: getattr(options, name) for name in ("fps", "start", "end", "crop")}


def expanded(text: str) -> list[str]:
    """The matches of a pattern with * or ?, which Windows' shells pass on as typed; or else the text."""
    from vidmixlib.storage import user_path

    if os.path.lexists(path := user_path(text)):
        return [text]
    return sorted(glob.glob(str(path).replace("[", "[[]"))) or [text]  # noqa: PTH207


def seconds(text: str) -> float:
    """Read a time given as seconds, M:SS.s or H:MM:SS.s."""
    if not _TIME.fullmatch(digits := text.removesuffix("s")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90.5 or 0:01:30.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(digits.split(":"))))


def rectangle(text: str) -> tuple[int, ...]:
    """Read x,y,width,height."""
    if not re.fullmatch(r"\d+(, ?\d+){3}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not x,y,width,height, such as 0,60,640,360")
    return tuple(map(int, text.split(",")))

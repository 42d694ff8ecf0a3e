"""`vidmix panorama`: one scene of a summary, painted afresh from its video."""

import argparse
from typing import Any

from vidmixlib.errors import InputError

_LONGEST_SIDES = {".png": 2**31, ".tif": 2**31, ".tiff": 2**31, ".webp": 16383, ".jpg": 65500, ".jpeg": 65500}
_EXAMPLES = """examples:
  vidmix panorama holiday --scene 3 --out bay.jpg --crop
  vidmix panorama holiday --scene 7 --out jump.png --transparent --moments 5

Scenes are numbered as in DIR/scenes.csv. The video must still be where it was."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "panorama",
        help="paint one scene's panorama at the video's own resolution",
        description="Paint one scene's panorama at the video's own resolution, level and blended.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder from vidmix summarize, or a saved summary")
    add("--scene", type=int, required=True, metavar="N", help="the scene's number")
    add("--out", required=True, metavar="FILE", help="a .png, .jpg, .tif or .webp file")
    add("--scale", type=float, default=1.0, help="pixels for each of the video's (default: 1)")
    add("--crop", action="store_true", help="keep the largest rectangle that is all picture")
    add("--transparent", action="store_true", help="make the surroundings transparent, not dark grey")
    add("--moments", type=int, default=0, metavar="N", help="show the subject up to N times (default: 0)")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from PIL import Image

    from vidmixlib.storage import atomic_path, user_path
    from vidmixlib.summary import load
    from vidmixlib.video.base import printable

    folder, out = user_path(options.folder), user_path(options.out)
    kind = out.suffix.lower()
    if kind not in _LONGEST_SIDES:
        raise InputError(f"{out}: the name must end in .png, .jpg, .tif or .webp")
    if options.transparent and kind in (".jpg", ".jpeg"):
        raise InputError(f"{out}: a JPEG cannot be transparent; choose .png, .tif or .webp")
    if out.exists() and not options.overwrite:
        raise InputError(f"{out}: it already exists; choose another name, or add --overwrite")
    scenes = load(folder / "summary.npz" if folder.is_dir() else folder).scenes()
    if not 0 <= options.scene < len(scenes):
        known = f"its scenes are 0 to {len(scenes) - 1}" if scenes else "it has none"
        raise InputError(f"{folder}: there is no scene {options.scene}; {known}")
    with atomic_path(out) as staged:  # before the long work, so that a missing folder is known at once
        picture = scenes[options.scene].panorama(
            options.scale, crop=options.crop, transparent=options.transparent, moments=options.moments
        )
        if max(picture.shape) > _LONGEST_SIDES[kind]:
            raise InputError(f"{out}: {kind} holds at most {_LONGEST_SIDES[kind]} pixels a side; choose .png")
        settings: dict[str, Any] = {} if kind.startswith(".tif") else {"quality": 95}
        Image.fromarray(picture).save(staged, **settings)
    print(f"{printable(str(out))}: {picture.shape[1]}x{picture.shape[0]} pixels")

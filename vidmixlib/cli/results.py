"""The output folder that `vidmix summarize` and `vidmix update` write."""

import argparse
import sys
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from vidmixlib.errors import InputError
from vidmixlib.wording import counted

if TYPE_CHECKING:
    from vidmixlib.summary import Summary
    from vidmixlib.summary.editing.log import Edit

JOB, SUMMARY, _EDITS = "summarize", "summary.npz", "edits.json"
EXTRAS = {
    "key_frames": "key_frames/shot_*.jpg",
    "clips": "clips/scene_*.mp4",
    "skim": "skim.mp4",
    "otio": "timeline.otio",
    "edl": "timeline.edl",
}
_FILES = [f"{table}{kind}.csv" for table in ("frames", "scenes", "shots") for kind in ("", "-excel")]
_FILES += ["index.html", "panoramas/scene_*.jpg"]


def add_extras(parser: argparse.ArgumentParser) -> Any:
    """Add a flag for each of EXTRAS, and return their group."""
    extras = parser.add_argument_group("what else to write")
    extras.add_argument("--key-frames", action="store_true", help="key_frames/: a picture of each shot")
    extras.add_argument("--clips", action="store_true", help="clips/: each scene's footage as one MP4")
    extras.add_argument("--skim", action="store_true", help="skim.mp4: a few sharp seconds of every scene")
    extras.add_argument("--otio", action="store_true", help="timeline.otio, for OpenTimelineIO")
    extras.add_argument("--edl", action="store_true", help="timeline.edl, a CMX 3600 edit decision list")
    return extras


def wanted(options: argparse.Namespace) -> set[str]:
    """The extras that the flags ask for."""
    from vidmixlib.summary.exports import require_opentimelineio

    if options.otio:
        require_opentimelineio()  # before the long work, not after it
    return {flag for flag in EXTRAS if getattr(options, flag)}


def names(extras: set[str]) -> list[str]:
    """Of the files that must be free, or earlier results. `take_over` sees to those that users may change."""
    return [*_FILES, *(name for flag, name in EXTRAS.items() if flag in extras)]


def take_over(out: Path, videos: list[str]) -> "Summary | list[Edit]":
    """All the edits in a folder. The files that held them may then be replaced, unless they change again."""
    from vidmixlib.storage import file_digest
    from vidmixlib.storage.folders import claim, written_by
    from vidmixlib.summary.saving import edits_in

    digests = {name: file_digest(out / name) for name in (SUMMARY, _EDITS) if (out / name).is_file()}
    if SUMMARY not in digests and not any(out.glob("edits*.json")):
        return []
    earlier = edits_in(out)
    if not isinstance(earlier, list) and SUMMARY not in written_by(out, JOB):
        own = {PureWindowsPath(video.path).name for video in earlier.videos}
        if videos and own.isdisjoint(PureWindowsPath(video).name for video in videos):
            raise InputError(
                f"{out / SUMMARY}: it is of other videos; move it or choose another output folder"
            )
    claim(out, JOB, digests)
    return earlier


def write(summary: "Summary", scratch: Path, out: Path, extras: set[str], convert: bool) -> None:
    """Write into `scratch` what is to lie in `out`."""
    from vidmixlib.summary.editing.log import write_edits
    from vidmixlib.tables import write_csv
    from vidmixlib.view.browser import write_page

    pictures = [f"panoramas/scene_{index:03}.jpg" for index in range(len(summary.panoramas))]
    (scratch / "panoramas").mkdir()
    for name, panorama in zip(pictures, summary.panoramas, strict=True):
        (scratch / name).write_bytes(panorama.jpeg)
    tables: dict[str, Any] = {
        "frames": summary.frame_table(),
        "scenes": summary.scene_table() | {"panorama": pictures},
        "shots": summary.shot_table(),
    }
    for name, table in tables.items():
        write_csv(scratch / f"{name}.csv", table)
        # Excel needs a byte-order mark, which other programs would take for part of the first column's name.
        if not all(text.isascii() for text in (*tables["shots"]["video"], *tables["scenes"]["name"])):
            write_csv(scratch / f"{name}-excel.csv", table, "utf-8-sig")
    summary.save(scratch / SUMMARY)
    if summary.edits:  # a second copy, in case either is overwritten
        write_edits(summary.edits, scratch / _EDITS)
    write_page(summary, scratch / "index.html", out, convert)
    _write_extras(summary, scratch, extras)


def _write_extras(summary: "Summary", scratch: Path, extras: set[str]) -> None:
    from vidmixlib.storage import jpeg

    for kind in extras & {"otio", "edl"}:
        summary.write_timeline(scratch / EXTRAS[kind])
    if "key_frames" in extras:
        (scratch / "key_frames").mkdir()
        for key in summary.key_frames():
            (scratch / f"key_frames/shot_{key.shot:04}.jpg").write_bytes(jpeg.encode(key.picture, 92))
    if "clips" in extras:
        (scratch / "clips").mkdir()
        for scene in summary.scenes():
            scene.write_clips(scratch / f"clips/scene_{scene.index:03}.mp4")
    if "skim" in extras and summary.scenes():
        summary.write_skim(scratch / EXTRAS["skim"])


def report(summary: "Summary", out: Path) -> None:
    for line in (*summary.problems, *summary.notes):
        print(f"vidmix: {line}", file=sys.stderr)
    standing = sum(not edit.undone for edit in summary.edits)
    counts = f"{summary.counts}, {counted(standing, 'edit')}" if standing else summary.counts
    print(f"{counts}: {out / 'index.html'}")
    if (out / "shots-excel.csv").exists():
        print("In Excel, open the tables that end in -excel.csv: it garbles the names in the others.")

"""What the page is told about playing each video, and copies of the videos that web browsers cannot play."""

import hashlib
import os
import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import av

from vidmixlib.errors import InputError
from vidmixlib.storage import atomic_path
from vidmixlib.summary import Summary
from vidmixlib.summary.sources import open_source, span
from vidmixlib.video import Video, write_clips
from vidmixlib.video.containers import open_stream

COPIES = "playable"  # the folder, beside the page
_COPY_SIZE = (640, 640)  # pixels: all that a tape holds, and more than the page's screen shows
# What current browsers play on every system. HEVC depends on the hardware.
_CONTAINERS, _CODECS = {"mov", "matroska"}, {"h264", "vp8", "vp9", "av1"}


def footage(
    summary: Summary, index: int, rows: range, folder: Path, home: Path, convert: bool
) -> dict[str, Any]:
    """The `source` and `copy` of one video, for a page that is written into `folder` and will lie in `home`.

    `copy` is the address of a video of just these rows, already cropped, or None. `source` holds:

    urls, isFile: where to look for it, and whether a reader could pick it instead
    fingerprint, duration, start, size, anamorphic: to know it by; times in seconds, the size before any crop
    format, codec, foreign: its kind, and whether browsers cannot be relied on to play that
    fault: why it cannot be played, if that is known already
    """
    recording = summary.videos[index]
    path = Path(recording.path)
    source: dict[str, Any] = {
        "urls": _urls(path, home) if recording.path else [],
        "isFile": bool(recording.path) and not path.is_dir(),
        "fingerprint": recording.fingerprint,
        "duration": recording.duration,
        "size": None if recording.crop else [int(side) for side in recording.size],
        "anamorphic": True,  # for all that is known yet
    }
    try:
        video = open_source(summary, index)
        source |= _described(getattr(video, "whole", video), path)
    except InputError:
        video = None
        if not recording.path:
            source["fault"] = "it was not read from a video file"
        elif path.exists():
            source |= {"urls": [], "fault": "another file has taken its name"}

    start, end = span(summary, rows)
    contents = (source["fingerprint"], recording.fps, recording.crop, start, end, _COPY_SIZE)
    stem = re.sub(r"[^\w-]+", "_", path.stem, flags=re.ASCII)[:60]
    copy = f"{COPIES}/{stem}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:12]}.mp4"
    if (home / copy).is_file() and not (folder / copy).is_file():
        _carry_over(home / copy, folder / copy)
    if video and source["foreign"] and convert and not (folder / copy).is_file():
        (folder / COPIES).mkdir(exist_ok=True)
        write_clips([(video, start, end)], folder / copy, _COPY_SIZE, progress=True)
    return {"source": source, "copy": copy if (folder / copy).is_file() else None}


def _described(whole: Video, path: Path) -> dict[str, Any]:
    known = {"fingerprint": whole.fingerprint, "duration": whole.duration, "size": whole.size}
    if path.is_dir():
        return known | {"urls": [], "format": "a folder of pictures", "foreign": True}
    with open_stream(path) as (container, stream):
        kind, codec = container.format.name.split(",")[0], stream.codec_context.codec.canonical_name
        return known | {
            "start": (container.start_time or 0) / av.time_base,
            "anamorphic": (stream.sample_aspect_ratio or 1) != 1,
            "format": f"{codec} in {path.suffix.lower() or kind}",
            "codec": codec,
            "foreign": kind not in _CONTAINERS or codec not in _CODECS,
        }


def _urls(source: Path, home: Path) -> list[str]:
    """Where a file is now, as seen from the page, and then beside the page."""
    source = source.parent.resolve() / source.name
    places = [os.path.relpath(source, home)] if source.anchor == home.anchor else []
    return [quote(os.fsencode(Path(place).as_posix())) for place in dict.fromkeys([*places, source.name])]


def _carry_over(earlier: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    try:
        target.hardlink_to(earlier)
    except OSError:  # memory cards have no links
        with atomic_path(target) as staged:
            shutil.copyfile(earlier, staged)

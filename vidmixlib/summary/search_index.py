"""A summary's index for `find`: what it is made from, where it is kept, and when it is made again.

Each reel is named by a digest of the footage in it. So no reel can be stale, an added video adds only its
own, an interrupted run keeps those that it finished, and none depends on shots or scenes.
"""

import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.search.features import brightness
from vidmixlib.search.index import VERSION, Reel, checked_reel, make_reel, map_reel, save_reel
from vidmixlib.search.key_frames import KeyFrame, key_frames
from vidmixlib.storage import fingerprint, jpeg, work_folder
from vidmixlib.summary.sources import open_source, span
from vidmixlib.video import open_video, with_progress

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_REEL_SECONDS = 600  # about 13 MB, and half a minute's work
_REEL_NAME = re.compile(r"[0-9a-f]{32}\.npy")


class Entry(NamedTuple):
    """One reel. It is opened only while it is read, as a process may hold few files open."""

    open: Callable[[], Reel]
    times: np.ndarray  # (2, key frames): each one's time, and its start
    rows: range  # of `summary.frames`


class Index(NamedTuple):
    entries: list[Entry]
    problems: list[str]  # one line for each video that is left out


def open_index(summary: "Summary") -> Index:
    """Make whatever reels are missing. A video that cannot be read is left out, unless it is the only one."""
    index, names = Index([], []), set[str]()
    with _folders(summary.path) as folders:
        for video in range(len(summary.videos)):
            try:
                parts = reel_names(summary, video)
                index.entries.extend([_entry(summary, rows, name, folders) for name, rows in parts.items()])
            except InputError as error:
                index.problems.append(str(error))
            else:
                names.update(parts)
        if not index.entries:
            raise InputError(index.problems[0])
        if folders and not index.problems:
            for path in folders[-1].iterdir():
                if _REEL_NAME.fullmatch(path.name) and path.name not in names:
                    with suppress(OSError):  # another search has it open
                        path.unlink()
    return index


def reel_names(summary: "Summary", video: int) -> dict[str, range]:
    """The file's name, and the rows of `summary.frames`, for each reel of one video."""
    first, stop = (bisect_left(summary.frames["video"], number) for number in (video, video + 1))
    times, identity, names = summary.frames["time"], _identity(summary, video), {}
    while first < stop:
        rows = range(first, bisect_left(times, times[first] + _REEL_SECONDS, first + 1, stop))
        footage = repr((VERSION, identity, len(rows), times[[rows[0], rows[-1]]].tolist()))
        names[f"{hashlib.sha256(footage.encode()).hexdigest()[:32]}.npy"], first = rows, rows.stop
    return names


@contextmanager
def _folders(saved: Path | None) -> Iterator[list[Path]]:
    """Where reels may be: beside the summary's file and, if that is read-only, in the user's cache.

    New ones go in the last.
    """
    if saved is None or not saved.exists():
        yield []
        return
    beside = saved.with_name(f"{saved.stem}.search")
    with suppress(OSError):
        beside.mkdir(exist_ok=True)
    if beside.is_dir() and os.access(beside, os.W_OK):
        yield [beside]
    else:
        with work_folder(saved) as cached:
            yield [beside, cached]


def _identity(summary: "Summary", video: int) -> object:
    """What tells this video's pictures from any others. Raises InputError if its file is now another."""
    recording = summary.videos[video]
    if not recording.path:
        return video, hashlib.sha256(b"".join(preview.jpeg for preview in summary.previews)).digest()
    path, present = Path(recording.path), recording.fingerprint  # a tape on the shelf can still be searched
    if path.exists():
        present = _of_file(fingerprint, path) if path.is_file() else open_video(path).fingerprint
    if not present or recording.fingerprint not in ("", present):
        open_source(summary, video)  # which says what is wrong
    return present, recording.fingerprint, recording.crop and tuple(map(int, recording.crop))


def _entry(summary: "Summary", rows: range, name: str, folders: list[Path]) -> Entry:
    """Find or make the reel of these rows. One that has no folder yet waits in the summary."""
    for path in (folder / name for folder in folders):
        if path.is_file() and (kept := _of_file(_kept, path)):
            return kept._replace(rows=rows)
    unsaved = summary._unsaved_reels
    reel = unsaved[name] = unsaved[name] if name in unsaved else make_reel(_key_frames(summary, rows))
    if not folders:
        return Entry(lambda: reel, _times(reel), rows)
    save_reel(reel, folders[-1] / name)
    del unsaved[name]
    return Entry(partial(map_reel, folders[-1] / name, reel.dtype), _times(reel), rows)


def _kept(path: Path) -> Entry | None:
    reel = checked_reel(path)
    return None if reel is None else Entry(partial(map_reel, path, reel.dtype), _times(reel), range(0))


def _times(reel: Reel) -> np.ndarray:
    return np.array([reel["time"], reel["start"]])


def _of_file(function: Callable[[Path], object], path: Path) -> Any:
    """`function(path)`, which reads the file again only if it has been touched since."""
    status = path.stat()
    return _remembered(
        function, path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    )


@lru_cache(1 << 16)
def _remembered(function: Callable[[Path], object], path: Path, state: object) -> object:
    return function(path)


def _key_frames(summary: "Summary", rows: range) -> Iterator[KeyFrame]:
    video, (start, end) = summary.frames["video"][rows[0]], span(summary, rows)
    if not summary.videos[video].path:  # the previews are all that is left of frames that were in memory
        for row, picture in summary.previews:
            if row in rows:
                time = summary.frames["time"][row]
                yield KeyFrame(time, time, brightness(jpeg.decode(picture)))
        return
    footage = open_video(open_source(summary, video), start=start, end=end, draft=True)
    minutes = f", minutes {start / 60:.0f} to {end / 60:.0f}" if footage.duration > _REEL_SECONDS else ""
    footage.name = f"Indexing {video + 1} of {len(summary.videos)}: {footage.name}{minutes}"
    yield from key_frames(with_progress(footage, footage), footage.size)
    footage.check_unchanged()

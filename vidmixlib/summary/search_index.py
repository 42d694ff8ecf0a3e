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
from typing import TYPE_CHECKING, NamedTuple

from vidmixlib.errors import InputError
from vidmixlib.search.features import brightness
from vidmixlib.search.index import VERSION, Reel, is_sound, make_reel, map_reel, save_reel
from vidmixlib.search.key_frames import KeyFrame, key_frames
from vidmixlib.storage import fingerprint, jpeg, work_folder
from vidmixlib.summary.sources import open_source, span
from vidmixlib.video import open_video, with_progress

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_REEL_SECONDS = 600  # about 13 MB, and half a minute's work
_REEL_NAME = re.compile(r"[0-9a-f]{32}\.npy")


class Index(NamedTuple):
    reels: list[Callable[[], Reel]]
    rows: list[range]  # of `summary.frames`, for each reel
    problems: list[str]  # one line for each video that is left out


def open_index(summary: "Summary") -> Index:
    """Make whatever reels are missing. A video that cannot be read is left out, unless it is the only one."""
    index, names = Index([], [], []), set[str]()
    with _folder(summary.path) as folder:
        for video in range(len(summary.videos)):
            try:
                parts = reel_names(summary, video)
                index.reels.extend([_reel(summary, rows, name, folder) for name, rows in parts.items()])
            except InputError as error:
                index.problems.append(str(error))
            else:
                index.rows.extend(parts.values())
                names.update(parts)
        if not index.reels:
            raise InputError(index.problems[0])
        if folder and not index.problems:
            for path in folder.iterdir():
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
def _folder(saved: Path | None) -> Iterator[Path | None]:
    """Beside the summary's file or, if nothing can be kept there, in the user's cache."""
    if saved is None or not saved.exists():
        yield None
        return
    beside = saved.with_name(f"{saved.stem}.search")
    with suppress(OSError):
        beside.mkdir(exist_ok=True)
    if beside.is_dir() and os.access(beside, os.W_OK):
        yield beside
    else:
        with work_folder(saved) as cached:
            yield cached


def _identity(summary: "Summary", video: int) -> object:
    """What tells this video's pictures from any others. Raises InputError if its file is now another."""
    recording = summary.videos[video]
    if not recording.path:
        return video, hashlib.sha256(b"".join(preview.jpeg for preview in summary.previews)).digest()
    path, present = Path(recording.path), recording.fingerprint  # a tape on the shelf can still be searched
    if path.exists():
        present = fingerprint(path) if path.is_file() else open_video(path).fingerprint
    if not present or recording.fingerprint not in ("", present):
        open_source(summary, video)  # which says what is wrong
    return present, recording.fingerprint, recording.crop and tuple(map(int, recording.crop))


def _reel(summary: "Summary", rows: range, name: str, folder: Path | None) -> Callable[[], Reel]:
    """A way to open the reel of these rows. One that has no folder yet waits in the summary."""
    if folder and _is_kept(folder / name):
        return partial(map_reel, folder / name)
    if name not in summary._unsaved_reels:
        summary._unsaved_reels[name] = make_reel(_key_frames(summary, rows))
    if folder is None:
        return partial(summary._unsaved_reels.__getitem__, name)
    save_reel(summary._unsaved_reels[name], folder / name)
    del summary._unsaved_reels[name]
    return partial(map_reel, folder / name)


def _is_kept(path: Path) -> bool:
    return path.is_file() and _was_sound(path, (status := path.stat()).st_size, status.st_mtime_ns)


@lru_cache(1 << 16)
def _was_sound(path: Path, size: int, modified: int) -> bool:
    """Checked once for each state of a file, since a check reads all of it."""
    return is_sound(path)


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

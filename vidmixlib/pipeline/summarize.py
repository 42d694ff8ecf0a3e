"""`summarize`: open the sources, map them to pieces, and reduce the pieces to a `Summary`."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from os.path import commonprefix
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.pipeline.assembly import Reading, assemble
from vidmixlib.pipeline.pieces import Piece, plan
from vidmixlib.pipeline.scheduling import run_jobs
from vidmixlib.pipeline.spill import Spill
from vidmixlib.pipeline.store import PieceStore
from vidmixlib.scenes.settings import Settings
from vidmixlib.storage import PathLike, writing_to
from vidmixlib.summary.records import Recording
from vidmixlib.summary.result import Summary
from vidmixlib.video import Source, Video, open_video
from vidmixlib.video.base import DEFAULT_FPS, Crop, is_picture, printable

_SPILL_IN_MEMORY = 64 << 20  # bytes; more go to a temporary file


def summarize(
    source: Source | Sequence[Source],
    *,
    fps: float = DEFAULT_FPS,
    start: float | None = None,
    end: float | None = None,
    crop: Crop | None = None,
    min_shot_length: float = 0.0,
    client: Any = None,
    cache: PathLike | PieceStore | None = None,
    progress: bool = True,
    settings: Settings | None = None,
) -> Summary:
    """Group the frames of a video file, a folder of frames, an array, or a list of these, into scenes.

    `fps`, `start`, `end` and `crop` are those of `open_video`, and apply to every source. A cut that comes
    less than `min_shot_length` seconds after another starts no shot; scenes are not affected. `client` is
    a `dask.distributed.Client` to read on. `cache` is a folder that keeps what was read of each file, so
    that another call need not read it again. `settings` switches parts of the method off, for study.

    Of several sources, those that cannot be read are left out and named in `Summary.failures`.
    """
    if not 0 <= min_shot_length < math.inf:
        raise InputError(f"min_shot_length must be 0 or more seconds, not {min_shot_length}")
    settings = settings or Settings()
    videos, failures = _open_all(source, partial(open_video, fps=fps, start=start, end=end, crop=crop))
    jobs = [job for video in videos for job in plan(video, settings)]
    store = cache if cache is None or isinstance(cache, PieceStore) else PieceStore(cache)
    with writing_to(gettempdir()), SpooledTemporaryFile(_SPILL_IN_MEMORY) as file:
        spill = Spill(file)
        results = {
            number: spill.lighten(result) if isinstance(result, Piece) else result
            for number, result in run_jobs(jobs, store, client, progress)
        }
        by_video: dict[Video, list[Piece | InputError]] = {video: [] for video in videos}
        for number, job in enumerate(jobs):
            by_video[job.video].append(results[number])
        readings = []
        for video, name in zip(videos, _distinct_names(videos), strict=True):
            try:
                readings.append(_reading(video, name, by_video[video]))
            except InputError as error:
                failures.append(error)
        if not readings:
            raise failures[0]
        summary = assemble(readings, settings, spill)
    summary.failures = [str(error) for error in failures]
    if min_shot_length:
        _join_short_shots(summary, min_shot_length)
    return summary


def _open_all(source: Any, opener: Callable[[Source], Video]) -> tuple[list[Video], list[InputError]]:
    """A list is several sources, unless it is a list of frames. A file named twice is read once."""
    several = isinstance(source, (list, tuple)) and not all(map(is_picture, source))
    if isinstance(source, (list, tuple)) and not source:
        raise InputError("the list of videos is empty")
    videos, failures = dict[object, Video](), list[InputError]()
    for item in source if several else [source]:
        try:
            video = opener(item)
            videos.setdefault(video if video.path is None or item is video else video.path.resolve(), video)
        except InputError as error:
            failures.append(error)
        except OSError as error:
            failures.append(InputError(f"{item}: {error.strerror}"))
    return list(videos.values()), failures


def _distinct_names(videos: Sequence[Video]) -> list[str]:
    """File names, with as much of the path as tells apart those that are the same."""
    counts = Counter(video.name for video in videos)
    paths = [video.path for video in videos if video.path and counts[video.name] > 1]
    shared = len(commonprefix([path.parent.parts for path in paths]))  # none, if they are on two drives
    names, seen = [], Counter[str]()
    for video in videos:
        name = video.name
        if video.path and counts[name] > 1:
            name = printable(type(video.path)(*video.path.parts[shared:]).as_posix())
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _reading(video: Video, name: str, results: list[Piece | InputError]) -> Reading:
    pieces, losses = [], dict[str, None]()
    for result in results:
        if isinstance(result, InputError):
            raise result
        losses |= dict.fromkeys(result.losses)
        if len(result.first_pass.frames):
            pieces.append(result)
    if not pieces:
        raise InputError(f"{video.path or video.name}: no frame lies between the start and end given")
    return Reading(Recording.of(video, name, tuple(losses)), video.first_frame, pieces)


def _join_short_shots(summary: Summary, shortest: float) -> None:
    """Renumber the shots in place, dropping each transition that follows the last one kept too closely."""
    frames = summary.frames
    starts = np.diff(frames["shot"], prepend=-1) > 0
    kept = None
    for row in np.flatnonzero(starts):
        if (
            kept is not None
            and frames["video"][row] == kept["video"]
            and frames["time"][row] - kept["time"] < shortest - 1e-6
        ):
            starts[row] = False
        else:
            kept = frames[row]
    frames["shot"] = np.cumsum(starts) - 1
    if summary.transitions is not None:
        summary.transitions = summary.transitions[starts[summary.transitions["row"]]]

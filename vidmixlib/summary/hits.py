"""`Summary.find`: the moments that show a picture's place."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidmixlib.search.ranking import search
from vidmixlib.summary.search_index import Entry, Index
from vidmixlib.video.excerpts import SLACK
from vidmixlib.wording import counted

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_NOTICED_WITHIN = 0.35  # seconds after a cut, by which the index has looked at the new shot
_LISTED = 10  # hits, when printed


class Hit(NamedTuple):
    """One unbroken stretch that shows the place, and its frame that is most like the picture."""

    video: str  # its name
    frame: int  # in that video
    time: float  # seconds
    scene: int  # at the default level, as it was when the search was made; -1 if the frame has none
    score: float  # nats of evidence, marked down if the frame shows only part of the picture
    rows: range  # the stretch, as rows of `summary.frames`


class Hits(list[Hit]):
    """A list, best first. `problems` has a line for each video that could not be searched."""

    def __init__(self, summary: "Summary", hits: Iterable[Hit], problems: list[str]) -> None:
        super().__init__(hits)
        self._summary, self.problems = summary, problems

    @property
    def rows(self) -> list[int]:
        """The frames of all the hits, as rows of `summary.frames`."""
        return sorted(row for hit in self for row in hit.rows)

    def browse(self) -> Any:
        """The browser, with the hits marked on its timeline. Its Play button plays them in turn."""
        browser = self._summary.browse()
        browser.frames = self.rows
        return browser

    def __repr__(self) -> str:
        lines = [f"<{counted(len(self), 'hit')}>" if self else "<No hits: the place was not found>"]
        lines += [describe(hit) for hit in self[:_LISTED]] + ["..."] * (len(self) > _LISTED)
        return "\n".join(lines + [f"Not searched: {problem}" for problem in self.problems])


def describe(hit: Hit) -> str:
    """As in "tape.mp4 at 0:12:03.4, frame 18085, scene 7, score 212"."""
    minutes, tenths = divmod(round(hit.time * 10), 600)
    clock = f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
    return f"{hit.video} at {clock}, frame {hit.frame}, scene {hit.scene}, score {hit.score:.0f}"


def find(summary: "Summary", index: Index, picture: np.ndarray) -> Hits:
    """`picture` is (height, width, 3) uint8 RGB."""
    entries, counts = index.entries, [entry.times.shape[1] for entry in index.entries]
    videos = summary.frames["video"][[entry.rows[0] for entry in entries]]
    runs = search(picture, [entry.open for entry in entries], np.repeat(videos, counts))
    firsts, labels, hits = np.cumsum([0, *counts]).tolist(), summary.labels(), []

    def rows_of(key_frame: int) -> list[int]:
        number = bisect_right(firsts, key_frame) - 1
        return _key_frame_rows(summary, entries[number])[:, key_frame - firsts[number]].tolist()

    for run in runs:
        (row, _, _), (_, start, _), (_, _, stop) = map(rows_of, (run.best, run.first, run.last))
        video, frame, time = summary.frames[["video", "frame", "time"]][row].item()
        rows, score = range(min(start, row), max(stop, row + 1)), round(float(run.score), 1)
        hits.append(Hit(summary.videos[video].name, frame, time, int(labels[row]), score, rows))
    return Hits(summary, hits, index.problems)


def _key_frame_rows(summary: "Summary", entry: Entry) -> np.ndarray:
    """(3, key frames): the row of each, and where the rows that it stands for start and stop."""
    own = summary.frames[entry.rows.start : entry.rows.stop]
    times = own["time"]
    keys, starts = np.searchsorted(times, entry.times - SLACK).clip(max=len(own) - 1)
    shot_starts = np.append(0, np.flatnonzero(np.diff(own["shot"])) + 1)
    cuts = shot_starts[np.searchsorted(shot_starts, starts, "right") - 1]
    late = (times[starts] - times[cuts] < _NOTICED_WITHIN) & (cuts > np.append(-1, keys)[:-1])
    starts = np.where(late, cuts, starts)
    return np.array([keys, starts, np.append(starts, len(own))[1:]]) + entry.rows.start

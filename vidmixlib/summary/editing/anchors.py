"""From rows of a summary to footage, which means the same in every summary, and back."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from vidmixlib.summary.editing.log import Footage, Stretch

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_DRIFT = 0.25  # seconds by which two runs may disagree about where a shot or a visit begins


class Anchors:
    def __init__(self, summary: "Summary") -> None:
        self._videos, self._video_of = summary.videos, summary.frames["video"]
        self._firsts = np.searchsorted(self._video_of, np.arange(len(self._videos) + 1)).tolist()
        times, durations = summary.frames["time"], summary.durations
        # For each video, when each frame starts, and then when the last one ends.
        self._edges = [np.r_[times[a:b], times[b - 1] + durations[b - 1]] for a, b in pairwise(self._firsts)]
        self._named = {video.name: index for index, video in enumerate(self._videos)}
        self._known = {video.fingerprint: index for index, video in enumerate(self._videos)}

    def stretch(self, rows: range) -> Stretch:
        """Of rows within one video. An empty range gives the moment at which it starts."""
        video = self._video_of[rows.start]
        times = self._edges[video][np.subtract([rows.start, rows.stop], self._firsts[video])]
        return Stretch(self._videos[video].fingerprint, self._videos[video].name, *times.round(6).tolist())

    def video(self, stretch: Stretch) -> int | None:
        """Of two copies of one file, the one with the stretch's name."""
        named = self._named.get(stretch.video)
        if not stretch.fingerprint or (named is not None and self._videos[named].fingerprint == stretch[0]):
            return named
        return self._known.get(stretch.fingerprint)

    def rows_of(self, video: int) -> range:
        return range(*self._firsts[video : video + 2])

    def runs(self, footage: Footage, changes: np.ndarray | None = None) -> list[range]:
        """The rows of those stretches whose video is here, to the nearest frame.

        `changes` are rows, in order. An end that lies within a moment of one moves to it.
        """
        runs = []
        for stretch in footage:
            if (video := self.video(stretch)) is None:
                continue
            edges, own = self._edges[video], self.rows_of(video)
            ends = [_nearest(edges, time) for time in (stretch.start, stretch.end)]
            if changes is not None:
                inner = changes[slice(*np.searchsorted(changes, [own.start, own.stop]))] - own.start
                marks = np.r_[0, inner, len(own)]
                near = [int(marks[_nearest(edges[marks], edges[end])]) for end in ends]
                ends = [
                    to if abs(edges[to] - edges[end]) <= _DRIFT else end
                    for end, to in zip(ends, near, strict=True)
                ]
            runs.append(range(own.start + ends[0], own.start + ends[1]))
        return runs


def _nearest(times: np.ndarray, time: float) -> int:
    after = min(max(int(np.searchsorted(times, time)), 1), len(times) - 1)
    return after - 1 if time - times[after - 1] <= times[after] - time else after

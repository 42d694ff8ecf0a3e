"""What edits do to each frame's scene, to the cuts and to names. The browser's replay.js is its twin."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidmixlib.summary.editing import log
from vidmixlib.summary.editing.anchors import Anchors
from vidmixlib.summary.editing.log import Edit, Footage
from vidmixlib.summary.shots import one_line
from vidmixlib.summary.timecodes import clock

if TYPE_CHECKING:
    from vidmixlib.summary.result import Summary

_SUBSTANTIAL = 1 / 4  # of some footage: less than this is a disagreement about its edges, or one stray visit


class Given(NamedTuple):
    """A name that a cluster bears."""

    edit: Edit
    rows: np.ndarray  # the footage that was named
    fate: str  # what the model has since done to it: "", or as in "has split"


class Replay:
    """The state after some edits. Scenes keep the labels that they were found with, and new ones follow."""

    def __init__(self, found: "Summary") -> None:
        self.anchors = Anchors(found)
        self.labels = found.labels()  # (frames,)
        self.begins = np.diff(found.frames["shot"], prepend=-1) != 0  # (frames,): whether a shot does
        self.idle: list[Edit] = []  # those whose footage is not here
        self._sizes = np.bincount(self.labels + 1)[1:]
        self._scene_names: dict[int, list[Given]] = {}
        self._other_names: list[tuple[Edit, np.ndarray]] = []  # parts and groups wait for the final hierarchy

    def apply(self, edit: Edit) -> None:
        if edit.undone:
            return
        subjects = [rows for rows in map(self._rows, edit.subjects) if len(rows)]
        if edit.kind in (log.ADD_CUT, log.REMOVE_CUT):
            self._cut(edit)
        elif len(subjects) < 1 + (edit.kind == log.MERGE):
            self.idle.append(edit)
        elif edit.kind == log.MERGE:
            self._merge([label for rows in subjects for label in self._heirs(rows)])
        elif edit.kind == log.MOVE_OUT:
            self._move_out(edit.subjects[0])
        elif edit.kind == log.SCENE_NAME:
            self._name(edit, subjects[0])
        else:
            self._other_names.append((edit, subjects[0]))

    def names(self, summary: "Summary") -> dict[tuple[int, int], list[Given]]:
        """The names on each cluster of the corrected summary, by `Scene._identity`."""
        scenes = {int(self.labels[scene.rows[0]]): scene for scene in summary.scenes()}
        names = {scenes[label]._identity: given for label, given in self._scene_names.items()}
        for edit, rows in self._other_names:
            levels = range(summary.default_level + 1)
            if edit.kind == log.GROUP_NAME:
                levels = range(summary.default_level, summary.n_levels)
            likenesses = []  # at each level, of the cluster that holds the most: intersection over union
            for level in levels:
                shared = np.bincount(summary.hierarchy[level, summary.frames["view"][rows]])
                cluster = summary.scenes(level)[shared.argmax()]
                size = np.isin(summary.frames["video"][cluster.rows], self._videos(edit)).sum()
                likenesses.append((shared.max() / (len(rows) + size - shared.max()), cluster))
            likeness, best = max(likenesses, key=lambda pair: pair[0])
            given = Given(edit, rows, "has changed" if likeness < 1 - _SUBSTANTIAL else "")
            inside = partial(np.isin, test_elements=best.rows)
            names[best._identity] = _with(names.get(best._identity, []), given, inside)
        return names

    def _rows(self, footage: Footage, changes: np.ndarray | None = None) -> np.ndarray:
        """In order, without the blank ones."""
        runs = [np.arange(run.start, run.stop) for run in self.anchors.runs(footage, changes)]
        rows = np.unique(np.concatenate([np.zeros(0, int), *runs]))
        return rows[self.labels[rows] >= 0]

    def _heirs(self, rows: np.ndarray) -> list[int]:
        """The scenes that one has become: those that hold much of its footage, or are mostly made of it."""
        labels, shared = np.unique(self.labels[rows], return_counts=True)
        much = min(shared.max(), _SUBSTANTIAL * len(rows))
        return labels[(shared >= much) | (2 * shared > self._sizes[labels])].tolist()

    def _videos(self, edit: Edit) -> list[int]:
        """Only these count when a cluster is compared with what was named: an added tape is no change."""
        return [video for video in set(map(self.anchors.video, edit.subjects[0])) if video is not None]

    def _name(self, edit: Edit, rows: np.ndarray) -> None:
        heirs, beside = self._heirs(rows), list(map(self.anchors.rows_of, self._videos(edit)))
        for label in heirs:

            def inside(some: np.ndarray | slice, label: int = label) -> np.ndarray:
                return self.labels[some] == label

            size = sum(np.count_nonzero(inside(slice(own.start, own.stop))) for own in beside)
            fate = "has merged with another" if inside(rows).sum() < (1 - _SUBSTANTIAL) * size else ""
            given = Given(edit, rows, "has split" if len(heirs) > 1 else fate)
            self._scene_names[label] = _with(self._scene_names.get(label, []), given, inside)

    def _merge(self, labels: list[int]) -> None:
        first, *others = sorted(set(labels))
        for label in others:
            self._relabel(np.flatnonzero(self.labels == label), first)
        if others and first in self._scene_names:  # the user has now had the last word
            self._scene_names[first] = [given._replace(fate="") for given in self._scene_names[first]]

    def _move_out(self, footage: Footage) -> None:
        rows = self._rows(footage, np.flatnonzero(np.diff(self.labels)) + 1)
        self._sizes = np.append(self._sizes, 0)
        self._relabel(rows, len(self._sizes) - 1)

    def _relabel(self, rows: np.ndarray, label: int) -> None:
        """A scene that is left with no frames hands on its names."""
        losers, lost = np.unique(self.labels[rows], return_counts=True)
        self.labels[rows] = label
        self._sizes[losers] -= lost
        self._sizes[label] += len(rows)
        for loser in losers[self._sizes[losers] == 0].tolist():
            if loser in self._scene_names:
                self._scene_names[label] = self._scene_names.get(label, []) + self._scene_names.pop(loser)

    def _cut(self, edit: Edit) -> None:
        adding, moment = edit.kind == log.ADD_CUT, edit.subjects[0][0]
        video = self.anchors.video(moment)
        for run in self.anchors.runs((moment,), None if adding else np.flatnonzero(self.begins)):
            if video is not None and run.start in self.anchors.rows_of(video)[1:]:
                self.begins[run.start] = adding
                return
        self.idle.append(edit)


def _with(earlier: list[Given], given: Given, inside: Callable[[np.ndarray], np.ndarray]) -> list[Given]:
    """A name replaces those given to the same footage of a cluster. Those of its other footage stay."""

    def stays(old: Given) -> bool:
        own = old.rows[inside(old.rows)]
        return old.edit.kind != given.edit.kind or 2 * np.isin(own, given.rows).sum() < len(own)

    return [*filter(stays, earlier), given]


def full_name(names: list[Given]) -> str:
    """A scene's own names hide that of a part or group which has become that scene."""
    shown = [given for given in names if given.edit.kind == log.SCENE_NAME] or names
    return " / ".join(dict.fromkeys(given.edit.name for given in shown if given.edit.name))


def notes(replay: Replay, names: Iterable[list[Given]]) -> list[str]:
    """One line for each edit that no longer means quite what it did."""
    lines = []
    for own in names:
        for edit, _, fate in own:
            hidden = edit.kind != log.SCENE_NAME and own[0].edit.kind == log.SCENE_NAME
            if edit.name and hidden:
                lines.append(
                    f"{_described(edit)} is kept but not shown: its footage is now a scene with a name"
                )
            elif edit.name and fate:
                outcome = "each piece bears the name" if fate == "has split" else f'it is "{full_name(own)}"'
                lines.append(f"{_described(edit)} is kept: what it named {fate}, and {outcome}")
    latest = {edit.subjects: edit for edit in replay.idle}.values()  # of names for one scene, the last
    lines += [f"{_described(edit)} is kept, but its footage is not in this summary" for edit in latest]
    return list(dict.fromkeys(map(one_line, lines)))


def _described(edit: Edit) -> str:
    first = edit.subjects[0][0]
    what = f'The name "{edit.name}"' if edit.kind in log.NAMINGS else f'The correction "{edit.kind}"'
    return f"{what} ({first.video} at {clock(first.start)})"

"""The browser in a notebook: its selection as traits, and clips for it to play."""

from collections.abc import Sequence
from typing import Any

import anywidget
import numpy as np
import traitlets
from IPython import get_ipython

from vidmixlib.errors import InputError
from vidmixlib.summary import Scene, Summary
from vidmixlib.summary.editing.log import Edit
from vidmixlib.summary.sources import clips
from vidmixlib.video import clip_bytes
from vidmixlib.view.browser.page import SCRIPTS, STYLE
from vidmixlib.view.browser.payload import payload
from vidmixlib.view.scripts import linked
from vidmixlib.view.sheet import contact_sheet
from vidmixlib.view.stills import WithStill

_CLIP_SIZE = (854, 854)


def _to_runs(rows: list[int], _: Any) -> list[list[int]]:
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if rows else []
    return [[int(run[0]), int(run[-1]) + 1] for run in runs]


def _from_runs(runs: list[list[int]], _: Any) -> list[int]:
    return [row for start, stop in runs for row in range(start, stop)]


class Browser(WithStill, anywidget.AnyWidget):
    """Point at a place in a panorama and see when it was filmed. Made by `Summary.browse`.

    These traits can be read, set, observed and linked, and always agree with one another:

    level: the level of the hierarchy that the gallery shows.
    frames: the selected rows of `summary.frames`, in order. Set it to any indices, or to a boolean mask.
    scene: the cluster of that level in which they all lie, or None. Setting it selects all its frames.
    """

    _esm = linked(SCRIPTS / "widget.js")
    _css = STYLE

    level = traitlets.CInt(0).tag(sync=True)
    scene = traitlets.CInt(None, allow_none=True).tag(sync=True)
    frames = traitlets.Any([]).tag(sync=True, to_json=_to_runs, from_json=_from_runs)
    height = traitlets.Int(600, min=300, help="in pixels").tag(sync=True)
    _edits: Any = traitlets.List().tag(sync=True)
    _payload: Any = traitlets.Dict().tag(sync=True)
    _shell: Any = None
    _shown: tuple[Edit, ...] = ()

    def __init__(self, summary: Summary, height: int = 600) -> None:
        self.summary = summary
        header, buffers = payload(summary)
        super().__init__(
            level=summary.default_level,
            frames=[],
            height=height,
            _payload={"header": header, "buffers": buffers},
        )
        self._show_edits()
        self.on_msg(self._answer)
        self._shell = get_ipython()
        if self._shell:  # any cell may edit the summary
            self._shell.events.register("post_execute", self._show_edits)

    def close(self) -> None:
        if self._shell:
            self._shell.events.unregister("post_execute", self._show_edits)
            self._shell = None
        super().close()

    @property
    def selected(self) -> Scene | None:
        """The selected cluster itself, with its name, visits and panorama."""
        self._show_edits()
        return None if self.scene is None else self.summary.scenes(self.level)[self.scene]

    def rename(self, scene: int, name: str) -> None:
        """Name a cluster of this level, both on screen and in the summary."""
        self.summary.scenes(self.level)[self._checked_scene(scene)].rename(name)
        self._show_edits()

    @traitlets.validate("level")
    def _valid_level(self, proposal: Any) -> int:
        if not -self.summary.n_levels <= proposal.value < self.summary.n_levels:
            raise InputError(f"level must be from 0 to {self.summary.n_levels - 1}, not {proposal.value}")
        return proposal.value % self.summary.n_levels

    @traitlets.validate("scene")
    def _valid_scene(self, proposal: Any) -> int | None:
        self._show_edits()  # first, or it would overrule this choice
        return None if proposal.value is None else self._checked_scene(proposal.value)

    @traitlets.validate("frames")
    def _valid_frames(self, proposal: Any) -> list[int]:
        rows = np.atleast_1d([] if proposal.value is None else proposal.value)
        count = len(self.summary.frames)
        if rows.dtype == bool and rows.shape == (count,):
            rows = np.flatnonzero(rows)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= count):
            raise InputError(f"frames must be whole numbers from 0 to {count - 1}, or a mask of {count}")
        return np.unique(rows).astype(int).tolist()

    def _checked_scene(self, scene: int) -> int:
        count = len(self.summary.scenes(self.level))
        if not 0 <= scene < count:
            raise InputError(f"level {self.level} has scenes 0 to {count - 1}, and no scene {scene}")
        return scene

    def _holder(self) -> int | None:
        labels = np.unique(self.summary.labels(self.level)[self.frames])
        return int(labels[0]) if len(labels) == 1 and labels[0] >= 0 else None

    @traitlets.observe("level", "frames")
    def _find_scene(self, _: Any) -> None:
        self.scene = self._holder()

    @traitlets.observe("scene")
    def _select_scene(self, _: Any) -> None:
        if self.scene != self._holder():
            self.frames = [] if self.selected is None else self.selected.rows

    def _show_edits(self) -> None:
        if self._shown is not self.summary.edits:
            with self.hold_sync():
                self._send_edits()
                self.scene = self._holder()  # a correction numbers the scenes afresh

    def _send_edits(self) -> None:
        self._shown = self.summary.edits
        self._edits = [edit.plain() for edit in self._shown]

    def _answer(self, _: Any, request: dict[str, Any], buffers: Sequence[bytes]) -> None:
        """Keep an edit, or send a clip. The reply is how the script knows that a kernel is there."""
        reply = {"id": request["id"]}
        if "edit" in request:
            self.summary.add_edits([Edit.of(request["edit"])])
            self._send_edits()  # and no selection: the script's is newer, and on its way
            self.send(reply)
            return
        try:
            clip = clip_bytes(clips(self.summary, [range(*request["rows"])]), _CLIP_SIZE, request["kind"])
        except (InputError, OSError) as error:
            self.send(reply | {"error": f"Cannot play {error}."})
        else:
            self.send(reply, [clip])

    def __repr__(self) -> str:
        if self.selected is None:
            return f"<Browser: {len(self.frames) or 'no'} frames selected>"
        return f"<Browser: frames of {self.selected.name!r} selected>"

    def _still(self) -> bytes:
        return contact_sheet(self.summary, self.level)

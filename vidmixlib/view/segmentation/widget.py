"""The segmentation viewer's state, and its picture for readers who have no kernel."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anywidget
import cv2
import numpy as np
import traitlets

from vidmixlib.errors import InputError
from vidmixlib.storage import jpeg
from vidmixlib.tracking import Step, segment
from vidmixlib.video import Source
from vidmixlib.view.scripts import BASE_STYLE
from vidmixlib.view.segmentation.replay import LAYERS, PixelHistory, pixel_history, snapshots


class SegmentationViewer(anywidget.AnyWidget):
    """Scrub through tracks, frame, mask, probability and background; click a pixel for its history.

    `options` are those of `segment`. Pictures are kept of at most `max_frames` evenly spaced frames.

    frame: the number of the frame on show. Setting it goes to the nearest one kept.
    pixel: (x, y), or None. Setting it runs the segmenter again and fills `history`.
    """

    _esm = Path(__file__).with_name("viewer.js").read_text("utf-8")
    _css = BASE_STYLE + Path(__file__).with_name("viewer.css").read_text("utf-8")

    frame = traitlets.CInt(0).tag(sync=True)
    pixel = traitlets.Any(None).tag(sync=True)
    _film: Any = traitlets.Dict().tag(sync=True)
    _plot: Any = traitlets.Dict().tag(sync=True)

    def __init__(self, source: Source, max_frames: int = 300, **options: Any) -> None:
        if max_frames < 2:
            raise InputError(f"max_frames must be 2 or more, not {max_frames}")
        self._source, self._options = source, copy.deepcopy(options)
        self._snapshots, self._size = snapshots(self._steps(), max_frames)
        if not self._snapshots:
            raise InputError("no frame lies between the start and end given")
        self.history: PixelHistory | None = None
        film = {"size": self._size, "layers": LAYERS, "frames": [each._asdict() for each in self._snapshots]}
        super().__init__(frame=self._snapshots[len(self._snapshots) // 2].frame, _film=film)

    def _steps(self, **options: Any) -> Iterator[Step]:
        """The same run every time: a segmenter among the options is copied, and so never changed."""
        return segment(self._source, **copy.deepcopy(self._options) | options)

    @traitlets.validate("frame")
    def _valid_frame(self, proposal: Any) -> int:
        return min((each.frame for each in self._snapshots), key=lambda frame: abs(frame - proposal.value))

    @traitlets.validate("pixel")
    def _valid_pixel(self, proposal: Any) -> tuple[int, int] | None:
        if proposal.value is None:
            return None
        point, (width, height) = np.asarray(proposal.value), self._size
        is_pair = point.shape == (2,) and point.dtype.kind in "iuf"
        if not (is_pair and ((point >= 0) & (point < self._size)).all()):
            raise InputError(f"pixel must be (x, y) within the {width}x{height} frame, not {proposal.value}")
        return int(point[0]), int(point[1])

    @traitlets.observe("pixel")
    def _follow_pixel(self, _: Any) -> None:
        self.history, self._plot = None, {}
        if self.pixel is None:
            return
        (x, y), kept = self.pixel, {each.frame for each in self._snapshots}
        try:
            self.history = pixel_history(self._steps(progress=False), x, y, kept)
        except InputError as error:
            self._plot = {"pixel": [x, y], "error": str(error)}
            raise
        columns = {name: np.round(rows * 1.0, 3).tolist() for name, rows in self.history._asdict().items()}
        self._plot = {"pixel": [x, y], **columns}

    def __repr__(self) -> str:
        return f"<SegmentationViewer at frame {self.frame}, pixel {self.pixel}>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The widget, and its five pictures laid out as it lays them out."""
        shown = next(each for each in self._snapshots if each.frame == self.frame)
        tracks, *rest = map(jpeg.decode, shown.layers)
        grid = cv2.resize(np.vstack([np.hstack(rest[:2]), np.hstack(rest[2:])]), tracks.shape[1::-1])
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return {**data, "image/jpeg": jpeg.encode(np.hstack([tracks, grid]), 80)}, metadata

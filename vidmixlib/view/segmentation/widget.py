"""The segmentation viewer's state, and its picture for readers who have no kernel."""

import copy
from pathlib import Path
from typing import Any

import anywidget
import cv2
import numpy as np
import traitlets

from vidmixlib.errors import InputError
from vidmixlib.foreground import Segmenter
from vidmixlib.storage import jpeg
from vidmixlib.tracking.geometry import Line, Zone
from vidmixlib.tracking.stream import masks, segmenter_for
from vidmixlib.video import Source, frame_at, open_video
from vidmixlib.view.scripts import BASE_STYLE, linked
from vidmixlib.view.segmentation.replay import LAYERS, PixelHistory, pixel_history, snapshots, with_tracks
from vidmixlib.view.stills import WithStill
from vidmixlib.wording import counted


class SegmentationViewer(WithStill, anywidget.AnyWidget):
    """Scrub through tracks, frame, mask, probability and background; draw lines and zones; follow a pixel.

    `options` are those of `segment`. Pictures are kept of at most `max_frames` evenly spaced frames.

    tracks: what `track` gives for the same options.
    frame: the number of the frame on show. Setting it goes to the nearest one kept.
    pixel: (x, y), or None. Setting it runs the segmenter again and fills `history`.
    lines, zones: the points of each, by name, whether drawn or set.
    """

    _esm = linked(Path(__file__).with_name("viewer.js"))
    _css = BASE_STYLE + Path(__file__).with_name("viewer.css").read_text("utf-8")

    frame = traitlets.CInt(0).tag(sync=True)
    pixel = traitlets.Any(None).tag(sync=True)
    lines: Any = traitlets.Dict()
    zones: Any = traitlets.Dict()
    _film: Any = traitlets.Dict().tag(sync=True)
    _plot: Any = traitlets.Dict().tag(sync=True)
    _marks: Any = traitlets.List().tag(sync=True)

    def __init__(self, source: Source, max_frames: int = 300, progress: bool = True, **options: Any) -> None:
        if max_frames < 2:
            raise InputError(f"max_frames must be 2 or more, not {max_frames}")
        reading = {name: options.pop(name) for name in ("fps", "start", "end", "crop") if name in options}
        self._video, self._settings = open_video(source, **reading), copy.deepcopy(options)
        self._snapshots, self.tracks = snapshots(self._video, self._segmenter(), progress, max_frames)
        if not self._snapshots:
            raise InputError("no frame lies between the start and end given")
        self._size, self._paths = self._video.size, self.tracks.paths()
        self.history: PixelHistory | None = None
        film = {"size": self._size, "layers": LAYERS, "frames": [each._asdict() for each in self._snapshots]}
        super().__init__(frame=self._snapshots[len(self._snapshots) // 2].frame, _film=film)
        self.on_msg(self._answer)

    def _segmenter(self) -> Segmenter:
        """The same every time: a segmenter among the options is copied, and so never changed."""
        return segmenter_for(self._video, **copy.deepcopy(self._settings))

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
            self.history = pixel_history(masks(self._video, self._segmenter(), False), x, y, kept)
        except BaseException as error:
            stopped = (
                "Stopped. Click a pixel to try again." if isinstance(error, KeyboardInterrupt) else str(error)
            )
            self.pixel = None
            self._plot = {"error": stopped}
            raise
        columns = {name: np.round(rows * 1.0, 3).tolist() for name, rows in self.history._asdict().items()}
        self._plot = {"pixel": [x, y], **columns}

    @traitlets.validate("lines", "zones")
    def _valid_marks(self, proposal: Any) -> dict[str, list[list[float]]]:
        kind = Line if proposal.trait.name == "lines" else Zone
        return {
            str(name): kind(points, self._size).points.tolist() for name, points in proposal.value.items()
        }

    @traitlets.observe("lines", "zones")
    def _measure(self, _: Any) -> None:
        """Each mark's result, and the moments to step through: a time, an id, and what happened."""
        marks = []
        for name, line in self.lines.items():
            result = ", ".join(f"{count} {way}" for way, count in self.tracks.count(line).items())
            moments = [(time, id, f"goes {way}") for _, time, id, way in self.tracks.crossings(line)]
            marks.append(
                {"kind": "lines", "name": name, "points": line, "result": result, "moments": moments}
            )
        for name, zone in self.zones.items():
            visits = self.tracks.visits({name: zone})
            result = f"{counted(len(set(visits['id'])), 'object')}, {visits['seconds'].sum():.1f} s in all"
            stays = zip(*(visits[column].tolist() for column in ("start", "id", "seconds")), strict=True)
            moments = sorted((start, id, f"stays {seconds:.1f} s") for start, id, seconds in stays)
            marks.append(
                {"kind": "zones", "name": name, "points": zone, "result": result, "moments": moments}
            )
        self._marks = marks

    def _answer(self, _: Any, request: dict[str, Any], __: Any) -> None:
        """Add or remove a mark, or draw the very frame of one of its moments."""
        reply, buffers = {"id": request["id"]}, []
        try:
            if "time" in request:
                table = self.tracks.table()
                row = np.flatnonzero((table["id"] == request["object"]) & (table["time"] >= request["time"]))[
                    0
                ]
                frame, path = int(table["frame"][row]), {request["object"]: self._paths[request["object"]]}
                rgb = frame_at(self._video, request["time"]).rgb()
                reply |= {
                    "frame": frame,
                    "box": [int(table[name][row]) for name in ("x", "y", "width", "height")],
                }
                buffers.append(with_tracks(rgb, self._size[0], self.tracks, frame, path))
            else:
                kind = "lines" if request["kind"] == "lines" else "zones"
                marks = dict(getattr(self, kind))
                if "points" in request:
                    names = (f"{kind[:-1]} {number}" for number in range(1, len(marks) + 2))
                    marks[next(name for name in names if name not in marks)] = request["points"]
                else:
                    marks.pop(request["name"], None)
                setattr(self, kind, marks)
        except (InputError, OSError, KeyboardInterrupt) as error:
            reply["error"] = str(error) or "Stopped."
        self.send(reply, buffers)

    def __repr__(self) -> str:
        return f"<SegmentationViewer at frame {self.frame}, pixel {self.pixel}>"

    def _still(self) -> bytes:
        """Its five pictures, laid out as it lays them out."""
        shown = next(each for each in self._snapshots if each.frame == self.frame)
        tracks, *rest = map(jpeg.decode, shown.layers)
        grid = cv2.resize(np.vstack([np.hstack(rest[:2]), np.hstack(rest[2:])]), tracks.shape[1::-1])
        return jpeg.encode(np.hstack([tracks, grid]), 80)

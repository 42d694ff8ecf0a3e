"""Tracks as a table, the two text formats that hold it, and what can be measured from it."""

import math
import warnings
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.foreground.moving.rig import Camera
from vidmixlib.storage import PathLike, atomic_path
from vidmixlib.tables import write_csv
from vidmixlib.tracking.camera_path import COLUMNS, CameraPath
from vidmixlib.tracking.geometry import Ground, Line, Zone
from vidmixlib.tracking.reading import read_columns, refuse_rows
from vidmixlib.tracking.smoothing import smoothed
from vidmixlib.video import Size
from vidmixlib.wording import counted

Table = dict[str, np.ndarray]  # equally long columns; `pandas.DataFrame` converts one
_SMOOTHING = 0.2  # seconds
_STIRRING = 0.1  # sizes a second: anything slower is at rest
_MAX_INTERVALS = 1_000_000


class Sighting(NamedTuple):
    """One object in one frame. `x`, `y` is its box's top left pixel; frames count from 0 and ids from 1."""

    frame: int
    time: float
    id: int
    x: int
    y: int
    width: int
    height: int


class Crossing(NamedTuple):
    """One passage, at the frame where the box's centre last went over the line."""

    frame: int
    time: float
    id: int
    direction: str


class Tracks:
    """Every sighting of a video, in the order of its frames. Iterating yields `Sighting`s.

    `size` is the frames' width and height, and `span` the start and end of the video in seconds, if known.
    Boxes are in their own frame's pixels. All that is measured is on the ground, by way of `camera`.
    """

    def __init__(
        self,
        sightings: Iterable[Sighting] | np.ndarray,
        size: Size | None = None,
        span: tuple[float, float] | None = None,
        camera: CameraPath | None = None,
    ) -> None:
        if not isinstance(sightings, np.ndarray):
            sightings = np.fromiter((value for sighting in sightings for value in sighting), float)
        rows = sightings.astype(float, copy=False).reshape(-1, len(Sighting._fields))
        self._rows, self.size, self.span = rows[np.argsort(rows[:, 0], kind="stable")], size, span
        self.camera = camera or CameraPath()

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """The tracks in a tracks.csv, even after a spreadsheet has sorted it, added to it and saved it."""
        table, rows = read_columns(path, Sighting._fields, COLUMNS)
        table, poses = np.hsplit(table, [len(Sighting._fields)])
        refuse_rows(path, rows, (poses[:, 2:3] <= 0).any(1), "camera_zoom must be positive")
        refuse_rows(
            path, rows, (table[:, [0, 2]] % 1 > 0).any(1), "the frame and the id must be whole numbers"
        )
        refuse_rows(path, rows, (table[:, 5:] < 0).any(1), "a width or height is negative")
        broken = table[:, 3:] % 1 > 0
        if 2 * broken.sum() < broken.size:  # among whole pixels, 1.207 may mean 1207
            unclear = (broken & (table[:, 3:] < 10)).any(1)
            refuse_rows(path, rows, unclear, "a box seems to have a thousands separator; save it without")
        order = np.lexsort((table[:, 0], table[:, 2]))
        frames, seconds, ids = np.diff(table[order, :3], axis=0).T
        refuse_rows(path, rows[order[1:]], (ids == 0) & (frames == 0), "this id is in this frame twice")
        refuse_rows(
            path, rows[order[1:]], (ids == 0) & (seconds < 0), "the time is before that of an earlier frame"
        )
        camera = CameraPath()
        for row in np.unique(table[:, 0], return_index=True)[1] if poses.size else ():
            camera.add(int(table[row, 0]), Camera(pose=Pose.of(*poses[row].tolist())))
        return cls(table, camera=camera)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Sighting]:
        return map(_sighting, self._rows)

    def __repr__(self) -> str:
        return f"<Tracks: {counted(len(self.paths()), 'object')}, {counted(len(self), 'sighting')}>"

    def at(self, frame: int) -> tuple[Sighting, ...]:
        """The objects in one frame."""
        first, last = (bisect(self._rows[:, 0], frame + shift) for shift in (-0.5, 0.5))
        return tuple(map(_sighting, self._rows[first:last]))

    def table(self) -> Table:
        """The columns of tracks.csv."""
        columns = zip(Sighting._fields, self._rows.T, strict=True)
        table = {name: column.astype(float if name == "time" else int) for name, column in columns}
        poses = zip(COLUMNS, self.camera.table(table["frame"]).T, strict=True)
        return table | dict(poses if self.camera.moved else ())

    def paths(self) -> dict[int, np.ndarray]:
        """For each id, the (N, 3) time, x and y of its box's centre on the ground."""
        return {int(rows[0, 2]): np.column_stack([rows[:, 1], _points(rows)]) for rows in self._each()}

    def save(self, path: PathLike) -> None:
        """Write tracks.csv."""
        write_csv(path, self.table())

    def save_mot(self, path: PathLike) -> None:
        """Write a MOTChallenge text file, where frames and pixels count from 1."""
        with atomic_path(path) as staged, staged.open("w", newline="") as file:
            rows = self._rows[:, [0, 2, 3, 4, 5, 6]] + (1, 0, 1, 1, 0, 0)
            np.savetxt(file, rows, "%d,%d,%d,%d,%d,%d,1,-1,-1,-1")

    def crossings(self, line: ArrayLike) -> list[Crossing]:
        """Each passage across the line from (x1, y1) to (x2, y2), in order of time."""
        drawn, rows = Line(line, self.size), self._by_id()
        if self.size is None and len(rows) and not self.camera.moved:
            self._warn_if_beyond(drawn.points)
        found = zip(*drawn.passages(rows[:, 2], rows[:, 3:]), strict=True)
        return sorted(Crossing(*_sighting(rows[row])[:3], drawn.directions[side]) for row, side in found)

    def count(self, line: ArrayLike) -> dict[str, int]:
        """Passages across a line by direction: "up" and "down", or "left" and "right" if it is steep."""
        directions = [crossing.direction for crossing in self.crossings(line)]
        return {name: directions.count(name) for name in Line(line).directions}

    def counts(self, lines: Mapping[str, ArrayLike], interval: float = math.inf) -> Table:
        """Passages by line, interval and direction. Intervals start at multiples of `interval` seconds."""
        start, end = self._span()
        if not (interval > 0 and (end - start) / interval <= _MAX_INTERVALS):
            raise InputError(
                f"the interval must be positive and give at most {_MAX_INTERVALS:,} rows, not {interval}"
            )
        multiples = np.arange(math.floor(start / interval + 1e-6) + 1, math.ceil(end / interval - 1e-6))
        edges, rows = np.r_[start, multiples * interval, end], []
        for name, line in lines.items():
            directions, totals = Line(line).directions, np.zeros((len(edges) - 1, 2), int)
            for _, time, _, direction in self.crossings(line):
                totals[np.searchsorted(edges[1:-1], time + 1e-6), directions.index(direction)] += 1
            rows += [(name, *edges[i : i + 2], directions[k], n) for (i, k), n in np.ndenumerate(totals)]
        return _table(rows, line=str, start=float, end=float, direction=str, count=int)

    def motion(self, ground: Ground | None = None, smoothing: float = _SMOOTHING) -> Table:
        """Each sighting's smoothed place, speed and distance so far, in pixels or the ground's unit."""
        if not 0 <= smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more seconds, not {smoothing}")
        parts = [np.empty((0, 7))]
        for rows in self._each():
            places = smoothed(rows[:, 1], _points(rows, ground), smoothing)
            places = ground.places(places) if ground else places
            steps = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T)
            around = (
                np.minimum(np.arange(len(rows)) + 1, len(rows) - 1),
                np.maximum(np.arange(len(rows)) - 1, 0),
            )
            seconds = rows[around[0], 1] - rows[around[1], 1]
            speed = np.hypot(*(places[around[0]] - places[around[1]]).T) / np.where(
                seconds > 0, seconds, np.nan
            )
            parts.append(np.column_stack([rows[:, :3], places, speed, np.nancumsum(steps)]))
        kinds = {"frame": int, "time": float, "id": int} | dict.fromkeys(
            ("x", "y", "speed", "distance"), float
        )
        return {
            name: column.astype(kinds[name])
            for name, column in zip(kinds, np.concatenate(parts).T, strict=True)
        }

    def objects(self, ground: Ground | None = None, smoothing: float = _SMOOTHING) -> Table:
        """For each id, its first and last time, the distance that it went, and its mean and top speed."""
        motion = self.motion(ground, smoothing)
        ids, first, counts = np.unique(motion["id"], return_index=True, return_counts=True)
        last = first + counts - 1
        start, end, distance = motion["time"][first], motion["time"][last], motion["distance"][last]
        speeds = {"mean_speed": distance / np.where(end > start, end - start, np.nan)}
        speeds["top_speed"] = np.fmax.reduceat(motion["speed"], first)
        return {"id": ids, "start": start, "end": end, "distance": distance} | speeds

    def visits(self, zones: Mapping[str, ArrayLike], ground: Ground | None = None) -> Table:
        """Each stay of an object in a zone, by its centre or, given the ground, by where it stands."""
        found, interval = [], self._interval()
        for name, corners in zones.items():
            zone = Zone(corners, self.size)
            for rows in self._each():
                inside = zone.holds(smoothed(rows[:, 1], _points(rows, ground), _SMOOTHING / 2))
                times = np.append(rows[:, 1], rows[-1, 1] + interval)
                stays = times[np.flatnonzero(np.diff(inside, prepend=False, append=False))].reshape(-1, 2)
                found += [(name, rows[0, 2], start, end, end - start) for start, end in stays]
        return _table(found, zone=str, id=int, start=float, end=float, seconds=float)

    def time_in(self, zone: ArrayLike, ground: Ground | None = None) -> dict[int, float]:
        """For each id that enters a zone, its seconds there."""
        visits = self.visits({"": zone}, ground)
        return {int(id): float(visits["seconds"][visits["id"] == id].sum()) for id in np.unique(visits["id"])}

    def activity(self, margin: float = 1.0) -> Table:
        """The stretches in which something moves, widened by `margin` seconds, and how many objects do."""
        if not 0 <= margin < math.inf:
            raise InputError(f"the margin must be 0 or more seconds, not {margin}")
        rows, interval = self._by_id(), self._interval()
        rows = rows[self.motion()["speed"] > _STIRRING * np.sqrt(rows[:, 5] * rows[:, 6])]
        rows = rows[np.argsort(rows[:, 1], kind="stable")]
        stretches = np.split(rows, np.flatnonzero(np.diff(rows[:, 1]) > 2 * margin + 1.5 * interval) + 1)
        start, end = self.span or (0, math.inf)
        found = [
            (max(part[0, 1] - margin, start), min(part[-1, 1] + interval + margin, end), len(set(part[:, 2])))
            for part in stretches
            if len(part)
        ]
        return _table(found, start=float, end=float, objects=int)

    def _by_id(self) -> np.ndarray:
        """The rows, each object's together, with their boxes on the ground."""
        rows = self._rows[np.argsort(self._rows[:, 2], kind="stable")]
        rows[:, 3:] = self.camera.on_ground(rows[:, 0], rows[:, 3:])
        return rows

    def _each(self) -> list[np.ndarray]:
        rows = self._by_id()
        return np.split(rows, np.unique(rows[:, 2], return_index=True)[1])[1:]

    def _interval(self) -> float:
        """Seconds between frames."""
        frames, seconds = np.ptp(self._rows[:, :2], axis=0) if len(self) else (0, 0)
        return seconds / frames if frames else 0.0

    def _span(self) -> tuple[float, float]:
        return self.span or (0.0, self._rows[:, 1].max(initial=0) + self._interval())

    def _warn_if_beyond(self, ends: np.ndarray) -> None:
        """A table read from a file does not know the frame's size, but its boxes give an idea."""
        reach = (self._rows[:, 3:5] + self._rows[:, 5:]).max(0)
        if (ends.min(0) > reach).any() or (ends.max(0) < 0).any():
            warnings.warn(
                "the line lies beyond every box, which end at x = {:g} and y = {:g}".format(*reach),
                stacklevel=3,
            )


def _sighting(row: np.ndarray) -> Sighting:
    frame, time, *rest = row.tolist()
    return Sighting(int(frame), time, *map(int, rest))


def _points(rows: np.ndarray, ground: Ground | None = None) -> np.ndarray:
    return ground.footholds(rows[:, 3:]) if ground else rows[:, 3:5] + rows[:, 5:] / 2


def _table(rows: list[tuple], **kinds: type) -> Table:
    return {name: np.array([row[k] for row in rows], kind) for k, (name, kind) in enumerate(kinds.items())}

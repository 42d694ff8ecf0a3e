"""Tracks as a table, and the two text formats that hold it."""

import csv
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.storage import PathLike, atomic_path
from vidmixlib.tracking.counting import Crossing, Line, LineCounter


class Sighting(NamedTuple):
    """One object in one frame. `x`, `y` is its box's top left pixel; frames count from 0 and ids from 1."""

    frame: int
    time: float
    id: int
    x: int
    y: int
    width: int
    height: int

    def csv_line(self) -> str:
        """Its row of tracks.csv."""
        return "{},{:.6f},{},{},{},{},{}\n".format(*self)

    def mot_line(self) -> str:
        """Its row in MOTChallenge's format, where frames and pixels count from 1."""
        return f"{self.frame + 1},{self.id},{self.x + 1},{self.y + 1},{self.width},{self.height},1,-1,-1,-1\n"


CSV_HEADER = ",".join(Sighting._fields) + "\n"


class Tracks:
    """Every sighting of a video, in the order of its frames. Iterating yields `Sighting`s."""

    def __init__(self, sightings: Iterable[Sighting]) -> None:
        values = array("d", (value for sighting in sightings for value in sighting))
        self._rows = np.array(values).reshape(-1, len(Sighting._fields))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """The tracks in a tracks.csv. Its rows and columns may be in any order, and others may be added."""
        try:
            with Path(path).expanduser().open(newline="", encoding="utf-8-sig") as file:
                rows = csv.DictReader(file)
                if missing := set(Sighting._fields) - set(rows.fieldnames or ()):
                    raise ValueError(f"it has no column called {min(missing)!r}")
                values = (tuple(float(row[name]) for name in Sighting._fields) for row in rows)
                self = cls(map(Sighting._make, values))
            if not (abs(self._rows) < 2**53).all():
                raise ValueError("it holds a value that is not a finite number")
        except (TypeError, ValueError, csv.Error) as error:
            raise InputError(f"{path}: not a table of tracks: {error}") from error
        self._rows = self._rows[np.argsort(self._rows[:, 0], kind="stable")]
        return self

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Sighting]:
        for row in self._rows:
            frame, time, *rest = row.tolist()
            yield Sighting(int(frame), time, *map(int, rest))

    def __repr__(self) -> str:
        return f"<Tracks: {len(self.paths())} objects, {len(self)} sightings>"

    def table(self) -> dict[str, np.ndarray]:
        """The columns of tracks.csv. `pandas.DataFrame(tracks.table())` converts it."""
        columns = zip(Sighting._fields, self._rows.T, strict=True)
        return {name: column.astype(float if name == "time" else int) for name, column in columns}

    def paths(self) -> dict[int, np.ndarray]:
        """For each id, the (N, 3) time, x and y of its box's centre."""
        rows = self._rows[np.argsort(self._rows[:, 2], kind="stable")]
        ids, starts = np.unique(rows[:, 2].astype(int), return_index=True)
        points = np.column_stack([rows[:, 1], rows[:, 3:5] + rows[:, 5:] / 2])
        return dict(zip(ids.tolist(), np.split(points, starts)[1:], strict=True))

    def crossings(self, line: Line) -> list[Crossing]:
        """Each passage across the line from (x1, y1) to (x2, y2)."""
        return self._counter(line).crossings

    def count(self, line: Line) -> dict[str, int]:
        """Passages across a line by direction: "up" and "down", or "left" and "right" if it is steep."""
        return self._counter(line).counts()

    def save(self, path: PathLike) -> None:
        """Write tracks.csv."""
        with atomic_path(path) as staged, staged.open("w", newline="") as file:
            file.write(CSV_HEADER)
            file.writelines(map(Sighting.csv_line, self))

    def save_mot(self, path: PathLike) -> None:
        """Write a MOTChallenge text file."""
        with atomic_path(path) as staged, staged.open("w", newline="") as file:
            file.writelines(map(Sighting.mot_line, self))

    def _counter(self, line: Line) -> LineCounter:
        counter = LineCounter(line)
        for sighting in self:
            counter.see(*sighting)
        return counter

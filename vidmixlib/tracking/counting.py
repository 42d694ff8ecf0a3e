"""Counting the objects that cross a line."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidmixlib.errors import InputError

Line = Sequence[float] | Sequence[Sequence[float]]  # x1, y1, x2, y2, or the two points
_MARGIN = 0.25  # of a box's extent across the line


class Crossing(NamedTuple):
    """One passage, at the frame where the box's centre last went over the line."""

    frame: int
    time: float
    id: int
    direction: str


class LineCounter:
    """A passage counts once the centre is well clear on the far side, so waiting on the line adds nothing."""

    def __init__(self, line: Line) -> None:
        try:
            x1, y1, x2, y2 = np.array(line, float).reshape(4).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(f"a line must be x1, y1, x2, y2, not {line!r}") from error
        self.ends, self._length = (x1, y1, x2, y2), math.hypot(x2 - x1, y2 - y1)
        if not 0 < self._length < math.inf:
            raise InputError(f"a line needs two different ends, not {line!r}")
        self._along = dx, dy = (x2 - x1) / self._length, (y2 - y1) / self._length
        steep = abs(dy) > abs(dx)
        sign = math.copysign(1, dy if steep else -dx)
        self._across = sign * dy, -sign * dx  # points right or down, whichever end comes first
        self._directions = ("left", "right") if steep else ("up", "down")
        # For each id: its settled side, its last place along and across, and a passage not yet complete.
        self._objects: dict[int, tuple[bool, float, float, Crossing | None]] = {}
        self.crossings: list[Crossing] = []

    def see(self, frame: int, time: float, id: int, x: float, y: float, width: float, height: float) -> None:
        """Take in one sighting. Each object's must come in order."""
        x, y = x + width / 2 - self.ends[0], y + height / 2 - self.ends[1]
        along, across = (x * a + y * b for a, b in (self._along, self._across))
        side = across > 0
        settled, last_along, last_across, passage = self._objects.get(id, (side, along, across, None))
        if side != (last_across > 0):
            met = last_along + (along - last_along) * last_across / (last_across - across)
            passage = Crossing(frame, time, id, self._directions[side]) if 0 <= met <= self._length else None
        extent = abs(self._across[0]) * width + abs(self._across[1]) * height
        if side != settled and abs(across) > _MARGIN * extent:
            settled = side
            if passage:
                self.crossings.append(passage)
        self._objects[id] = settled, along, across, passage

    def counts(self) -> dict[str, int]:
        """The passages so far in each direction."""
        return {name: sum(c.direction == name for c in self.crossings) for name in self._directions}

"""One tracked object: its box, its velocity and what it looks like."""

import math

import numpy as np

from vidmixlib.foreground.kernels import kernel, lesser

Box = tuple[float, ...]  # left, top, right, bottom
_GRID = 12  # an object's appearance is kept at this many points along each side of its box
_VELOCITY_SECONDS, _GROW_SECONDS, _SHRINK_SECONDS, _LOOK_SECONDS = 0.2, 0.15, 0.6, 0.3  # memories
_MISMATCH = 90  # summed over channels: a point this far from its colour is simply something else
_LOST = 0.8  # a worse match than this, on a scale of 0 to 1, is no sighting


def area(box: Box) -> float:
    """Zero for a box that is inside out."""
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def gap(a: Box, b: Box) -> float:
    """The space between two boxes; negative if they overlap."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


def union(*boxes: Box) -> Box:
    """The box round them all."""
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def intersection(a: Box, b: Box) -> Box:
    """Inside out if they do not meet."""
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


class Target:
    """Its `id` is 0 until it has proved to be an object. Frames are (H, W, channels) at full size."""

    def __init__(self, box: Box, frame: np.ndarray, mask: np.ndarray) -> None:
        self.id, self.box, self.velocity = 0, tuple(map(float, box)), [0.0, 0.0]
        self.sightings, self.age, self.hidden_for = 1, 0.0, 0.0
        self._origin = box
        self._look = np.zeros((_GRID, _GRID, 4), np.float32)  # three colours, and how often it is foreground
        _remember(self._look, self.box, frame, mask, 1.0)

    @property
    def size(self) -> float:
        """The side of a square of its area."""
        return math.sqrt(area(self.box))

    @property
    def has_moved(self) -> bool:
        """Whether any edge has left the place where it was first seen."""
        return max(abs(a - b) for a, b in zip(self.box, self._origin, strict=True)) > max(2, 0.15 * self.size)

    def visible_box(self, size: tuple[int, ...]) -> Box:
        """The part of its box inside a picture of this width and height."""
        return intersection(self.box, (0, 0, *size))

    def predict(self, elapsed: float) -> None:
        """Move on to the next frame, in which it is hidden until found."""
        self._move(self.velocity[0] * elapsed, self.velocity[1] * elapsed)
        self.age, self.hidden_for = self.age + elapsed, self.hidden_for + elapsed

    def pixels_of(self, labels: np.ndarray, blobs: dict[int, tuple[Box, int]]) -> dict[int, int]:
        """How many pixels its box holds of each blob that it does more than graze."""
        left, top, right, bottom = (max(round(edge), 0) for edge in self.box)
        inside = labels[top:bottom, left:right]
        counts = np.bincount(inside.ravel())
        present = (blob for blob in counts.nonzero()[0].tolist() if blob in blobs)
        return {k: int(counts[k]) for k in present if counts[k] > 0.2 * min(blobs[k][1], inside.size)}

    def surprise(self, box: Box, elapsed: float) -> float:
        """Below 1 for a blob of about its size, near where it was expected."""
        if not 0.4 < area(box) / max(area(self.box), 1) < 2.5:
            return math.inf
        offset = math.hypot(*((box[k] + box[k + 2] - self.box[k] - self.box[k + 2]) / 2 for k in (0, 1)))
        unknown_speed = min(20 * elapsed, 2) if self.sightings == 1 else 0
        return offset / (self.size * (1 + unknown_speed) + 0.3 * math.hypot(*self.velocity) * self.hidden_for)

    def travels_with(self, other: "Target") -> bool:
        """Whether it is close to another and moving the same way."""
        slip = math.dist(self.velocity, other.velocity)
        alike = slip < 0.7 * math.hypot(*other.velocity) + 0.3 * other.size
        return alike and gap(self.box, other.box) < 0.4 * other.size

    def is_part_of(self, other: "Target") -> bool:
        """Whether it lies within another and goes where that goes."""
        return area(intersection(self.box, other.box)) > 0.7 * area(self.box) and self.travels_with(other)

    def fit(self, box: Box, frame: np.ndarray, mask: np.ndarray, elapsed: float) -> None:
        """Follow the box of blobs that are its alone. They may lack a hidden part, or include a shadow."""
        edges, shifts = list(self.box), [0.0, 0.0]
        for axis, limit in enumerate(mask.shape[::-1]):
            low, high = box[axis], box[axis + 2]
            errors = [low - edges[axis], high - edges[axis + 2]]
            cut = [low <= 0, high >= limit]  # the picture's border says nothing about motion
            growth, extent = errors[1] - errors[0], edges[axis + 2] - edges[axis]
            if any(cut) or self.sightings < 5:
                trusted = [error for error, is_cut in zip(errors, cut, strict=True) if not is_cut]
                shifts[axis] = sum(trusted) / max(len(trusted), 1)
                edges[axis] = min(low, edges[axis] + shifts[axis]) if cut[0] else low
                edges[axis + 2] = max(high, edges[axis + 2] + shifts[axis]) if cut[1] else high
                continue
            # When the extent jumps, believe the edge that is where it was expected.
            anchor = 0.5 if abs(growth) < max(1.5, 0.1 * extent) else float(abs(errors[1]) < abs(errors[0]))
            shifts[axis] = (1 - anchor) * errors[0] + anchor * errors[1]
            growth *= _rate(elapsed, _GROW_SECONDS if growth > 0 else _SHRINK_SECONDS)
            edges[axis] += shifts[axis] - anchor * growth
            edges[axis + 2] += shifts[axis] + (1 - anchor) * growth
        self.box = tuple(map(float, edges))
        self._sighted(shifts)
        _remember(self._look, self.box, frame, mask, max(_rate(elapsed, _LOOK_SECONDS), 1 / self.sightings))

    def search(self, group: Box, frame: np.ndarray, mask: np.ndarray, elapsed: float) -> None:
        """Find itself by its appearance, in a blob that it shares with others."""
        reach = min(max(round(self.size * (0.08 + self.hidden_for)), 2), 8)
        mismatch, *shifts = _best_shift(self._look, self.box, frame, mask, reach)
        if mismatch < _LOST:
            self._move(*shifts)
            self._sighted(shifts)
            _remember(self._look, self.box, frame, mask, _rate(elapsed, 10 * _LOOK_SECONDS))

    def _move(self, x: float, y: float) -> None:
        left, top, right, bottom = self.box
        self.box = left + x, top + y, right + x, bottom + y

    def _sighted(self, shifts: list[float]) -> None:
        gain = max(_rate(self.hidden_for, _VELOCITY_SECONDS), 1 / self.sightings) / self.hidden_for
        self.velocity = [speed + gain * shift for speed, shift in zip(self.velocity, shifts, strict=True)]
        self.sightings, self.hidden_for = self.sightings + 1, 0.0


def _rate(elapsed: float, memory: float) -> float:
    return 1 - math.exp(-elapsed / memory)


@kernel
def _remember(look: np.ndarray, box: Box, frame: np.ndarray, mask: np.ndarray, rate: float) -> None:
    height, width = mask.shape
    for i in range(_GRID):
        y = box[1] + (i + 0.5) / _GRID * (box[3] - box[1])
        for j in range(_GRID):
            x = box[0] + (j + 0.5) / _GRID * (box[2] - box[0])
            if 0 <= x < width and 0 <= y < height:
                row, column = int(y * frame.shape[0] / height), int(x * frame.shape[1] / width)
                present = mask[int(y), int(x)] > 0
                look[i, j, 3] += rate * (present - look[i, j, 3])
                for c in range(3 * present):
                    colour = frame[row, column, c % frame.shape[2]]
                    look[i, j, c] += rate / look[i, j, 3] * (colour - look[i, j, c])


@kernel
def _best_shift(
    look: np.ndarray, box: Box, frame: np.ndarray, mask: np.ndarray, reach: int
) -> tuple[float, float, float]:
    """The lowest mismatch within `reach` pixels, and its shift along x and y. Small shifts are preferred."""
    height, width = mask.shape
    down, along, last = frame.shape[0] / height, frame.shape[1] / width, frame.shape[2] - 1
    best, best_x, best_y = 2.0, 0.0, 0.0
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            total, weight = 1.0, 1.0
            for i in range(_GRID):
                y = box[1] + dy + (i + 0.5) / _GRID * (box[3] - box[1])
                for j in range(_GRID):
                    x = box[0] + dx + (j + 0.5) / _GRID * (box[2] - box[0])
                    if 0 <= x < width and 0 <= y < height:
                        error = 0.0 if mask[int(y), int(x)] else _MISMATCH / 2
                        for c in range(3):
                            error += abs(
                                frame[int(y * down), int(x * along), lesser(c, last)] - look[i, j, c]
                            )
                        total += look[i, j, 3] * lesser(error / _MISMATCH, 1.0)
                        weight += look[i, j, 3]
            mismatch = total / weight + 0.03 * (dx * dx + dy * dy) / (reach * reach)
            if mismatch < best:
                best, best_x, best_y = mismatch, float(dx), float(dy)
    return best, best_x, best_y

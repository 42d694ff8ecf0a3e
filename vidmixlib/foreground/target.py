"""One tracked object: its box, its velocity and what it looks like."""

import math
from typing import NamedTuple

import numpy as np

from vidmixlib.foreground.boxes import Box, area, gaps, intersection, union
from vidmixlib.foreground.sighting import GRID, best_shift, extent, take_look

_VELOCITY_SECONDS = 0.15
_GROW_SECONDS = 0.15
_SHRINK_SECONDS = 3.0
_SHRINK_SIZES = 1.0  # of travel
_LOOK_SECONDS = 0.2
_YOUNG_SECONDS = 0.2
_LOST = 0.7  # a worse match than this, on a scale of 0 to 1, says nothing
_MARGIN = 0.15
_THIN = 0.15
_HEADWAY = 0.25
_SLIP = 0.2
_SLIP0 = 0.15
_STRETCH = 2.0
_SIDE = 0.1
_FORGET = 0.1
_FAST = 1.5
_APART = 4
_PARTED = 0.8
_HEADWAY2 = 0.2
_REST = 0.3
_SMALL = 0.5
_GAP = 1
_LEAD = 2.5
_GOOD = 0.4
_SULK = 1.0
_FAINT = 0.03


class View(NamedTuple):
    """What the objects are sought in. Boxes are in the mask's pixels, which are `step` of the frame's."""

    frame: np.ndarray  # (H * step, W * step, channels), or a little larger
    mask: np.ndarray  # (H, W)
    cover: np.ndarray  # (H, W): how many boxes hold each pixel
    step: int
    elapsed: float  # seconds since the last frame


class Target:
    """Its `id` is 0 until it has proved to be an object."""

    def __init__(self, box: Box, view: View) -> None:
        self.id, self.velocity = 0, (0.0, 0.0)
        self.sightings, self.age, self.hidden_for, self.escorted_for = 1, 0.0, 0.0, 0.0
        self.kin: set[int] = set()
        self.alone_for = 0.0
        self.split_at = -math.inf
        self._parted = [0.0, 0.0]
        self._origin, self._motion = box, (0.0, 0.0)
        self._counts, self._found = np.empty((2, max(view.mask.shape)), np.int32), np.empty((2, 4))
        self._look = np.empty((0, 5), np.int32)
        self.reshape(box, view)

    def reshape(self, box: Box, view: View) -> None:
        """Take this box, and the look of what is in it."""
        self.box = self.claim = tuple(map(float, box))
        self.size = math.sqrt(area(box))  # the side of a square of its area
        self._shift, self._look_age = (0.0, 0.0), math.inf
        self._refresh_look(view)

    @property
    def has_moved(self) -> bool:
        """Whether any edge has left the place where it was first seen."""
        return max(abs(a - b) for a, b in zip(self.box, self._origin, strict=True)) > max(2, 0.15 * self.size)

    def advance(self, view: View) -> None:
        """Move to where its colours have gone, or failing that as it was going. It is hidden until `fit`."""
        elapsed, step = view.elapsed, view.step
        self.age, self.hidden_for, self._look_age = (
            self.age + elapsed,
            self.hidden_for + elapsed,
            self._look_age + elapsed,
        )
        dx, dy = self.velocity[0] * elapsed, self.velocity[1] * elapsed
        x, y = round((self._shift[0] + dx) * step), round((self._shift[1] + dy) * step)
        steps = 6 if self.sightings < 3 else 2
        stride = max(1, round(self.size * step * min(steps * elapsed, 1) / steps))
        mismatch, x, y = best_shift(self._look, view.frame, x, y, stride, steps)
        while stride > 1:
            stride = (stride + 1) // 3
            mismatch, x, y = best_shift(self._look, view.frame, x, y, stride, 1)
        if mismatch < _LOST:
            dx, dy = x / step - self._shift[0], y / step - self._shift[1]
        self._matched = mismatch < _LOST
        left, top, right, bottom = self.box
        self.box = left + dx, top + dy, right + dx, bottom + dy
        self._shift, self._motion = (self._shift[0] + dx, self._shift[1] + dy), (dx, dy)

    def fit(self, view: View) -> None:
        """Draw its edges towards the foreground's, which may lack a hidden part or include a neighbour."""
        elapsed, travel = view.elapsed, math.hypot(*self._motion)
        margin = round(max(2, _MARGIN * self.size) + travel)
        count = extent(view.mask, view.cover, self.box, margin, _THIN, self._counts, self._found)
        if count < max(3, _FAINT * self.size**2):
            return
        grow, shrink = (
            _rate(elapsed / _GROW_SECONDS),
            _rate(elapsed / _SHRINK_SECONDS + travel / self.size / _SHRINK_SIZES),
        )
        if not self.id or self.age < _YOUNG_SECONDS:
            grow = shrink = 1.0
        edges, claim, motion = list(self.box), [0.0] * 4, list(self._motion)
        for axis, (low, high, gap_start, gap_stop) in enumerate(self._found.tolist()):
            limit = view.mask.shape[1 - axis]
            if high <= low:
                return
            apart = gap_stop - gap_start > _APART + _HEADWAY2 * abs(self.velocity[axis])
            self._parted[axis] = (
                self._parted[axis] + elapsed
                if apart and math.hypot(*self.velocity) > _REST * self.size
                else 0.0
            )
            if self._parted[axis] > _PARTED or (
                gap_stop - gap_start >= _GAP and self._is_stretching(axis, gap_start, view)
            ):
                # It was two objects. It stays with the leader, which came first, unless that is a scrap.
                lead = _LEAD if self.velocity[axis] < 0 else 1 / _LEAD
                low, high = (
                    (low, gap_start) if lead * (gap_start - low) > high - gap_stop else (gap_stop, high)
                )
                edges[axis], edges[axis + 2], self._look_age, self.split_at = low, high, math.inf, self.age
            # The picture's border says only that the object reaches at least that far.
            if low == 0:
                low = edges[axis] = min(edges[axis], 0)
            if high == limit:
                high = edges[axis + 2] = max(edges[axis + 2], limit)
            before, after = low - edges[axis], high - edges[axis + 2]
            common = min(before, after, key=abs) if before * after > 0 else 0.0
            edges[axis] += common + (before - common) * (grow if before < 0 else shrink)
            edges[axis + 2] += common + (after - common) * (grow if after > 0 else shrink)
            claim[axis], claim[axis + 2] = min(low, edges[axis]), max(high, edges[axis + 2])
            motion[axis] += 0 if self._matched else common
        self.box, self.claim = tuple(map(float, edges)), tuple(claim)
        self.size = math.sqrt(area(self.box))
        self._sighted(motion[0] / elapsed, motion[1] / elapsed, elapsed)
        self._refresh_look(view)

    def jump_to(self, box: Box, view: View) -> None:
        """Be found again in a blob away from where it was expected."""
        x, y = (
            speed + offset / self.hidden_for
            for speed, offset in zip(self.velocity, self._offset(box), strict=True)
        )
        self._sighted(x, y, self.hidden_for)
        self.reshape(box, view)

    def absorb(self, other: "Target", view: View) -> None:
        """Take in a piece of itself."""
        self.reshape(union(self.box, other.box), view)

    def surprise(self, box: Box, elapsed: float) -> float:
        """Below 1 for a blob of about its size, near where it was expected."""
        if not 0.4 < area(box) / self.size**2 < 2.5:
            return math.inf
        unknown_speed = min(20 * elapsed, 2) if self.sightings == 1 else 0
        reach = self.size * (1 + unknown_speed) + 0.3 * math.hypot(*self.velocity) * self.hidden_for
        return math.hypot(*self._offset(box)) / reach

    def travels_with(self, other: "Target") -> bool:
        """Whether it moves as another does, beside it or closer behind it than any driver would follow."""
        x, y = gaps(self.box, other.box)
        if (
            max(x, y) > -1
            and self.size > _SMALL * other.size
            and math.hypot(*other.velocity) < _REST * other.size
        ):
            return False  # standing side by side shows nothing
        if other.age - other.split_at < _SULK and max(x, y) > 0:
            return False
        touching = 1.5 + _SIDE * other.size
        if x > max(touching, _HEADWAY * abs(other.velocity[0])) or y > max(
            touching, _HEADWAY * abs(other.velocity[1])
        ):
            return False
        return (
            math.dist(self.velocity, other.velocity)
            < _SLIP * math.hypot(*other.velocity) + _SLIP0 * other.size
        )

    def is_part_of(self, other: "Target") -> bool:
        """Whether it lies within another and goes where that goes."""
        if area(intersection(self.box, other.box)) > 0.7 * area(self.box):
            return self.travels_with(other)
        fast = math.hypot(*other.velocity) > _FAST * other.size
        return fast and (other.id in self.kin or self.id in other.kin) and self.travels_with(other)

    def _is_stretching(self, axis: int, gap: float, view: View) -> bool:
        """Whether the parts on either side of a gap have moved apart since its look was taken."""
        if self._look_age < _LOOK_SECONDS:
            return False
        beyond = self._look[:, axis] > (gap - self._shift[axis]) * view.step
        x, y = (round(shift * view.step) for shift in self._shift)
        near, far = (
            best_shift(self._look[part], view.frame, x, y, max(1, view.step // 2), 2)
            for part in (~beyond, beyond)
        )
        return max(near[0], far[0]) < _GOOD and far[1 + axis] - near[1 + axis] >= _STRETCH * view.step / 2

    def _offset(self, box: Box) -> list[float]:
        return [(box[k] + box[k + 2] - self.box[k] - self.box[k + 2]) / 2 for k in (0, 1)]

    def _sighted(self, speed_x: float, speed_y: float, elapsed: float) -> None:
        gain, (x, y) = max(_rate(elapsed / _VELOCITY_SECONDS), 1 / self.sightings), self.velocity
        self.velocity = x + gain * (speed_x - x), y + gain * (speed_y - y)
        self.sightings, self.hidden_for = self.sightings + 1, 0.0

    def _refresh_look(self, view: View) -> None:
        """Not in every frame, or motion of less than a pixel a frame would be lost."""
        if self._look_age >= min(_LOOK_SECONDS, self.age / 2):
            look = np.empty((GRID * GRID, 5), np.int32)
            count = take_look(look, self.box, view.frame, view.mask, view.cover, view.step)
            if 2 * count >= len(self._look) or self._look_age > 5 * _LOOK_SECONDS:
                self._look, self._shift, self._look_age = look[:count], (0.0, 0.0), 0.0


def _rate(memories: float) -> float:
    return 1 - math.exp(-memories)

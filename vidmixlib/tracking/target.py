"""One tracked object: its box, its velocity and what it looks like."""

import math

import numpy as np

from vidmixlib.tracking.boxes import Box, area, gaps, share_inside, union
from vidmixlib.tracking.locating import View, draw_edges, find_look, look_at, measure
from vidmixlib.tracking.splitting import Piece, find_pieces, follows_closely, leading_group, near_group

_VELOCITY_SECONDS, _GROW_SECONDS, _SHRINK_SECONDS = 0.15, 0.15, 3.0  # memories
_LOOK_SECONDS = 0.2  # a look is kept this long, or motion of less than a pixel a frame would be lost
_FOUND = 0.7  # a larger mismatch says nothing about its motion
_FAINT = 0.03  # of its box: with less foreground it is hidden
_SOLID = 0.9  # of its box: with more foreground it is not looked at for pieces
_SPARSE = 2.0  # times the sum of two boxes: a larger box round both is not one object's
_AT_REST, _FAST = 0.3, 1.0  # of its size, each second
_PARTED_LOOKS = 2  # pieces that are far apart at this many looks in a row are not one object
_TRUSTED_SECONDS = 1.5  # but one such look is enough for an object that is younger, or has lost its look
_ESTRANGED_SECONDS = 1.0  # after a split, in which it does not take the other part back
_SCRAP = 0.45  # of a neighbour's size


class Target:
    """Its `id` is 0 until it has proved to be an object. Its `size` is the side of a square of its area."""

    def __init__(self, box: Box, view: View) -> None:
        self.id, self.sightings, self.velocity = 0, 1, (0.0, 0.0)
        self.age = self.hidden_for = self.escorted_for = self.alone_for = 0.0  # seconds
        self.kin: set[int] = set()  # the ids that were close by when it got its own
        self._origin, self._motion, self._matched = box, (0.0, 0.0), False
        self._split_at, self._parted_looks = -math.inf, 0
        self._look = np.empty((0, 5), np.int32)
        self._counts, self._found = np.empty((2, max(view.mask.shape)), np.int32), np.empty((2, 2))
        self.reshape(box, view)

    def reshape(self, box: Box, view: View) -> None:
        """Take this box, and the look of what is in it."""
        self.box, self.size = tuple(map(float, box)), math.sqrt(area(box))
        self._shift, self._look_age = (0.0, 0.0), math.inf  # since the look was taken
        self._pieces: list[Piece] = []  # as they were then
        self._refresh_look(view)

    def advance(self, view: View) -> None:
        """Move to where its colours have gone, or failing that as it was going. It is hidden until `fit`."""
        elapsed, step, (x, y) = view.elapsed, view.step, self._shift
        self.age += elapsed
        self.hidden_for += elapsed
        self._look_age += elapsed
        dx, dy = self.velocity[0] * elapsed, self.velocity[1] * elapsed
        steps = 6 if self.sightings < 3 else 2  # a newcomer's speed is unknown
        stride = round(self.size * step * min(elapsed, 1 / steps)) or 1
        fit = find_look(self._look, view.frame, round((x + dx) * step), round((y + dy) * step), stride, steps)
        self._matched = fit[0] < _FOUND
        if self._matched:
            dx, dy = fit[1] / step - x, fit[2] / step - y
        left, top, right, bottom = self.box
        self.box = left + dx, top + dy, right + dx, bottom + dy
        self._shift, self._motion = (x + dx, y + dy), (dx, dy)

    def fit(self, view: View) -> None:
        """Draw its edges towards the foreground's, which may lack a hidden part or include a neighbour."""
        elapsed, size, (dx, dy) = view.elapsed, self.size, self._motion
        travel = math.hypot(dx, dy)
        margin = round(max(2, 0.15 * size) + travel)
        count = measure(view.mask, view.cover, self.box, margin, self._counts, self._found)
        if count < 3 or count < _FAINT * size * size:
            return
        # It shrinks mostly as it travels, so that waiting half under a tree does not halve it.
        grow, shrink = (
            _rate(elapsed / _GROW_SECONDS),
            _rate(elapsed / _SHRINK_SECONDS + travel / math.sqrt(count)),
        )
        rates = (grow, shrink) if self.id else (1.0, 1.0)
        self.box, slip_x, slip_y = draw_edges(self.box, self._found, *rates, view.rest)
        self.size = math.sqrt(area(self.box))
        if not self._matched:
            dx, dy = dx + slip_x, dy + slip_y
        self._sighted(dx / elapsed, dy / elapsed, elapsed)
        if self._look_age >= min(_LOOK_SECONDS, self.age / 2):
            self._split_if_several(view)
            self._refresh_look(view)
            if count < _SOLID * size * size and not self._look_age:
                self._pieces = find_pieces(self.box, self.velocity, view)

    def jump_to(self, box: Box, view: View) -> None:
        """Be found again in a blob away from where it was expected."""
        (dx, dy), (speed_x, speed_y) = self._offset(box), self.velocity
        self._sighted(speed_x + dx / self.hidden_for, speed_y + dy / self.hidden_for, self.hidden_for)
        self.reshape(box, view)

    def surprise(self, box: Box, elapsed: float) -> float:
        """Below 1 for a blob of about its size, near where it was expected."""
        if not 0.4 < area(box) / self.size**2 < 2.5:
            return math.inf
        unknown_speed = min(20 * elapsed, 2) if self.sightings == 1 else 0
        reach = self.size * (1 + unknown_speed) + 0.3 * self.speed * self.hidden_for
        return math.hypot(*self._offset(box)) / reach

    def may_return_as(self, other: "Target") -> bool:
        """Whether it is hidden, and a newcomer has turned up about where and as fast as it was expected."""
        alike = math.dist(self.velocity, other.velocity) < self.speed / 2
        return (
            alike and self.hidden_for > 0 and max(gaps(self.box, other.box)) < 2 * max(self.size, other.size)
        )

    @property
    def speed(self) -> float:
        """In pixels a second."""
        return math.hypot(*self.velocity)

    @property
    def has_moved(self) -> bool:
        """Whether any edge has left the place where it was first seen."""
        return max(abs(a - b) for a, b in zip(self.box, self._origin, strict=True)) > max(2, 0.15 * self.size)

    def has_left(self, shape: tuple[int, ...]) -> bool:
        """Whether it is all but out of a picture of this height and width, or hidden at its border."""
        (left, top, right, bottom), (height, width) = self.box, shape
        if left >= 1 and top >= 1 and right <= width - 1 and bottom <= height - 1:
            return False
        return self.hidden_for > 0 or share_inside(self.box, (0, 0, width, height)) < 0.15

    def is_scrap_of(self, other: "Target") -> bool:
        """Whether it is near another that is much larger."""
        return self.size < _SCRAP * other.size and max(gaps(self.box, other.box)) < 0.7 * other.size

    def is_inside(self, other: "Target") -> bool:
        """Whether most of its box is in another's."""
        return share_inside(self.box, other.box) > 0.7

    def is_piece_of(self, other: "Target") -> bool:
        """Whether it travels with another. Once it has an id, it must also be inside that or be its kin."""
        kin = (other.id in self.kin or self.id in other.kin) and other.speed > _FAST * other.size
        return (not self.id or kin or self.is_inside(other)) and self._travels_with(other)

    def _travels_with(self, other: "Target") -> bool:
        if not follows_closely(
            self.box, other.box, other.velocity, 1.5 + 0.1 * min(other.size, 3 * self.size)
        ):
            return False
        gap, estranged = max(gaps(self.box, other.box)), other.age - other._split_at < _ESTRANGED_SECONDS
        standing = self.size > other.size / 2 and other.speed < _AT_REST * other.size  # which shows nothing
        sparse = area(union(self.box, other.box)) > _SPARSE * (area(self.box) + area(other.box))
        if sparse or ((standing or estranged) and gap > -1):
            return False
        if gap < 1 and not (self.id or (self._matched and other._matched)):  # their speeds are guesses
            return True
        return math.dist(self.velocity, other.velocity) < 0.2 * other.speed + 0.15 * min(
            other.size, 3 * self.size
        )

    def _split_if_several(self, view: View) -> None:
        """Keep only the leading pieces, if the others have gone their own way since the last look."""
        pieces, self._pieces = self._pieces, []
        near = near_group(pieces, self.velocity, self.speed < _AT_REST * self.size) if pieces else None
        self._parted_looks = self._parted_looks + 1 if near else 0
        if near and self._parted_looks >= (
            _PARTED_LOOKS if self._matched and self.age > _TRUSTED_SECONDS else 1
        ):
            box: Box | None = tuple(
                edge + distance for edge, distance in zip(near, self._shift * 2, strict=True)
            )
        else:
            box = leading_group(pieces, self._shift, view) if pieces else None
        if box:
            self.reshape(box, view)
            self._split_at, self._parted_looks = self.age, 0

    def _offset(self, box: Box) -> list[float]:
        return [(box[k] + box[k + 2] - self.box[k] - self.box[k + 2]) / 2 for k in (0, 1)]

    def _sighted(self, speed_x: float, speed_y: float, elapsed: float) -> None:
        gain, (x, y) = max(_rate(elapsed / _VELOCITY_SECONDS), 1 / self.sightings), self.velocity
        self.velocity = x + gain * (speed_x - x), y + gain * (speed_y - y)
        self.sightings, self.hidden_for = self.sightings + 1, 0.0

    def _refresh_look(self, view: View) -> None:
        """While most of it is hidden or in another's box, it keeps the look that it had, for a time."""
        look = look_at(self.box, view)
        if 2 * len(look) >= len(self._look) or self._look_age > 5 * _LOOK_SECONDS:
            self._look, self._shift, self._look_age = look, (0.0, 0.0), 0.0


def _rate(memories: float) -> float:
    return 1 - math.exp(-memories)

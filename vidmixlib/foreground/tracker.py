"""From masks to objects that keep their identities.

Each object is followed by its colours and outlined by the mask, so it keeps its box when its blob breaks up or
joins a queue. Foreground in no box starts a newcomer, which gets an id unless it is a piece of a neighbour.
"""

import math

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.foreground.boxes import Box, area, gaps, intersection, pixels
from vidmixlib.foreground.target import Target, View

_PIXELS = 50_000  # larger frames are tracked on every second, third... pixel
_MAX_STEP = 4  # but never so sparsely that the smallest objects in a mask are missed
_MIN_AREA = 6  # reduced pixels
_MAX_TARGETS = 300  # the largest blobs come first, so that a snowstorm cannot stall the tracker
_PROOF_FRAMES, _PROOF_SECONDS = 3, 0.15  # for which a newcomer must be seen
_DOUBT_SECONDS = 1.0  # the same, if it has not moved
_ALONE = 0.6
_IN = 0.7
_SCRAP = 0.45
_SCRAP_SECONDS = 1.0
_KIN = 0.7
_NEAR_SECONDS = 0.3
_JOIN_SECONDS = 0.1  # for which a piece must travel with its object
_PART_SECONDS = 0.5
_PATIENCE = 2.0  # seconds for which a hidden object is waited for


class Tracker:
    """Follows the objects in a sequence of masks from one camera."""

    def __init__(self) -> None:
        self._targets: list[Target] = []
        self._shape: tuple[int, ...] = ()
        self._time, self._last_id = -math.inf, 0

    def update(self, mask: np.ndarray, frame: np.ndarray, time: float) -> dict[int, tuple[int, ...]]:
        """Each visible object's id and its x, y, width, height, given a frame, its mask and its time."""
        self._check(mask, frame, time)
        height, width = self._shape = mask.shape
        step = min(math.ceil(math.sqrt(mask.size / _PIXELS)), _MAX_STEP, height, width)
        size = width // step, height // step
        small = cv2.resize(
            mask[: size[1] * step, : size[0] * step], size, interpolation=cv2.INTER_NEAREST_EXACT
        )
        frame = np.require(frame.reshape(height, width, -1), requirements="CW")
        view, self._time = View(frame, small, np.zeros_like(small), step, time - self._time), time
        self._follow(view)
        self._explain_the_rest(view)
        self._targets = [t for t in self._targets if t.hidden_for <= (min(_PATIENCE, t.age) if t.id else 0)]
        self._settle_identities(view)
        boxes = {}
        for target in self._targets:
            left, top, right, bottom = intersection(target.box, (0, 0, *size))
            if target.id and not target.hidden_for and left < right and top < bottom:
                x, y = round(left * step), round(top * step)
                boxes[target.id] = x, y, max(round(right * step) - x, 1), max(round(bottom * step) - y, 1)
        return dict(sorted(boxes.items()))

    def _check(self, mask: np.ndarray, frame: np.ndarray, time: float) -> None:
        if mask.dtype != np.uint8 or mask.ndim != 2 or mask.shape != (self._shape or mask.shape):
            raise InputError(f"the mask is {mask.dtype} {mask.shape}, not uint8 {self._shape or '(H, W)'}")
        if frame.dtype != np.uint8 or frame.shape not in (mask.shape, (*mask.shape, 3)) or not mask.size:
            raise InputError(f"the frame is {frame.dtype} {frame.shape}, but the mask is uint8 {mask.shape}")
        if not self._time < time < math.inf:
            raise InputError(f"time must rise from frame to frame, but {time} follows {self._time}")

    def _follow(self, view: View) -> None:
        for target in self._targets:
            target.advance(view)
        whole = 0, 0, *view.mask.shape[::-1]
        self._targets = [target for target in self._targets if area(intersection(target.box, whole)) > 0]
        for target in self._targets:
            view.cover[pixels(target.box)] += 1
        for target in self._targets:
            target.fit(view)

    def _explain_the_rest(self, view: View) -> None:
        """Give the blobs in no box to objects that were expected near them, nearest first, or to newcomers."""
        rest, lost = view.mask.copy(), [target for target in self._targets if target.hidden_for]
        for target in self._targets:
            if not target.hidden_for:
                rest[pixels(target.claim, 1)] = 0
        blobs = _find_blobs(rest)
        pairs = [
            (surprise, index, blob)
            for index, target in enumerate(lost)
            for blob in blobs
            if (surprise := target.surprise(blob, view.elapsed)) < 1
        ]
        for _, index, blob in sorted(pairs):
            if lost[index].hidden_for and blob in blobs:
                lost[index].jump_to(blob, view)
                blobs.remove(blob)
        self._targets += [Target(blob, view) for blob in blobs[: _MAX_TARGETS - len(self._targets)]]

    def _settle_identities(self, view: View) -> None:
        """Join pieces to their objects, and give ids to the newcomers that have shown they are not pieces."""
        kept: list[Target] = []
        for target in sorted(self._targets, key=lambda target: (not target.id, -target.size)):
            is_piece = target.is_part_of if target.id else target.travels_with
            left, top, right, bottom = target.box
            near = (
                kept
                if not target.id
                else [
                    o
                    for o in kept
                    if (o.box[0] < right and left < o.box[2] and o.box[1] < bottom and top < o.box[3])
                    or o.id in target.kin
                    or target.id in o.kin
                ]
            )
            escort = (
                next((other for other in near if not other.hidden_for and is_piece(other)), None)
                if target.sightings > 1
                else None
            )
            if target.alone_for < _ALONE:
                if any(
                    area(intersection(target.box, o.box)) > _IN * area(target.box)
                    for o in near
                    if not o.hidden_for and o.age > target.age
                ):
                    continue
                target.alone_for += view.elapsed * (not target.hidden_for and not _is_scrap(target, kept))
            target.escorted_for = target.escorted_for + view.elapsed if escort else 0.0
            if escort and target.escorted_for > (_PART_SECONDS if target.id else _JOIN_SECONDS):
                escort.absorb(target, view)
                continue
            if not target.id and not escort and _is_proven(target, kept):
                target.id = self._last_id = self._last_id + 1
                target.kin = {o.id for o in kept if max(gaps(target.box, o.box)) < _KIN * o.size}
            kept.append(target)
        self._targets = kept


def _is_proven(target: Target, others: list[Target]) -> bool:
    if target.sightings < _PROOF_FRAMES or target.age < _PROOF_SECONDS:
        return False
    if _is_scrap(target, others):
        return target.age >= _SCRAP_SECONDS
    crowded = any(max(gaps(target.box, other.box)) < 3 for other in others)
    return target.age >= (_DOUBT_SECONDS if not target.has_moved else _NEAR_SECONDS if crowded else 0)


def _is_scrap(target, others):
    return any(target.size < _SCRAP * o.size and max(gaps(target.box, o.box)) < _KIN * o.size for o in others)


def _find_blobs(mask: np.ndarray) -> list[Box]:
    """The boxes of the blobs that are more than specks, the largest first."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines) if min(w, h) > 1]
    return sorted((box for box in boxes if area(box) >= _MIN_AREA), key=area, reverse=True)[:_MAX_TARGETS]

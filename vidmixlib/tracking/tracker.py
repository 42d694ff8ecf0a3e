"""From masks to objects that keep their identities.

Each object is followed by its colours and outlined by the mask, so it keeps its box when its blob breaks up
or joins a queue. Foreground in no box starts a newcomer, which gets an id unless it is part of a neighbour.
"""

import math

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.tracking.boxes import Box, area, gaps, union
from vidmixlib.tracking.locating import View, add_cover
from vidmixlib.tracking.splitting import separate
from vidmixlib.tracking.target import Target

_PIXELS = 50_000  # larger frames are tracked on every second, third... pixel
_MAX_STEP = 4  # but never so sparsely that the smallest objects in a mask are missed
_MIN_AREA = 6  # reduced pixels
_MAX_TARGETS = 300  # the largest blobs come first, so that a snowstorm cannot stall the tracker
_PROOF_FRAMES = 3  # for which a newcomer must be seen
_PROOF, _PROOF_IF_CROWDED, _PROOF_IF_DOUBTFUL = 0.15, 0.3, 0.7  # the same, in seconds
_JOIN, _JOIN_IF_NAMED = 0.1, 0.5  # seconds for which a piece must travel with its object
_ESTABLISHED = 0.6  # seconds by itself, after which an object survives being inside another's box
_KIN = 1.5  # sizes: a newcomer this near to another may yet prove to be a piece of it
_SLIVER = 4  # reduced pixels: a long thing thinner than this is a wire, a marking or the rim of a shadow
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
        frame = np.require(frame.reshape(height, width, -1), requirements=["C", "W"])
        view, self._time = (
            View(frame, small, np.zeros_like(small), small.copy(), step, time - self._time),
            time,
        )
        self._follow(view)
        self._explain_the_rest(view)
        self._targets = [t for t in self._targets if t.hidden_for <= (min(_PATIENCE, t.age) if t.id else 0)]
        self._settle_identities(view)
        right_edge, bottom_edge = size[0] * step, size[1] * step
        boxes = {}
        for target in self._targets:
            if target.id and not target.hidden_for:
                left, top, right, bottom = [round(edge * step) for edge in target.box]
                left, top = max(left, 0), max(top, 0)
                box = left, top, min(right, right_edge) - left, min(bottom, bottom_edge) - top
                if box[2] > 0 and box[3] > 0:
                    boxes[target.id] = box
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
        self._targets = [target for target in self._targets if add_cover(view.cover, target.box)]
        for target in self._targets:
            target.fit(view)
        self._targets = [target for target in self._targets if not target.has_left(view.mask.shape)]

    def _explain_the_rest(self, view: View) -> None:
        """Give the blobs in no box to objects expected near them, nearest first, or to newcomers."""
        blobs, lost = _find_blobs(view.rest), [target for target in self._targets if target.hidden_for]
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
        blobs = [box for blob in blobs for box in separate(blob, view)]
        self._targets += [Target(blob, view) for blob in blobs[: _MAX_TARGETS - len(self._targets)]]

    def _settle_identities(self, view: View) -> None:
        """Join pieces to their objects, and give ids to the newcomers that have shown they are not pieces."""
        kept: list[Target] = []
        for target in sorted(self._targets, key=lambda target: (not target.id, -target.size)):
            near = _neighbours(target, kept)
            if target.alone_for < _ESTABLISHED:
                if any(other.age > target.age and target.is_inside(other) for other in near):
                    continue
                if not target.hidden_for and not any(map(target.is_scrap_of, kept)):
                    target.alone_for += view.elapsed
            escort = next(filter(target.is_piece_of, near), None) if target.sightings > 1 else None
            target.escorted_for = target.escorted_for + view.elapsed if escort else 0.0
            if escort and target.escorted_for > (_JOIN_IF_NAMED if target.id else _JOIN):
                escort.reshape(union(escort.box, target.box), view)
                continue
            if not target.id and not escort and _is_proven(target, kept):
                if lost := next((other for other in kept if other.may_return_as(target)), None):
                    kept.remove(lost)
                self._last_id += lost is None
                target.id = lost.id if lost else self._last_id
                target.kin = {
                    other.id for other in kept if max(gaps(target.box, other.box)) < _KIN * other.size
                }
            kept.append(target)
        self._targets = kept


def _neighbours(target: Target, others: list[Target]) -> list[Target]:
    """The visible objects that a target might be a piece of: a quick first sieve."""
    (left, top, right, bottom), id, kin = target.box, target.id, target.kin
    return [
        other
        for other in others
        if not other.hidden_for
        and (
            not id
            or (other.box[0] < right and left < other.box[2] and other.box[1] < bottom and top < other.box[3])
            or other.id in kin
            or id in other.kin
        )
    ]


def _is_proven(target: Target, others: list[Target]) -> bool:
    narrow, long = sorted(target.box[k + 2] - target.box[k] for k in (0, 1))
    if target.sightings < _PROOF_FRAMES or target.age < _PROOF or (narrow < _SLIVER and long > 3 * narrow):
        return False
    if not target.has_moved or any(map(target.is_scrap_of, others)):
        return target.age >= _PROOF_IF_DOUBTFUL
    return target.age >= _PROOF_IF_CROWDED or all(max(gaps(target.box, other.box)) >= 3 for other in others)


def _find_blobs(mask: np.ndarray) -> list[Box]:
    """The boxes of the blobs that are more than specks, the largest first."""
    if cv2.countNonZero(mask) < _MIN_AREA / 2:
        return []
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes: list[Box] = [
        (x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines) if min(w, h) > 1
    ]
    return sorted((box for box in boxes if area(box) >= _MIN_AREA), key=area, reverse=True)[:_MAX_TARGETS]

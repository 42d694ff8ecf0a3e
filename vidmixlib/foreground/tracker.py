"""From masks to objects that keep their identities.

An object alone in its blobs takes its box from them. Objects that share a blob, as in a queue, keep their
sizes and are each found by their appearance. Boxes here are left, top, right, bottom in the reduced picture.
"""

import math
from collections import defaultdict

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.foreground.target import Box, Target, area, gap, union

_PIXELS = 50_000  # larger frames are tracked on every second, third... pixel
_MAX_STEP = 4  # but never so sparsely that the smallest objects in a mask are missed
_MIN_AREA = 6  # reduced pixels
_MAX_BLOBS = 300  # the largest are kept, so that a snowstorm cannot stall the tracker
_PROOF_FRAMES, _PROOF_SECONDS = 3, 0.15  # for which a newcomer must be seen
_DOUBT_SECONDS = 1.0  # the same, if it may be a piece of a neighbour or has not moved
_PATIENCE = 2.0  # seconds for which a hidden object is waited for
_APART = 0.4  # of the smaller one's size: pieces further apart than this are different objects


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
        small = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)
        elapsed, self._time = time - self._time, time
        for target in self._targets:
            target.predict(elapsed)
        self._associate(small, frame, elapsed)
        self._targets = [t for t in self._targets if t.hidden_for <= (min(_PATIENCE, t.age) if t.id else 0)]
        boxes = {}
        for target in self._targets:
            if not target.id and self._is_proven(target):
                target.id = self._last_id = self._last_id + 1
            left, top, right, bottom = target.visible_box(size)
            if target.id and not target.hidden_for and left < right and top < bottom:
                x, y = round(left * width / size[0]), round(top * height / size[1])
                far_x, far_y = round(right * width / size[0]), round(bottom * height / size[1])
                boxes[target.id] = x, y, max(far_x - x, 1), max(far_y - y, 1)
        return dict(sorted(boxes.items()))

    def _check(self, mask: np.ndarray, frame: np.ndarray, time: float) -> None:
        if mask.dtype != np.uint8 or mask.ndim != 2 or mask.shape != (self._shape or mask.shape):
            raise InputError(f"the mask is {mask.dtype} {mask.shape}, not uint8 {self._shape or '(H, W)'}")
        if frame.dtype != np.uint8 or frame.shape not in (mask.shape, (*mask.shape, 3)) or not mask.size:
            raise InputError(f"the frame is {frame.dtype} {frame.shape}, but the mask is uint8 {mask.shape}")
        if not self._time < time < math.inf:
            raise InputError(f"time must rise from frame to frame, but {time} follows {self._time}")

    def _associate(self, mask: np.ndarray, frame: np.ndarray, elapsed: float) -> None:
        labels, blobs = _find_blobs(mask)
        frame = np.require(frame.reshape(*frame.shape[:2], -1), requirements="CW")
        covered = {target: target.pixels_of(labels, blobs) for target in self._targets}
        homes: dict[int, list[Target]] = defaultdict(list)
        for target, pixels in covered.items():
            if pixels:
                homes[max(pixels, key=pixels.__getitem__)].append(target)
        self._reach_for_strays([t for t in self._targets if not covered[t]], blobs, homes, elapsed)
        pieces: dict[int, list[Box]] = defaultdict(list)
        for blob, (box, pixel_count) in blobs.items():
            if blob not in homes:
                owners = (
                    home
                    for home, targets in homes.items()
                    if any(covered[t].get(blob, 0) > pixel_count / 2 for t in targets)
                    and gap(box, blobs[home][0]) < _APART * math.sqrt(area(blobs[home][0]))
                )
                if owner := next(owners, None):
                    pieces[owner].append(box)
                else:
                    self._targets.append(Target(box, frame, mask))
        for blob, targets in homes.items():
            box = union(blobs[blob][0], *pieces[blob])
            targets = self._without_duplicates(targets)
            if len(targets) == 1:
                targets[0].fit(box, frame, mask, elapsed)
            else:
                for target in targets:
                    target.search(box, frame, mask, elapsed)

    @staticmethod
    def _reach_for_strays(
        lost: list[Target], blobs: dict[int, tuple[Box, int]], homes: dict[int, list[Target]], elapsed: float
    ) -> None:
        """Give unclaimed blobs to the objects that were expected near them, nearest first."""
        pairs = [
            (distance, index, blob)
            for index, target in enumerate(lost)
            for blob in blobs.keys() - homes.keys()
            if (distance := target.surprise(blobs[blob][0], elapsed)) < 1
        ]
        found = set()
        for _, index, blob in sorted(pairs):
            if index not in found and blob not in homes:
                found.add(index)
                homes[blob].append(lost[index])

    def _without_duplicates(self, targets: list[Target]) -> list[Target]:
        """Of the objects that share a blob, drop those that were only pieces of another."""
        targets.sort(key=lambda target: (not target.id, -area(target.box)))
        kept = targets[:1]
        for target in targets[1:]:
            if target.id and not any(target.is_part_of(other) for other in kept):
                kept.append(target)
            else:
                self._targets.remove(target)
        return kept

    def _is_proven(self, target: Target) -> bool:
        if target.sightings < _PROOF_FRAMES or target.age < _PROOF_SECONDS:
            return False
        escorted = any(
            other is not target and area(other.box) > area(target.box) and target.travels_with(other)
            for other in self._targets
        )
        return target.age >= _DOUBT_SECONDS or (target.has_moved and not escorted)


def _find_blobs(mask: np.ndarray) -> tuple[np.ndarray, dict[int, tuple[Box, int]]]:
    """(H, W) labels, and each label's box and pixel count."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    largest = np.argsort(-stats[1:, 4], kind="stable")[:_MAX_BLOBS] + 1
    rows = zip(largest.tolist(), stats[largest].tolist(), strict=True)
    return labels, {k: ((x, y, x + w, y + h), n) for k, (x, y, w, h, n) in rows if n >= _MIN_AREA}

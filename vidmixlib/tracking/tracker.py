"""Following objects as the frames come, with the parts that join a whole video but no sight of the future."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from vidmixlib.alignment.kernels import kernel
from vidmixlib.errors import InputError
from vidmixlib.foreground.moving.rig import FIXED, Camera
from vidmixlib.tracking.assignment import best_pairs
from vidmixlib.tracking.beliefs import BELIEF_COLUMNS, COUNT, FRAME, SIZE, SPAN, Habits, advance, log_odds
from vidmixlib.tracking.blobs import find_blobs
from vidmixlib.tracking.boxes import OCTAVE, SURE, X, describe
from vidmixlib.tracking.camera_path import slide
from vidmixlib.tracking.finishing import LEAST_TIME, PROOF, travel, travel_needed
from vidmixlib.tracking.linking import is_awaited, link
from vidmixlib.tracking.shapes import ShapeLearner
from vidmixlib.tracking.silhouettes import Explainer

_PATIENCE = 3.0  # seconds for which a hidden object is waited for
_RECENT = 3000  # boxes from which habits are learned
_RELEARN = 10_000  # boxes after which they are learned again, once the first few thousand have passed
_TRAIL = 200  # boxes in which a newcomer must have travelled
_LEAST_BOXES = 4


@dataclass(slots=True)
class _Chain:
    born: float
    evidence: float = 0.0
    sureness: float = 0.0  # summed over its boxes
    corners: list[np.ndarray] = field(default_factory=list)  # of its last boxes, while it has no id
    id: int = 0  # until it has proved to be an object


class Tracker:
    """Follows the objects in a sequence of masks from one camera."""

    def __init__(self) -> None:
        self._explainer, self._shape = Explainer(), (0, 0)
        self._frame, self._time, self._last_id = -1, -math.inf, 0
        self._chains: list[_Chain] = []
        self._tails = np.empty((0, BELIEF_COLUMNS))  # one for each chain
        self._recent: deque[np.ndarray] = deque()
        self._recent_count = self._seen = self._due = 0
        self._camera, self._slide = FIXED, np.zeros(2)

    def update(
        self, mask: np.ndarray, frame: np.ndarray, time: float, camera: Camera = FIXED
    ) -> dict[int, tuple[int, ...]]:
        """Each visible object's id and its x, y, width, height, given a frame, its mask and its time.

        Give `segmenter.camera` too if the camera may move.
        """
        self._check(mask, frame, time)
        interval, size = min(time - self._time, 1.0), (mask.shape[1], mask.shape[0])
        if self._frame < 0 or (camera.shot, camera.moving) != (self._camera.shot, self._camera.moving):
            self._learner = ShapeLearner(size)
        if camera.shot != self._camera.shot:
            self._chains, self._tails = [], self._tails[:0]
        self._camera, self._slide = camera, self._slide + slide(self._camera, camera, size)
        self._shape, self._frame, self._time = mask.shape, self._frame + 1, time
        rgb = np.dstack([frame] * 3) if frame.ndim == 2 else np.require(frame, requirements=["C", "W"])
        blobs = find_blobs(mask, rgb)
        if not camera.moving:
            self._learner.see(blobs, time)
        corners = self._explainer.explain(blobs, self._learner.shapes(), size)
        if not len(corners):
            return {}
        boxes = describe(corners, blobs.colours, self._frame, time, size)
        boxes[:, X : X + 2] += self._slide
        slid = corners[:, :4] + np.tile(self._slide, 2)
        self._learn(boxes, interval)
        visible = {}
        for row, (chain, box) in enumerate(zip(self._extend(boxes), corners, strict=True)):
            if not chain.id and self._is_proven(chain, slid[row], self._tails[row]):
                chain.id = self._identify(self._tails[row])
            if chain.id:
                left, top, right, bottom = (int(edge + 0.5) for edge in box[:4].tolist())
                visible[chain.id] = left, top, right - left, bottom - top
        return dict(sorted(visible.items()))

    def _is_proven(self, chain: _Chain, box: np.ndarray, belief: np.ndarray) -> bool:
        """Whether a chain has persisted and travelled as a finished track must."""
        chain.corners.append(box)
        del chain.corners[:-_TRAIL]
        if chain.evidence < PROOF or belief[COUNT] < _LEAST_BOXES or self._time - chain.born < LEAST_TIME:
            return False
        if self._camera.moving:  # its masks hold only what was seen to move
            return True
        usual = math.sqrt(self._learner.shapes().sizes[:1].prod())
        needed, corners = travel_needed(belief[SIZE], usual), np.array(chain.corners)
        moved = abs(corners[-1] - corners).max() > needed * belief[SIZE]  # a quick first test
        return moved and travel(corners, chain.sureness / belief[COUNT]) > needed

    def _identify(self, belief: np.ndarray) -> int:
        """The id of a hidden object that a newcomer's course now shows it to be, or else a new one."""
        hidden = np.flatnonzero(self._tails[:, FRAME] <= belief[FRAME] - belief[COUNT])
        rivals = [
            (log_odds(self._tails[row], belief, self._habits), row) for row in hidden if self._chains[row].id
        ]
        odds, row = max(rivals, default=(0, 0))
        if odds > 0:
            id, self._chains[row] = self._chains[row].id, _Chain(self._time)
            return id
        self._last_id += 1
        return self._last_id

    def _check(self, mask: np.ndarray, frame: np.ndarray, time: float) -> None:
        known = self._shape if self._frame >= 0 else None
        if mask.dtype != np.uint8 or mask.ndim != 2 or mask.shape != (known or mask.shape):
            raise InputError(f"the mask is {mask.dtype} {mask.shape}, not uint8 {known or '(H, W)'}")
        if frame.dtype != np.uint8 or frame.shape not in (mask.shape, (*mask.shape, 3)) or not mask.size:
            raise InputError(f"the frame is {frame.dtype} {frame.shape}, but the mask is uint8 {mask.shape}")
        if not self._time < time < math.inf:
            raise InputError(f"time must rise from frame to frame, but {time} follows {self._time}")

    def _learn(self, boxes: np.ndarray, interval: float) -> None:
        """Now and then, link the recent past as a file would be linked, for the habits that this shows."""
        self._recent.append(boxes)
        self._recent_count, self._seen = self._recent_count + len(boxes), self._seen + len(boxes)
        while self._recent_count - len(self._recent[0]) > _RECENT:
            self._recent_count -= len(self._recent.popleft())
        if self._seen >= self._due:
            self._due = min(2 * self._seen, self._seen + _RELEARN)
            _, _, self._habits, self._clutter = link(
                np.concatenate(self._recent), float(interval), math.prod(self._shape)
            )

    def _extend(self, boxes: np.ndarray) -> list[_Chain]:
        """The chain of each box. Their tails come first, and then those of chains that are waited for."""
        habits, tails = self._habits, np.zeros((len(boxes), BELIEF_COLUMNS))
        odds, waiting = np.zeros(len(boxes)), np.zeros(len(self._tails), bool)
        earlier = _match(self._tails, boxes, habits, _PATIENCE / habits.interval, tails, odds, waiting)
        evidence = odds + (habits.newcomers - self._clutter)[boxes[:, OCTAVE].astype(int)] + habits.ending
        chains = []
        for box, before, nats in zip(boxes, earlier.tolist(), evidence.tolist(), strict=True):
            chains.append(self._chains[before] if before >= 0 else _Chain(self._time, -nats))
            chains[-1].evidence += nats
            chains[-1].sureness += box[SURE]
        self._chains = chains + [self._chains[row] for row in np.flatnonzero(waiting)]
        self._tails = np.concatenate([tails, self._tails[waiting]])
        return chains


@kernel
def _match(
    tails: np.ndarray,
    boxes: np.ndarray,
    habits: Habits,
    patience: float,
    after: np.ndarray,
    odds: np.ndarray,
    waiting: np.ndarray,
) -> np.ndarray:
    """For each box, the tail that it follows or -1. Fills its new tail and odds, and who still waits."""
    gains, nothing = np.zeros((len(boxes), len(tails))), np.zeros(BELIEF_COLUMNS)
    for i in range(len(boxes)):
        advance(nothing, boxes[i], habits, after[i])
        for j in range(len(tails)):
            waiting[j] = is_awaited(tails[j, SPAN], after[i, FRAME] - tails[j, FRAME] - 1, patience)
            gains[i, j] = log_odds(tails[j], after[i], habits) if waiting[j] else 0.0
    earlier = best_pairs(gains)
    for i, j in enumerate(earlier):
        if j >= 0:
            advance(tails[j], boxes[i], habits, after[i])
            odds[i], waiting[j] = gains[i, j], False
    return earlier

"""Scenery that will not keep still, such as leaves, water and flags."""

import cv2
import numpy as np

from vidmixlib.foreground.additions.spatial import above, widened

_MEMORY = 10.0  # seconds
_SPREAD, _CLEARANCE = 15, 7  # pixels: a neighbourhood, and the room that is left round an object
_STRAYS = 0.1  # a neighbourhood stirs when this share of it moves with no object near
_RESTLESS, _EVER_RESTLESS = 0.6, 0.7  # of the time: beside stirring scenery, and anywhere
_SETTLED = 0.2  # of the time: a restless pixel stays so until it is below this


class Clutter:
    """Two running rates for each pixel, from 0 to 255, and what follows from them. All are (H, W)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.stirs = np.zeros(shape, np.float32)  # how often its neighbourhood stirs
        self.unrest = np.zeros(shape, np.float32)  # how often it is foreground and changing
        self.earlier = np.zeros(shape, np.uint8)  # what was changed at the last review
        self.stirring = np.zeros(shape, np.uint8)  # 255 where small changes are only scenery
        self.restless = np.zeros(shape, np.uint8)  # 255 where foreground is too common to be objects
        self.calm = np.full(shape, 255, np.uint8)  # 0 where that is moving now, and must be learned

    def learn(self, changed: np.ndarray, still: np.ndarray, elapsed: float, age: float) -> None:
        """Take in one review's masks, `elapsed` seconds after the last, in a model `age` seconds old."""
        clear = ~widened(changed | self.earlier, _CLEARANCE)
        self.earlier = changed
        room, strays = (cv2.blur(mask, (_SPREAD, _SPREAD)) for mask in (clear, clear & ~still))
        stirs: np.ndarray = cv2.compare(strays, cv2.convertScaleAbs(room, alpha=_STRAYS), cv2.CMP_GT)
        # The rates tend to 1 and not to 0, because denormal numbers are slow.
        cv2.accumulateWeighted(stirs | 1, self.stirs, min(elapsed / min(_MEMORY, age), 1), above(room, 80))
        cv2.accumulateWeighted(changed & ~still | 1, self.unrest, min(elapsed / min(_MEMORY, age + 1), 1))
        stirring = above(cv2.convertScaleAbs(self.stirs), 255 / 2)
        self.stirring = ~widened(~widened(stirring, _SPREAD), _SPREAD)  # also where leaves left no room
        unrest = cv2.convertScaleAbs(self.unrest)
        onset = above(unrest, 255 * _RESTLESS) & widened(self.stirring, 9)
        if age > _MEMORY:
            onset |= above(unrest, 255 * _EVER_RESTLESS)
        self.restless = onset | (self.restless & above(unrest, 255 * _SETTLED))
        self.calm = still | ~self.restless

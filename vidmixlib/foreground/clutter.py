"""Scenery that will not keep still, such as leaves, water and flags."""

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, kernel

_MEMORY = 10.0  # seconds
_STIRRING = 0.05  # of the time
_RESTLESS = 0.6
_SPREAD = 15  # pixels
_CLEARANCE = 7


class Clutter:
    """Two running rates for each pixel, and what follows from them. All are (H, W)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.strays = np.zeros(shape, F)  # how often it changes with no object near
        self.unrest = np.zeros(shape, F)  # how often it is foreground and changing
        self.earlier = np.zeros(shape, np.uint8)  # what was changed at the last review
        self.stirring = np.zeros(shape, np.uint8)  # 255 where small changes are only scenery
        self.calm = np.full(shape, 255, np.uint8)  # 0 where it is too restless to be holding an object

    def learn(self, changed: np.ndarray, still: np.ndarray, elapsed: float, age: float) -> None:
        """Take in one review's masks, `elapsed` seconds after the last, in a model `age` seconds old."""
        near, moving = cv2.dilate(changed | self.earlier, np.ones((_CLEARANCE, _CLEARANCE), np.uint8)), ~still
        self.earlier = changed
        _follow(self.strays, F(min(elapsed / min(_MEMORY, age), 1)), moving, near)
        _follow(
            self.unrest, F(min(elapsed / min(_MEMORY, age + 1), 1)), changed & moving, np.zeros_like(near)
        )
        strays = cv2.blur(cv2.convertScaleAbs(self.strays, alpha=255), (_SPREAD, _SPREAD))
        self.stirring = cv2.threshold(strays, 255 * _STIRRING, 255, cv2.THRESH_BINARY)[1]
        self.calm = (self.unrest < _RESTLESS).view(np.uint8) * np.uint8(255)


@kernel
def _follow(rates: np.ndarray, step: float, events: np.ndarray, skipped: np.ndarray) -> None:
    for y in range(rates.shape[0]):
        for x in range(rates.shape[1]):
            target = F(1) if events[y, x] else F(1e-9)  # never zero: denormal numbers are slow
            rates[y, x] += (F(0) if skipped[y, x] else step) * (target - rates[y, x])

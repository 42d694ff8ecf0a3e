"""Scenery that will not keep still, such as leaves, water and flags."""

import cv2
import numpy as np

from vidmixlib.foreground.kernels import F, kernel

_MEMORY = (5.0, 10.0)  # seconds, for strays and for restlessness
_STRAY_GAIN = 3.0  # strays come in clumps, which the spatial prior would take for objects
_RESTLESS = 0.6  # of the time
_CLEARANCE = np.ones((7, 7), np.uint8)


class Clutter:
    """Two running rates for each pixel, and what follows from them. All are (H, W)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.strays = np.zeros(shape, F)  # how often it looks like foreground with no object near
        self.unrest = np.zeros(shape, F)  # how often it is foreground and changing
        self.weight = np.zeros(shape, F)  # of stray colours in its background
        self.calm = np.full(shape, 255, np.uint8)  # 0 where it is too restless to be holding an object

    def learn(
        self, suspect: np.ndarray, changed: np.ndarray, still: np.ndarray, elapsed: float, age: float
    ) -> None:
        """Take in one review's masks, `elapsed` seconds after the last, in a model `age` seconds old."""
        stray_rate = F(min(elapsed / min(_MEMORY[0], age), 1))
        unrest_rate = F(min(elapsed / min(_MEMORY[1], age + 1), 1))
        near = cv2.dilate(changed, _CLEARANCE)
        _follow(self.strays, stray_rate, suspect, near)
        _follow(self.unrest, unrest_rate, changed & ~still, np.zeros_like(near))
        # Whole numbers blur several times as fast as floats.
        self.weight = cv2.blur((self.strays * F(4096)).astype(np.uint16), (9, 9)) * F(_STRAY_GAIN / 4096)
        self.calm = (self.unrest < _RESTLESS).view(np.uint8) * np.uint8(255)


@kernel
def _follow(rates: np.ndarray, step: float, events: np.ndarray, skipped: np.ndarray) -> None:
    for y in range(rates.shape[0]):
        for x in range(rates.shape[1]):
            target = F(1) if events[y, x] else F(1e-9)  # never zero: denormal numbers are slow
            rates[y, x] += (F(0) if skipped[y, x] else step) * (target - rates[y, x])

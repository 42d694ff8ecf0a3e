import cv2
import numpy as np
import pytest

import vidmixlib as vm


class Stage:
    """A photograph with noise, on which a test places textured cars."""

    def __init__(self, width=160, height=120, noise=2.0):
        self.rng = np.random.default_rng(0)
        photo = cv2.resize(vm.samples.photo("courtyard"), (width, height), interpolation=cv2.INTER_AREA)
        self.ground = (40 + 0.55 * photo).astype(np.uint8)
        self._noise = self.rng.normal(0, noise, (height + 32, width + 32, 3)).astype(np.float32)
        self._texture = cv2.GaussianBlur(self.rng.normal(0, 50, (height, width)), (0, 0), 1)[..., None]

    def frame(self, *cars, light=1.0, ground=None):
        """Each car is x, y, width, height and, if it is not red, a colour. `light` may be a map."""
        picture = np.array(self.ground if ground is None else ground, np.float32)
        for x, y, width, height, *colour in cars:
            body = self._texture[:height, :width] + (colour or (200, 40, 30))
            there = picture[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
            there[:] = body[max(-y, 0) :, max(-x, 0) :][: there.shape[0], : there.shape[1]]
        top, left = self.rng.integers(32, size=2)
        noise = self._noise[top : top + picture.shape[0], left : left + picture.shape[1]]
        return np.clip(picture * light + noise + 0.5, 0, 255).astype(np.uint8)

    def mask(self, *cars):
        mask = np.zeros(self.ground.shape[:2], np.uint8)
        for x, y, width, height, *_ in cars:
            cv2.rectangle(mask, (x, y), (x + width - 1, y + height - 1), 255, cv2.FILLED)
        return mask

    def overlap(self, mask, *cars):
        """The intersection of a mask and the cars, over their union."""
        truth = self.mask(*cars)
        return np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth)

    def settled(self, frames=25, **settings):
        """A segmenter that has watched the empty scene."""
        segmenter = vm.Segmenter(**settings)
        for _ in range(frames):
            segmenter.apply(self.frame())
        return segmenter


@pytest.fixture
def stage():
    return Stage()


@pytest.fixture(scope="session")
def make_stage():
    return Stage


@pytest.fixture(scope="session")
def crossing():
    """50 frames in which one car drives right and another left."""
    stage = Stage()
    return np.stack(
        [stage.frame((4 * t - 30, 20, 28, 16), (165 - 4 * t, 80, 24, 18, 30, 60, 210)) for t in range(50)]
    )

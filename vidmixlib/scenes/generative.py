"""The generative model of Eq. 1 to 5, run forwards: from latent images to frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.poses import Pose, centre, corners
from vidmixlib.alignment.warps import add_warped
from vidmixlib.errors import InputError


class Draw(NamedTuple):
    """A frame and the hidden variables behind it."""

    frame: np.ndarray  # (channels, h, w): x
    scene: int  # c
    pose: Pose  # T, Z and R, measured from the latent image's centre


def window(latent: np.ndarray, pose: Pose, shape: tuple[int, int]) -> np.ndarray:
    """Eq. 2, x = WTZRz: the (channels, *shape) part of `latent` (channels, H, W) that lies at `pose`."""
    frame = np.zeros((len(latent), *shape), np.float32)
    first_pixel = pose(-centre(shape)) + centre(latent.shape)
    add_warped(frame, np.ascontiguousarray(latent, np.float32), complex(pose.scale), first_pixel, 1.0)
    return frame


@dataclass(frozen=True)
class SceneModel:
    """A mixture of latent images, seen through a window under a uniformly drawn shift, zoom and roll."""

    weights: Sequence[float]  # π
    means: Sequence[np.ndarray]  # μ, each (channels, H, W); scenes may differ in size
    variances: Sequence[np.ndarray]  # the diagonal of Φ, each (H, W)
    frame_shape: tuple[int, int]  # (h, w) of the window W
    zooms: Sequence[float] = (1.0,)
    angles: Sequence[float] = (0.0,)  # degrees

    def sample(self, count: int, seed: int | np.random.Generator | None = None) -> list[Draw]:
        """Independent frames (Eq. 5). The window always lies wholly inside the latent image."""
        rng = np.random.default_rng(seed)
        scenes = rng.choice(len(self.weights), count, p=np.divide(self.weights, np.sum(self.weights)))
        return [self._draw(scene, rng) for scene in scenes.tolist()]

    def latent(self, scene: int, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Eq. 1: z ~ N(μ, Φ), as (channels, H, W)."""
        mean = self.means[scene]
        return mean + np.sqrt(self.variances[scene]) * np.random.default_rng(seed).standard_normal(mean.shape)

    def _draw(self, scene: int, rng: np.random.Generator) -> Draw:
        turn = Pose.of(zoom=rng.choice(self.zooms), angle=rng.choice(self.angles))
        reach = turn(corners(self.frame_shape[1] - 1, self.frame_shape[0] - 1))
        margin = complex(reach.real.max(), reach.imag.max())
        slack = 2 * (centre(self.means[scene].shape) - margin) + 1e-6 * (1 + 1j)
        if min(slack.real, slack.imag) < 0:
            raise InputError(f"the window does not fit in scene {scene} at zoom {turn.zoom:.3g}")
        steps = complex(rng.integers(int(slack.real) + 1), rng.integers(int(slack.imag) + 1))
        pose = Pose(turn.scale, margin + steps - centre(self.means[scene].shape))
        return Draw(window(self.latent(scene, rng), pose, self.frame_shape), scene, pose)

"""A cluster as per-pixel sufficient statistics. Learning a frame and merging clusters are both additions."""

import math
from dataclasses import dataclass

import numpy as np

from vidmixlib.alignment.poses import Pose, bounds, centre, corners
from vidmixlib.alignment.warps import add_warped
from vidmixlib.mixtures.diagonal import moments

# Every pixel starts with this many frames' worth of "any scene", N(0, 1). Unseen pixels are exactly that.
PRIOR_FRAMES = 0.5
VARIANCE_FLOOR = 0.1


@dataclass(slots=True)
class Canvas:
    """The latent image of one cluster, on a grid that grows to hold whatever is added to it.

    `sums` is (channels + 2, height, width): how many frames saw each pixel, the sum of each channel,
    and the sum of squares averaged over channels, which share a variance. `origin` is the point,
    in the cluster's own axes, where pixel (0, 0) lies.
    """

    sums: np.ndarray
    origin: complex

    @classmethod
    def of_frame(cls, features: np.ndarray, visible: np.ndarray | float = 1.0) -> "Canvas":
        """The statistics of one (channels, h, w) frame, centred on 0. `visible` (h, w) weighs its pixels."""
        sums = np.empty((len(features) + 2, *features.shape[1:]), np.float32)
        sums[0], sums[1:-1] = 1, features
        sums[-1] = np.einsum("chw,chw->hw", features, features) / len(features)
        sums *= visible
        return cls(sums, -centre(features.shape))

    @classmethod
    def of_gaussian(
        cls, mean: np.ndarray, variance: np.ndarray | float, frames: np.ndarray | float = 1.0
    ) -> "Canvas":
        """The statistics of `frames` frames with this mean (channels, h, w) and variance (h, w)."""
        canvas = cls.of_frame(mean, frames)
        canvas.sums[-1] += frames * variance
        return canvas

    @classmethod
    def empty(cls, channels: int = 3, at: complex = 0) -> "Canvas":
        """One unseen pixel, to grow from."""
        return cls(np.zeros((channels + 2, 1, 1), np.float32), at)

    @classmethod
    def covering(cls, points: np.ndarray, channels: int = 3) -> "Canvas":
        """Unseen pixels, enough to hold `points`."""
        canvas = cls.empty(channels, complex(np.round(points[0])))
        canvas.grow(points)
        return canvas

    @property
    def count(self) -> np.ndarray:
        """(height, width): the number of frames that saw each pixel."""
        return self.sums[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.sums.shape[1], self.sums.shape[2]

    @property
    def middle(self) -> complex:
        return self.origin + centre(self.shape)

    def corners(self) -> np.ndarray:
        """The (4,) points where the corner pixels lie."""
        return self.middle + corners(self.shape[1] - 1, self.shape[0] - 1)

    def gaussian(self, prior_frames: float = PRIOR_FRAMES) -> tuple[np.ndarray, np.ndarray]:
        """The mean μ (channels, height, width) and variance Φ (height, width) to expect of a new frame."""
        weight = self.count + np.float32(prior_frames)
        mean, variance = moments(
            weight, self.sums[1:-1], self.sums[-1] + np.float32(prior_frames), shared_axis=0
        )
        return mean, variance + np.float32(VARIANCE_FLOOR) * self.count / weight

    def add(self, other: "Canvas", pose: Pose, weight: float = 1.0, grow: bool = True) -> None:
        """Add the statistics of a frame or a cluster that lies at `pose` on this one (Eq. 9 and 19)."""
        if grow:
            self.grow(pose(other.corners()))
        add_warped(self.sums, other.sums, *self.pixel_map(other, pose), weight)

    def fill(self, other: "Canvas", pose: Pose) -> None:
        """As `add`, but only on pixels that no frame has seen. The grid must hold `other` already."""
        low, high = bounds(pose(other.corners()) - self.origin)
        top, left = max(int(low.imag), 0), max(int(low.real), 0)
        here = self.sums[:, top : int(high.imag) + 2, left : int(high.real) + 2]
        bare = here[0] < 0.5
        if bare.any():
            new = Canvas(np.zeros(here.shape, np.float32), self.origin + complex(left, top))
            new.add(other, pose, grow=False)
            np.copyto(here, new.sums, where=bare)

    def pixel_map(self, other: "Canvas", pose: Pose) -> tuple[complex, complex]:
        """(scale, shift) taking this canvas's pixel indices to those of `other`, which lies at `pose`."""
        scale, shift = pose.inverse()
        return complex(scale), complex(scale * self.origin + shift - other.origin)

    def grow(self, points: np.ndarray) -> None:
        """Extend the grid with unseen pixels until it holds `points`."""
        low, high = bounds(points - self.origin)
        height, width = self.shape
        left, top = (max(-math.ceil(edge - 1e-3), 0) for edge in (low.real, low.imag))
        right, bottom = math.floor(high.real + 1e-3) + 1, math.floor(high.imag + 1e-3) + 1
        if left or top or right > width or bottom > height:
            grown = np.zeros(
                (len(self.sums), top + max(height, bottom), left + max(width, right)), np.float32
            )
            grown[:, top : top + height, left : left + width] = self.sums
            self.sums, self.origin = grown, self.origin - complex(left, top)

    def warped(self, pose: Pose) -> "Canvas":
        """These statistics moved to `pose`, on the smallest grid that holds them."""
        result = Canvas.empty(len(self.sums) - 2, pose(self.origin))
        result.add(self, pose)
        return result

    def as_one_frame(self) -> "Canvas":
        """The same means and variances with every count cut to 1 at most: one virtual frame (Eq. 6)."""
        return Canvas(self.sums / np.maximum(self.count, 1), self.origin)

    def cropped(self, points: np.ndarray) -> "Canvas":
        """A copy of the part within the box round `points`; at least one pixel."""
        low, high = bounds(points - self.origin)
        height, width = self.shape
        top, left = min(max(int(low.imag), 0), height - 1), min(max(int(low.real), 0), width - 1)
        part = self.sums[:, top : max(int(high.imag) + 2, top + 1), left : max(int(high.real) + 2, left + 1)]
        return Canvas(part.copy(), self.origin + complex(left, top))

    def copy(self) -> "Canvas":
        return Canvas(self.sums.copy(), self.origin)

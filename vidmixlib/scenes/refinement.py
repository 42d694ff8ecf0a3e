"""The best nearby pose of a frame or cluster on a canvas, and how well the canvas explains it there."""

from typing import NamedTuple

import numpy as np

from vidmixlib.alignment.aligner import Landmarks, align
from vidmixlib.alignment.kernels import F, kernel
from vidmixlib.alignment.poses import Pose
from vidmixlib.scenes.canvas import PRIOR_FRAMES, VARIANCE_FLOOR, Canvas

_LOG_OUTLIER_SHARE = np.log(0.1)  # a pixel may show a passer-by, and then costs no more than this


class Fit(NamedTuple):
    """How a frame or cluster lies on a canvas, and how well the canvas explains it."""

    pose: Pose
    score: float  # log likelihood ratio against "any scene", for each visible pixel and channel
    overlap: float  # the share of its visible pixels that the canvas has seen


def refine(canvas: Canvas, patch: Canvas, pose: Pose, iterations: int = 8) -> Fit:
    """Climb from `pose`, which must be within about two pixels, to the best pose of `patch` on `canvas`."""
    landmarks, middle = Landmarks.of(patch.sums, len(patch.sums) - 2), patch.middle
    start = Pose(pose.scale, pose(middle) - canvas.origin)
    (scale, shift), _, found = align(canvas.sums, landmarks, start, iterations, PRIOR_FRAMES)
    score, overlap = _score(found, landmarks.weights, landmarks.values)
    return Fit(Pose(scale, shift + canvas.origin - scale * middle), score, overlap)


@kernel
def _score(found: np.ndarray, weights: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """`Fit.score` and `Fit.overlap`, from the canvas's count, means and mean square at each landmark."""
    channels = values.shape[1]
    score = seen = 0.0
    for i in range(len(found)):
        if found[i, 0] == 0:
            continue
        x_x = x_m = m_m = F(0)
        for c in range(channels):
            x, m = values[i, c, 0], found[i, c + 1]
            x_x, x_m, m_m = x_x + x * x, x_m + x * m, m_m + m * m
        # The same μ and Φ as `Canvas.gaussian`, for this pixel alone.
        share, square = found[i, 0] / (found[i, 0] + F(PRIOR_FRAMES)), found[i, channels + 1]
        variance = F(1 + share * (square - 1 + VARIANCE_FLOOR - share * m_m / channels))
        misfit = (x_x - 2 * share * x_m + share * share * m_m) / variance
        score += weights[i] * max(0.5 * (x_x - misfit - channels * np.log(variance)), _LOG_OUTLIER_SHARE)
        seen += weights[i]
    total = weights.sum() + 1e-6
    return score / (total * channels), seen / total

"""The E and M steps over every whole-pixel shift at once, by FFT (Eq. 16, 19 and 20).

A Gaussian's log density is linear in (1, x, x²), which is what a `Canvas` holds. So the likelihood at every
shift is one sum of correlations, and for a cluster in place of a frame it is the expectation of Eq. 8.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.alignment import fft
from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.mixtures.arrays import log_sum_exp, softmax
from vidmixlib.mixtures.diagonal import expected_log_density
from vidmixlib.scenes.canvas import PRIOR_FRAMES, VARIANCE_FLOOR, Canvas


class Shifts(NamedTuple):
    """`log_ratio[i, j]` is log p(x | c, T) - log p(x | any scene), for the shift `first + j + i * 1j`."""

    log_ratio: np.ndarray  # (rows, columns)
    first: complex

    def best(self) -> Pose:
        row, column = np.unravel_index(self.log_ratio.argmax(), self.log_ratio.shape)
        return Pose(1, self.first + complex(column, row))

    def log_marginal(self) -> float:
        """The log ratio with T summed out under its uniform prior."""
        return float(log_sum_exp(self.log_ratio.astype(float).ravel()) - np.log(self.log_ratio.size))

    def posterior(self) -> np.ndarray:
        """(rows, columns): q(T | c) of Eq. 16."""
        return softmax(self.log_ratio.astype(float).ravel())[0].reshape(self.log_ratio.shape)


def score_shifts(canvas: Canvas, patch: Canvas, inside: bool = False) -> Shifts:
    """Score a frame or cluster at every shift where it touches `canvas`, or only those wholly `inside` it.

    Pixels that the canvas has not seen count for nothing, and padding keeps the patch from wrapping round.
    """
    (height, width), (rows, columns) = patch.shape, np.add(canvas.shape, patch.shape) - 1
    shape = fft.fast_length(int(rows)), fft.fast_length(int(columns))
    products = fft.forward(_log_ratio_terms(canvas), shape) * fft.forward(patch.sums[:, ::-1, ::-1], shape)
    log_ratio = fft.inverse(products.sum(0), shape)[:rows, :columns]
    if inside:
        within = log_ratio[height - 1 : canvas.shape[0], width - 1 : canvas.shape[1]]
        if not within.size:
            raise InputError(
                f"a patch of {patch.shape} pixels does not fit inside a canvas of {canvas.shape}"
            )
        return Shifts(within, canvas.origin - patch.origin)
    return Shifts(log_ratio, canvas.origin - patch.origin - complex(width - 1, height - 1))


def spread(patch: Canvas, shifts: Shifts) -> Canvas:
    """Eq. 20: the statistics of `patch` laid down at every shift, each weighted by its posterior.

    Where the posterior is one spike, as it is for a frame of real video, this is `Canvas.add` at that shift.
    """
    rows, columns = np.add(shifts.log_ratio.shape, patch.shape) - 1
    shape = fft.fast_length(int(rows)), fft.fast_length(int(columns))
    sums = fft.inverse(fft.forward(shifts.posterior(), shape) * fft.forward(patch.sums, shape), shape)
    return Canvas(sums[:, :rows, :columns].copy(), patch.origin + shifts.first)


class Iteration(NamedTuple):
    """The result of one iteration of EM."""

    classes: list[Canvas]  # re-estimated by Eq. 19
    weights: np.ndarray  # (classes,) π
    responsibilities: np.ndarray  # (frames, classes) q(c), under the classes given
    objective: float  # what EM raises, under the classes given: the frames' log ratio plus the log prior


def em_step(classes: Sequence[Canvas], weights: ArrayLike, frames: Sequence[Canvas]) -> Iteration:
    """One exact iteration over every class and shift, for latent images of fixed size.

    `Canvas.gaussian` adds a prior and a variance floor. The objective has both too, so it cannot fall.
    """
    totals = [Canvas(np.zeros_like(canvas.sums), canvas.origin) for canvas in classes]
    responsibilities = np.empty((len(frames), len(classes)))
    objective = sum(_log_prior(canvas) for canvas in classes)
    with np.errstate(divide="ignore"):  # a class of no weight stays empty
        log_weights = np.log(weights)
    for frame, shares in zip(frames, responsibilities, strict=True):
        noisy = frame.copy()  # the floor is the variance that a little noise on every frame would add
        noisy.sums[-1] += VARIANCE_FLOOR * frame.count
        scores = [score_shifts(canvas, noisy, inside=True) for canvas in classes]
        shares[:], log_total = softmax(log_weights + [shifts.log_marginal() for shifts in scores])
        objective += float(log_total)
        for total, shifts, share in zip(totals, scores, shares, strict=True):
            total.sums += share * spread(frame, shifts).sums
    return Iteration(totals, responsibilities.mean(0), responsibilities, objective)


def _log_prior(canvas: Canvas) -> float:
    """The expected log ratio of the frames of "any scene" that every pixel starts with."""
    return PRIOR_FRAMES * float(_log_ratio_terms(canvas)[[0, -1]].sum(dtype=float))


def _log_ratio_terms(canvas: Canvas) -> np.ndarray:
    """(channels + 2, height, width): what multiplies 1, each channel and the mean square in the log ratio."""
    mean, variance = canvas.gaussian()
    channels, zero, one = len(mean), np.zeros(1, np.float32), np.ones(1, np.float32)
    at_zero = expected_log_density(zero, zero, mean, variance) - expected_log_density(zero, zero, zero, one)
    return np.array([at_zero.sum(0), *(mean / variance), channels / 2 * (1 - 1 / variance)])

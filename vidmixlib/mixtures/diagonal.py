"""Closed forms for Gaussians with diagonal covariance, one dimension at a time.

Working elementwise lets an image's pixels be dimensions, each with its own weight.
"""

import numpy as np


def expected_log_density(
    mean: np.ndarray, variance: np.ndarray, target_mean: np.ndarray, target_variance: np.ndarray
) -> np.ndarray:
    """E log N(y; target_mean, target_variance) for y ~ N(mean, variance): the bracket of Eq. 7."""
    return -0.5 * (
        ((mean - target_mean) ** 2 + variance) / target_variance + np.log(2 * np.pi * target_variance)
    )


def moments(
    weight: np.ndarray, total: np.ndarray, squares: np.ndarray, shared_axis: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance from weighted sums of 1, y and y². On summed statistics this is Eq. 9.

    Dimensions along `shared_axis` of `total` have one variance, and `squares` is their average.
    """
    mean = total / weight
    mean_square = mean**2 if shared_axis is None else np.mean(mean**2, axis=shared_axis)
    return mean, np.maximum(squares / weight - mean_square, 0)

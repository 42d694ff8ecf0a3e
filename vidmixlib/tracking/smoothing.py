"""Smoothing a path."""

import numpy as np


def smoothed(
    times: np.ndarray, values: np.ndarray, seconds: float, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Local linear regression of (N, D) values, in a Gaussian window whose deviation is `seconds`.

    Unlike a running mean, it leaves steady motion as it is, to the very ends.
    """
    t = times - times[0]
    deviation = seconds * (len(t) - 1) / max(t[-1], 1e-9)  # in samples
    reach = min(int(3 * deviation), len(t))
    if not reach:
        return values
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    terms = np.vstack([np.ones_like(t), t, t * t, values.T, t * values.T]) * weights
    sums = np.array([np.convolve(term, window)[reach:-reach] for term in terms])
    mean_t, square_t, *rest = sums[1:] / sums[0]
    mean, product = np.split(np.array(rest), 2)
    return (mean + (product - mean_t * mean) / (square_t - mean_t**2 + 1e-6) * (t - mean_t)).T

"""Sums in the log domain, and blocks that keep temporaries small."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

LOG_2PI = float(np.log(2 * np.pi))
CACHE_FLOATS = 1 << 16  # an elementwise temporary that stays in the processor's cache
BATCH_FLOATS = 1 << 21  # an operand large enough for matrix products to run at full speed
_LOWEST = np.finfo(float).min
_NEGLIGIBLE = -200.0  # exp() of anything lower adds nothing to 1, and is slow where it underflows


def blocks(count: int, floats_each: int, budget: int = CACHE_FLOATS) -> Iterator[slice]:
    """Cover range(count) with slices of about `budget` floats, and at least one item."""
    step = max(1, budget // floats_each)
    return (slice(start, start + step) for start in range(0, count, step))


def sum_logs(values: np.ndarray) -> np.ndarray:
    """Σ log over the last axis. Along a long one, sixteen values at a time share a logarithm."""
    folded = values.shape[-1] // 16 * 16
    if folded >= 256:
        with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
            products = values[..., :folded].reshape(*values.shape[:-1], 16, -1).prod(axis=-2)
            return np.log(products).sum(axis=-1) + np.log(values[..., folded:]).sum(axis=-1)
    return np.log(values).sum(axis=-1)


def _below_peak(log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    peak = log_values.max(axis=0)
    ratios = log_values - np.maximum(peak, _LOWEST)  # -inf minus -inf would be NaN
    return np.exp(np.maximum(ratios, _NEGLIGIBLE, out=ratios), out=ratios), peak


def log_sum_exp(log_values: np.ndarray) -> np.ndarray:
    """log Σ exp over the first axis."""
    ratios, peak = _below_peak(log_values)
    return peak + np.log(ratios.sum(axis=0))


def softmax(log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positive probabilities over the first axis, and their log normaliser."""
    ratios, peak = _below_peak(log_values)
    total = ratios.sum(axis=0)
    ratios /= total
    return ratios, peak + np.log(total)

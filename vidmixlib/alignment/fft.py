"""Cross-correlation over every integer shift, on planned float32 FFTW transforms.

Conventions: the last two axes are (row, column). For spectra A of a and B of b,
`inverse(A * B.conj(), shape)[i, j]` is the sum over (y, x) of `a[y + i, x + j] * b[y, x]`: b moves, and
its corner lands on (i, j) of a. Shifts wrap round `shape`, so pad with zeros where that matters.
"""

import threading
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from vidmixlib.alignment.fftw import FFTW, empty_aligned

_BATCH_PIXELS, _PLANS_HELD = 15 * 48 * 64, 128  # a batch stays in the processor's cache
_local = threading.local()  # a plan owns its buffers, so threads cannot share one


@cache
def fast_length(length: int) -> int:
    """The smallest of 2^k, 3 * 2^k and 5 * 2^k that reaches `length`: few sizes mean few plans."""
    return min(odd << max(-(-length // odd) - 1, 0).bit_length() for odd in (2, 6, 10))


def forward(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Spectra (..., rows, columns // 2 + 1) of images (..., h, w), zero-padded to `shape` (rows, columns)."""
    height, width = images.shape[-2:]
    stack = images.reshape(-1, height, width)
    spectra = np.empty((len(stack), shape[0], shape[1] // 2 + 1), np.complex64)
    for part, plan in _batches(len(stack), shape, "FFTW_FORWARD"):
        if (height, width) != shape:
            plan.input_array.fill(0)
        plan.input_array[:, :height, :width] = stack[part]
        plan.execute()
        spectra[part] = plan.output_array
    return spectra.reshape(*images.shape[:-2], *spectra.shape[1:])


def inverse(spectra: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The images (..., rows, columns) float32 whose spectra these are."""
    stack = spectra.reshape(-1, *spectra.shape[-2:])
    images = np.empty((len(stack), *shape), np.float32)
    for part, plan in _batches(len(stack), shape, "FFTW_BACKWARD"):
        plan.input_array[:] = stack[part]
        plan.execute()
        np.multiply(plan.output_array, 1 / (shape[0] * shape[1]), out=images[part])
    return images.reshape(*spectra.shape[:-2], *shape)


def peak_shifts(scores: np.ndarray) -> np.ndarray:
    """(n,) complex x + iy of the maximum in each of (n, rows, columns), within half a side of zero.

    A parabola along each axis refines it below a pixel. Neighbours wrap round.
    """
    count, rows, columns = scores.shape
    each, (row, column) = np.arange(count), np.divmod(scores.reshape(count, -1).argmax(1), columns)

    def along(place: np.ndarray, side: int, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        curvature = np.minimum(before - 2 * scores[each, row, column] + after, -1e-9)
        return (place + 0.5 * (before - after) / curvature + side / 2) % side - side / 2

    x = along(column, columns, scores[each, row, column - 1], scores[each, row, (column + 1) % columns])
    y = along(row, rows, scores[each, row - 1, column], scores[each, (row + 1) % rows, column])
    return x + 1j * y


def _batches(count: int, shape: tuple[int, int], direction: str) -> Iterator[tuple[slice, FFTW]]:
    """Parts of a stack, each with its plan. One long call lets other threads run; many short ones do not."""
    most = max(_BATCH_PIXELS // (shape[0] * shape[1]), 1)
    plan = vars(_local).get("plan") or vars(_local).setdefault("plan", lru_cache(_PLANS_HELD)(_plan))
    for start in range(0, count, most):
        yield slice(start, start + most), plan(min(most, count - start), shape, direction)


def _plan(count: int, shape: tuple[int, int], direction: str) -> FFTW:
    images = empty_aligned((count, *shape), "float32")
    spectra = empty_aligned((count, shape[0], shape[1] // 2 + 1), "complex64")
    ends = (images, spectra) if direction == "FFTW_FORWARD" else (spectra, images)
    # FFTW_MEASURE picks its algorithm by timing, and so changes the last bits from run to run.
    return FFTW(*ends, (1, 2), direction, ("FFTW_ESTIMATE",))

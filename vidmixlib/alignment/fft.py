"""Cross-correlation over every integer shift, on planned float32 FFTW transforms.

Conventions: the last two axes are (row, column). For spectra A of a and B of b,
`inverse(A * B.conj(), shape)[i, j]` is the sum over (y, x) of `a[y + i, x + j] * b[y, x]`: b moves, and
its corner lands on (i, j) of a. Shifts wrap round `shape`, so pad with zeros where that matters.
"""

import threading

import numpy as np
import pyfftw

_local = threading.local()  # a plan owns its buffers, so threads cannot share one


def fast_length(length: int) -> int:
    """The smallest of 2^k, 3 * 2^k and 5 * 2^k that reaches `length`: few sizes mean few plans."""
    return min(odd << max(-(-length // odd) - 1, 0).bit_length() for odd in (2, 6, 10))


def forward(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Spectra (..., rows, columns // 2 + 1) of images (..., h, w), zero-padded to `shape` (rows, columns)."""
    plan = _plan(shape, "FFTW_FORWARD")
    padded, result = plan.input_array, plan.output_array
    height, width = images.shape[-2:]
    stack = images.reshape(-1, height, width)
    spectra = np.empty((len(stack), *result.shape), np.complex64)
    padded.fill(0)
    for index, image in enumerate(stack):
        padded[:height, :width] = image
        plan.execute()
        spectra[index] = result
    return spectra.reshape(*images.shape[:-2], *result.shape)


def inverse(spectra: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The images (..., rows, columns) float32 whose spectra these are."""
    plan = _plan(shape, "FFTW_BACKWARD")
    source, result = plan.input_array, plan.output_array
    stack = spectra.reshape(-1, *source.shape)
    images = np.empty((len(stack), *shape), np.float32)
    for index, spectrum in enumerate(stack):
        source[:] = spectrum
        plan.execute()
        np.multiply(result, 1 / result.size, out=images[index])
    return images.reshape(*spectra.shape[:-2], *shape)


def subpixel_peak(scores: np.ndarray) -> tuple[float, float]:
    """(row, column) of the maximum, refined by a parabola along each axis. Neighbours wrap round."""
    rows, columns = scores.shape
    row, column = divmod(int(scores.argmax()), columns)

    def vertex(before: float, after: float) -> float:
        curvature = before - 2 * float(scores[row, column]) + after
        return 0.5 * (before - after) / curvature if -np.inf < curvature < 0 else 0.0

    return (
        row + vertex(float(scores[row - 1, column]), float(scores[(row + 1) % rows, column])),
        column + vertex(float(scores[row, column - 1]), float(scores[row, (column + 1) % columns])),
    )


def _plan(shape: tuple[int, int], direction: str) -> pyfftw.FFTW:
    plans = vars(_local).setdefault("plans", {})
    if (shape, direction) not in plans:
        image = pyfftw.empty_aligned(shape, "float32")
        spectrum = pyfftw.empty_aligned((shape[0], shape[1] // 2 + 1), "complex64")
        ends = (image, spectrum) if direction == "FFTW_FORWARD" else (spectrum, image)
        # FFTW_MEASURE picks its algorithm by timing, and so changes the last bits from run to run.
        plans[shape, direction] = pyfftw.FFTW(*ends, (0, 1), direction, ("FFTW_ESTIMATE",))
    return plans[shape, direction]

"""How loops are compiled and spread over threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np

from vidmixlib.alignment.kernel_cache import IngredientCache

Function = TypeVar("Function", bound=Callable[..., Any])
F: Any = np.float32  # around every constant in a loop: one float64 would halve the vectors' width
# All of fastmath but its approximate division, which differs between makes of CPU.
_FAST = {"nnan", "ninf", "nsz", "contract", "reassoc"}
_OPTIONS: Any = {"fastmath": _FAST, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLED_FROM_KERNELS: Any = {"forceinline": True, "no_cpython_wrapper": True}
inline = numba.njit(**_CALLED_FROM_KERNELS, **_OPTIONS)

_BAND_PIXELS = 60_000  # a smaller band takes less time than waking a thread


def kernel(function: Function) -> Function:
    """Compile a loop on first use, and keep the result on disk. It runs without Python's lock."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = IngredientCache(compiled)
    return compiled


@inline
def lesser(a: float, b: float) -> float:
    """`min`, which takes numba several times as long to compile."""
    return a if a < b else b


@inline
def greater(a: float, b: float) -> float:
    """`max`, likewise."""
    return a if a > b else b


@inline
def clip(value: float, low: float, high: float) -> float:
    """The nearest number to `value` from `low` to `high`."""
    return lesser(greater(value, low), high)


@inline
def rough_log(value: float) -> float:
    """The logarithm to within 0.03, read from the float's bits."""
    return F(F(value).view(np.int32)) * F(np.log(2) / 2**23) - F(88.0)


@inline
def span(start: int, stop: int) -> range:
    """Indices that the compiler knows are not negative, as it must to vectorise a loop."""
    return range(np.uint64(start), np.uint64(stop))


def in_bands(loop: Callable[..., None], shape: tuple[int, ...], *arguments: Any) -> None:
    """Call `loop(top, bottom, *arguments)` on bands of rows at once, on up to NUMBA_NUM_THREADS threads.

    Rows are independent, so the result does not depend on the number of threads. Numba's own `prange` is not
    used because its thread pools abort either when two threads call them or after a fork.
    """
    height, width = shape
    bands = max(1, min(numba.config.NUMBA_NUM_THREADS, height * width // _BAND_PIXELS))  # type: ignore[attr-defined]
    if bands == 1:
        return loop(0, height, *arguments)
    edges = [height * band // bands for band in range(bands + 1)]
    others = [_pool(os.getpid()).submit(loop, *edges[i : i + 2], *arguments) for i in range(1, bands)]
    loop(0, edges[1], *arguments)
    for other in others:
        other.result()
    return None


@cache
def square(side: int) -> np.ndarray:
    """A structuring element for OpenCV's loops."""
    return np.ones((side, side), np.uint8)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="vidmix")

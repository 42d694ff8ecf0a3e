"""Sharing independent work among a few threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_THREADS = 4  # more only wait for Python's lock


def threaded_map(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """As `map`, in order. Ctrl-C, or an error, drops the calls that have not begun."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(function, *arguments))

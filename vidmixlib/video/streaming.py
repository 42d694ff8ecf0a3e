"""Running a stream ahead on a second thread, and showing how far it has got."""

import queue
import sys
import threading
from collections.abc import Generator, Iterable
from itertools import islice
from typing import TypeVar

from vidmixlib.video.base import Video

T = TypeVar("T")


def prefetch(items: Iterable[T], batch: int = 8, depth: int = 4) -> Generator[T, None, None]:
    """Yield `items` in order while a thread produces up to `depth` batches ahead. Errors pass through."""
    ready: queue.Queue[list[T] | BaseException] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        source = iter(items)
        try:
            while not abandoned.is_set():
                chunk = list(islice(source, batch))
                ready.put(chunk)
                if not chunk:
                    return
        except BaseException as error:
            ready.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        while chunk := ready.get():
            if isinstance(chunk, BaseException):
                raise chunk
            yield from chunk
    finally:
        abandoned.set()
        while not ready.empty():  # make room for the producer's last put
            ready.get()
        if not sys.is_finalizing():
            producer.join()


def with_progress(items: Iterable[T], video: Video, show: bool = True) -> Iterable[T]:
    """Count one item a frame on a progress bar that goes when it is done, if someone is watching.

    Logs get none, and nor do notebooks run by nbval, papermill or nbconvert, whose outputs must repeat.
    """
    if not show or not _watched():
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=video.name, total=video.frame_count, unit=" frames", leave=False)


def _watched() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        # A front end with a person at it offers to answer `input()`; batch runners do not.
        return bool(getattr(shell, "parent_header", {}).get("content", {}).get("allow_stdin"))
    return sys.stderr is not None and sys.stderr.isatty()

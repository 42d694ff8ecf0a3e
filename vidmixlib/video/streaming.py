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
    """Count one item a frame on a progress bar, in a terminal or a notebook but not in a log."""
    if not show or not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=video.name, total=video.frame_count, unit=" frames", leave=False)

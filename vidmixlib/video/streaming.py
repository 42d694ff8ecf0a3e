"""Running a stream ahead on a second thread, and showing how far it has got."""

import queue
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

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
    if not show or not watched():
        return items
    from tqdm import tqdm

    options: dict[str, Any] = {
        "desc": video.name,
        "total": video.frame_count,
        "unit": " frames",
        "leave": False,
    }
    return _under_widget(items, options) if _kernel() else tqdm(items, **options)


def _under_widget(items: Iterable[T], options: dict[str, Any]) -> Iterator[T]:
    """The bar's output is blanked at the end. Saved as a widget, it would read "model not found"."""
    from IPython.display import display
    from tqdm.notebook import tqdm

    bar = tqdm(items, display=False, **options)
    output = display(bar.container, display_id=True)
    bar.displayed = True
    try:
        yield from bar
    finally:
        bar.close()
        output.update({"text/plain": ""}, raw=True)


def watched() -> bool:
    """Whether a person is there to see a progress bar."""
    if shell := _kernel():
        # A front end with a person at it offers to answer `input()`; batch runners do not.
        return bool(getattr(shell, "parent_header", {}).get("content", {}).get("allow_stdin"))
    return sys.stderr is not None and sys.stderr.isatty()


def _kernel() -> Any:
    """IPython's shell, if this is a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None

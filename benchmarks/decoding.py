"""The cost of reading a video, by stage, against plain PyAV: python benchmarks/decoding.py VIDEO ...

Each figure is CPU microseconds a frame over all threads, the least of three passes. Frames a second
are wall-clock, so run it on a quiet machine.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import av
from av.video.reformatter import VideoReformatter

from vidmixlib import open_video

THUMBNAIL, PICTURE, PICTURE_GAP = (128, 72), (640, 360), 10


def ours(path: str, convert: bool) -> Iterator[object]:
    for number, frame in enumerate(open_video(path, draft=True)):
        if convert and number % PICTURE_GAP == 0:
            frame.rgb(PICTURE)
        yield frame.rgb(THUMBNAIL) if convert else frame


def plain(path: str, convert: bool) -> Iterator[object]:
    small, large = (
        partial(
            VideoReformatter().reformat, width=w, height=h, format="rgb24", interpolation="AREA", threads=1
        )
        for w, h in (THUMBNAIL, PICTURE)
    )
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for number, frame in enumerate(container.decode(video=0)):
            if convert and number % PICTURE_GAP == 0:
                large(frame).to_ndarray()
            yield small(frame).to_ndarray() if convert else frame


def measure(read: Callable[[], Iterator[object]]) -> tuple[float, float]:
    """CPU and wall-clock seconds a frame."""
    cpu, wall = time.process_time(), time.perf_counter()
    count = sum(1 for _ in read())
    return (time.process_time() - cpu) / count, (time.perf_counter() - wall) / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", metavar="VIDEO")
    for path in parser.parse_args().videos:
        print(open_video(path))
        for stage, convert in (("decoding", False), ("with thumbnails", True)):
            passes = [[measure(partial(read, path, convert)) for read in (ours, plain)] for _ in range(3)]
            (cpu, wall), (peer_cpu, _) = map(min, zip(*passes, strict=True))
            print(
                f"  {stage:16}{1e6 * cpu:6.0f} µs ({1 / wall:.0f} frames a second); "
                f"PyAV {1e6 * peer_cpu:.0f} µs, {peer_cpu / cpu:.2f}x"
            )

"""The videos that the scene benchmarks read. Each is made once, in the work folder."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from vidmixlib import open_video, samples
from vidmixlib.storage import atomic_path

FPS = 25
SMALL, LARGE = (640, 360), (1920, 1080)
H264 = "libx264", {"preset": "fast"}
_GRAIN = 2.0  # grey levels; drawn or enlarged pictures would be unusually cheap to decode

Pictures = Iterator[np.ndarray]


def options(description: str | None) -> argparse.Namespace:
    """The flags that all benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder with scenes/NAME.mp4 and NAME.csv")
    parser.add_argument("--video", type=Path, help="footage from a fixed camera, to time the segmenter on")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="where inputs are kept")
    parser.add_argument("--scenedetect", default="scenedetect", help="the peer's program")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="for run.py: only these")
    return parser.parse_args()


def clips(work: Path, data: Path | None) -> dict[str, Path]:
    """Real footage if there is a data folder, else the virtual camera's, in several encodings."""
    folder = work / ("real" if data else "virtual")

    def played(size: tuple[int, int], skip: int = 0) -> Pictures:
        videos = sorted((data / "scenes").glob("*.mp4")) if data else [samples.home_video(300, 15)]
        frames = islice(chain.from_iterable(map(open_video, cycle(videos))), skip, None)
        pictures = (frame.rgb(size) for frame in frames)
        return pictures if data and size == SMALL else _grainy(pictures, size)

    def fast_cut() -> Pictures:
        reels = [played(SMALL, skip) for skip in (0, 1600, 3200, 4800)]
        return chain.from_iterable(islice(reel, 20) for reel in cycle(reels))

    hevc = "libx265", {"preset": "superfast", "x265-params": "log-level=none"}
    no_b = "libx264", {"preset": "fast", "bf": "0"}
    return {
        "H.264, 360p, 5 min": _made(folder / "360p.mp4", lambda: played(SMALL), 300),
        "H.264, 1080p, 2 min": _made(folder / "1080p.mp4", lambda: played(LARGE, 1600), 120),
        "HEVC, 1080p, 1 min": _made(folder / "hevc.mp4", lambda: played(LARGE, 1600), 60, hevc),
        "H.264, no B-frames, 1080p, 1 min": _made(folder / "no_b.mp4", lambda: played(LARGE, 1600), 60, no_b),
        "H.264, no B-frames, 360p, 5 min": _made(folder / "no_b_360p.mp4", lambda: played(SMALL), 300, no_b),
        "H.264, a cut every 0.8 s, 360p, 5 min": _made(folder / "fast_cut.mp4", fast_cut, 300),
    }


def archive(work: Path, tapes: int) -> Path:
    """One file of up to 16 home videos, each of 18 minutes and 15 scenes that no other has."""

    def pictures() -> Pictures:
        for tape in range(tapes):
            size = SMALL[::-1] if tape & 8 else SMALL
            for frame in samples.home_video(1080, 15, seed=tape):
                picture = frame.rgb(size)  # turned, mirrored or negative, a photograph is another place
                picture = cv2.transpose(picture) if tape & 8 else picture
                picture = cv2.flip(picture, (tape & 3) - 2) if tape & 3 else picture
                yield ~picture if tape & 4 else picture

    quick = "libx264", {"preset": "superfast"}
    return _made(work / f"archive_{tapes}.mp4", pictures, 1080 * tapes, quick)


def _grainy(pictures: Iterable[np.ndarray], size: tuple[int, int]) -> Pictures:
    rng = np.random.default_rng(0)
    grain = rng.normal(0, _GRAIN, (2 * size[1], size[0], 1)).round().astype(np.int8).repeat(3, axis=2)
    for picture in pictures:
        yield cv2.add(picture, grain[rng.integers(size[1]) :][: size[1]], dtype=cv2.CV_8U)


def _made(
    path: Path, pictures: Callable[[], Pictures], seconds: int, codec: tuple[str, dict[str, str]] = H264
) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as staged, av.open(str(staged), "w") as container:
            stream = container.add_stream(codec[0], FPS, codec[1])
            stream.thread_type = "FRAME"
            for number, picture in enumerate(islice(pictures(), seconds * FPS)):
                if number == 0:
                    stream.width, stream.height = picture.shape[1::-1]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode(None))
    return path

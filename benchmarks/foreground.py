"""Masks and speed against OpenCV's MOG2: python benchmarks/foreground.py [SECTION ...]

Times are wall-clock, so run it on a quiet machine.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from measuring import VIDMIX, cost_of, header, median, row

import vidmixlib as vm
from vidmixlib.video import VideoWriter

SIZES = ((320, 240), (768, 576), (1920, 1080))
PEER_LOOP = """
import sys, cv2
video, model, frame = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2(), 0
with open(sys.argv[2], "w") as table:
    while (picture := video.read()[1]) is not None:
        mask = cv2.threshold(model.apply(picture), 200, 255, cv2.THRESH_BINARY)[1]
        boxes = cv2.connectedComponentsWithStats(mask)[2][1:]
        table.writelines(f"{frame},{x},{y},{w},{h}\\n" for x, y, w, h, _ in boxes[boxes[:, 4] > 50].tolist())
        frame += 1
"""


def frames(source: Path) -> Iterator[np.ndarray]:
    return (frame.rgb() for frame in vm.open_video(source))


@cache
def junction_file(folder: Path, seed: int, size: tuple[int, int] = (480, 320), seconds: int = 60) -> Path:
    scene, path = vm.samples.junction(seed, seconds), folder / f"junction_{seed}_{size[1]}p_{seconds}s.mp4"
    with VideoWriter(path, size, scene.fps) as writer:
        for frame in scene:
            writer.write(frame.rgb(size))
    return path


def f_measure(masks: Iterable[np.ndarray], truth: Callable[[int], np.ndarray | None]) -> float:
    """By changedetection.net's rules: 255 is foreground, 50 or less is background, the rest is ignored."""
    hits = errors = 0
    for index, mask in enumerate(masks):
        if (true := truth(index)) is not None:
            found = mask == 255
            hits += np.count_nonzero(found & (true == 255))
            errors += np.count_nonzero(np.where(found, true <= 50, true == 255))
    return float(2 * hits / (2 * hits + errors))


def score(source: Path, truth: Callable[[int], np.ndarray | None]) -> list[float]:
    methods = (
        (step.mask for step in vm.segment(source, progress=False)),
        map(vm.Segmenter(vm.open_video(source).fps).apply, frames(source)),
        map(cv2.createBackgroundSubtractorMOG2().apply, frames(source)),
    )
    return [f_measure(masks, truth) for masks in methods]


def masks(options: argparse.Namespace) -> None:
    """F-measure of the masks, at the defaults. MOG2's shadows count as background."""
    header("Sequence", "`vidmix segment`", "`Segmenter.apply`", "MOG2")
    row("junction", *score(junction_file(options.work, options.seed), vm.samples.junction(options.seed).mask))
    scores = []
    for sequence in sorted(options.data.glob("*/groundtruth")) if options.data else ():
        files = {int(file.stem[2:]) - 1: str(file) for file in sequence.glob("gt*.png")}

        def truth(index: int, files: dict[int, str] = files) -> np.ndarray | None:
            return cv2.imread(files[index], cv2.IMREAD_GRAYSCALE) if index in files else None

        video = sequence.with_name("video.mp4")
        scores.append(score(video if video.exists() else sequence.with_name("input"), truth))
        row(sequence.parent.name, *scores[-1])
    if scores:
        row("mean, without the junction", *np.mean(scores, 0))


def apply(options: argparse.Namespace) -> None:
    """`Segmenter.apply` and MOG2, taking turns on 20 frames at a time after 100 to settle."""
    header("Footage", "Size", "Ours, ms a frame", "MOG2, ms a frame", "Speed-up", "Speed-up in CPU time")
    for source in [junction_file(options.work, options.seed), *options.video]:
        video = vm.open_video(source)
        for size in SIZES:
            methods = vm.Segmenter(video.fps).apply, cv2.createBackgroundSubtractorMOG2().apply
            pictures, seconds = (frame.rgb(size) for frame in islice(video, 600)), []
            while batch := list(islice(pictures, 20)):
                for method in methods:
                    start = time.perf_counter(), time.process_time()
                    for picture in batch:
                        method(picture)
                    seconds.append(
                        np.subtract((time.perf_counter(), time.process_time()), start) / len(batch)
                    )
            ours, peer = np.reshape(seconds, (-1, 2, 2))[5:].mean(0)
            row(
                video.name,
                "{}x{}".format(*size),
                1e3 * ours[0],
                1e3 * peer[0],
                *(f"{r:.1f}x" for r in peer / ours),
            )


def command(options: argparse.Namespace) -> None:
    """`vidmix segment` against a loop of OpenCV's reader, MOG2 and connected components; median of 3 runs."""
    cases = [((480, 320), 60), ((480, 320), 180), ((768, 576), 40), ((1920, 1080), 20)]
    ours = [VIDMIX, "segment", "--out", options.work / "out"]
    second = junction_file(options.work, options.seed, seconds=1)
    with tempfile.TemporaryDirectory() as empty:
        cold, warm = (cost_of(*ours, second, environment={"NUMBA_CACHE_DIR": empty}) for _ in range(2))
    print(
        f"One second of video takes {warm[0]:.1f} s, and {cold[0]:.1f} s on the first run, which compiles.\n"
    )
    header("Footage", "Ours, s", "Loop, s", "Speed-up", "Speed-up in CPU time", "Ours, MB", "Loop, MB")
    for source in [*(junction_file(options.work, options.seed, *case) for case in cases), *options.video]:
        both = [*ours, source], [sys.executable, "-c", PEER_LOOP, source, options.work / "boxes.csv"]
        runs = [(cost_of(*both[0]), cost_of(*both[1])) for _ in range(3)]
        (wall, cpu, peak), (peer_wall, peer_cpu, peer_peak) = map(median, zip(*runs, strict=True))
        ratios = f"{peer_wall / wall:.2f}x", f"{peer_cpu / cpu:.2f}x"
        row(source.name, f"{wall:.1f}", f"{peer_wall:.1f}", *ratios, round(peak), round(peer_peak))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (masks, apply, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}")
    parser.add_argument(
        "--data", type=Path, help="a folder of sequences, each with groundtruth/, and input/ or video.mp4"
    )
    parser.add_argument("--video", type=Path, action="append", default=[], help="more footage to time")
    parser.add_argument("--seed", type=int, default=300, help="of the junction")
    options = parser.parse_args()
    if not set(options.sections) <= set(sections):
        parser.error(f"choose from {', '.join(sections)}")
    with tempfile.TemporaryDirectory() as work:
        options.work = Path(work)
        for section in map(sections.__getitem__, options.sections or sections):
            print(f"\n{section.__doc__}\n")
            section(options)

"""How often `find` is right, and what it costs: python benchmarks/search.py DATA [SECTION...]

DATA holds find/ (tape.mp4, pictures/ and truth.csv), and real videos in edited/ and handheld/.
"""

import argparse
import csv
import dataclasses
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

import numpy as np
from measuring import VIDMIX, cost_of, print_table

import vidmixlib as vm
from vidmixlib.search import features, index, key_frames
from vidmixlib.summary import search_index
from vidmixlib.summary.records import FRAME
from vidmixlib.video import frame_at

sys.path.append(str(Path(__file__).parents[1]))
from tests.prints import faded_print  # noqa: E402

_PRINTS, _HOURS = 10, 10  # of each video; of the large archive


def summary_of(videos: list[Path], saved: Path) -> vm.Summary:
    if not saved.exists():
        vm.summarize(videos).save(saved)
    return vm.load(saved)


def real_videos(data: Path) -> list[Path]:
    return sorted([*data.glob("edited/*.mp4"), *data.glob("handheld/*.mp4")])


def labelled(data: Path) -> list[dict[str, str]]:
    with (data / "find/truth.csv").open() as file:
        return list(csv.DictReader(file))


def accuracy(summary: vm.Summary, data: Path, every: int = 1) -> None:
    """The summary's first video is the labelled tape."""
    right, seconds = defaultdict(list), []
    for truth in labelled(data)[::every]:
        start = time.process_time()
        hits = summary.find(data / "find/pictures" / truth["picture"])
        seconds.append(time.process_time() - start)
        wanted = range(int(truth["first"]), int(truth["last"]) + 1)
        found = bool(hits) and hits[0].video == summary.videos[0].name and hits[0].frame in wanted
        right[truth["kind"]].append(not hits if truth["kind"] == "absent" else found)
    print_table(
        [*right, "CPU-seconds a query: median", "95th percentile"],
        [[*(f"{sum(marks)} of {len(marks)}" for marks in right.values()), *np.percentile(seconds, [50, 95])]],
    )


def stills(data: Path, work: Path) -> None:
    accuracy(summary_of([data / "find/tape.mp4"], work / "tape.npz"), data)


def continuous(data: Path, work: Path) -> None:
    """Prints of random frames, at any angle, among all the real videos; and pictures that are in none."""
    videos, rng = real_videos(data), np.random.default_rng(1)
    summary, table = summary_of(videos, work / "real.npz"), []
    for number, video in enumerate(videos):
        outcomes = np.zeros(4, int)
        for row in rng.choice(np.flatnonzero(summary.frames["video"] == number), _PRINTS):
            frame = frame_at(video, summary.frames["time"][row]).rgb()
            hits = summary.find(faded_print(frame, row, rng.uniform(0.5, 1), rng.uniform(0, 360)))
            elsewhere = any(hit.video != video.name for hit in hits)
            outcomes += bool(hits) and row in hits[0].rows, row in hits.rows, not hits, elsewhere
        table.append([video.stem, *outcomes])
    print_table(
        [f"{_PRINTS} prints of", "in the first hit", "in any hit", "no hit", "a hit in another video"], table
    )
    absent = [summary.find(data / "find/pictures" / truth["picture"]) for truth in labelled(data)]
    print(f"Of {len(absent)} pictures of other places, {sum(map(bool, absent))} had a hit.\n")


def indexing(data: Path, work: Path) -> None:
    table = []
    for video in real_videos(data):
        footage, start = vm.open_video(video, draft=True), time.process_time()
        reel = index.make_reel(key_frames.key_frames(footage, footage.size))
        pace = footage.duration / (time.process_time() - start)
        table.append([video.stem, f"{pace:.0f}", f"{reel.nbytes / footage.duration * 3600 / 1e6:.0f}"])
    print_table(["Video", "Seconds indexed a CPU-second", "MB an hour"], table)


def _other_footage(data: Path, work: Path) -> Iterator[index.Reel]:
    """Reels of 600 of the real videos' key frames: mirrored, upside down and in negative, over and over."""
    real = search_index.open_index(summary_of(real_videos(data), work / "real.npz")).entries
    reels = [entry.open() for entry in real]
    chosen = [index.corners_of(reel, number) for reel in reels for number in range(len(reel["end"]))]
    cells, directions, variants = np.random.default_rng(0).random((4, 4, 8)), np.arange(8), []
    for down, across, turn in product((1, -1), (1, -1), (0, 4)):  # each flips the same bits of every code
        changed = cells[::down, ::across, (down * across * directions + 2 * (1 - across) + turn) % 8]
        flips = features.codes(features.spectra(cells)) ^ features.codes(features.spectra(changed))
        variants += [(places * [across, down, 1], codes ^ flips) for places, codes in chosen]
    endless = cycle(variants)
    while True:
        yield index.reel_of([(second, second, *next(endless)) for second in range(600)])


def large(data: Path, work: Path) -> None:
    """The labelled tape, and ten hours more whose index is made up, with a key frame for every second."""
    if not (saved := work / "large.npz").exists():
        tape = summary_of([data / "find/tape.mp4"], work / "tape.npz")
        more = np.zeros(_HOURS * 3600 * 25, FRAME)
        more["video"], more["frame"], more["zoom"] = 1, np.arange(len(more)), 1
        more["time"], more["shot"] = more["frame"] / 25, len(tape.frames) + more["frame"] // 100
        shelved = tape.videos[0]._replace(name="long.mp4", path="/shelf/long.mp4", fps=25, fingerprint="0-0")
        summary = dataclasses.replace(
            tape, videos=[*tape.videos, shelved], frames=np.append(tape.frames, more)
        )
        (work / "large.search").mkdir(exist_ok=True)
        for name, reel in zip(search_index.reel_names(summary, 1), _other_footage(data, work), strict=False):
            index.save_reel(reel, work / "large.search" / name)
        summary.save(saved)
    accuracy(vm.load(saved), data)
    cost = cost_of(VIDMIX, "find", saved, data / "find/pictures/000.jpg")
    print(f"The whole command, for one picture: {cost.cpu_seconds:.1f} CPU-seconds.\n")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (stills, continuous, indexing, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--work", type=Path, help="keep summaries and indexes here between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sections or sections:
            sections[name](options.data, options.work or Path(scratch))

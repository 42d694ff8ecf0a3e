"""`vidmix summarize` against PySceneDetect, as whole processes: the median of three alternating runs."""

import sys
import tempfile
from pathlib import Path

import footage
from measuring import VIDMIX, Cost, cost_of, median, print_table

from vidmixlib import samples

REPEATS = 3


def ours(video: Path, **environment: str) -> Cost:
    with tempfile.TemporaryDirectory() as out:  # an empty folder, so that no piece is reused
        return cost_of(
            VIDMIX, "summarize", video, "--out", out, "--cache", Path(out, "pieces"), environment=environment
        )


def against_the_peer(videos: dict[str, Path], program: str) -> None:
    rows = []
    for name, video in videos.items():
        runs = [(ours(video), cost_of(program, "-q", "-i", video, "detect-adaptive")) for _ in range(REPEATS)]
        mine, peer = map(median, zip(*runs, strict=True))
        times = f"{mine.seconds:.1f} s", f"{peer.seconds:.1f} s", f"{peer.seconds / mine.seconds:.2f}x"
        rows.append((name, *times, f"{mine.megabytes:.0f} MB", f"{peer.megabytes:.0f} MB"))
    print_table(["Video", "vidmix", "PySceneDetect", "Speed", "Memory", "Its memory"], rows)


def starting(video: Path) -> None:
    in_python = "import sys, vidmixlib as vm; vm.summarize(sys.argv[1])"
    commands = {
        "`import vidmixlib`": (sys.executable, "-c", "import vidmixlib"),
        "`vidmix --help`": (VIDMIX, "--help"),
        "`vm.summarize` on the first video, in a new Python": (sys.executable, "-c", in_python, video),
    }
    costs = {name: median(cost_of(*command) for _ in range(REPEATS)) for name, command in commands.items()}
    with tempfile.TemporaryDirectory() as cache:
        costs["The first `vidmix summarize` after installing, on a 10 s clip"] = ours(
            samples.bikes(), NUMBA_CACHE_DIR=cache
        )
    print_table(["Start-up", "Time"], [(name, f"{cost.seconds:.2f} s") for name, cost in costs.items()])


if __name__ == "__main__":
    options = footage.options(__doc__)
    real = (
        [path for name in ("edited", "handheld") for path in sorted(options.data.glob(f"{name}/*.mp4"))]
        if options.data
        else []
    )
    videos = {path.stem: path for path in real} | footage.clips(options.work, options.data)
    ours(samples.bikes())  # fills the caches
    against_the_peer(videos | {"H.264, 640x272, 10 s": samples.bikes()}, options.scenedetect)
    starting(next(iter(videos.values())))

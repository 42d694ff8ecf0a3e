"""Ten times the video and the scenes, and the merge alone at 1,000 and 10,000 views."""

import tempfile
import time
from pathlib import Path

import footage
from measuring import VIDMIX, cost_of, print_table

import vidmixlib as vm
from vidmixlib.pipeline.pieces import plan, read_piece
from vidmixlib.scenes.hierarchy import build_hierarchy
from vidmixlib.scenes.views import FirstPass


def whole(videos: dict[str, Path]) -> None:
    rows = []
    for name, video in videos.items():
        with tempfile.TemporaryDirectory() as out:
            cost = cost_of(VIDMIX, "summarize", video, "--out", out, "--cache", Path(out, "pieces"))
            summary = vm.load(Path(out, "summary.npz"))
            pieces = sum(file.stat().st_size for file in Path(out, "pieces").iterdir())
        counts = f"{summary.hierarchy.shape[1]:,}", len(summary.scenes())
        rows.append(
            (name, *counts, f"{cost.seconds:.0f} s", f"{cost.megabytes:.0f} MB", f"{pieces / 1e6:.0f} MB")
        )
    print_table(["Home video, 360p", "Views", "Scenes found", "Time", "Memory", "Pieces on disk"], rows)


def merging(video: Path) -> None:
    """Read stretches until there are enough views. Past the file's end they repeat, as in a second copy."""
    parts = [read_piece(job).first_pass for job in plan(vm.open_video(video), vm.Settings())]
    rows = []
    for wanted in (1_000, 10_000):
        chosen = []
        while sum(len(part.views) for part in chosen) < 0.95 * wanted:
            chosen.append(parts[len(chosen) % len(parts)])
        first_pass, start = FirstPass.join(chosen), time.perf_counter()
        build_hierarchy(first_pass)
        seconds, views = time.perf_counter() - start, len(first_pass.views)
        rows.append((f"{views:,}", f"{seconds:.1f} s", f"{1e3 * seconds / views:.1f} ms"))
    print_table(["Views merged", "Time", "For each view"], rows)


if __name__ == "__main__":
    work = footage.options(__doc__).work
    short, long = footage.archive(work, 1), footage.archive(work, 10)
    cost_of(VIDMIX, "summarize", vm.samples.bikes(), "--out", work / "warm")
    whole({"18 minutes, 15 scenes": short, "3 hours, 150 scenes": long})
    merging(long)

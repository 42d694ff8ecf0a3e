"""Scenes against the truth, with the full method and with each part switched off."""

from pathlib import Path

import footage
import numpy as np
from measuring import print_table
from sklearn.metrics import adjusted_rand_score

import vidmixlib as vm

DISSOLVE = -1  # in the truth; it and swipes (-2) are not scored
ABLATIONS = {
    "The full method": {},
    "Raw pixels, as in the paper": {"features": "raw"},
    "No masking of bars and stamps": {"mask_overlays": False},
    "No continuity prior": {"continuity": False},
    "No zoom and roll in the search": {"zoom_and_roll": False},
    "No closing of loops": {"close_loops": False},
    "No splitting": {"splitting": False},
    "No recursion": {"recursion": False},
    "Online EM alone": {"continuity": False, "recursion": False},
}


def labelled_videos(data: Path | None) -> dict[str, tuple[Path, np.ndarray]]:
    """Each video with the true scene of every frame."""
    videos = {"virtual camera": (vm.samples.home_video_file(300, 15), vm.samples.home_video(300, 15).truth)}
    for table in sorted((data / "scenes").glob("*.csv")) if data else ():
        videos[table.stem] = table.with_suffix(".mp4"), np.genfromtxt(table, delimiter=",", names=True)
    return {name: (path, truth["scene"]) for name, (path, truth) in videos.items()}


def score(path: Path, truth: np.ndarray, settings: vm.Settings) -> str:
    summary = vm.summarize(path, settings=settings, progress=False)
    scored = truth > DISSOLVE
    return f"{adjusted_rand_score(truth[scored], summary.labels()[scored]):.3f} ({len(summary.scenes())})"


if __name__ == "__main__":
    videos = labelled_videos(footage.options(__doc__).data)
    print_table(
        ["ARI (scenes found)", *(f"{name} ({truth.max() + 1:.0f})" for name, (_, truth) in videos.items())],
        [
            (name, *(score(*video, vm.Settings(**switches)) for video in videos.values()))
            for name, switches in ABLATIONS.items()
        ],
    )

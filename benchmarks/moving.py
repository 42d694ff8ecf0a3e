"""Masks under a moving camera: python benchmarks/moving.py DATA [--fit]

DATA holds a folder for each clip, with video.mp4 and groundtruth/gt000001.png and so on. Clips are grouped by
the first words of their names. `--fit` prints the weights of `moving/layers.py` instead.
"""

import argparse
import time
import timeit
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from measuring import header, row
from sklearn.linear_model import LogisticRegression

import vidmixlib as vm
from vidmixlib.foreground.moving.flow import Picture, dense_flow, link
from vidmixlib.foreground.moving.follower import working_size
from vidmixlib.foreground.moving.layers import Weights, weigh
from vidmixlib.foreground.moving.moment import Moment

FITTED_FRAMES = 120  # of each clip, from a little before its first mask


def truths(clip: Path) -> dict[int, np.ndarray]:
    """By frame: 255 is foreground, 50 or less is background, and the rest is ignored."""
    paths = sorted(clip.glob("groundtruth/gt*.png"))
    return {int(path.stem[2:]) - 1: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths}


def scores(masks: Iterable[np.ndarray], truth: dict[int, np.ndarray]) -> list[float]:
    """The mean IoU, the F-measure, and the share of the frames that is wrongly foreground."""
    pairs = ((mask > 0, truth[i]) for i, mask in enumerate(masks) if i in truth)
    hit, false, missed = np.array(
        [[(m & (t == 255)).mean(), (m & (t <= 50)).mean(), (~m & (t == 255)).mean()] for m, t in pairs]
    ).T
    union = hit + false + missed
    iou = np.where(union > 0, hit / union.clip(1e-12), 1).mean()
    return [iou, 2 * hit.sum() / max((hit + union).sum(), 1e-12), false.mean()]


def accuracy(clips: list[Path]) -> None:
    header("Clip", *(f"{way}: {name}" for way in ("File", "Live") for name in ("IoU", "F", "false area")))
    groups = defaultdict(list)
    for clip in clips:
        video, truth = vm.open_video(clip / "video.mp4"), truths(clip)
        live = vm.Segmenter(video.fps)
        values = scores((step.mask for step in vm.segment(video, progress=False)), truth)
        values += scores((live.apply(frame.rgb(), frame.time) for frame in video), truth)
        groups[clip.name.split("_")[0]].append(values)
        row(clip.name, *(f"{value:.4f}" for value in values))
    for name, values in groups.items():
        row(f"mean of {name}", *(f"{value:.4f}" for value in np.mean(values, 0)))


def speed(clip: Path) -> None:
    """CPU time from frames in memory, with OpenCV on one thread."""
    frames = np.array([frame.rgb() for frame in vm.open_video(clip / "video.mp4")])
    video = vm.open_video(frames)

    def flow_alone() -> None:
        greys = (cv2.cvtColor(frame.rgb(working_size(video.size)), cv2.COLOR_RGB2GRAY) for frame in video)
        for a, b in pairwise(greys):
            dense_flow(a, b), dense_flow(b, a)

    def masks() -> None:
        with vm.Segmenter().reading(video) as apply:
            for index, rgb in enumerate(frames):
                apply(rgb, index / video.fps)

    def live() -> None:
        segmenter = vm.Segmenter()
        for rgb in frames:
            segmenter.apply(rgb)

    header(f"{clip.name}, {video.size[0]}x{video.size[1]}", "CPU ms a frame")
    jobs = {"Two-way flow alone": flow_alone, "Masks of a file": masks, "Masks, live": live}
    for name, job in (jobs | {"`vm.track`": lambda: vm.track(frames, progress=False)}).items():
        seconds = min(timeit.repeat(job, timer=time.process_time, repeat=2, number=1))
        row(name, f"{1000 * seconds / len(frames):.1f}")


class Lesson:
    """A clip's linked frames, and a sample of its labelled cells."""

    def __init__(self, clip: Path) -> None:
        video, truth = vm.open_video(clip / "video.mp4"), truths(clip)
        first = max(min(truth) - 20, 0)
        self.moments: list[Moment] = []
        for _, frame in zip(
            range(FITTED_FRAMES), (f for i, f in enumerate(video) if i >= first), strict=False
        ):
            picture = Picture.of(frame.rgb(working_size(video.size)))
            self.moments.append(Moment(picture))
        for a, b in pairwise(self.moments):
            a.forth, b.back = link(a.picture, b.picture), link(b.picture, a.picture)
        shape = self.moments[0].picture.colours.shape[:2]
        labels = np.full((len(self.moments), *shape), 128)
        for i in range(1, len(labels)):
            if i + first in truth:
                labels[i] = cv2.resize(truth[i + first], shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        subject, ground = np.flatnonzero(labels == 255), np.flatnonzero(labels <= 50)
        share, rng = len(subject) / (len(subject) + len(ground)), np.random.default_rng(0)
        counts = (2000 if share else 0), 10_000
        self.cells = np.r_[rng.choice(subject, counts[0]), rng.choice(ground, counts[1])]
        self.labels = np.repeat([1, 0], counts)
        # IoU rewards a guess at odds below even, and a small subject counts for as much as a large one.
        self.weights = (
            np.repeat([1.65 * share / 2000, (1 - share) / 10_000], counts) / max(share, 0.01) ** 0.7
        )

    def evidence(self, weights: dict[str, float], with_future: bool) -> np.ndarray:
        """The log odds of the sampled cells when only these weights are not zero."""
        given, memory = Weights(**dict.fromkeys(Weights._fields, 0.0) | weights), {}
        if with_future:
            odds = weigh(self.moments, len(self.moments), memory, given, [0j] * len(self.moments))
        else:
            odds = [weigh([Moment(m.picture, m.back)], 1, memory, given, [0j])[0] for m in self.moments[1:]]
            odds.insert(0, odds[0])  # the first frame has no past, and is not sampled
        return np.take(odds, self.cells)


def fit(lessons: list[Lesson], with_future: bool) -> Weights:
    """Each round is linear in its weights, so setting one of them to 1 reads off its evidence."""
    labels, weights = (
        np.concatenate([getattr(one, name) for one in lessons]) for name in ("labels", "weights")
    )
    fitted: dict[str, float] = {}
    for *names, prior in (Weights._fields[:5], Weights._fields[5:]):
        given = fitted or {"first_round": 1.0}
        columns = [
            np.concatenate([one.evidence(given | {name: 1.0}, with_future) for one in lessons])
            for name in names
        ]
        model = LogisticRegression(C=1e5, solver="newton-cholesky").fit(
            np.transpose(columns), labels, weights
        )
        fitted |= zip(
            [*names, prior],
            np.r_[model.coef_[0], model.intercept_].astype(float).round(2).tolist(),
            strict=True,
        )
    return Weights(**fitted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    found = sorted(path.parent for path in options.data.glob("*/video.mp4"))
    if options.fit:
        taught = list(map(Lesson, found))
        print("WITH_FUTURE =", fit(taught, True), "\nWITHOUT_FUTURE =", fit(taught, False))
    else:
        accuracy(found)
        speed(max(found, key=lambda clip: vm.open_video(clip / "video.mp4").size))

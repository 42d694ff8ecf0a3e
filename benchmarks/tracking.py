"""Tracks and counts against ByteTrack: python benchmarks/tracking.py [SECTION ...] --data FOLDER

It needs `pip install --no-deps trackeval pycocotools`, and `pip install trackers` for the peers.
"""

import argparse
import contextlib
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from measuring import header, row

import vidmixlib as vm
from vidmixlib.tracking import Sighting
from vidmixlib.video import VideoWriter


def identity_scores(truth: vm.Tracks, found: vm.Tracks) -> list[float]:
    """HOTA, IDF1 and MOTA, by TrackEval."""
    with contextlib.redirect_stdout(None):
        from trackeval.datasets._base_dataset import _BaseDataset
        from trackeval.metrics import CLEAR, HOTA, Identity

    frames, quiet = range(truth.table()["frame"].max() + 1), {"PRINT_CONFIG": False}
    data: dict = {"num_timesteps": len(frames)}
    boxes = []
    for name, tracks in (("gt", truth), ("tracker", found)):
        ids, rows = list(tracks.paths()), [np.reshape(tracks.at(frame), (-1, 7)) for frame in frames]
        data |= {f"num_{name}_ids": len(ids), f"num_{name}_dets": len(tracks)}
        data[f"{name}_ids"] = [np.searchsorted(ids, part[:, 2]) for part in rows]
        boxes.append([part[:, 3:] for part in rows])
    data["similarity_scores"] = list(map(_BaseDataset._calculate_box_ious, *boxes))
    hota = HOTA().eval_sequence(data)["HOTA"].mean()
    return [hota, Identity(quiet).eval_sequence(data)["IDF1"], CLEAR(quiet).eval_sequence(data)["MOTA"]]


def crossing_f1(truth: vm.Tracks, found: vm.Tracks) -> float:
    """Over five upright lines through the traffic. A crossing is right if a true one is within a second."""
    table, hits, total = truth.table(), 0, 0
    for x in np.percentile(table["x"] + table["width"] / 2, [20, 35, 50, 65, 80]):
        want, got = (tracks.crossings((x, 0, x, 10_000)) for tracks in (truth, found))
        total += len(want) + len(got)
        for true in want:
            if near := [c for c in got if c.direction == true.direction and abs(c.time - true.time) <= 1.001]:
                got.remove(near[0])
                hits += 1
    return 2 * hits / total


def byte_track(frames: Iterable[np.ndarray], fps: float) -> vm.Tracks:
    """ByteTrack at its defaults, on each frame's (n, 5) x, y, width, height and score."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    tracker, sightings = ByteTrackTracker(frame_rate=fps), []
    for frame, boxes in enumerate(frames):
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]])
        seen = tracker.update(Detections(corners, confidence=boxes[:, 4]))
        for id, (left, top, right, bottom) in zip(seen.tracker_id, seen.xyxy.round(), strict=True):
            sightings += [Sighting(frame, frame / fps, id + 1, left, top, right - left, bottom - top)] * int(
                id >= 0
            )
    return vm.Tracks(sightings)


def mog2_blobs(path: Path) -> Iterator[np.ndarray]:
    """The boxes of MOG2's blobs of over 200 pixels, without shadows and after an opening."""
    model = cv2.createBackgroundSubtractorMOG2()
    for frame in vm.open_video(path):
        mask = cv2.morphologyEx(
            (model.apply(frame.rgb()) == 255).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
        )
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        yield stats[stats[:, 4] > 200].astype(float).clip(max=(np.inf,) * 4 + (1,))


def people(options: argparse.Namespace) -> None:
    """Real video: each folder in FOLDER/tracking has video.mp4, gt.txt and detections.txt."""
    scores: dict[str, list] = {}
    sequences = sorted(options.data.glob("tracking/*/gt.txt")) if options.data else []
    for labels in sequences:
        video, detections = vm.open_video(labels.with_name("video.mp4")), labels.with_name("detections.txt")
        true, boxes = (
            np.loadtxt(path, delimiter=",", usecols=range(7)) - (1, 0, 1, 1, 0, 0, 0)
            for path in (labels, detections)
        )
        true = true[true[:, 6] > 0]
        truth = vm.Tracks(np.column_stack([true[:, 0], true[:, 0] / video.fps, true[:, 1:6].round()]))
        methods = {
            "`vm.track`": vm.track(video, progress=False),
            "`step.sightings`": vm.Tracks(
                s for step in vm.segment(video, progress=False) for s in step.sightings
            ),
            "`vm.track` on the detections": vm.track(video, detections=detections, progress=False),
        }
        if find_spec("trackers"):
            each_frame = (boxes[boxes[:, 0] == frame, 2:] for frame in range(int(true[:, 0].max()) + 1))
            methods["ByteTrack on the detections"] = byte_track(each_frame, video.fps)
            methods["ByteTrack on MOG2's blobs"] = byte_track(
                mog2_blobs(labels.with_name("video.mp4")), video.fps
            )
        for name, found in methods.items():
            scores.setdefault(name, []).append([*identity_scores(truth, found), crossing_f1(truth, found)])
    header("Method", "HOTA", "IDF1", "MOTA", "Crossing F1", *(labels.parent.name for labels in sequences))
    for name, rows in scores.items():
        row(
            name,
            *(f"{mean:.2f}" for mean in np.mean(rows, 0)),
            *("{:.2f} / {:.2f}".format(*each) for each in rows),
        )


def counts(options: argparse.Namespace) -> None:
    """The vehicles of CDnet's highway and the man in its office, from FOLDER/foreground."""
    header("Sequence", "True", "Found")
    if options.data:
        highway, office = (
            vm.track(options.data / f"foreground/cdnet_{name}/input", progress=False)
            for name in ("highway", "office")
        )
        row("highway, crossings of y = 150", 27, sum(highway.count((0, 150, 320, 150)).values()))
        row("office, tracks", 1, len(office.paths()))


def junction(options: argparse.Namespace) -> None:
    """A minute of the simulated junction for each seed, as H.264, at several frame rates."""
    header(
        "Frames a second", "IDF1", "Lowest", "Vehicles", "Tracks", "True count", "Count", "Errors", "Warned"
    )
    for fps in options.rates:
        rows = []
        for seed in range(options.seed, options.seed + options.seeds):
            scene = vm.samples.junction(seed)
            kept, whole = np.arange(0, scene.frame_count, scene.fps / fps).astype(int), scene.tracks()
            truth = vm.Tracks(s._replace(frame=new) for new, old in enumerate(kept) for s in whole.at(old))
            with tempfile.TemporaryDirectory() as work, warnings.catch_warnings(record=True) as notes:
                with VideoWriter(path := Path(work, "junction.mp4"), scene.size, fps) as writer:
                    for index in kept:
                        writer.write(scene.picture(index))
                found = vm.track(path, progress=False)
            true, counted = (
                np.array([list(t.count(line).values()) for line in scene.lines]) for t in (truth, found)
            )
            totals = (
                len(truth.paths()),
                len(found.paths()),
                true.sum(),
                counted.sum(),
                abs(true - counted).sum(),
            )
            rows.append([identity_scores(truth, found)[1], *totals, bool(notes)])
        idf1, *others = np.transpose(rows)
        row(f"{fps:g}", idf1.mean(), idf1.min(), *(int(column.sum()) for column in others))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (people, counts, junction)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}")
    parser.add_argument("--data", type=Path, help="a folder that holds tracking/ and foreground/")
    parser.add_argument("--seed", type=int, default=300, help="of the first junction")
    parser.add_argument("--seeds", type=int, default=20, help="how many junctions are tracked")
    parser.add_argument("--rates", type=float, nargs="+", default=[25, 2, 1], help="their frames a second")
    options = parser.parse_args()
    if not set(options.sections) <= set(sections):
        parser.error(f"choose from {', '.join(sections)}")
    for section in map(sections.__getitem__, options.sections or sections):
        print(f"\n{section.__doc__}\n")
        section(options)

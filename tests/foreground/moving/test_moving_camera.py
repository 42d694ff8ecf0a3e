"""A simulated camera over photographs, so that its path and its subject are known."""

import csv
import gc
import tracemalloc

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.alignment.poses import Pose
from vidmixlib.cli import main
from vidmixlib.foreground.moving import follower, rig
from vidmixlib.foreground.moving.watcher import Verdict, Watcher, thumbnail
from vidmixlib.tracking.camera_path import in_frame

WIDTH, HEIGHT = 192, 108  # of `film`


def with_subject(frames, xs, y=40):
    """The frames with a 26x34 subject whose left is at each of `xs`, and its masks."""
    subject = cv2.resize(vm.samples.photo("dahlia"), (26, 34), interpolation=cv2.INTER_AREA)
    frames, masks = frames.copy(), np.zeros(frames.shape[:3], bool)
    for frame, mask, x in zip(frames, masks, np.rint(xs).astype(int), strict=True):
        frame[y : y + 34, x : x + 26], mask[y : y + 34, x : x + 26] = subject, True
    return frames, masks


def run(frames, **options):
    steps = list(vm.segment(frames, **options))
    return np.array([step.mask > 0 for step in steps]), [step.camera for step in steps]


def live(frames, segmenter=None):
    segmenter = segmenter or vm.Segmenter()
    masks, cameras = zip(*((segmenter.apply(frame) > 0, segmenter.camera) for frame in frames), strict=True)
    return np.array(masks), cameras


def iou(masks, truth):
    return np.mean((masks & truth).sum((1, 2)) / (masks | truth).sum((1, 2)))


def verdicts(frames):
    watcher = Watcher(thumbnail(frames[0]))
    return [watcher.see(thumbnail(frame), 0.04) for frame in frames[1:]]


@pytest.fixture(scope="module")
def chase(film):
    """The camera pans 78 pixels after a subject that goes from x = 63 to 161 on the ground."""
    return with_subject(film("building", 40, x=(-39, 39)), np.linspace(50, 70, 40))


@pytest.mark.parametrize("move", [{"x": (-50, 50)}, {"zoom": (1, 1.4)}, {"y": (-20, 20), "angle": (-6, 6)}])
def test_an_empty_place_stays_empty_and_the_camera_is_followed(film, move):
    frames = film("park", 40, **move)
    centred = Pose(1, -complex(WIDTH - 1, HEIGHT - 1) / 2)
    first, last = (Pose.of(**{name: ends[k] for name, ends in move.items()}) @ centred for k in (0, 1))
    corners = np.array([0, WIDTH, HEIGHT * 1j, WIDTH + HEIGHT * 1j])
    for masks, cameras in (run(frames), live(frames)):
        assert masks.mean() < 0.001 and cameras[-1][:2] == (0, True)
        assert abs(cameras[-1].pose(corners) - (first.inverse() @ last)(corners)).max() < 3
    assert len(vm.track(frames)) == 0


def test_a_followed_subject_is_found(chase):
    frames, truth = chase
    assert iou(run(frames)[0], truth) > 0.8
    assert iou(live(frames)[0][12:], truth[12:]) > 0.7


def test_windows_give_nearly_what_the_whole_shot_does(chase, monkeypatch):
    whole, _ = run(chase[0])
    monkeypatch.setattr(follower, "WINDOW", 20)
    monkeypatch.setattr(follower, "AHEAD", 10)
    assert iou(run(chase[0])[0], whole) > 0.97


@pytest.mark.parametrize("kind", ["repeated", "fast", "grey", "barred", "stamped"])
def test_ordinary_variants_of_a_shot_give_the_same_subject(chase, kind):
    (frames, truth), fps = chase, 60 if kind == "fast" else 25
    if kind == "repeated":
        frames, truth = frames.repeat(2, 0), truth.repeat(2, 0)
    elif kind == "grey":
        frames = frames[..., 1]
    elif kind == "barred":
        frames, truth = (np.pad(a, [(0, 0), (20, 20)] + [(0, 0)] * (a.ndim - 2)) for a in (frames, truth))
    elif kind == "stamped":
        frames = np.array(
            [cv2.putText(f.copy(), "12:30", (120, 98), 0, 0.5, (255, 255, 0), 2) for f in frames]
        )
    assert iou(run(frames, fps=fps)[0], truth) > 0.75


def test_shake_a_lorry_and_a_flash_leave_a_camera_fixed(film):
    rng, still = np.random.default_rng(0), film("building", 50)
    shaken = [film("building", x=x, y=y)[0] for x, y in rng.normal(0, 2, (50, 2))]
    lorry, passing, flashed = film("wall", size=(3 * WIDTH, HEIGHT))[0], still.copy(), still.copy()
    for frame, front in zip(passing, range(12, 600, 12), strict=False):
        back = max(front - 300, 0)
        frame[:, back:front] = lorry[:, back - front + 300 : 300][:, : max(WIDTH - back, 0)]
    flashed[20:22] = 255
    for frames in (shaken, passing, flashed):
        assert set(verdicts(frames)) == {Verdict.STAYED}


def test_a_camera_rests_moves_and_rests_again(film, monkeypatch):
    monkeypatch.setattr(rig, "REST", 0.5)
    frames = np.concatenate([film("park", 25, x=-30), film("park", 20, x=(-30, 30)), film("park", 35, x=30)])
    for masks, cameras in (run(frames), live(frames)):
        assert [cameras[i].moving for i in (0, 24, 35, 79)] == [False, False, True, False]
        assert masks.mean() < 0.001 and cameras[-1].shot == 0
        assert abs(cameras[-1].pose(complex(96, 54)) - complex(156, 54)) < 2


def test_each_cut_starts_afresh(film, chase):
    walk, walker = with_subject(film("park", 30), np.linspace(20, 140, 30))
    frames = np.concatenate([walk, chase[0], film("temple", 15, x=(0, 30)), film("church", 10)])
    shots = np.repeat(range(4), (30, 40, 15, 10)).tolist()
    masks, cameras = run(frames)
    assert [camera.shot for camera in cameras] == shots == [camera.shot for camera in live(frames)[1]]
    assert [camera.moving for camera in cameras] == [shot in (1, 2) for shot in shots]
    assert iou(masks[:70], np.concatenate([walker, chase[1]])) > 0.8 and not masks[70:].any()
    assert sorted({(seen.id, shots[seen.frame]) for seen in vm.track(frames)}) == [(1, 0), (2, 1)]


def test_lines_zones_and_speeds_stay_with_the_ground(chase, tmp_path):
    boxes = iter([[(x, 40, 26, 34, 1.0)] for x in np.linspace(50, 70, 40)])
    vm.track(chase[0]).save(tmp_path / "tracks.csv")
    for tracks in (
        vm.Tracks.read(tmp_path / "tracks.csv"),
        vm.track(chase[0], detections=lambda _: next(boxes)),
    ):
        (crossing,) = tracks.crossings((120, 0, 120, 108))  # which its box never reaches in the frame
        assert crossing.direction == "right" and abs(crossing.frame - 23) <= 1
        assert tracks.time_in([(100, 0), (125, 0), (125, 108), (100, 108)]) == {
            1: pytest.approx(0.4, abs=0.05)
        }
        assert tracks.objects()["mean_speed"] == pytest.approx([98 / 39 * 25], rel=0.05)
        assert in_frame([(120, 50)], tracks.camera.pose(39)) == pytest.approx(np.array([[42, 50]]), abs=2)
    assert {seen.id for step in vm.segment(chase[0]) for seen in step.sightings} == {1}


def test_the_region_stays_with_the_ground(chase):
    masks, _ = run(chase[0], roi=[(0, 0), (110, 0), (110, 108), (0, 108)])
    assert masks[:10].any((1, 2)).all() and not masks[28:].any()


def test_the_command_says_what_it_found_and_measures_again(chase, save_video, tmp_path, capsys):
    video = str(save_video(tmp_path / "chase.mp4", chase[0]))
    common = ["segment", video, "--out", str(tmp_path / "run"), "--line", "120,0,120,108"]
    assert main([*common, "--overlay", "--plot", "--save-model"]) == 0
    said = capsys.readouterr().out
    assert "1 track;" in said and "camera: moving in 40 frames" in said and "0 left, 1 right" in said
    assert main([*common, "--tracks", str(tmp_path / "run/tracks.csv")]) == 0
    assert "0 left, 1 right" in capsys.readouterr().out
    with (tmp_path / "run/tracks.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["camera_x"]) == pytest.approx(78, abs=3)


@pytest.mark.parametrize("stop", [3, 20])
def test_a_saved_segmenter_goes_on_exactly(chase, tmp_path, stop):
    segmenter = vm.Segmenter()
    live(chase[0][:stop], segmenter)
    segmenter.save(tmp_path / "model.npz")
    loaded = vm.Segmenter.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.probability, segmenter.probability)
    (masks, cameras), (again, their_cameras) = live(chase[0][stop:], segmenter), live(chase[0][stop:], loaded)
    assert np.array_equal(masks, again) and cameras == their_cameras
    assert np.array_equal(loaded.probability > 0.5, again[-1]) and loaded.background.shape == (
        HEIGHT,
        WIDTH,
        3,
    )


def test_memory_does_not_grow_with_the_shot(film, monkeypatch):
    monkeypatch.setattr(follower, "WINDOW", 20)
    sweep, held = film("park", 40, x=(-60, 60), size=(96, 64)), []
    frames = np.concatenate([sweep, sweep[::-1]] * 2)
    tracemalloc.start()
    for step in vm.segment(frames):
        if step.frame in (40, 120):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert step.camera.moving and held[1] < 1.1 * held[0]


def test_a_post_that_a_travelling_camera_passes_is_scenery():
    ground, post = (cv2.resize(vm.samples.photo(name), (420, HEIGHT)) for name in ("tulips", "wall"))
    frames = []
    for step in range(30):  # the foot of the frame is near, and moves three times as fast as its head
        shear = np.array([[1, step * 2 / HEIGHT, step], [0, 1, 0]])
        frames.append(cv2.warpAffine(ground, shear, (WIDTH, HEIGHT), flags=cv2.WARP_INVERSE_MAP))
        frames[-1][20:, 165 - 5 * step : 181 - 5 * step] = post[20:, 200:216] // 3
    assert run(np.array(frames))[0].mean() < 0.005


def test_a_subject_that_hardly_travels_is_a_track(film):
    frames, _ = with_subject(
        film("building", 30, x=(-15, 15)), 95 - np.linspace(0, 30, 30) + np.arange(30) % 4
    )
    assert len(vm.track(frames).paths()) == 1


@pytest.mark.parametrize("shape", [(2, 108, 192), (12, 9, 192), (12, 108, 1), (12, 61, 97)])
def test_a_pan_of_any_shape_is_taken(chase, shape):
    frames = np.ascontiguousarray(chase[0][: shape[0], : shape[1], : shape[2]])
    assert run(frames)[0].shape == live(frames)[0].shape == shape

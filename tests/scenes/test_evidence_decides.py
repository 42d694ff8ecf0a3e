"""What joins two pictures into one scene, and what must not."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import vidmixlib as vm
from vidmixlib.alignment.poses import Pose
from vidmixlib.pipeline import pieces
from vidmixlib.scenes.agreement import compare_tiles
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.loops import fit_poses
from vidmixlib.scenes.views import Link
from vidmixlib.shots.marking import NOTHING

PLACES = ["eiffel", "temple", "coffee", "park", "lab"]


@pytest.fixture
def blind_to_transitions(monkeypatch):
    """As if every transition had been missed, so that only the scene model can tell places apart."""
    real = pieces.mark_shots

    def unmarked(*arguments):
        for block, marks in real(*arguments):
            marks[:] = NOTHING, False, False, True, False
            yield block, marks

    monkeypatch.setattr(pieces, "mark_shots", unmarked)


@pytest.mark.parametrize("kind", ["cut", "dissolve", "wipe"])
def test_a_missed_transition_links_no_two_places(film, blind_to_transitions, kind):
    shots, frames = [film(name, 70, x=(0, 10)) for name in PLACES], []
    along = np.linspace(0, 1, 15)[:, None, None, None]
    mix = {"cut": along > 0.5, "dissolve": along, "wipe": np.arange(192)[:, None] / 192 < along}[kind]
    for shot, following in zip(shots, [*shots[1:], shots[-1]], strict=True):
        frames += [shot[15:55], ((1 - mix) * shot[55:] + mix * following[:15]).astype(np.uint8)]
    assert vm.summarize(np.concatenate(frames)).labels()[20::55].tolist() == [0, 1, 2, 3, 4]


def test_a_passer_by_who_fills_the_frame_makes_no_scene(film):
    frames, passer = film("lab", 120), film("cat", size=(260, 108))[0]
    for frame, left in zip(frames[50:], range(-250, 192, 25), strict=False):
        there = frame[:, max(left, 0) : left + 260]
        there[:] = passer[:, max(-left, 0) :][:, : there.shape[1]]
    assert vm.summarize(frames).labels().tolist() == [0] * 120


def test_photographs_at_one_a_second_are_each_a_scene(film):
    frames = np.concatenate([film(name) for name in vm.samples.PHOTOS])
    assert vm.summarize(frames, fps=1).labels().tolist() == list(range(15))


def slide(seed):
    rng, picture = np.random.default_rng(seed), np.full((360, 640, 3), 245, np.uint8)
    picture[:60] = 20, 50, 120
    for line in range(5):
        words = " ".join("".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 8))) for _ in range(6))
        cv2.putText(picture, words, (50, 110 + 45 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (20, 20, 20), 2)
    return np.broadcast_to(picture, (20, *picture.shape))


def test_slides_that_differ_only_in_text_are_told_apart():
    order = [0, 1, 2, 3, 1, 4]
    summary = vm.summarize(np.concatenate([slide(seed) for seed in order]))
    assert_array_equal(summary.labels(), np.repeat(order, 20))
    assert_array_equal(summary.frames["shot"], np.arange(6).repeat(20))


def test_the_window_of_a_fixed_layout_is_the_subject(film):
    order, frames = [0, 1, 2, 1, 3, 0], film("street", 180, size=(384, 216))
    shots = [film(PLACES[k], 30, x=(n - 10, n + 10)) for n, k in enumerate(order)]
    frames[:, 20:128, 170:362] = np.concatenate(shots)
    summary = vm.summarize(frames)
    assert_array_equal(summary.labels(), np.repeat(order, 30))
    assert summary.poses()[29, 0] - summary.poses()[0, 0] == pytest.approx(
        20, abs=1.5
    )  # still the frame's own


def test_a_video_played_again_and_again_has_the_scenes_of_one_playing(film):
    visits = [film(name, 15, x=(x, x + 8), zoom=zoom) for x, zoom in ((-15, 1), (15, 1.4)) for name in PLACES]
    labels = vm.summarize(np.concatenate(visits * 6)).labels()
    assert_array_equal(labels, np.tile(np.arange(5).repeat(15), 12))


def test_groups_gather_the_scenes_of_one_setting(film):
    tints = np.array([(1, 0.5, 0.3), (0.3, 0.6, 1), (0.4, 1, 0.4)])
    shots = [
        film(name, 10).mean(-1, keepdims=True) * tints[n % 3] for n, name in enumerate(vm.samples.PHOTOS[:12])
    ]
    summary = vm.summarize(np.concatenate(shots).astype(np.uint8))
    (level,) = [level for level in range(summary.n_levels) if len(summary.scenes(level)) == 3]
    assert summary.labels(level)[::10].tolist() == [0, 1, 2] * 4


def test_one_link_that_closes_a_loop_takes_the_drift_out():
    true = [Pose.of(100 * np.cos(turn), 100 * np.sin(turn)) for turn in np.linspace(0, 6, 20)]
    drift = Pose.of(0.3, 0, zoom=1.004, angle=0.3)
    chain = [Link(k, k + 1, true[k].inverse() @ true[k + 1] @ drift, 50) for k in range(19)]
    drifted = {0: true[0]}
    for link in chain:
        drifted[link.second] = drifted[link.first] @ link.pose
    closed = fit_poses(drifted, [*chain, Link(0, 19, true[0].inverse() @ true[19], 50)])
    gaps = [
        abs((poses[0].inverse() @ poses[19]).shift - (true[19].shift - true[0].shift))
        for poses in (drifted, closed)
    ]
    assert gaps[0] > 10 and gaps[1] < 1


def test_tiles_equal_sliding_each_one():
    rng = np.random.default_rng(0)
    first = ndimage.gaussian_filter(rng.normal(size=(3, 24, 48)), (0, 1, 1)).astype(np.float32) * 3
    second = np.roll(first, 1, 2) + rng.normal(size=first.shape).astype(np.float32) * np.linspace(0, 2, 48)
    tiles, padded = (
        compare_tiles(Canvas.of_frame(first), Canvas.of_frame(second), Pose()),
        np.pad(second, [(0,), (2,), (2,)]),
    )
    expected = []
    for y, x in np.ndindex(2, 3):
        tile = np.s_[:, 12 * y : 12 * y + 12, 16 * x : 16 * x + 16]
        products = [
            np.sum(first[tile] * padded[:, down:, across:][tile]) for down, across in np.ndindex(5, 5)
        ]
        expected.append(max(products) / np.linalg.norm(first[tile]) / np.linalg.norm(second[tile]))
    assert_allclose(tiles.correlation, expected, rtol=1e-3)
    assert_allclose([tiles.shared, tiles.reliability], 1, rtol=1e-3)


@pytest.mark.parametrize("threshold", [np.nan, np.inf, "0.3"])
def test_a_threshold_must_be_a_number(threshold):
    with pytest.raises(vm.InputError, match="threshold"):
        vm.Settings(threshold=threshold)


@pytest.mark.parametrize("seed", range(8))
def test_any_edit_gives_a_summary_that_saves_and_loads(film, tmp_path, monkeypatch, seed):
    """Shots, blanks and blends of any length, at any rate, read in short pieces."""
    rng, frames = np.random.default_rng(seed), []
    monkeypatch.setattr(pieces, "PIECE_FRAMES", int(rng.integers(20, 200)))
    for _ in range(rng.integers(1, 7)):
        length, gain = rng.choice([1, 2, 6, 15, 40]), rng.choice([0, 1, 1, 1])
        shot = film(rng.choice(PLACES), length, x=(0, rng.uniform(0, 60)), gain=gain, size=(96, 54))
        mix = np.linspace(0, 1, rng.choice([0, 3, 14]) * bool(frames))[:, None, None, None]
        frames += [*((1 - mix) * (frames or shot)[-1] + mix * shot[0]).astype(np.uint8), *shot]
    summary = vm.summarize(frames, fps=rng.choice([1, 12, 25, 60]))
    summary.save(tmp_path / "s.npz")
    assert_array_equal(vm.load(tmp_path / "s.npz").labels(), summary.labels())
    assert_array_equal(summary.frames["frame"], np.arange(len(frames)))
    assert (summary.labels()[np.std(frames, axis=(1, 2, 3)) > 25] >= 0).all()
    assert all(scene.panorama().std() > 0 for scene in summary.scenes())

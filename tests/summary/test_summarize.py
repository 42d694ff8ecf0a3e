"""Video in, scenes out."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import vidmixlib as vm
from vidmixlib.alignment.poses import Pose
from vidmixlib.pipeline import pieces
from vidmixlib.scenes.clusters import SCENE_EXTENT


@pytest.fixture(scope="module")
def home():
    video = vm.samples.home_video(60, 8, seed=3)
    return video, vm.summarize(video)


def agreement(truth, labels):
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def test_a_home_video_gives_its_scenes_and_shots(home):
    video, summary = home
    assert agreement(video.truth["scene"], summary.labels()) > 0.99 and len(summary.scenes()) == 8
    true_cuts, cuts = (np.flatnonzero(np.diff(rows["shot"])) + 1 for rows in (video.truth, summary.frames))
    hard = (video.truth["scene"][true_cuts] >= 0) & (video.truth["scene"][true_cuts - 1] >= 0)
    assert len(cuts) == len(true_cuts) and np.abs(cuts - true_cuts).max() <= 3
    assert_array_equal(cuts[hard], true_cuts[hard])


def test_the_blur_of_a_swipe_is_neither_a_shot_nor_a_scene():
    video = vm.samples.home_video(90, 15, size=(320, 180))
    summary = vm.summarize(video)
    assert agreement(video.truth["scene"], summary.labels()) > 0.99 and len(summary.scenes()) == 15
    assert summary.frames["shot"][-1] == video.truth["shot"][-1]


def test_poses_are_true_up_to_each_panoramas_axes(home):
    video, summary = home
    for scene in summary.scenes():
        rows = scene.rows[video.truth["scene"][scene.rows] >= 0]
        ours = [Pose.of(*pose) for pose in summary.poses()[rows]]
        true = [Pose.of(*pose) for pose in video.truth[["x", "y", "zoom", "angle"]][rows].tolist()]
        axes = true[len(rows) // 2] @ ours[len(rows) // 2].inverse()
        errors = np.array([t.inverse() @ axes @ o for t, o in zip(true, ours, strict=True)])
        assert np.median(abs(errors[:, 1])) < 0.01 * 640 and np.median(abs(errors[:, 0] - 1)) < 0.012


def test_a_panorama_shows_each_frame_at_its_pose(home):
    video, summary = home
    for level in (0, None, -1):
        for scene in summary.scenes(level)[:4]:
            row, panorama = scene.key_frame, scene.panorama()
            matrix = Pose.of(*summary.poses(level)[row]).matrix() * panorama.shape[1] / scene.size[0]
            matrix[:, 2] -= matrix[:, :2] @ (320, 180)
            there = cv2.warpAffine(panorama, matrix, video.size, flags=cv2.WARP_INVERSE_MAP)
            small = [cv2.resize(p, (64, 36), interpolation=cv2.INTER_AREA) for p in (there, video.rgb(row))]
            assert np.corrcoef(*(p.ravel() for p in small))[0, 1] > 0.9


def test_levels_nest(home):
    _, summary = home
    counts = [len(summary.scenes(level)) for level in range(summary.n_levels)]
    assert counts == sorted(set(counts), reverse=True) and counts[-1] == 1
    for level in range(1, summary.n_levels):
        for scene in summary.scenes(level):
            assert_array_equal(np.sort(np.concatenate([child.rows for child in scene.children])), scene.rows)
            assert all(child.parent is scene for child in scene.children)


def test_two_runs_agree_to_the_last_bit(home):
    video, summary = home
    again = vm.summarize(video)
    assert again.frames.tobytes() == summary.frames.tobytes() and again.panoramas == summary.panoramas


def test_reading_in_pieces_gives_the_same_scenes_and_shots(home, monkeypatch):
    video, summary = home
    monkeypatch.setattr(pieces, "PIECE_FRAMES", 377)
    pieced = vm.summarize(video)
    assert_array_equal(pieced.frames[["frame", "time", "shot"]], summary.frames[["frame", "time", "shot"]])
    assert np.mean(pieced.labels() == summary.labels()) > 0.998


@pytest.mark.parametrize("switch", ["recursion", "zoom_and_roll"])
def test_it_is_the_recursion_that_finds_a_revisit(film, switch):
    frames = np.concatenate([film("temple", 20), film("lab", 20), film("temple", 20, zoom=1.5, angle=6)])
    assert vm.summarize(frames).labels()[::20].tolist() == [0, 1, 0]
    assert vm.summarize(frames, settings=vm.Settings(**{switch: False})).labels()[::20].tolist() == [0, 1, 2]


def test_bars_and_a_stamp_do_not_join_places_that_never_recur(film):
    frames = np.concatenate([film(name, 20, x=(0, 15)) for name in vm.samples.PHOTOS])
    frames[:, :12] = frames[:, -12:] = 0
    frames[:, 70:90, 120:180] = (
        np.random.default_rng(0).integers(2, size=(5, 15, 1)).repeat(4, 0).repeat(4, 1) * 255
    )
    assert_array_equal(vm.summarize(frames).labels(), np.arange(15).repeat(20))


@pytest.mark.parametrize("name", ["wall", "campus"])
def test_a_place_is_not_merged_with_one_that_is_only_alike(film, name):
    """Brickwork and rows of windows match their mirror image, but far worse than they match themselves."""
    visits = film(name, 8), film(name, 8, x=9, zoom=1.1)
    shots = [shot for visit in visits for shot in (visit, film("tulips", 8), visit[:, :, ::-1], 0 * visit)]
    assert vm.summarize(np.concatenate(shots)).labels()[::8].tolist() == [0, 1, 2, -1] * 2


def test_the_bikes_have_their_five_cuts():
    summary = vm.summarize(vm.samples.bikes())
    assert (np.flatnonzero(np.diff(summary.frames["shot"])) + 1).tolist() == [30, 76, 137, 187, 242]


def street(widths, frames):
    """A steady walk along a wall that never repeats."""
    noise = np.random.default_rng(0).uniform(0, 255, (12, 22 * (widths + 1), 3)).astype(np.uint8)
    wall = cv2.resize(noise, (128 * (widths + 1), 72), interpolation=cv2.INTER_CUBIC)
    return [wall[:, left : left + 128] for left in np.linspace(0, 128 * widths, frames).astype(int)]


def test_a_pan_five_frames_wide_is_one_scene_which_finer_levels_split():
    summary = vm.summarize(street(4, 300))
    (scene,) = summary.scenes()
    assert_allclose(scene.size, (5 * 128, 72), rtol=0.08)
    assert len(summary.scenes(0)) > 5


def test_a_long_walk_is_a_series_of_bounded_scenes():
    scenes = vm.summarize(street(40, 2500)).scenes()
    assert 5 <= len(scenes) <= 9 and all(len(scene.visits) == 1 for scene in scenes)
    assert max(scene.size[0] for scene in scenes) < (SCENE_EXTENT.width + 1) * 128


@pytest.mark.parametrize("frames", [1, 2, 3, 40])
@pytest.mark.parametrize("size", [(192, 108), (108, 192), (9, 7), (1, 1), (250, 8)])
def test_one_shot_of_any_length_and_shape_is_one_scene(film, frames, size, tmp_path):
    summary = vm.summarize(film("temple", frames, size=size))
    plain = summary.labels()[0] == -1 and min(size) < 8  # so few pixels may show nothing
    assert summary.labels().tolist() == [-1 if plain else 0] * frames
    summary.save(tmp_path / "s.npz")
    assert len(vm.load(tmp_path / "s.npz").frames) == frames and summary._repr_jpeg_()


def test_a_blank_video_has_no_scenes(tmp_path):
    vm.summarize(np.zeros((30, 36, 64, 3), np.uint8)).save(tmp_path / "s.npz")
    summary = vm.load(tmp_path / "s.npz")
    assert summary.labels().tolist() == [-1] * 30 and summary.scenes() == [] and summary._repr_jpeg_()


def test_grey_and_float_arrays_give_the_same_scenes(film):
    frames = np.concatenate([film(name, 15) for name in ("temple", "lab", "temple")])
    for variant in (
        frames / 255,
        frames[..., 1],
        np.pad(frames, [(0, 0)] * 3 + [(0, 1)], constant_values=255),
    ):
        assert vm.summarize(variant).labels().tolist() == [0] * 15 + [1] * 15 + [0] * 15


def test_a_range_a_crop_and_a_shortest_shot(film):
    lengths = [25, 5, 25, 20]
    left = np.concatenate(
        [film(*shot) for shot in zip(("temple", "lab", "park", "temple"), lengths, strict=True)]
    )
    frames = np.concatenate([left, film("coffee", 75)], axis=2)
    summary = vm.summarize(frames, start=0.4, end=2.8, crop=(0, 0, 192, 108), min_shot_length=0.5)
    assert_array_equal(summary.frames["frame"], np.arange(10, 70))
    assert_array_equal(summary.frames["shot"], np.repeat([0, 1, 1, 2], lengths)[10:70])
    assert_array_equal(summary.labels(), np.repeat([0, 1, 2, 0], lengths)[10:70])


@pytest.mark.parametrize("level", [99, 0.5, "coarse"])
def test_a_level_that_is_not_there_is_refused(home, level):
    with pytest.raises(vm.InputError, match="level must be"):
        home[1].labels(level)

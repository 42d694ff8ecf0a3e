"""Sampling from the scene model."""

import numpy as np
import pytest

from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.errors import InputError
from vidmixlib.scenes.generative import SceneModel, window

IMAGE = np.random.default_rng(0).normal(size=(3, 9, 13)).astype(np.float32)


def ruler(height, width):
    """An image whose channels are 1 and each pixel's own x and y, measured from the centre."""
    y, x = np.indices((height, width)) - np.array([height - 1, width - 1])[:, None, None] / 2
    return np.array([np.ones_like(x), x, y])


def test_a_shifted_window_is_a_slice():
    np.testing.assert_array_equal(window(IMAGE, Pose.of(x=2, y=-1), (5, 7)), IMAGE[:, 1:6, 5:12])


def test_a_positive_angle_turns_the_picture_anticlockwise():
    np.testing.assert_allclose(
        window(IMAGE, Pose.of(angle=90), (13, 9)), np.rot90(IMAGE, 1, (1, 2)), atol=1e-5
    )


def test_zoom_two_magnifies():
    np.testing.assert_allclose(window(IMAGE, Pose.of(zoom=2), (9, 13))[:, ::2, ::2], IMAGE[:, 2:7, 3:10])


def test_every_frame_lies_inside_its_scene_at_the_pose_reported():
    means = [ruler(30, 41), ruler(25, 26)]
    variances = [np.zeros(mean.shape[1:]) for mean in means]
    model = SceneModel([1, 1], means, variances, (8, 11), zooms=(0.7, 1, 1.6), angles=(-20, 0, 35))
    _, x, y = ruler(8, 11)
    draws = model.sample(150, 0)
    for frame, _, pose in draws:
        np.testing.assert_allclose(frame[0], 1, atol=1e-5)
        np.testing.assert_allclose(frame[1] + 1j * frame[2], pose(x + 1j * y), atol=1e-3)
    assert len({pose.scale for *_, pose in draws}) == 9


def test_scenes_follow_their_weights_and_shifts_are_uniform():
    model = SceneModel([1, 3], [np.zeros((1, 3, 6))] * 2, [np.ones((3, 6))] * 2, (2, 4))
    draws = model.sample(1800, 0)
    assert np.mean([draw.scene for draw in draws]) == pytest.approx(0.75, abs=0.03)
    firsts = [draw.pose(-centre((2, 4))) + centre((3, 6)) for draw in draws]
    places, counts = np.unique(firsts, return_counts=True)
    assert set(places) == {complex(x, y) for x in range(3) for y in range(2)}
    np.testing.assert_allclose(counts, 300, rtol=0.2)


def test_frames_have_the_mean_and_variance_of_their_pixels():
    variance = np.random.default_rng(1).uniform(0.1, 2, (9, 13))
    frames = np.array([draw.frame for draw in SceneModel([1], [IMAGE], [variance], (9, 13)).sample(1000, 0)])
    np.testing.assert_allclose(frames.mean(0), IMAGE, atol=0.2)
    np.testing.assert_allclose(frames.var(0).mean(0), variance, rtol=0.12)


def test_a_seed_repeats():
    model = SceneModel([1], [IMAGE], [np.ones((9, 13))], (4, 4))
    first, again, other = (model.sample(1, seed)[0].frame for seed in (5, 5, 6))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_window_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match="does not fit in scene 0 at zoom 0.5"):
        SceneModel([1], [IMAGE], [np.ones((9, 13))], (6, 6), zooms=[0.5]).sample(1)

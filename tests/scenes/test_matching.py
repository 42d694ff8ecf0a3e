"""Refining a pose, searching for one, and weighing the evidence for it."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import uniform_filter

from vidmixlib import samples
from vidmixlib.alignment import fft
from vidmixlib.alignment.poses import Pose
from vidmixlib.frames.features import local_contrast, to_ycc
from vidmixlib.scenes import matching
from vidmixlib.scenes.canvas import Canvas
from vidmixlib.scenes.evidence import naming_cost
from vidmixlib.scenes.matching import Searchable, match
from vidmixlib.scenes.refinement import refine


@pytest.fixture(scope="module")
def seen(film):
    """A frame's statistics. Shifts are in model pixels, a third of `film`'s."""

    def seen(name, x=0, y=0, **others):
        small = cv2.resize(film(name, x=3 * x, y=3 * y, **others)[0], (64, 36), interpolation=cv2.INTER_AREA)
        return Canvas.of_frame(local_contrast(to_ycc(small), np.ones((36, 64), np.float32))[0])

    return seen


def assert_close(found, x, y, zoom, angle):
    """Features differ between zooms, so the error allowed grows with the zoom."""
    slack = 1 + 2 * abs(np.log(zoom))
    assert abs(found.shift - complex(x, y)) < 0.3 * slack
    assert found.zoom == pytest.approx(zoom, rel=0.02 * slack) and found.angle == pytest.approx(
        angle, abs=0.7
    )


@pytest.mark.parametrize("seed", range(5))
def test_refinement_finds_a_nearby_pose(seen, seed):
    x, y, stretch, angle = np.random.default_rng(seed).uniform(-1, 1, 4) * [1.2, 1.2, 0.04, 2]
    moved = seen("temple", x, y, zoom=1 + stretch, angle=angle)
    assert_close(refine(seen("temple"), moved, Pose()).pose, x, y, 1 + stretch, angle)


def test_a_passer_by_does_not_pull_the_pose(seen):
    here, there, person = seen("temple"), seen("temple", 1, 0), seen("cat")
    here.sums[:, :, 20:38], there.sums[:, :, 21:39] = person.sums[:, :, 20:38], person.sums[:, :, 20:38]
    assert_close(refine(here, there, Pose(1, 0.5)).pose, 1, 0, 1, 0)


def test_the_score_is_the_robust_log_likelihood_ratio(seen):
    canvas, frame = seen("lab"), seen("lab", zoom=1.05)
    canvas.add(seen("lab", gain=0.6, angle=1), Pose())
    (mean, variance), x = canvas.gaussian(), frame.sums[1:-1]
    ratios = (x**2 - (x - mean) ** 2 / variance - np.log(variance)).sum(0) / 2
    chequerboard = np.indices((34, 62)).sum(0) % 2 == 1
    expected = np.maximum(ratios, np.log(0.1))[1:-1, 1:-1][chequerboard].mean() / 3
    assert refine(canvas, frame, Pose(), iterations=0).score == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "pose", [(20, -6, 1, 0), (-5, 3, 1.45, 0), (4, 4, 0.7, 5), (-12, 0, 1.2, -8), (0, 0, 1.7, 3)]
)
@pytest.mark.parametrize("name", ["temple", "lab", "street"])
def test_a_place_is_found_again_at_another_shift_zoom_roll_and_exposure(seen, name, pose):
    x, y, zoom, angle = pose
    found = match(Searchable(seen(name)), Searchable(seen(name, x, y, zoom=zoom, angle=angle, gain=0.7)))
    assert found.nats > 2 * naming_cost(100)
    assert_close(found.pose, *pose)


def test_no_two_photographs_match(seen):
    places = [Searchable(seen(name)) for name in samples.PHOTOS]
    assert max(match(*pair).nats for pair in combinations(places, 2)) < naming_cost(15)


def test_the_search_equals_sliding_one_image_over_the_other():
    rng = np.random.default_rng(0)
    still, moving = rng.normal(size=(3, 8, 12)), rng.normal(size=(2, 3, 8, 12))
    scores = fft.inverse(
        matching._products(fft.forward(still, (8, 12)), fft.forward(moving, (8, 12))), (8, 12)
    )
    for turn, row, column in np.ndindex(scores.shape):
        expected = np.sum(still * np.roll(moving[turn], (row, column), (1, 2)))
        assert scores[turn, row, column] == pytest.approx(expected, abs=1e-3)


def test_whitening_equals_its_formula():
    spectra = fft.forward(np.random.default_rng(0).normal(size=(2, 3, 8, 12)).cumsum(-1), (8, 12))
    smooth = uniform_filter((abs(spectra) ** 2).sum(1), (1, 5, 5), mode=("wrap", "wrap", "mirror"))
    expected = spectra / np.sqrt(smooth / smooth.mean((1, 2), keepdims=True) + 1)[:, None]
    assert_allclose(matching._flatten(spectra), expected, rtol=1e-4, atol=1e-4)

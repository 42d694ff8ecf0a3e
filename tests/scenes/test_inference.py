"""Inference by FFT, against plain enumeration."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from vidmixlib.alignment.poses import Pose
from vidmixlib.errors import InputError
from vidmixlib.scenes.canvas import PRIOR_FRAMES, VARIANCE_FLOOR, Canvas
from vidmixlib.scenes.generative import SceneModel
from vidmixlib.scenes.inference import Shifts, em_step, score_shifts, spread


def random_canvas(rng, channels, shape):
    """With a different count and variance at each pixel, and some pixels unseen."""
    canvas = Canvas.of_gaussian(rng.normal(size=(channels, *shape)), rng.uniform(0.05, 1, shape))
    return Canvas(
        canvas.sums * rng.integers(0, 6, shape).astype(np.float32), complex(*rng.integers(-9, 9, 2))
    )


def enumerate_shifts(canvas, patch, pixel_score):
    """Sum `pixel_score(y, x, mean, variance)` over the patch's pixels that land on the canvas."""
    mean, variance = canvas.gaussian()
    scores = np.zeros(np.add(canvas.shape, patch.shape) - 1)
    for (row, column), (y, x) in ((s, p) for s in np.ndindex(scores.shape) for p in np.ndindex(patch.shape)):
        v, u = row + y + 1 - patch.shape[0], column + x + 1 - patch.shape[1]
        if 0 <= v < canvas.shape[0] and 0 <= u < canvas.shape[1]:
            scores[row, column] += pixel_score(y, x, mean[:, v, u].astype(float), float(variance[v, u]))
    return scores


def log_ratio(values, mean, variance):
    return -0.5 * ((values - mean) ** 2 / variance + np.log(variance) - values**2)


def test_the_twin_is_a_difference_of_gaussian_log_densities():
    assert log_ratio(0.3, -1, 0.25) == pytest.approx(norm.logpdf(0.3, -1, 0.5) - norm.logpdf(0.3))


@pytest.mark.parametrize("seed", range(8))
def test_a_frame_scores_as_by_enumeration_at_every_shift(seed):
    rng = np.random.default_rng(seed)
    channels, shape = rng.integers(1, 4), rng.integers(1, 7, 2)
    canvas = random_canvas(rng, channels, rng.integers(1, 10, 2))
    frame, visible = rng.normal(size=(channels, *shape)), rng.random(shape) < 0.8
    patch = Canvas.of_frame(frame, visible)
    expected = enumerate_shifts(
        canvas, patch, lambda y, x, *gaussian: visible[y, x] * log_ratio(frame[:, y, x], *gaussian).sum()
    )
    np.testing.assert_allclose(score_shifts(canvas, patch).log_ratio, expected, atol=1e-3)


def test_a_cluster_scores_the_mean_log_ratio_of_its_virtual_frames():
    """Eq. 8. Two points a standard deviation either side of the mean integrate a quadratic exactly."""
    rng = np.random.default_rng(0)
    canvas, mean, variance = random_canvas(rng, 3, (6, 8)), rng.normal(size=(3, 4, 5)), rng.random((4, 5))
    patch, points = Canvas.of_gaussian(mean, variance), [mean + sign * variance**0.5 for sign in (-1, 1)]
    expected = enumerate_shifts(
        canvas, patch, lambda y, x, *gaussian: sum(log_ratio(p[:, y, x], *gaussian).sum() / 2 for p in points)
    )
    np.testing.assert_allclose(score_shifts(canvas, patch).log_ratio, expected, atol=1e-3)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 7), (6, 11)])
def test_the_best_shift_is_the_pose_of_a_crop(top, left, inside):
    image = np.random.default_rng(0).normal(size=(3, 12, 19))
    canvas = Canvas(Canvas.of_gaussian(image, 0.1, 20).sums, 5 - 2j)
    patch = Canvas.of_frame(image[:, top : top + 6, left : left + 8])
    pose = score_shifts(canvas, patch, inside).best()
    assert pose(patch.origin) == canvas.origin + complex(left, top)


def test_a_patch_too_large_to_lie_inside_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        score_shifts(Canvas.of_frame(np.ones((1, 4, 9))), Canvas.of_frame(np.ones((1, 5, 3))), inside=True)


def test_posterior_and_marginal_survive_huge_log_ratios():
    shifts = Shifts(np.array([[9000, 9001], [-9000, 8999]], np.float32), 0)
    np.testing.assert_allclose(shifts.posterior(), softmax(shifts.log_ratio.astype(float)), atol=1e-12)
    assert shifts.log_marginal() == pytest.approx(logsumexp(shifts.log_ratio.astype(float), b=0.25))


def test_spreading_under_one_spike_is_adding_at_that_shift():
    patch = random_canvas(np.random.default_rng(0), 3, (4, 6))
    shifts = Shifts(np.zeros((5, 7), np.float32), -3 + 2j)
    shifts.log_ratio[3, 1] = 100
    result = spread(patch, shifts)
    expected = Canvas(np.zeros_like(result.sums), result.origin)
    expected.add(patch, Pose(1, -2 + 5j))
    np.testing.assert_allclose(result.sums, expected.sums, atol=1e-4)


def test_an_iteration_equals_enumeration_over_classes_and_shifts():
    """Eq. 16, 19 and 20, on frames so small that the posterior is spread widely."""
    rng = np.random.default_rng(1)
    classes, weights = [random_canvas(rng, 1, shape) for shape in [(4, 5), (3, 7)]], [0.3, 0.7]
    frames, gaussians = rng.normal(size=(5, 1, 2, 3)), [canvas.gaussian() for canvas in classes]
    places = [
        (c, np.s_[..., y : y + 2, x : x + 3], weights[c] / ((canvas.shape[0] - 1) * (canvas.shape[1] - 2)))
        for c, canvas in enumerate(classes)
        for y, x in np.ndindex(canvas.shape[0] - 1, canvas.shape[1] - 2)
    ]

    def noisy_log_ratio(values, noise, mean, variance):
        return sum(log_ratio(values + sign * noise**0.5, mean, variance).sum() / 2 for sign in (-1, 1))

    totals, shares = [np.zeros(canvas.sums.shape) for canvas in classes], np.zeros((5, 2))
    objective = PRIOR_FRAMES * sum(noisy_log_ratio(0, 1, *gaussian) for gaussian in gaussians)
    for frame, share in zip(frames, shares, strict=True):
        log_joint = [
            np.log(prior) + noisy_log_ratio(frame, VARIANCE_FLOOR, *(part[box] for part in gaussians[c]))
            for c, box, prior in places
        ]
        objective += logsumexp(log_joint)
        for (c, box, _), q in zip(places, softmax(log_joint), strict=True):
            totals[c][box] += q * np.concatenate([frame**0, frame, frame**2])
            share[c] += q

    step = em_step(classes, weights, [Canvas.of_frame(frame) for frame in frames])
    assert 0.05 < shares[:, 0].mean() < 0.95
    assert step.objective == pytest.approx(objective, abs=1e-3)
    np.testing.assert_allclose(step.responsibilities, shares, atol=1e-4)
    np.testing.assert_allclose(step.weights, shares.mean(0), atol=1e-4)
    for found, before, expected in zip(step.classes, classes, totals, strict=True):
        assert found.origin == before.origin
        np.testing.assert_allclose(found.sums, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_em_never_lowers_its_objective(seed):
    rng = np.random.default_rng(seed)
    model = SceneModel([1, 2], rng.normal(size=(2, 2, 5, 8)), rng.uniform(0.01, 0.5, (2, 5, 8)), (3, 4))
    frames = [Canvas.of_frame(draw.frame) for draw in model.sample(12, rng)]
    classes, weights, objectives = [random_canvas(rng, 2, (5, 8)) for _ in range(2)], [0.5, 0.5], []
    for _ in range(15):
        classes, weights, _, objective = em_step(classes, weights, frames)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-3
    assert objectives[-1] > objectives[0] + 10


def test_a_class_of_no_weight_stays_empty():
    rng = np.random.default_rng(0)
    frame = Canvas.of_frame(rng.normal(size=(1, 3, 3)))
    step = em_step([frame, random_canvas(rng, 1, (4, 4))], [0, 1], [frame])
    np.testing.assert_allclose(step.weights, [0, 1], atol=1e-12)


def test_em_recovers_weights_means_and_variances_from_a_rough_start():
    rng = np.random.default_rng(0)
    means, variance = (
        rng.normal(size=(2, 3, 10, 16)),
        np.where(np.arange(16) < 8, 0.1, 0.6) * np.ones((10, 1)),
    )
    draws = SceneModel([0.3, 0.7], means, [variance] * 2, (8, 12)).sample(200, rng)
    frames, scenes = [Canvas.of_frame(draw.frame) for draw in draws], [draw.scene for draw in draws]
    classes, weights = [Canvas.of_frame(mean + rng.normal(size=mean.shape)) for mean in means], [0.5, 0.5]
    for _ in range(3):
        classes, weights, responsibilities, _ = em_step(classes, weights, frames)
    assert responsibilities.argmax(1).tolist() == scenes
    assert weights[1] == pytest.approx(np.mean(scenes), abs=1e-3)
    for canvas, true_mean in zip(classes, means, strict=True):
        (mean, found), seen = canvas.gaussian(1e-6), canvas.count > 30
        assert np.abs(mean - true_mean)[:, seen].mean() < 0.08
        for level in (0.1, 0.6):
            assert found[seen & (variance == level)].mean() - VARIANCE_FLOOR == pytest.approx(level, rel=0.1)

"""The tracker's compiled loops, each against a slow and obvious twin."""

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import vidmixlib as vm
from vidmixlib.tracking import beliefs, boxes
from vidmixlib.tracking.assignment import best_pairs
from vidmixlib.tracking.blobs import AREA, COMPACTNESS, find_blobs, paint
from vidmixlib.tracking.shapes import ShapeLearner
from vidmixlib.tracking.smoothing import smoothed

seeds = pytest.mark.parametrize("seed", range(5))
HABITS = beliefs.Habits(0.1, np.full(boxes.OCTAVES, -10.0))


@seeds
def test_blobs_are_the_connected_components(seed):
    rng = np.random.default_rng(seed)
    mask, rgb = (
        (rng.random((40, 60)) < 0.3 + 0.04 * seed).view(np.uint8),
        rng.integers(256, size=(40, 60, 3), dtype=np.uint8),
    )
    blobs, (_, labels, stats, _) = find_blobs(mask, rgb), cv2.connectedComponentsWithStats(mask)
    want = [(x, y, x + w, y + h, area) for x, y, w, h, area in stats[1:].tolist() if area >= 6]
    assert sorted(map(tuple, blobs.table[:, : AREA + 1])) == sorted(want)
    y, x = np.nonzero(labels == 1 + stats[1:, 4].argmax())
    ellipse = 4 * np.pi * np.sqrt(np.linalg.det(np.cov(x, y, bias=True) + np.eye(2) / 12))
    assert blobs.table[0, COMPACTNESS] == pytest.approx(len(x) / ellipse)
    np.testing.assert_array_equal(blobs.colours[:, 2:], rgb[blobs.colours[:, 1], blobs.colours[:, 0]])
    paint(blobs.runs, 10.0, 5.0, 2.5, 1.5, canvas := np.zeros((20, 16)))
    kept = ((stats[labels, 4] >= 6) & (labels > 0))[5:35, 10:50].repeat(2, 0).repeat(2, 1)
    np.testing.assert_allclose(canvas, kept.reshape(20, 3, 16, 5).mean((1, 3)), atol=1e-9)


def test_the_pairing_gains_what_scipy_s_does():
    rng = np.random.default_rng(0)
    for _ in range(300):
        gains = rng.normal(rng.normal(), 2, rng.integers(0, 9, 2)).round(rng.integers(2))
        chosen, clipped = best_pairs(gains), gains.clip(0)
        rows = np.flatnonzero(chosen >= 0)
        assert len(set(chosen[rows])) == len(rows)
        assert gains[rows, chosen[rows]].sum() == pytest.approx(
            clipped[linear_sum_assignment(-clipped)].sum()
        )


@seeds
def test_smoothing_is_a_weighted_line_through_each_neighbourhood(seed):
    rng = np.random.default_rng(seed)
    times, values, weights = 500 + np.arange(30) / 10, rng.normal(size=(30, 2)), rng.uniform(0.1, 1, 30)
    found = smoothed(times, values, 0.25, weights)
    for i, time in enumerate(times):
        near = weights * np.exp(-0.5 * ((times - time) / 0.25) ** 2) * (abs(times - time) < 0.75)
        np.testing.assert_allclose(found[i], np.polyfit(times - time, values, 1, w=near**0.5)[1], atol=1e-3)


def belief_from(table):
    belief = np.zeros(beliefs.BELIEF_COLUMNS)
    for box in table:
        beliefs.advance(belief.copy(), box, HABITS, belief)
    return belief


def box_of(rgb, x=0.0, frame=0):
    y_, x_ = np.indices(rgb.shape[:2]).reshape(2, -1)
    pixels = np.column_stack([x_ + 100 + x, y_ + 100, rgb.reshape(-1, 3)]).astype(np.int16)
    return boxes.describe(
        np.array([[100 + x, 100, 124 + x, 124, 1.0]]), pixels, frame, frame / 10, (640, 480)
    )[0]


@seeds
def test_a_belief_is_the_textbook_kalman_filter(seed):
    rng = np.random.default_rng(seed)
    frames = np.cumsum(rng.integers(1, 4, 12))
    table = [box_of(np.zeros((24, 24, 3)), 2.0 * frame + rng.normal(), frame) for frame in frames]
    noise, swerve, speed = (24**2 * value[0] for value in (HABITS.tremble, HABITS.swerve, HABITS.speed))
    mean, covariance = np.array([table[0][boxes.X], 0]), np.diag([noise, speed])
    for box, t in zip(table[1:], np.diff(frames) / 10, strict=True):
        step = np.array([[1, t], [0, 1]])
        mean = step @ mean
        covariance = step @ covariance @ step.T + swerve * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        gain = covariance[0] / (covariance[0, 0] + noise)
        mean, covariance = mean + gain * (box[boxes.X] - mean[0]), covariance - np.outer(gain, covariance[0])
    np.testing.assert_allclose(belief_from(table)[[beliefs.PLACE, beliefs.VELOCITY]], mean)


def test_the_divergence_of_colours_is_the_library_s_kl():
    pair = [box_of(np.full((24, 24, 3), colour)) for colour in ((200, 40, 30), (90, 90, 140))]
    means = [box[boxes.COLOURS + 1 : boxes.COLOURS + 4] / box[boxes.COLOURS] for box in pair]
    floor = np.diag([beliefs._LUMA_FLOOR, beliefs._CHROMA_FLOOR, beliefs._CHROMA_FLOOR])
    p, q = (vm.Mixture([1], [mean], [floor]) for mean in means)
    want = np.log(0.1 + vm.kl_divergence(p, q) + vm.kl_divergence(q, p))
    assert beliefs.colour_divergence(*(belief_from([box]) for box in pair)) == pytest.approx(want, abs=1e-3)


@pytest.mark.parametrize("slope", [0, 0.3])
def test_sizes_and_perspective_are_recovered(slope):
    rng, learner = np.random.default_rng(0), ShapeLearner((320, 240))
    for t in range(300):
        mask, foot = np.zeros((240, 320), np.uint8), int(rng.integers(100, 230))
        height = (40 + slope * (foot - 150)) * rng.normal(1, 0.03)
        cv2.rectangle(
            mask,
            (int(rng.integers(10, 250)), foot - round(height), round(height / 2), round(height)),
            255,
            -1,
        )
        learner.see(find_blobs(mask, np.dstack([mask] * 3)), t)
    shapes = learner.shapes()
    for foot in (110, 220):
        found = shapes.sizes * (1 + shapes.tilt * (foot - shapes.level))
        np.testing.assert_allclose(found, (40 + slope * (foot - 150)) * np.array([[0.5, 1]]), rtol=0.06)


def test_a_car_seen_aslant_among_people_is_a_kind_and_not_a_crowd():
    learner = ShapeLearner((320, 240))
    for t in range(100):
        mask, x = np.zeros((240, 320), np.uint8), 10 + 70 * (t % 3)
        for k in range(4):
            cv2.ellipse(mask, (x + 30 * k, 220 if k % 2 else 40), (7, 15), 0, 0, 360, 255, cv2.FILLED)
        cv2.fillPoly(mask, [np.array([(x, 150), (x + 45, 110), (x + 70, 135), (x + 25, 175)])], 255)
        learner.see(find_blobs(mask, np.dstack([mask] * 3)), t)
    np.testing.assert_allclose(sorted(learner.shapes().sizes[:, 1]), (31, 66), atol=2)

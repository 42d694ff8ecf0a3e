"""The moving camera's fast parts, each against a slow twin or a known answer."""

from itertools import product

import numpy as np
import pytest

from vidmixlib.foreground.moving.barrier import barrier
from vidmixlib.foreground.moving.flow import Link, Picture, camera_flow, cells, supported
from vidmixlib.foreground.moving.pooling import Neighbours, carry, fading_means, mean_of_both

SEEDS = range(3)


def least_range(motion, y, x):
    """By trying every path to the edge."""
    height, width = motion.shape

    def search(path):
        i, j = path[-1]
        if i in (0, height - 1) or j in (0, width - 1):
            values = np.array([motion[cell] for cell in path])
            return np.hypot(np.ptp(values.real), np.ptp(values.imag))
        steps = [(i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)]
        return min((search([*path, step]) for step in steps if step not in path), default=np.inf)

    return search([(y, x)])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_barrier_is_that_of_a_real_path_and_nearly_the_least(seed):
    motion = (np.random.default_rng(seed).normal(size=(5, 5, 2)) @ (1, 1j)).astype(np.complex64)
    least = np.reshape([least_range(motion, y, x) for y, x in np.ndindex(5, 5)], (5, 5))
    assert (barrier(motion) >= least - 1e-5).all() and barrier(motion).sum() < 1.05 * least.sum()


def test_an_island_has_a_barrier_and_a_near_wall_has_none():
    motion = np.zeros((20, 30), np.complex64)
    motion[5:10, 15:20], motion[:, :8] = 3 + 4j, 9
    assert np.array_equal(barrier(motion), 5 * (motion == 3 + 4j))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_edge_aware_mean_is_a_sum_over_paths(seed):
    rng = np.random.default_rng(seed)
    neighbours = Neighbours.of(rng.uniform(0, 30, (4, 5, 3)).astype(np.float32))
    values, weights = rng.random((4, 5), np.float32), np.zeros((4, 5, 4, 5))
    for y, x, i, j in product(range(4), range(5), repeat=2):
        along_row = neighbours.across[i, min(x, j) : max(x, j)].prod()
        weights[y, x, i, j] = along_row * neighbours.down[min(y, i) : max(y, i), x].prod()
    mean = weights.reshape(20, 20) / weights.sum((2, 3)).reshape(20, 1)
    assert np.allclose(neighbours.mean(values).ravel(), mean @ mean @ values.ravel(), atol=1e-5)


def test_pooling_in_time_follows_the_flow():
    values = list(np.random.default_rng(0).random((4, 3, 12), np.float32))
    ones = np.ones((3, 12), np.float32)
    back, forth = (Link(ones * np.complex64(step), None, None, None, ones / 2, None, 0) for step in (-1, 1))
    past, future = carry(values, [back] * 4, 0.8, None), carry(values[::-1], [forth] * 4, 0.8, None)[::-1]
    for now in range(4):
        path, weights = [values[t][1, 5 + t - now] for t in range(4)], 0.4 ** abs(np.arange(4) - now)
        pooled = mean_of_both(values[now], past[now], future[now])[1, 5]
        assert pooled == pytest.approx(np.average(path, weights=weights), abs=1e-5)


def test_a_table_is_pooled_alike_in_pieces_and_whole():
    rows = np.random.default_rng(0).random((9, 2), np.float32)
    whole = [np.average(rows, 0, 0.7 ** abs(np.arange(9) - now)) for now in range(9)]
    _, sums = fading_means(rows[:5], 2, 0.7, None)
    _, sums = fading_means(rows[2:6], 2, 0.7, sums)
    assert np.allclose(fading_means(rows[4:], 5, 0.7, sums)[0], whole[4:], atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_camera_is_found_behind_a_subject_that_fills_half_of_the_frame(seed):
    rng, points = np.random.default_rng(seed), cells((60, 90)) / 90
    a, b, c = rng.normal(size=(3, 2)) @ (1, 1j)
    camera = 3 * a + b * points + 0.3 * c * points.real**2
    flow = camera + rng.normal(0, 0.03, (60, 90, 2)) @ (1, 1j)
    flow[9:51, 12:78] = 0
    assert abs(camera_flow(flow.astype(np.complex64)) - camera).max() < 0.1


def test_stripes_show_only_the_motion_across_them():
    stripes = np.zeros((40, 40, 3), np.uint8)
    stripes[:, np.arange(40) % 12 < 6] = 200
    shown = supported(np.full((20, 20), 1 + 1j, np.complex64), Picture.of(stripes))
    assert np.allclose(shown, 1, atol=0.01)

"""The compiled warp, against SciPy's interpolation."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from vidmixlib.alignment.poses import Pose
from vidmixlib.alignment.warps import add_warped


@pytest.mark.parametrize("seed", range(20))
def test_add_warped_is_bilinear_inside_and_leaves_the_rest_alone(seed):
    rng = np.random.default_rng(seed)
    source, target = (rng.normal(size=(2, *rng.integers(6, 20, 2))).astype(np.float32) for _ in range(2))
    pose = Pose.of(*rng.uniform([0, 0, 0.5, -180], [6, 6, 3, 180])) @ Pose(1, -3 - 3j)
    y, x = np.indices(target.shape[1:])
    points = pose(x + 1j * y)
    warped = np.array([map_coordinates(plane, [points.imag, points.real], order=1) for plane in source])
    expected = target + 0.7 * warped
    add_warped(target, source, *pose, 0.7)
    assert warped.any()
    np.testing.assert_allclose(target, expected, atol=1e-4)


@pytest.mark.parametrize("error", [0, 1e-7, -1e-7])
@pytest.mark.parametrize("shape", [(1, 1), (3, 4)])
def test_a_whole_shift_keeps_the_edge_pixels_despite_rounding(shape, error):
    source, target = np.ones((1, *shape), np.float32), np.zeros((1, 7, 9), np.float32)
    add_warped(target, source, 1 + 0j, complex(-2 + error, -1 + error), 1.0)
    assert target.sum() == pytest.approx(source.size)
    np.testing.assert_allclose(target[:, 1 : 1 + shape[0], 2 : 2 + shape[1]], 1)


@pytest.mark.parametrize("shift", [1e6, -1e6j, -40 - 40j])
def test_a_source_that_misses_changes_nothing(shift):
    target = np.zeros((1, 5, 5), np.float32)
    add_warped(target, np.ones_like(target), 1 + 0j, complex(shift), 1.0)
    assert not target.any()

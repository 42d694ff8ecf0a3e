"""Poses as complex numbers, against matrices."""

import numpy as np
import pytest

from vidmixlib.alignment.poses import Pose, bounds, centre, corners


def square(pose):
    return np.vstack([pose.matrix(), [0, 0, 1]])


@pytest.mark.parametrize("seed", range(5))
def test_applying_composing_and_inverting_agree_with_matrices(seed):
    rng = np.random.default_rng(seed)
    outer, inner = (Pose.of(*rng.uniform([-9, -9, 0.3, -180], [9, 9, 3, 180])) for _ in range(2))
    x, y = rng.normal(size=(2, 7))
    moved = outer(x + 1j * y)
    np.testing.assert_allclose([moved.real, moved.imag], outer.matrix() @ [x, y, np.ones(7)])
    np.testing.assert_allclose(square(outer @ inner), square(outer) @ square(inner), atol=1e-12)
    np.testing.assert_allclose(square(outer.inverse()), np.linalg.inv(square(outer)), atol=1e-12)


def test_a_pose_gives_back_what_it_was_made_of():
    pose = Pose.of(x=3, y=-4, zoom=2, angle=-30)
    assert (pose(0), pose.zoom, pose.angle) == pytest.approx((3 - 4j, 2, -30))


def test_centre_corners_and_bounds():
    assert centre((3, 4, 7)) == 3 + 1.5j
    assert corners(6, 2).tolist() == [-3 - 1j, 3 - 1j, 3 + 1j, -3 + 1j]
    assert bounds(Pose.of(x=10, angle=90)(corners(6, 2))) == pytest.approx((9 - 3j, 11 + 3j))

"""The robust aligner, on dense landmarks as scenes use it and on sparse ones as steadying does."""

import cv2
import numpy as np
import pytest

from vidmixlib.alignment.aligner import TILE, Landmarks, align
from vidmixlib.alignment.poses import Pose, centre, corners


def sums(picture):
    return np.stack([np.ones_like(picture), picture]).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sparse", [False, True])
def test_a_pose_is_recovered_past_a_passer_by_and_a_change_of_light(seed, sparse):
    rng = np.random.default_rng(seed)
    world = 7 * cv2.GaussianBlur(rng.normal(size=(90, 120)), (0, 0), 2)
    truth = Pose.of(*rng.uniform(-1, 1, 2) + (60, 45), rng.uniform(0.99, 1.01), rng.uniform(-1, 1))
    matrix = (truth @ Pose(1, -centre((60, 84)))).matrix()
    patch = cv2.warpAffine(world, matrix, (84, 60), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    patch[10:40, 10:35] = world[:30, :25]
    landmarks = Landmarks.sparse(sums(patch)[1], 40) if sparse else Landmarks.of(sums(patch), 1)
    target = sums(0.8 * world + 9 * sparse)
    found = align(target, landmarks, Pose(1, 60 + 45j), 10)
    assert abs(found.pose(corners(84, 60)) - truth(corners(84, 60))).max() < 0.2


def test_the_misfit_is_the_mean_share_of_a_tile_that_correlation_leaves_unexplained():
    patch, noise = np.random.default_rng(0).normal(0, 5, (2, 30, 42))
    landmarks = Landmarks.sparse(sums(patch)[1], 99)
    found = align(sums(patch + noise + 3), landmarks, Pose(1, centre(patch.shape)), 0)
    tiles, shares = landmarks.pixels // TILE, []
    for tile in np.unique(tiles, axis=0):
        own = tuple(landmarks.pixels[(tiles == tile).all(1)].T)
        if len(own[0]) == TILE**2 // 2:
            shares.append(1 - np.corrcoef(patch[own], (patch + noise)[own])[0, 1] ** 2)
    assert found.misfit == pytest.approx(np.mean(shares), abs=0.005)
    np.testing.assert_allclose(found.found[:, 1], (patch + noise + 3)[tuple(landmarks.pixels.T)], atol=1e-4)

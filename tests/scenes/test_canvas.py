import numpy as np
import pytest
from numpy.testing import assert_allclose

from vidmixlib.alignment.poses import Pose
from vidmixlib.scenes.canvas import PRIOR_FRAMES, VARIANCE_FLOOR, Canvas
from vidmixlib.scenes.views import Packed


def learnt(frames, shifts):
    canvas = Canvas.of_frame(frames[0]).warped(Pose(1, shifts[0]))
    for frame, shift in zip(frames[1:], shifts[1:], strict=True):
        canvas.add(Canvas.of_frame(frame), Pose(1, shift))
    return canvas


@pytest.fixture(params=range(3))
def footage(request):
    rng = np.random.default_rng(request.param)
    return rng.normal(size=(8, 3, 5, 7)).astype(np.float32), rng.integers(-4, 5, (8, 2)) @ [1, 1j]


def test_the_gaussian_is_that_of_the_pixels_seen_and_the_prior(footage):
    canvas = learnt(*footage)
    mean, variance = canvas.gaussian()
    for y, x in np.ndindex(canvas.shape):
        places = canvas.origin + complex(x, y) - footage[1] + (3 + 2j)
        seen = [
            frame[:, round(z.imag), round(z.real)]
            for frame, z in zip(footage[0], places, strict=True)
            if 0 <= z.real < 7 and 0 <= z.imag < 5
        ]
        values, weight = np.reshape(seen, (-1, 3)), len(seen) + PRIOR_FRAMES
        expected = values.sum(0) / weight
        spread = np.mean(((values**2).sum(0) + PRIOR_FRAMES) / weight - expected**2)
        assert_allclose(mean[:, y, x], expected, atol=1e-5)
        assert variance[y, x] == pytest.approx(spread + VARIANCE_FLOOR * len(seen) / weight, abs=1e-4)


def test_merging_two_clusters_equals_learning_all_their_frames(footage):
    frames, shifts = footage
    merged, whole = learnt(frames[:3], shifts[:3]), learnt(frames, shifts)
    merged.add(learnt(frames[3:], shifts[3:] - 5j), Pose(1, 5j))
    assert merged.origin == whole.origin
    assert_allclose(merged.sums, whole.sums, atol=1e-4)


def test_packing_keeps_the_gaussian(footage):
    canvas = learnt(footage[0][:5] / 2, footage[1][:5])
    for packed, exact in zip(Packed.of(canvas).canvas().gaussian(), canvas.gaussian(), strict=True):
        assert_allclose(packed, exact, atol=0.04)

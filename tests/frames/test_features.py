import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.ndimage import correlate1d

from vidmixlib.frames.descriptors import describe
from vidmixlib.frames.features import (
    MODEL_PIXELS,
    blur,
    gaussian_taps,
    local_contrast,
    model_size,
    shrunk_ycc,
    to_ycc,
)
from vidmixlib.frames.motion import cell_changes
from vidmixlib.frames.overlays import OverlayFinder, bar_widths

PLACES = ("eiffel", "temple", "tulips", "building", "coffee", "park", "church", "lab")


def slow_blur(image, sigma):
    taps = gaussian_taps(sigma).astype(float)
    return correlate1d(correlate1d(image, taps, -1, mode="constant"), taps, -2, mode="constant")


@pytest.mark.parametrize("shape", [(1, 1), (3, 20), (36, 64), (17, 5)])
def test_blur_equals_scipy(shape):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert_allclose(blur(image, gaussian_taps(1.5)), slow_blur(image, 1.5), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_local_contrast_equals_its_formula(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.uniform(0, 255, (3, 20, 30)).astype(np.float32)
    visible = (rng.random((20, 30)) > 0.2).astype(np.float32)
    detail = visible * (pixels - slow_blur(pixels * visible, 1.5) / slow_blur(visible, 1.5))
    power = slow_blur((detail**2).sum(0), 2) / slow_blur(visible, 2)
    expected = visible * slow_blur(detail * np.sqrt(6 / (power + 4)), 0.6)
    assert_allclose(local_contrast(pixels, visible)[0], expected, atol=1e-3)


def test_exposure_hardly_changes_features_or_descriptors(film):
    def seen(name, gain):
        pixels = to_ycc(film(name, gain=gain, zoom=0.6, size=(64, 36))[0])
        features = local_contrast(pixels, visible := np.ones((36, 64), np.float32))[0]
        return features.ravel(), describe(pixels, features, visible)

    bright, dim, other = seen("temple", 1), seen("temple", 0.6), seen("coffee", 1)
    assert np.corrcoef(bright[0], dim[0])[0, 1] > 0.98 > 0.2 > np.corrcoef(bright[0], other[0])[0, 1]
    assert bright[1] @ dim[1] / 3 > 0.95 > 0.7 > bright[1] @ other[1] / 3


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (640, 480), (853, 480), (16, 16), (2048, 858)])
def test_the_model_keeps_the_proportions(size):
    width, height = model_size(size)
    assert width / height == pytest.approx(size[0] / size[1], rel=0.01)
    assert width * height == pytest.approx(MODEL_PIXELS, rel=0.15)


def test_bars_are_found_but_a_night_sky_is_not_one(film):
    picture = film("tulips", size=(128, 72))[0] | 16
    letterboxed, pillarboxed, night = (picture.copy() for _ in range(3))
    letterboxed[:9] = letterboxed[-9:] = pillarboxed[:, :16] = pillarboxed[:, -16:] = night[:20] = 0
    assert [bar_widths(p) for p in (picture, letterboxed, pillarboxed, night)] == [
        (0, 0),
        (10, 0),
        (0, 17),
        (0, 0),
    ]


def test_a_stamp_is_masked_once_the_picture_behind_it_has_changed(film):
    stamp = np.random.default_rng(0).integers(2, size=(8, 30, 1)) * 255
    finder = OverlayFinder()
    for count, name in enumerate(PLACES):
        picture = film(name, size=(128, 72))[0]
        picture[58:66, 90:120] = stamp
        finder.observe(picture[None])
        assert count or finder.uncover(picture[None])[0].all()
    (clear,), _ = finder.uncover(picture[None])
    assert not clear[29:33, 45:60].any() and clear[:25].all()


def test_shrinking_to_luma_and_chroma_equals_averaging_first():
    thumbnail = np.random.default_rng(0).integers(256, size=(12, 20, 3), dtype=np.uint8)
    assert_allclose(shrunk_ycc(thumbnail), to_ycc(thumbnail.reshape(6, 2, 10, 2, 3).mean((1, 3))), atol=1e-3)


@pytest.mark.parametrize("shift", [0j, 1.25 - 0.5j, -3.5 + 2j])
def test_a_cells_change_equals_the_better_of_staying_and_moving(shift):
    rng = np.random.default_rng(0)
    features, visible = rng.normal(size=(2, 3, 24, 32)).astype(np.float32), np.ones((2, 24, 32), np.uint8)
    changes = np.zeros((1, 2, 6, 8), np.float32)
    cell_changes(features, visible, np.array([shift]), changes)

    def cells(values):
        return values.sum(0).reshape(6, 4, 8, 4).mean((1, 3))[1:-1, 1:-1]

    moved = ndimage.shift(features[0], (0, -shift.imag, -shift.real), order=1)
    expected = np.minimum(*(cells((features[1] - earlier) ** 2) for earlier in (features[0], moved)))
    assert_allclose(changes[0, 0, 1:-1, 1:-1], expected, rtol=1e-4)
    assert_allclose(changes[0, 1, 1:-1, 1:-1], cells((features**2).sum(0)), rtol=1e-4)

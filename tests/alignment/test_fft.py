"""Planned transforms, against NumPy's and against sums."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from vidmixlib.alignment import fft


def test_fast_length_is_the_smallest_allowed_size():
    allowed = sorted(odd << power for odd in (1, 3, 5) for power in range(1, 12))
    for length in range(1, 700):
        assert fft.fast_length(length) == next(size for size in allowed if size >= length)


@pytest.mark.parametrize("size", [(6, 10), (2, 5, 3), (2, 3, 1, 1)])
def test_forward_pads_with_zeros_and_inverse_undoes_it(size):
    rng = np.random.default_rng(0)
    fft.forward(rng.normal(size=(6, 10)), (6, 10))  # leaves the plan's buffer dirty
    images = rng.normal(size=size)
    spectra = fft.forward(images, (6, 10))
    before = spectra.copy()
    np.testing.assert_allclose(spectra, np.fft.rfft2(images, (6, 10)), atol=1e-5)
    np.testing.assert_allclose(fft.inverse(spectra, (6, 10))[..., : size[-2], : size[-1]], images, atol=1e-5)
    np.testing.assert_array_equal(spectra, before)


def test_correlation_follows_the_stated_convention():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(8, 12)), rng.normal(size=(3, 5))
    found = fft.inverse(fft.forward(a, a.shape) * fft.forward(b, a.shape).conj(), a.shape)
    for i, j in np.ndindex(a.shape):
        assert found[i, j] == pytest.approx((np.roll(a, (-i, -j), (0, 1))[:3, :5] * b).sum(), abs=1e-4)


def test_threads_get_the_same_bits_as_one():
    stacks = np.random.default_rng(0).normal(size=(16, 20, 48, 64))

    def round_trip(stack):
        return fft.inverse(fft.forward(stack, (48, 64)), (48, 64))

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(round_trip, stacks)), list(map(round_trip, stacks)))


@pytest.mark.parametrize("peak", [(3.3, 4.8), (0.2, -0.4), (7.4, 9.1)])
def test_the_peak_shift_is_the_top_of_a_paraboloid_even_at_the_edge(peak):
    y, x = np.indices((8, 10))
    scores = -(((y - peak[0] + 4) % 8 - 4) ** 2) - 3 * ((x - peak[1] + 5) % 10 - 5) ** 2
    assert fft.peak_shifts(scores[None]) == pytest.approx(
        [complex((peak[1] + 5) % 10 - 5, (peak[0] + 4) % 8 - 4)]
    )


def test_the_peak_shift_stays_whole_on_flat_scores():
    assert fft.peak_shifts(np.zeros((1, 3, 3))) == [0]

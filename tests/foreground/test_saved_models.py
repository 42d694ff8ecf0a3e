"""Saving a segmenter, resuming it, and loading files that are not what they claim."""

from contextlib import suppress
from itertools import islice

import numpy as np
import pytest

import vidmixlib as vm


@pytest.fixture(scope="module")
def saved(crossing, tmp_path_factory):
    path, segmenter = tmp_path_factory.mktemp("model") / "model.npz", vm.Segmenter()
    for frame in crossing[:30, :40, :56]:
        segmenter.apply(frame)
    segmenter.save(path)
    return path


@pytest.mark.parametrize("trouble", [{}, {"shake": 1.5, "clouds": 0.3, "wind": 2}])
def test_a_resumed_model_gives_identical_masks(tmp_path, trouble):
    frames = iter(vm.samples.junction(seconds=4, **trouble))
    first = vm.Segmenter(absorb_after=1, roi=[(0, 0), (470, 10), (400, 320), (0, 300)])
    for frame in islice(frames, 63):
        first.apply(frame.rgb(), frame.time)
    first.save(tmp_path / "model.npz")
    second = vm.Segmenter.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(first.probability, second.probability)
    for frame in frames:
        np.testing.assert_array_equal(*(s.apply(frame.rgb(), frame.time) for s in (first, second)))
    np.testing.assert_array_equal(first.background, second.background)


def use(path, crossing):
    """Refusing is fine, and so is working; any other error, warning or crash is not."""
    with suppress(vm.InputError):
        segmenter = vm.Segmenter.load(path)
        assert segmenter.probability.shape == segmenter.background.shape[:2]
        for time, frame in enumerate(crossing[30:33, :40, :56]):
            segmenter.apply(frame, 0.6 * time)
        return True
    return False


@pytest.mark.filterwarnings("error")
def test_no_array_in_a_saved_file_can_crash_the_loader_or_the_model(saved, crossing, tmp_path):
    rng, arrays, outcomes = np.random.default_rng(0), dict(np.load(saved)), []
    for name, array in arrays.items():
        spoiled = [None, array.ravel()[1:], array[None], np.full(array.shape, "x"), np.zeros_like(array)]
        if array.dtype.kind in "fi":
            values = [-1, 1e9, *([np.nan, np.inf, 1e-30] if array.dtype.kind == "f" else [])]
            spoiled += [np.where(rng.random(array.shape) < 0.7, v, array).astype(array.dtype) for v in values]
        for replacement in spoiled:
            changed = {
                key: value for key, value in (arrays | {name: replacement}).items() if value is not None
            }
            np.savez(tmp_path / "spoiled.npz", **changed)
            try:
                outcomes.append(use(tmp_path / "spoiled.npz", crossing))
            except Exception as error:
                pytest.fail(f"{name} = {replacement!r:.80}: {error!r}")
    assert any(outcomes) and np.mean(outcomes) < 0.5


def test_a_cut_or_scrambled_file_is_refused(saved, crossing, tmp_path):
    rng, content = np.random.default_rng(0), saved.read_bytes()
    for cut in rng.integers(len(content), size=15):
        for damaged in (content[:cut], content[:cut] + rng.bytes(400) + content[cut + 400 :]):
            (tmp_path / "damaged.npz").write_bytes(damaged)
            assert not use(tmp_path / "damaged.npz", crossing)


def test_a_newer_file_says_so(saved, tmp_path):
    np.savez(tmp_path / "newer.npz", **dict(np.load(saved)) | {"format_version": 3})
    with pytest.raises(vm.InputError, match="newer"):
        vm.Segmenter.load(tmp_path / "newer.npz")

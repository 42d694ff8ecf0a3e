import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.storage import load_arrays, save_arrays
from vidmixlib.summary.records import TRANSITION


@pytest.fixture(scope="module")
def summary(film):
    shots = [film("temple", 30, x=(-50, 50)), film("lab", 10), 0 * film("lab", 5), film("temple", 10)]
    summary = vm.summarize(np.concatenate(shots))
    summary.transitions = np.array([(30, 2, 28, 33)], TRANSITION)
    return summary


def use(summary):
    """Everything that a loaded summary is asked for."""
    levels = range(summary.n_levels)
    return repr(
        [
            (summary.frame_table(level), summary.scene_table(level), summary.shot_table(level))
            for level in levels
        ]
        + [scene.panorama().sum() for level in levels for scene in summary.scenes(level)]
        + [summary, summary.previews, summary.description_lengths]
    )


def test_a_summary_comes_back_whole_with_its_names(summary, tmp_path):
    summary.scenes()[1].rename("Été <b>")
    summary.save(tmp_path / "s.npz")
    loaded = vm.load(tmp_path / "s.npz")
    assert use(loaded) == use(summary) and loaded.scenes()[1].name == "Été <b>"


def test_a_newer_format_is_refused_by_name(summary, tmp_path):
    summary.save(path := tmp_path / "s.npz")
    save_arrays(path, "summary", 3, load_arrays(path, "summary", 2))
    with pytest.raises(vm.InputError, match="newer"):
        vm.load(path)


def test_mangled_arrays_are_refused_or_usable(summary, tmp_path):
    summary.save(path := tmp_path / "s.npz")
    good, rng, refused = load_arrays(path, "summary", 2), np.random.default_rng(0), 0
    for trial in range(250):
        name = list(good)[trial % len(good)]
        array = good[name].copy()
        match rng.integers(6):
            case 0:
                array = array[: rng.integers(len(array))]
            case 1:
                array = rng.choice([np.ravel, np.atleast_3d, np.flip, np.zeros_like])(array)
            case 2:
                array = np.zeros(array.shape, rng.choice(["f8", "i1", "U2", "c8"]))
            case _:
                array.reshape(-1).view(np.uint8)[rng.integers(array.nbytes, size=2)] = rng.integers(
                    256, size=2
                )
        save_arrays(path, "summary", 2, good | {name: array}, compress=False)
        try:
            use(vm.load(path))
        except vm.InputError as error:
            refused += 1
            assert "damaged" in str(error)
    assert 100 < refused < 250

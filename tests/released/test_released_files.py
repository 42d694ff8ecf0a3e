"""What 0.1.0 saved opens whole."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidmixlib as vm
from vidmixlib.course.pages import write_index

HERE = Path(__file__).parent


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_summary_keeps_its_tables_names_levels_and_pictures(saved_again, tmp_path):
    summary = vm.load(HERE / "summary.npz")
    if saved_again:
        summary.save(tmp_path / "again.npz")
        summary = vm.load(tmp_path / "again.npz")
    for name, table in (("frames.csv", summary.frame_table()), ("scenes.csv", summary.scene_table())):
        expected = pd.read_csv(HERE / name)
        found = pd.DataFrame(table)[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)
    assert summary.scenes()[1].name == "Café, by the “bikes”"
    assert [len(summary.scenes(level)) for level in range(summary.n_levels)] == [11, 5, 3, 2, 1]
    assert summary.description_lengths[summary.default_level] == pytest.approx(-116.655, abs=1e-3)
    assert summary.shot_table()["start_frame"].tolist() == [0, 30, 76, 137]
    assert summary.videos[0].crop == (200, 60, 160, 96)
    with np.load(HERE / "summary.npz") as stored:
        for kind, pictures in (("panorama", summary.panoramas), ("preview", summary.previews)):
            assert b"".join(picture.jpeg for picture in pictures) == stored[f"{kind}_bytes"].tobytes()


def test_a_segmenter_keeps_its_settings_and_mixtures_and_goes_on():
    segmenter, expected = vm.Segmenter.load(HERE / "model.npz"), dict(np.load(HERE / "model_expected.npz"))
    assert (segmenter.fps, segmenter.absorb_after) == (25, 60)
    assert segmenter.roi.tolist() == [[0, 0], [95, 0], [95, 63], [0, 63]]
    np.testing.assert_allclose(segmenter.background, expected["background"], atol=1)
    np.testing.assert_array_equal(segmenter.probability > 0.5, expected["mask"])
    np.testing.assert_allclose(segmenter.pixel_mixture(40, 30).means, expected["pixel_means"])
    np.testing.assert_allclose(segmenter.foreground_mixture.means, expected["foreground_means"])
    later = vm.open_video(vm.samples.traffic(), start=2.5, end=3, crop=(120, 90, 96, 72))
    masks = np.array([segmenter.apply(frame.rgb()) for frame in later])
    assert (masks == expected["next_masks"]).mean() > 0.9  # a fresh segmenter agrees on 0.78


def test_a_manifest_still_gives_its_page(tmp_path):
    write_index(json.loads((HERE / "manifest.json").read_text("utf-8")), tmp_path / "index.html")
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "The quick profile: passed" in page
    assert "01_generative_model" in page and "gain_from_variance_map: 0.63" in page

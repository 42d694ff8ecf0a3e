"""The widget's state, and the picture that stands in for it, without a browser."""

import io
import itertools

import av
import cv2
import ipywidgets
import numpy as np
import pytest
from PIL import ImageColor

import vidmixlib as vm
from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.storage import jpeg
from vidmixlib.view.colours import SCENE_COLOURS
from vidmixlib.view.sheet import contact_sheet


def test_level_scene_and_frames_always_agree(summary):
    browser, rng = summary.browse(), np.random.default_rng(0)
    for _ in range(200):
        before, action = browser.frames, rng.integers(4)
        if action == 0:
            browser.level = rng.integers(summary.n_levels)
            assert browser.frames == before
        elif action == 1:
            browser.scene = None
            browser.scene = wanted = rng.integers(len(summary.scenes(browser.level)))
            assert browser.frames == np.flatnonzero(summary.labels(browser.level) == wanted).tolist()
        else:
            wanted = rng.integers(400) + np.arange(rng.integers(60))
            browser.frames = wanted[::-1] if action == 2 else np.isin(np.arange(500), wanted)
            assert browser.frames == wanted.tolist()
        labels = set(summary.labels(browser.level)[browser.frames])
        assert browser.scene == (labels.pop() if len(labels) == 1 and -1 not in labels else None)


@pytest.mark.parametrize(
    ("trait", "value"), [("level", 4), ("scene", 4), ("scene", -1), ("frames", [500]), ("frames", [0.5])]
)
def test_an_impossible_selection_is_refused_and_changes_nothing(summary, trait, value):
    browser = summary.browse()
    browser.scene = 1
    with pytest.raises(vm.InputError, match=trait):
        setattr(browser, trait, value)
    assert browser.selected is summary.scenes()[1] and browser.frames == browser.selected.rows.tolist()


def test_a_dropdown_can_choose_the_scene(summary):
    browser, menu = summary.browse(), ipywidgets.Dropdown(options=range(4))
    ipywidgets.link((browser, "scene"), (menu, "value"))
    menu.value = 2
    assert browser.selected.name == "Scene 2"
    browser.frames = [0]
    assert menu.value == 0


def test_names_from_the_page_join_those_from_python_and_are_saved(summary, tmp_path):
    browser = summary.browse()
    browser.rename(0, "Paris")
    summary.scenes()[2].rename("Lake")  # which the page does not know of
    browser._handle_custom_msg({"id": "a", "edit": summary.scenes()[1]._naming("Home").plain()}, [])
    summary.save(tmp_path / "named.npz")
    assert list(vm.load(tmp_path / "named.npz").scene_table()["name"]) == ["Paris", "Home", "Lake", "Scene 3"]


def test_the_selection_keeps_its_frames_through_a_correction_and_can_be_set_straight_after(summary):
    browser, rows = summary.browse(), summary.scenes()[3].rows.tolist()
    browser.scene = 3
    summary.merge(0, 1)
    assert browser.selected.rows.tolist() == browser.frames == rows and browser.scene == 2
    summary.undo()
    browser.scene = 1
    assert browser.scene == 1 and browser.frames == summary.scenes()[1].rows.tolist()


@pytest.mark.parametrize("kind", ["mp4", "webm"])
def test_a_clip_holds_exactly_the_frames_asked_for(summary, video, monkeypatch, kind):
    browser, replies = summary.browse(), []
    monkeypatch.setattr(browser, "send", lambda *reply: replies.append(reply))
    browser._handle_custom_msg({"id": "a", "rows": [80, 90], "kind": kind}, [])
    with av.open(io.BytesIO(replies[0][1][0])) as clip:
        frames = [frame.to_ndarray(format="rgb24").astype(float) for frame in clip.decode()]
    nearest = [min(range(78, 92), key=lambda row: abs(frame - video.rgb(row)).mean()) for frame in frames]
    assert nearest == list(range(80, 90))


def test_without_a_kernel_the_cell_shows_panoramas_over_the_timeline(summary):
    data, _ = summary.browse()._repr_mimebundle_()
    assert data["text/plain"] == "<Browser: no frames selected>"
    sheet = jpeg.decode(data["image/jpeg"])
    assert sheet[60:150].std() > 40
    for scene in summary.scenes():
        x = 16 + round(968 * scene.key_frame / 500)
        assert sheet[-57, x].tolist() == pytest.approx(ImageColor.getrgb(SCENE_COLOURS[scene.index]), abs=25)


def test_the_sheet_of_many_scenes_stays_small():
    summary = ideal_summary([home_video(48, 6, size=(64, 36))] * 2, preview_every=1000)
    summary.scenes(0)[0].rename("two\nlines " * 100)
    assert len(summary.scenes(0)) > 48 and len(contact_sheet(summary, 0)) < 400_000


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
def test_colour_blind_readers_can_tell_the_scene_colours_apart(vision):
    linear = (np.array([ImageColor.getrgb(colour) for colour in SCENE_COLOURS]) / 255) ** 2.2
    seen = np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1).astype(np.float32)
    lab = cv2.cvtColor(seen[None], cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 15

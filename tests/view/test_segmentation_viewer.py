"""The segmentation viewer, on a bright square that crosses a textured ground."""

import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.view.segmentation import SegmentationViewer

X, Y = 60, 32  # on the square's path
COVERED = range(41, 49)  # the frames in which it lies on that pixel


@pytest.fixture(scope="module")
def clip():
    rng = np.random.default_rng(0)
    frames = rng.uniform(70, 110, (64, 128, 1)) + rng.normal(0, 1.5, (80, 64, 128, 3))
    for index in range(20, 75):
        left = 2 * index - 36
        frames[index, 24:40, left : left + 16] = 250, 220, 60
    return frames.astype(np.uint8)


def test_a_pixel_s_history_shows_the_square_pass_over_an_unmoved_background(clip):
    viewer = SegmentationViewer(clip, progress=False)
    viewer.pixel = X, Y
    history, luma = viewer.history, clip[:, Y, X] @ [0.299, 0.587, 0.114]
    assert history.values == pytest.approx(luma)
    assert list(history.foreground) == [step.mask[Y, X] > 0 for step in vm.segment(clip, progress=False)]
    assert history.foreground[COVERED[1:-1]].all() and not history.foreground[:35].any()
    assert history.means[:, 0] == pytest.approx(np.median(luma), abs=4)
    with pytest.raises(vm.InputError, match="128x64"):
        viewer.pixel = 128, 0


def test_components_are_plotted_in_the_light_of_each_frame(clip):
    dimmed = (clip * np.linspace(1, 0.7, len(clip))[:, None, None, None]).astype(np.uint8)
    viewer = SegmentationViewer(dimmed, progress=False)
    viewer.pixel = 10, 5
    assert viewer.history.means[:, 0] == pytest.approx(viewer.history.values, abs=6)


def test_a_long_video_keeps_evenly_spaced_frames_and_leaves_a_given_segmenter_alone(clip):
    segmenter = vm.Segmenter()
    viewer = SegmentationViewer(clip, max_frames=15, start=0.4, segmenter=segmenter, progress=False)
    viewer.frame, viewer.pixel = 45, (X, Y)
    assert viewer.history.times * 25 == pytest.approx(range(10, 80, 8))
    assert viewer.frame == 42 and not segmenter.started
    assert viewer._repr_mimebundle_()[0]["image/jpeg"].startswith(b"\xff\xd8")


def test_scrubbing_and_clicking_in_jupyterlab(lab, clip, tmp_path):
    np.save(tmp_path / "clip.npy", clip)
    lab.show(
        "import numpy as np; from vidmixlib.view.segmentation import SegmentationViewer\n"
        f"widget = SegmentationViewer(np.load({str(tmp_path / 'clip.npy')!r}), progress=False)"
    )
    for frame in (10, 44):
        lab.find("input").fill(str(frame))
        lab.page.wait_for_selector(f'.vm-viewer[data-frame="{frame}"]')
        for layer, lit in [("frame", True), ("mask", True), ("probability", True), ("background", False)]:
            shown = lab.photograph(f"[data-layer={layer}]")[0]
            green = shown[len(shown) * Y // 64, shown.shape[1] * X // 128, 1]
            assert (green > 160) == (lit and frame in COVERED), layer
    lab.page.mouse.click(*lab.at("[data-layer=tracks]", (X + 0.5) / 128, (Y + 0.5) / 64))
    lab.find(".vm-plot circle").first.wait_for()
    assert lab.python(value="(widget.frame, widget.pixel)") == (44, (X, Y))
    assert lab.find(".vm-plot circle").count() == len(clip)
    covered = lab.python(value="int(widget.history.foreground.sum())")
    assert lab.find(".vm-plot .vm-foreground").count() == covered
    lab.python("widget.frame = 70")
    lab.page.wait_for_selector('.vm-viewer[data-frame="70"]')
    lab.find(".vm-scrubber button").click()
    lab.until_python("widget.frame == 79")


def test_marks_set_from_python_are_checked_and_counted_on_the_final_tracks(clip):
    viewer = SegmentationViewer(clip, progress=False)
    assert list(viewer.tracks) == list(vm.track(clip, progress=False))
    viewer.lines = {"gate": (X, 0, X, 63)}
    assert viewer._marks[0]["result"] == "0 left, 1 right"
    with pytest.raises(vm.InputError, match="outside"):
        viewer.lines = {"gate": (500, 0, 500, 63)}


def test_drawing_and_stepping_in_jupyterlab(lab, clip, tmp_path):
    np.save(tmp_path / "clip.npy", clip)
    lab.show(
        "import numpy as np; from vidmixlib.view.segmentation import SegmentationViewer\n"
        f"widget = SegmentationViewer(np.load({str(tmp_path / 'clip.npy')!r}), max_frames=10, progress=False)"
    )

    def draw(tool, *points):
        lab.page.get_by_role("button", name=tool).click()
        for x, y in points:
            lab.page.mouse.click(*lab.at("[data-layer=tracks]", (x + 0.5) / 128, (y + 0.5) / 64))

    draw("Draw a line", (63, 10), (63, 55))
    lab.page.get_by_text("0 left, 1 right").wait_for()
    draw("Draw a zone", (41, 12), (81, 12), (81, 50), (41, 50), (41, 12))
    lab.page.get_by_text("1 object, 0.8 s in all").wait_for()
    assert lab.python(value="(widget.lines, widget.pixel)") == ({"line 1": [[63, 10], [63, 55]]}, None)
    lab.page.get_by_title("Next crossing").click()
    lab.page.wait_for_selector('.vm-viewer[data-frame="46"]')  # of which no picture was kept
    assert "object 1 goes right" in lab.find("output").inner_text()
    assert int(lab.find(".vm-spot rect").get_attribute("x")) == pytest.approx(56, abs=1)
    lab.page.get_by_title("Remove").first.click()
    lab.until_python("(len(widget.lines), len(widget.zones)) == (0, 1)")

    lab.python("import time; widget._segmenter = lambda: time.sleep(60)")
    lab.page.mouse.click(*lab.at("[data-layer=tracks]"))
    lab.page.wait_for_selector('.vm-history[aria-busy="true"]')
    lab.page.wait_for_timeout(1000)
    lab.command("kernelmenu:interrupt")
    lab.page.get_by_text("Stopped. Click a pixel").wait_for()
    assert lab.find(".vm-history").get_attribute("aria-busy") == "false"

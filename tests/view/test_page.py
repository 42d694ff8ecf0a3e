"""The standalone page: its source files, its storage, awkward shapes and its size."""

import csv
import dataclasses
import io
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest

from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.storage import jpeg
from vidmixlib.view.browser import payload, write_page

MID_PAN = 85  # a frame in fast motion, far from any stored preview


@pytest.fixture
def show(open_page, tmp_path):
    def write_and_open(summary, **options):
        write_page(summary, tmp_path / "index.html")
        return open_page(tmp_path / "index.html", **options)

    return write_and_open


def rest_on(tab, video, row, first=0, **crop):
    """Point at a frame until the screen shows that very frame, which only the source can supply."""
    tab.page.mouse.move(*tab.at(".vm-track", (row - first + 0.5) / (video.frame_count - first)))
    for _ in range(30):
        tab.page.wait_for_timeout(200)
        if (shown := tab.frame_on_screen(video, row, **crop)) == row:
            return
    pytest.fail(f"frame {row} never appeared; the screen is most like frame {shown}")


def forget_failed_look_ups(tab):
    """Chromium logs each place where a page looked for a file in vain."""
    tab.errors = [line for line in tab.errors if "ERR_FILE_NOT_FOUND" not in line]


def test_the_page_holds_no_absolute_path_and_finds_a_source_moved_beside_it(
    open_page, summary_of, source, video, tmp_path
):
    for name in ("videos", "out", "moved"):
        (tmp_path / name).mkdir()
    original = shutil.copy(source, tmp_path / "videos" / source.name)
    write_page(summary_of(original), tmp_path / "staged.html", folder=tmp_path / "out")
    assert tmp_path.name not in (tmp_path / "staged.html").read_text("utf-8")
    rest_on(open_page((tmp_path / "staged.html").rename(tmp_path / "out" / "index.html")), video, MID_PAN)
    original.rename(tmp_path / "moved" / source.name)
    tab = open_page((tmp_path / "out" / "index.html").rename(tmp_path / "moved" / "index.html"))
    rest_on(tab, video, MID_PAN)
    forget_failed_look_ups(tab)


def test_a_missing_source_is_named_previews_play_and_it_can_be_located(
    show, summary_of, source, video, tmp_path
):
    tab = show(summary_of(tmp_path / "gone away" / source.name))
    assert f"gone away/{source.name}" in tab.find(".vm-notice span").text_content()
    tab.page.mouse.click(*tab.at(tab.picture(2)))
    tab.until("browser.player.row > browser.player.queue[0]?.[0] + 3")
    assert tab.photograph(".vm-screen")[0].std() > 30
    tab.page.keyboard.press("Escape")
    tab.find("input[type=file]").set_input_files(home_video(2, 1, size=(32, 18)).save(tmp_path / "other.mp4"))
    tab.find(".vm-notice").get_by_text("another video").wait_for()
    tab.find("input[type=file]").set_input_files(source)
    rest_on(tab, video, MID_PAN)
    assert tab.find(".vm-notice").is_hidden()
    forget_failed_look_ups(tab)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_source_whose_clock_starts_late_shows_the_right_frame(
    show, summary_of, source, video, tmp_path, suffix
):
    with av.open(str(source)) as early, av.open(str(tmp_path / f"late.{suffix}"), "w") as late:
        stream = late.add_stream_from_template(early.streams.video[0])
        for packet in early.demux():
            if packet.size:
                delay = round(1.48 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + delay, packet.dts + delay, stream
                late.mux(packet)
    rest_on(show(summary_of(tmp_path / f"late.{suffix}")), video, MID_PAN)


def test_a_cropped_excerpt_plays_its_own_part_of_the_source(show, summary, video):
    summary.videos[0] = summary.videos[0]._replace(size=(160, 90), crop=(100, 40, 160, 90))
    summary.frames = summary.frames.copy()
    summary.frames["time"][:-20], summary.frames["frame"][:-20] = (
        summary.frames["time"][20:],
        np.arange(20, 500),
    )
    summary.frames, summary.previews = summary.frames[:-20], summary.previews[:1]
    tab = show(summary)
    rest_on(tab, video, MID_PAN, first=20, crop=np.s_[40:130, 100:260])
    assert f"frame {MID_PAN}" in tab.find(".vm-readout").inner_text()


def test_names_outlast_a_reload_and_are_exported_as_text(show, summary, markup):
    summary.scenes()[0].rename(f"</script>{markup}")
    tab = show(summary)
    tab.find(".vm-name").nth(1).dblclick()
    tab.find(".vm-rename").fill('=1+1, "café"')
    tab.page.keyboard.press("Enter")
    tab.page.reload()
    tab.picture(0)
    assert tab.names()[:3] == [f"</script>{markup}", '=1+1, "café"', "Scene 2"]
    with tab.page.expect_download() as download:
        tab.find("[data-icon=save]").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert {row["name"] for row in rows if row["scene"] == "1"} == {'\'=1+1, "café"'}
    expected = [
        (scene.index, visit[0] / 25, visit.stop / 25) for scene in summary.scenes() for visit in scene.visits
    ]
    assert [(int(row["scene"]), float(row["start"]), float(row["end"])) for row in rows] == expected


def test_dragging_selects_frames_and_the_timeline_zooms(page, video):
    mouse = page.page.mouse
    mouse.move(*page.at(".vm-track", 100.5 / 500))
    mouse.down()
    mouse.move(*page.at(".vm-track", 199.5 / 500), steps=3)
    mouse.up()
    assert np.flatnonzero(page.green(500)).tolist() == list(range(100, 200))
    for _ in range(4):
        page.page.keyboard.press("+")
    assert page.green(500).all()
    page.find(".vm-whole").click()
    assert page.green(500).sum() == 100


def test_portrait_and_landscape_videos_fit_a_narrow_dark_window(show):
    videos = [home_video(4, 3, size=(90, 160)), home_video(4, 2, size=(160, 90))]
    summary = ideal_summary(videos)
    tab = show(summary, viewport={"width": 360, "height": 700}, color_scheme="dark")
    tab.picture(0)
    assert "not read from a video file" in tab.find(".vm-notice span").text_content()
    for box in tab.find(".vm-card, .vm-button:visible, .vm-screen, .vm-track").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    ):
        assert box["left"] >= 0 and box["right"] <= 360 and box["width"] >= 20
    for scene in (0, 3):  # one of each shape
        tab.find(f'.vm-card[data-index="{scene}"]').scroll_into_view_if_needed()
        tab.page.mouse.move(*tab.at(tab.picture(scene)))
        assert np.array_equal(tab.green(200), summary.labels() == scene)
    assert np.median(tab.photograph(".vm-toolbar")[0]) < 60
    tab.find("[data-icon=theme]").click()
    assert np.median(tab.photograph(".vm-toolbar")[0]) > 200


@pytest.mark.parametrize("view", [0, -1], ids=["one frame", "all blank"])
def test_the_smallest_summaries_work(show, summary, view):
    frames, count = summary.frames[:1].copy(), view + 1
    frames["view"] = view
    smallest = {"hierarchy": np.zeros((1, count), np.int32), "panoramas": summary.panoramas[:count]}
    tab = show(dataclasses.replace(summary, frames=frames, default_level=0, previews=[], **smallest))
    tab.page.mouse.click(*tab.at(".vm-track"))
    for key in ("s", "[", "]", ".", "+", " "):
        tab.page.keyboard.press(key)
    tab.until("!browser.player.playing")
    assert tab.names() == ["Scene 0"][:count]


def test_pictures_are_cut_down_to_their_budgets_and_every_scene_keeps_one(summary, monkeypatch):
    whole = payload.payload(summary)[1]
    assert whole["panorama_bytes"] == b"".join(panorama.jpeg for panorama in summary.panoramas)
    monkeypatch.setattr(payload, "_PANORAMA_BUDGET", 60_000)
    monkeypatch.setattr(payload, "_PREVIEW_BUDGET", 70_000)
    buffers = payload.payload(summary)[1]
    assert 45_000 < len(buffers["panorama_bytes"]) <= 60_000 and len(buffers["preview_bytes"]) <= 70_000
    assert set(summary.labels()[np.frombuffer(buffers["preview_rows"], "<i4")]) >= {0, 1, 2, 3}
    height, width = jpeg.decode(buffers["panorama_bytes"]).shape[:2]
    assert width / height == pytest.approx(summary.panoramas[0].width / summary.panoramas[0].height, rel=0.02)


def test_writing_a_page_loads_no_widget_or_plotting_library(summary, tmp_path):
    summary.save(tmp_path / "summary.npz")
    code = """
import sys, vidmixlib
from vidmixlib.view.browser import write_page
write_page(vidmixlib.load("summary.npz"), "index.html")
assert not {"anywidget", "ipywidgets", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)

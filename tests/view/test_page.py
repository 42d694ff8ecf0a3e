"""The standalone page: its controls, its storage, awkward shapes and its size."""

import csv
import dataclasses
import io
import itertools
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.storage import jpeg
from vidmixlib.view.browser import payload

PAN = 1  # the wide scene


@pytest.mark.parametrize("engine", ["chromium"])  # Firefox's driver does not report the download
def test_names_outlast_a_reload_and_are_exported_as_text(show, summary, markup):
    summary.scenes()[0].rename(f"</script>{markup}")
    tab = show(summary)
    tab.double_click(".vm-name >> nth=1")
    tab.find(".vm-rename").fill('=1+1, "café"')
    tab.page.keyboard.press("Enter")
    tab.page.reload()
    tab.picture(0)
    assert tab.names()[:3] == [f"</script>{markup}", '=1+1, "café"', "Scene 2"]
    tab.double_click(tab.picture(PAN))  # opening a scene changes nothing in the file
    with tab.page.expect_download() as download:
        tab.find("[data-icon=save]").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert {row["name"] for row in rows if row["scene"] == "1"} == {'\'=1+1, "café"'}
    expected = [
        (scene.index, visit[0] / 25, visit.stop / 25) for scene in summary.scenes() for visit in scene.visits
    ]
    assert [(int(row["scene"]), float(row["start"]), float(row["end"])) for row in rows] == expected


def test_a_name_is_kept_however_its_box_goes_and_is_marked_if_it_cannot_be(show):
    tab = show(ideal_summary([home_video(4, 2, size=(64, 36))] * 20), viewport={"width": 700, "height": 500})
    scroll = "browser.gallery.element.scrollTop = 1e6"
    for place, leave in enumerate(
        [lambda: tab.ask(scroll), lambda: tab.ask("browser.setLevel(0)"), tab.page.reload]
    ):
        tab.ask("browser.revisit({level: 2, path: []})")
        tab.double_click(f".vm-name >> nth={place}")
        tab.page.keyboard.type(f"kept {place}")
        leave()
        tab.until(f"JSON.stringify(localStorage).includes('kept {place}')")
    tab.picture(0)
    assert tab.names()[:3] == ["kept 0", "kept 1", "kept 2"] and not tab.find(".vm-unsaved").count()
    tab.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    tab.double_click(".vm-name >> nth=0")
    tab.page.keyboard.type("lost\n")
    tab.until_notice("has not been saved")
    assert tab.find(".vm-unsaved .vm-name").text_content() == "lost"


def test_space_resumes_the_spot_or_the_skim_that_it_paused(page):
    for start in (page.at(page.picture(PAN), 0.15), page.at("[data-icon=skim]")):
        page.page.mouse.click(*start)
        page.until("browser.player.row > browser.player.queue[0]?.[0]")
        queue = page.ask("browser.player.queue")
        page.page.keyboard.press(" ")
        assert not page.ask("browser.player.playing")
        page.page.mouse.move(*page.at(page.picture(PAN), 0.8))
        paused_at = page.ask("browser.player.row")
        page.record_playing()
        page.page.keyboard.press(" ")
        page.until("played.length")
        assert page.ask("browser.player.queue") == queue and page.page.evaluate("played[0][0]") == paused_at


def test_renaming_and_clicking_where_no_frame_looked_play_nothing(page):
    def is_still():  # a timer set now runs after any that the clicks set
        page.page.evaluate("new Promise(resolve => setTimeout(resolve, 400))")
        return not page.ask("browser.player.queue.length")

    page.double_click(".vm-name >> nth=2")
    assert page.find(".vm-rename").is_visible() and is_still()
    for _ in range(2):
        page.page.keyboard.press("Escape")
    corners = [page.at(page.picture(PAN), x, y) for x in (0.02, 0.98) for y in (0.02, 0.98)]
    page.page.mouse.click(
        *next(xy for xy in corners if page.page.mouse.move(*xy) or not page.green(500).any())
    )
    assert is_still() and page.find(".vm-found").text_content() == "No frame shows this spot"


def test_arrows_work_at_once_and_back_closes_an_opened_scene(page, summary):
    for key in ("ArrowRight", "ArrowRight", "Enter", "Enter"):
        page.page.keyboard.press(key)
    scene = summary.scenes()[PAN]
    inner = [part.name for part in scene.children[0].children]
    assert page.names() == inner and inner[0] == "Scene 1, part 1.1"
    for move, shown in [("back", scene.children), ("back", summary.scenes()), ("forward", scene.children)]:
        page.page.evaluate(f"history.{move}()")
        page.eventually(lambda shown=shown: page.names() == [cluster.name for cluster in shown])


def test_no_two_clusters_share_a_name_or_a_tag_and_clips_name_their_files(show):
    summary = ideal_summary([home_video(12, 4, seed, size=(64, 36)) for seed in (0, 1)])
    summary.hierarchy = np.vstack([summary.hierarchy, summary.hierarchy[-1:] * 0])  # a group of groups
    summary.videos[1] = summary.videos[1]._replace(name="second.avi")
    summary.scenes(1)[0].rename("Door")
    tab = show(summary)
    shown = tab.ask(
        """[0, 1, 2, 3, 4].flatMap(level => browser.film.clusters(level))
            .map(cluster => [cluster.key, browser.names.of(cluster), browser.names.tag(cluster)])"""
    )
    keys, names, tags = zip(*shown, strict=True)
    assert list(names) == [scene.name for level in range(5) for scene in summary.scenes(level)]
    assert len(set(keys)) == len(set(names)) == len(set(tags))
    tab.page.mouse.move(*tab.at(tab.picture(5)))
    assert set(tab.find(".vm-moment small:visible").all_text_contents()) == {"second.avi"}


@pytest.mark.parametrize("engine", ["chromium"])  # Firefox cannot be given a finger
@pytest.mark.parametrize("size", [(375, 667), (667, 320), (844, 390)], ids=str)
def test_it_works_on_a_phone(show, summary, tmp_path, size):
    summary.videos[0] = summary.videos[0]._replace(path=str(tmp_path / "gone.mp4"))
    tab = show(
        summary, viewport=dict(zip(["width", "height"], size, strict=True)), has_touch=True, is_mobile=True
    )
    tab.until_notice("not beside this page")
    tab.find("[data-icon=close]").tap()
    assert not tab.notices()
    for selector in (".vm-track", ".vm-axis", ".vm-screen", ".vm-primary"):
        assert tab.at(selector, 1, 1)[0] <= size[0] and tab.at(selector, 1, 1)[1] <= size[1]

    picture, touch = tab.picture(PAN), tab.page.context.new_cdp_session(tab.page)
    tab.find(picture).scroll_into_view_if_needed()
    for kind, across in [("Start", 0.1), ("Move", 0.3), ("Move", 0.6), ("Move", 0.9)]:
        point = dict(zip("xy", tab.at(picture, across), strict=True))
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.until("browser.selection.spot?.[0] > 0.85 * browser.selection.cluster?.width")
    assert tab.green(500).any() and not tab.notices()

    (x, y), clock = tab.at(picture), itertools.count(time.time() + 1, 0.06)
    for _ in range(2):  # stamped, so that they are a double tap however slow the machine is
        for kind, points in [("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])]:
            touch.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": next(clock)}
            )
    tab.until("browser.path.length === 1")

    tab.find("[data-icon=warning]").tap()
    tab.until_notice("not beside this page")
    tab.find("[data-icon=help]").tap()
    assert "Slide across" in (text := tab.find(".vm-help").inner_text()) and "Shift" not in text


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


def test_portrait_and_landscape_videos_fit_a_narrow_window_light_or_dark(show):
    videos = [home_video(4, 3, size=(90, 160)), home_video(4, 2, size=(160, 90))]
    summary = ideal_summary(videos)
    tab = show(summary, viewport={"width": 360, "height": 700})
    tab.picture(0)
    tab.until_notice("not read from a video file")
    for box in tab.find(".vm-card, .vm-button:visible, .vm-screen, .vm-track").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    ):
        assert box["left"] >= 0 and box["right"] <= 360 and box["width"] >= 20
    for scene in (0, 3):  # one of each shape
        tab.find(f'.vm-card[data-index="{scene}"]').scroll_into_view_if_needed()
        tab.page.mouse.move(*tab.at(tab.picture(scene)))
        assert np.array_equal(tab.green(200), summary.labels() == scene)
    assert np.median(tab.photograph(".vm-toolbar")[0]) > 200
    tab.find("[data-icon=theme]").click()
    assert np.median(tab.photograph(".vm-toolbar")[0]) < 60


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

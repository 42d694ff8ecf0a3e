"""The browser and the kernel, in a running JupyterLab."""

import cv2
import numpy as np


def test_pointing_sends_the_kernel_nothing_and_a_click_sends_the_selection(notebook, video):
    notebook.sent.clear()
    for target in (notebook.picture(0), ".vm-track", notebook.picture(1)):
        notebook.page.mouse.move(*notebook.at(target, 0.2), steps=5)
    notebook.page.wait_for_timeout(300)
    assert "comm_msg" not in str(notebook.sent)
    marked = np.flatnonzero(notebook.green(video.frame_count)).tolist()
    notebook.page.mouse.click(*notebook.at(notebook.picture(1), 0.2))
    notebook.until_python(f"(widget.level, widget.scene, widget.frames) == (2, 1, {marked})")
    notebook.page.wait_for_timeout(100)
    assert "comm_msg" in str(notebook.sent)
    notebook.page.mouse.dblclick(*notebook.at(notebook.picture(1)))
    notebook.until_python("(widget.level, widget.scene, widget.frames) == (1, None, [])")


def test_python_sets_the_selection_and_links_it_to_other_widgets(notebook, video, summary):
    notebook.python("widget.scene = 2")
    notebook.find('.vm-card[data-index="2"][aria-selected="true"]').wait_for()
    assert np.array_equal(notebook.green(video.frame_count), video.truth["scene"] == 2)
    notebook.python("widget.frames = range(10, 200)")
    notebook.until("browser.selection.cluster === null")
    assert np.flatnonzero(notebook.green(video.frame_count)).tolist() == list(range(10, 200))
    notebook.python(
        "import ipywidgets; slider = ipywidgets.IntSlider(max=3)\n"
        "ipywidgets.link((widget, 'level'), (slider, 'value')); slider.value = 0"
    )
    notebook.until("browser.level === 0")
    assert len(notebook.names()) == len(summary.scenes(0))
    notebook.find(".vm-level input").fill("0")
    notebook.until_python("slider.value == 3 and widget.frames == list(range(10, 200))")


def test_names_travel_both_ways(notebook, markup):
    notebook.find(".vm-name").nth(3).dblclick()
    notebook.find(".vm-rename").fill(markup)
    notebook.page.keyboard.press("Enter")
    notebook.until_python(f"summary.scenes()[3].name == {markup!r}")
    notebook.python("widget.rename(0, 'Paris')")
    notebook.find(".vm-name").get_by_text("Paris").wait_for()
    notebook.python("summary.scenes()[1].rename('Rome')")
    notebook.find(".vm-name").get_by_text("Rome").wait_for()
    assert not notebook.find(".vm-unsaved").count()


def test_plain_keys_stay_in_the_browser_and_chords_reach_the_notebook(notebook):
    notebook.page.evaluate(
        "() => { window.ran = []; jupyterapp.commands.commandExecuted.connect((_, {id}) => ran.push(id)); }"
    )
    notebook.page.mouse.click(*notebook.at(notebook.picture(1)))
    for key in ("d", "d", "x", "Control+s"):
        notebook.page.keyboard.press(key)
    notebook.page.wait_for_function("ran.includes('docmanager:save')")
    assert notebook.page.evaluate("ran.splice(0).filter(id => id.startsWith('notebook:'))") == []
    notebook.page.keyboard.press("F2")
    notebook.page.keyboard.type("Wall")
    notebook.page.keyboard.press("Control+s")
    notebook.page.wait_for_function("ran.includes('docmanager:save')")
    notebook.until_python("summary.scenes()[1].name == 'Wall'")
    notebook.page.keyboard.press("Shift+Enter")
    notebook.page.wait_for_function("ran.includes('notebook:run-cell-and-select-next')")
    assert notebook.python(value="widget.level, widget.scene") == (2, 1)


def test_slow_sliders_and_a_slow_clip_show_that_they_are_busy(notebook, tmp_path):
    notebook.python(
        f"""
import os, time, matplotlib.pyplot as plt
from vidmixlib.view.sliders import Sliders
def wait(name):
    while not os.path.exists(os.path.join({str(tmp_path)!r}, name)):
        time.sleep(0.02)
answer = widget.send
widget.send = lambda *reply: wait("clip") or answer(*reply)
"""
    )
    notebook.find(".vm-primary").click()
    notebook.find(".vm-busy").wait_for()
    (tmp_path / "clip").touch()
    notebook.find(".vm-busy").wait_for(state="hidden")
    notebook.page.keyboard.press("Escape")

    notebook.python("widget = Sliders(lambda n: n and wait('figure') or plt.plot([0, n]), n=(0, 5, 1, 0))")
    notebook.command("notebook:run-all-cells")
    notebook.page.locator(".noUi-handle").press("ArrowRight")
    notebook.page.get_by_text("Drawing…").wait_for()
    (tmp_path / "figure").touch()
    notebook.page.get_by_text("Drawing…").wait_for(state="hidden")


def test_a_missing_source_is_named_and_the_previews_play(notebook):
    notebook.python("summary.videos[0] = summary.videos[0]._replace(path='/no/such/holiday.avi')")
    notebook.page.mouse.click(*notebook.at(notebook.picture(0)))
    notebook.until("browser.player.row > 3")
    assert "no longer at /no/such/holiday.avi" in notebook.notices()[0]


def test_a_replaced_source_is_not_played(notebook, source):
    notebook.python(f"summary.videos[0] = summary.videos[0]._replace(path={str(source)!r})")
    notebook.record_playing()
    notebook.page.mouse.click(*notebook.at(notebook.picture(0)))
    notebook.until("played.length")
    assert "no longer the video" in notebook.notices()[0] and not notebook.page.evaluate("played[0][1]")


def test_it_follows_the_theme_of_jupyterlab(notebook):
    for theme, dark in [("Dark", True), ("Light", False)]:
        notebook.page.evaluate(
            f"jupyterapp.commands.execute('apputils:change-theme', {{theme: 'JupyterLab {theme}'}})"
        )
        notebook.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {theme}']", state="attached")
        notebook.page.wait_for_selector("#jupyterlab-splash", state="detached")
        assert (np.median(notebook.photograph(".vm-toolbar")[0]) < 60) == dark


def test_after_a_restart_nothing_is_renamed_and_the_reopened_notebook_shows_pictures(notebook):
    cell = "jupyterapp.shell.currentWidget.content.model.cells.get(0).sharedModel"
    code = """import numpy as np
from vidmixlib.video import open_video, with_progress
frames = open_video(np.zeros((3, 8, 8, 3), np.uint8))
list(with_progress(frames, frames))
widget"""
    notebook.page.evaluate(f"code => {cell}.setSource(code)", code)
    notebook.show("")
    notebook.picture(0)
    notebook.command("docmanager:save")
    notebook.restart()
    notebook.until_notice("The kernel that made this view has gone")
    notebook.find(".vm-name").first.dblclick()
    assert not notebook.find(".vm-rename").count()

    notebook.page.reload()
    notebook.until_idle()
    notebook.page.evaluate(f"{cell}.setSource('widget')")
    dead = notebook.page.get_by_text("model not found")  # still its text, but no longer what it shows
    dead.first.wait_for()
    assert dead.count() == 1
    assert "model not found" not in notebook.page.inner_text("body")
    shown = cv2.imdecode(np.frombuffer(dead.screenshot(), np.uint8), cv2.IMREAD_COLOR)
    assert shown.shape[0] > 200 and shown[60:150].std() > 40
    notebook.errors = [
        line for line in notebook.errors if "jupyterlab-manager" not in line
    ]  # its own laments

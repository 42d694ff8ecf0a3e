"""The browser and the kernel, in a running JupyterLab."""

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


def test_a_missing_source_is_named_and_the_previews_play(notebook):
    notebook.python("summary.videos[0] = summary.videos[0]._replace(path='/no/such/holiday.avi')")
    notebook.page.mouse.click(*notebook.at(notebook.picture(0)))
    notebook.until("browser.player.row > 3")
    assert "no longer at /no/such/holiday.avi" in notebook.find(".vm-notice").inner_text()


def test_it_follows_the_theme_of_jupyterlab(notebook):
    for theme, dark in [("Dark", True), ("Light", False)]:
        notebook.page.evaluate(
            f"jupyterapp.commands.execute('apputils:change-theme', {{theme: 'JupyterLab {theme}'}})"
        )
        notebook.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {theme}']", state="attached")
        notebook.page.wait_for_selector("#jupyterlab-splash", state="detached")
        assert (np.median(notebook.photograph(".vm-toolbar")[0]) < 60) == dark

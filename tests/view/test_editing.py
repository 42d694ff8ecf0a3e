"""Names and corrections in a real browser, and the way from the page into its folder."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import vidmixlib as vm
from tests.edits import edit_at_random, found_otherwise
from tests.ideal import ideal_summary
from vidmixlib.cli import main
from vidmixlib.samples import home_video

chromium_only = pytest.mark.parametrize("engine", ["chromium"])
STATE = """{
    const { film, names, edits } = browser;
    const levels = Array.from({ length: film.levels }, (_, level) => film.clusters(level));
    browser.skim();
    const skim = browser.player.queue;
    browser.hush();
    return {
        clusters: levels.map(clusters => clusters.map(cluster => [names.of(cluster), cluster.runs])),
        cuts: [...edits.replay.begins].sort((a, b) => a - b),
        notes: edits.replay.notes(names.byKey),
        skim,
    };
}"""


def check_agrees(tab, summary):
    def pairs(ranges):
        return [[int(rows.start), int(rows.stop)] for rows in ranges]

    def without_times(notes):
        return sorted({re.sub(r" at [\d:.]+", "", note) for note in notes})

    shown, levels = tab.ask(STATE), range(summary.n_levels)
    assert shown["clusters"] == [[[s.name, pairs(s.visits)] for s in summary.scenes(at)] for at in levels]
    assert shown["cuts"] == np.flatnonzero(np.diff(summary.frames["shot"], prepend=-1)).tolist()
    assert without_times(shown["notes"]) == without_times(summary.notes)
    assert shown["skim"] == pairs(summary.skim())


def press(tab, text):
    tab.find(".vm-edit-bar").get_by_role("button", name=text).click()


def click_row(tab, row):
    tab.page.mouse.click(*tab.at(".vm-track", (row + 0.5) / 500))


def rename(tab, place, name):
    tab.double_click(f".vm-name >> nth={place}")
    tab.page.keyboard.type(f"{name}\n")


def correct_everything(tab, summary):
    """Makes one correction of each kind with the pointer, and returns the summary that they should give."""
    expected = dataclasses.replace(summary)
    visit = next(scene for scene in expected.scenes() if len(scene.visits) > 1).visits[-1]
    cut = int(expected.shot_table()["start_frame"][1])
    tab.find("[data-icon=correct]").click()
    click_row(tab, visit[len(visit) // 2])
    press(tab, "Move this visit out")
    expected.move_out(visit)
    tab.find(tab.picture(0)).click()
    press(tab, "Merge with")
    tab.find(tab.picture(2)).click()
    expected.merge(0, 2)
    click_row(tab, cut + 1)  # near enough to mean the cut
    press(tab, "Remove this cut")
    expected.remove_cut(cut)
    for _ in range(2):
        press(tab, "Next frame")
    press(tab, "Add a cut")
    expected.add_cut(cut + 2)
    return expected


@chromium_only
def test_the_script_replays_any_edits_as_python_does_even_on_other_scenes(show):
    ideal = ideal_summary([home_video(12, 4, seed, size=(64, 36)) for seed in (0, 1)], preview_every=50)
    rng, noted = np.random.default_rng(0), 0
    labels = np.where(ideal.labels() == 1, 0, ideal.labels())
    labels[(labels == 2) & (np.arange(600) % 40 < 20)] = 99
    other = found_otherwise(ideal, np.r_[labels[:3], labels[:-3]], np.r_[0, ideal.frames["shot"][:-1]])
    other.sharpness = (rng.integers(40, 80, 600) * (rng.random(600) < 0.3)).astype(np.uint8)
    for found in (ideal, other):
        tab = show(found)
        for _ in range(5):
            edited, carried = dataclasses.replace(ideal), dataclasses.replace(found)
            for _ in range(20):
                edit_at_random(edited, rng)
            carried.add_edits(edited)
            tab.ask(f"browser.edits.update({json.dumps([edit.plain() for edit in edited.edits])})")
            check_agrees(tab, carried)
            noted += len(carried.notes)
    assert noted


def test_corrections_show_at_once_outlast_a_reload_and_are_undone(page, summary):
    assert not page.find(".vm-save").is_visible()
    expected = correct_everything(page, summary)
    page.page.reload()
    page.picture(0)
    check_agrees(page, expected)
    assert page.find(".vm-save").inner_text() == "Save 4 edits"
    for key in "ue" + "u" * 4:  # the first does nothing, since the bar is closed
        assert page.find(".vm-save").is_visible()
        page.page.keyboard.press(key)
    check_agrees(page, summary)
    assert not page.find(".vm-save").is_visible()


@chromium_only
def test_each_half_of_a_merged_panorama_points_to_its_own_frames(show, summary):
    rows = [scene.rows for scene in summary.scenes()]
    merged, tab = summary.merge(0, 2), show(summary)
    found = set()
    for patch in tab.ask("browser.shown[0].patches"):
        width, height = merged.size
        spot = (patch["x"] + patch["width"] / 2) / width, (patch["y"] + patch["height"] / 2) / height
        tab.page.mouse.move(*tab.at(tab.picture(0), *spot))
        green = np.flatnonzero(tab.green(500))
        found |= {index for index in (0, 2) if len(green) and np.isin(green, rows[index]).mean() > 0.95}
    assert found == {0, 2}


@chromium_only
def test_keys_alone_merge_scenes_and_cut(page, summary):
    for key in ("e", "ArrowRight", "ArrowRight", "m", "ArrowRight", "Enter"):
        page.page.keyboard.press(key)
    page.find(".vm-track").focus()
    for key in ("Home", "Shift+ArrowRight", "c"):
        page.page.keyboard.press(key)
    summary.merge(1, 2)
    summary.add_cut(1)
    check_agrees(page, summary)
    page.page.keyboard.press("Control+z")
    summary.undo()
    check_agrees(page, summary)


@chromium_only  # Firefox's driver does not report the download
def test_the_pages_edits_reach_its_folder_and_another_browser(open_page, summary, markup, tmp_path):
    summary.save(tmp_path / "summary.npz")
    assert main(["update", str(tmp_path)]) == 0
    tab = open_page(tmp_path / "index.html")
    expected = correct_everything(tab, summary)
    rename(tab, 1, markup)
    expected.scenes()[1].rename(markup)
    with tab.page.expect_download() as download:
        tab.find(".vm-save").click()
    tab.until_notice("vidmix update")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert main(["update", str(tmp_path)]) == 0
    check_agrees(open_page(tmp_path / "index.html"), expected)
    check_agrees(tab, vm.load(tmp_path / "summary.npz"))
    tab.page.reload()
    tab.picture(0)
    assert not tab.find(".vm-save").is_visible() and tab.page.evaluate("localStorage.length") == 0
    tab.page.keyboard.type("eu")  # an edit that is in the folder can still be undone
    assert tab.names()[1] == "Scene 1" and tab.find(".vm-save").inner_text() == "Save 1 edit"


def test_an_unsaved_name_outlasts_a_rerun_with_another_tape_and_other_scenes(show, page, summary, video):
    rename(page, 1, "Wall")
    later = ideal_summary([home_video(4, 2, size=(64, 36)), video], preview_every=100)
    later.videos[1], labels = summary.videos[0], later.labels()
    wall = 100 + summary.scenes()[1].rows
    labels[wall[: len(wall) // 2]] = 99
    show(found_otherwise(later, labels))  # in the same file
    page.page.reload()
    page.until_notice("has split")
    assert page.names().count("Wall") == 2 and page.find(".vm-save").inner_text() == "Save 1 edit"


@chromium_only
def test_names_that_a_page_of_0_1_0_stored_outlast_two_reruns(open_page, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/summary.npz", tmp_path)
    old, rerun = vm.load(tmp_path / "summary.npz"), ["summarize", str(vm.samples.bikes()), "--end", "2"]
    for _ in range(2):
        assert main([*rerun, "--out", str(tmp_path)]) == 0
    tab = open_page(tmp_path / "index.html")
    stored = {"{}:{}".format(*old.scenes()[0]._identity): "Paris"}
    tab.page.evaluate(  # under the id that 0.1.0 gave this summary's page
        "names => localStorage.setItem('vidmixlib:names:1:e50036888778ae74', JSON.stringify(names))", stored
    )
    tab.page.reload()
    tab.picture(0)
    for scene, name in zip(old.scenes(), ["Paris", old.scenes()[1].name], strict=False):
        assert name in tab.ask(f"browser.names.of(browser.film.clusterAt(browser.level, {scene.key_frame}))")
    assert tab.find(".vm-save").inner_text() == "Save 1 edit"


def test_corrections_travel_both_ways_in_a_notebook(notebook, summary, video):
    expected = correct_everything(notebook, summary)
    notebook.until_python("len(summary.edits) == 4")
    assert notebook.python(value="summary.labels().tolist()") == expected.labels().tolist()
    row = notebook.ask("browser.editBar.here")
    notebook.page.mouse.move(0, 0)
    notebook.eventually(lambda: notebook.frame_on_screen(video, row) == row)
    notebook.python("widget.scene = 3; summary.merge(0, 1)")
    expected.merge(0, 1)
    notebook.until("browser.shown.length === 3 && browser.selection.cluster?.index === 2")
    assert notebook.python(value="widget.scene") == 2
    check_agrees(notebook, expected)
    press(notebook, "Undo")
    notebook.until_python("len(summary.scenes()) == 4")

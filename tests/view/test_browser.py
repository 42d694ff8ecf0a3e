"""What the browser must do alike as a page and in JupyterLab, in real web browsers."""

import cv2
import numpy as np
import pytest

from vidmixlib.samples import PHOTOS, photo

PAN = 1  # the wide scene


@pytest.fixture(params=["chromium", "firefox", "jupyterlab"])
def engine(request):
    return request.param


@pytest.fixture
def ui(request, engine):
    return request.getfixturevalue("notebook" if engine == "jupyterlab" else "page")


def register(ui, card, scene):
    """The map from points of the page to the scene's photograph, found from a screenshot alone."""
    shown, corner = ui.photograph(ui.picture(card))
    original = cv2.resize(photo(PHOTOS[scene]), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    (here, these), (there, those) = (
        cv2.SIFT.create().detectAndCompute(each, None) for each in (shown, original)
    )
    pairs = [
        best
        for best, other in cv2.BFMatcher().knnMatch(these, those, 2)
        if best.distance < 0.7 * other.distance
    ]
    points = np.array([[here[pair.queryIdx].pt, there[pair.trainIdx].pt] for pair in pairs])
    matrix, agreed = cv2.estimateAffinePartial2D(points[:, 0] + 0.5, points[:, 1] + 0.5)
    assert agreed.sum() > 20
    return lambda point: 2 * (complex(*matrix[:, 0]) * (point - corner) + complex(*matrix[:, 2])) - 0.5 - 0.5j


def depth(video, scene, point):
    """(frames,) how far out a photograph's point lies in each frame: 1 is the edge; NaN in other scenes."""
    truth = video.truth
    seen = (point - truth["x"] - 1j * truth["y"]) * truth["zoom"] * np.exp(-1j * np.radians(truth["angle"]))
    reach = 2 * np.maximum(abs(seen.real) / video.size[0], abs(seen.imag) / video.size[1])
    return np.where(truth["scene"] == scene, reach, np.nan)


def check_hovering(ui, video, card, scene, spots, margin=0.03, among=True):
    """Every frame is green or not as the truth says, unless the spot is within `margin` of its edge."""
    ui.page.mouse.move(0, 0)
    to_photograph, split = register(ui, card, scene), 0
    for spot in spots:
        x, y = ui.at(ui.picture(card), *spot)
        ui.page.mouse.move(x, y)
        reach = np.where(among, depth(video, scene, to_photograph(complex(x, y))), np.nan)
        marked, clear = ui.green(video.frame_count), ~(abs(reach - 1) < margin)
        assert np.array_equal(marked[clear], reach[clear] < 1)
        assert reach[ui.ask("browser.row")] < 1 + margin
        split += (reach < 1).any() and (reach > 1).any()
    assert split >= len(spots) / 2, "the spots must tell frames of one scene apart"


def test_hovering_marks_the_frames_that_truly_show_the_spot(ui, video):
    check_hovering(ui, video, PAN, PAN, [(0.12, 0.5), (0.35, 0.3), (0.6, 0.7), (0.85, 0.5)])
    check_hovering(ui, video, 2, 2, [(0.1, 0.5), (0.5, 0.12), (0.9, 0.85)])
    ui.page.mouse.move(0, 0)
    assert not ui.green(video.frame_count).any()


def test_pointing_at_the_timeline_outlines_that_frame_on_its_panorama(ui, video):
    to_photograph = register(ui, PAN, PAN)
    for wanted in np.flatnonzero(video.truth["scene"] == PAN)[5::60]:
        ui.page.mouse.move(*ui.at(".vm-track", (wanted + 0.5) / video.frame_count))
        assert ui.ask("browser.row") == wanted
        outline = ui.find(f"{ui.picture(PAN)} .vm-outline").evaluate(
            """rect => {
                const {x, y} = rect.getBBox();
                const place = (x, y) => new DOMPoint(x, y).matrixTransform(rect.getScreenCTM());
                return [place(x, y), place(-x, -y)].map(point => [point.x, point.y]);
            }"""
        )
        for corner in outline:
            assert depth(video, PAN, to_photograph(complex(*corner)))[wanted] == pytest.approx(1, abs=0.04)


def test_opening_a_scene_the_breadcrumb_and_the_level_slider(ui, video, summary):
    scenes = summary.scenes()
    assert ui.names() == [scene.name for scene in scenes]
    assert ui.find(".vm-length").all_text_contents() == [f"{scene.duration:.1f} s" for scene in scenes]
    ui.double_click(ui.picture(PAN))
    visit = scenes[PAN].children[1]
    assert ui.names() == [child.name for child in scenes[PAN].children]
    assert not ui.ask("browser.player.playing")
    check_hovering(
        ui, video, visit.index, PAN, [(0.2, 0.5), (0.8, 0.5)], among=summary.labels(1) == visit.index
    )
    ui.find(".vm-crumbs button").click()
    assert ui.names() == [scene.name for scene in scenes]
    for level in (0, 3):
        ui.find(".vm-level input").fill(str(summary.n_levels - 1 - level))
        assert ui.names() == [scene.name for scene in summary.scenes(level)]
    sizes = ui.ask("browser.film.clusters(0).map(({width, height}) => [width, height])")
    assert sizes == pytest.approx(np.array([scene.size for scene in summary.scenes(0)]), abs=0.01)
    part = next(part for part in summary.scenes(3)[0].parts if part.scene == 2)
    width, height = summary.scenes(3)[0].size
    spots = [
        ((part.x + share * part.width) / width, (part.y + part.height / 2) / height) for share in (0.08, 0.92)
    ]
    check_hovering(ui, video, 0, 2, spots, margin=0.05)


def test_a_click_plays_the_marked_frames_from_the_source_and_no_others(ui, video):
    ui.record_playing()
    ui.page.mouse.click(*ui.at(ui.picture(PAN), 0.15))
    marked = ui.green(video.frame_count)
    ui.until("played.length && !browser.player.playing")
    rows, from_source = np.transpose(ui.page.evaluate("played"))
    starts = np.flatnonzero(np.diff(marked.astype(int), prepend=0) == 1)
    assert len(starts) > 1 and set(starts) <= set(rows) and len(set(rows)) > len(starts)
    assert from_source.all() and marked[rows].all() and (np.diff(rows) >= 0).all()
    assert ui.frame_on_screen(video, rows[-1]) == rows[-1]
    assert not ui.notices()


def test_a_skim_visits_every_scene(ui, video):
    ui.find("[data-icon=skim]").click()
    visited = []
    for place in range(4):
        ui.until(f"browser.player.place >= {place} && browser.player.row !== null")
        visited.append(video.truth["scene"][ui.ask(f"browser.player.queue[{place}][0]")])
        assert video.truth["scene"][ui.ask("browser.player.row")] in visited
        ui.page.keyboard.press(".")
    ui.page.keyboard.press("Escape")
    assert sorted(visited) == [0, 1, 2, 3] and not ui.ask("browser.player.playing")


def test_the_keyboard_alone_will_do_and_names_stay_text(ui, video, summary, markup):
    press = ui.page.keyboard.press
    assert markup in ui.find(".vm-crumbs").text_content()
    ui.root.focus()
    for key in ("ArrowDown", "ArrowRight"):  # the first enters the gallery
        press(key)
    assert np.array_equal(ui.green(video.frame_count), video.truth["scene"] == PAN)
    for _ in range(8):
        press("Shift+ArrowLeft")
    assert 0 < ui.green(video.frame_count).sum() < (video.truth["scene"] == PAN).sum()
    press(" ")
    ui.until("browser.player.row !== null")
    press("Escape")
    press("F2")
    ui.page.keyboard.insert_text(f"</script>{markup}")
    ui.page.keyboard.type(" dds[")  # shortcuts both here and in JupyterLab
    press("Enter")
    summary.scenes()[PAN].rename(f"</script>{markup} dds[")
    assert ui.names() == [scene.name for scene in summary.scenes()]
    press("Enter")
    assert ui.names() == [child.name for child in summary.scenes()[PAN].children]
    assert ui.find("img").count() == 0
    for key, level in [("Backspace", 2), ("[", 3), ("]", 2)]:
        press(key)
        assert ui.names() == [scene.name for scene in summary.scenes(level)]
    ui.find(".vm-track").focus()
    for key, row in [("End", 499), ("Home", 0), ("ArrowRight", 5), ("Shift+ArrowRight", 6)]:
        press(key)
        assert ui.find(".vm-track").get_attribute("aria-valuenow") == str(row)

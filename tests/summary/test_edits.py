"""Names and corrections: what they do, and that they follow their footage into other summaries."""

import dataclasses
import json

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from tests.edits import edit_at_random, found_otherwise
from tests.ideal import ideal_summary
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.labels import numbered
from vidmixlib.samples import home_video
from vidmixlib.storage import jpeg
from vidmixlib.summary.editing.log import write_edits
from vidmixlib.summary.records import TRANSITION
from vidmixlib.summary.saving import _is_sound

TAPES = [home_video(20, 4, size=(96, 54)), home_video(8, 3, seed=1, size=(96, 54))]


@pytest.fixture(scope="module")
def archive():
    """archive(0, 1): a fresh summary of those tapes, in that order. They share no scene."""
    made = {}

    def of(*tapes, name="tape"):
        if tapes not in made:
            made[tapes] = ideal_summary([TAPES[tape] for tape in tapes])
        videos = zip(tapes, made[tapes].videos, strict=True)
        known = [video._replace(name=f"{name}{tape}.avi", fingerprint=f"1-{tape}") for tape, video in videos]
        return dataclasses.replace(made[tapes], videos=known)

    return of


@pytest.fixture
def summary(archive):
    return archive(0)


def revisited(summary):
    return next(scene for scene in summary.scenes() if len(scene.visits) > 1)


def frame_names(summary):
    return np.array([*(scene.name for scene in summary.scenes()), ""])[summary.labels()]


def state(summary):
    levels = range(summary.n_levels)
    tables = [summary.frame_table(), summary.shot_table(), *map(summary.scene_table, levels)]
    columns = [column for table in tables for column in table.values()]
    return [column.tolist() if column.dtype == object else column.tobytes() for column in columns]


def likeness(summary, scene, row):
    """The correlation of a frame of the first tape with what a scene's panorama shows at its pose."""
    picture, frame = scene.panorama(), TAPES[0].rgb(row)
    pose = Pose(picture.shape[1] / scene.size[0]) @ Pose.of(*summary.poses()[row])
    matrix = (pose @ Pose(1, -centre(frame.shape[:2]))).matrix()
    there = cv2.warpAffine(picture, matrix, frame.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return np.corrcoef(*(cv2.blur(each, (3, 3)).ravel() for each in (there, frame)))[0, 1]


def test_a_merged_scene_has_the_frames_names_and_pictures_of_both(summary):
    first, second, third, last = summary.scenes()
    first.rename("Door"), third.rename("Hall")
    merged = summary.merge(first, 2)
    assert merged.rows.tolist() == sorted([*first.rows, *third.rows])
    last.rename("Roof")  # it was scene 3, and is now scene 2
    assert summary.scene_table()["name"].tolist() == ["Door / Hall", "Scene 1", "Roof"] and not summary.notes
    assert set(summary.shot_table()["scene"]) == {-1, 0, 1, 2}
    assert min(likeness(summary, merged, scene.key_frame) for scene in (first, third)) > 0.9
    third.rename("House")
    assert merged.name == "House" and second.name == "Scene 1"


def test_a_visit_that_was_in_the_wrong_scene_takes_its_own_picture_and_leaves_the_name(summary):
    host, stray = summary.scenes()[0], summary.scenes()[2].visits[0]
    frames = summary.frames.copy()
    frames[["view", "x", "y", "zoom", "angle"]][stray] = frames[["view", "x", "y", "zoom", "angle"]][0]
    views, frames["view"][frames["view"] >= 0] = np.unique(frames["view"][frames["view"] >= 0], False, True)
    kept = np.unique(summary.hierarchy[2, views])
    hierarchy = np.array([numbered(level[views].tolist()) for level in summary.hierarchy])
    panoramas = [summary.panoramas[scene] for scene in kept]
    wrong = dataclasses.replace(summary, frames=frames, hierarchy=hierarchy, panoramas=panoramas)
    wrong.scenes()[0].rename("Door")
    row = [preview.row for preview in wrong.previews if preview.row in stray][-1]
    assert likeness(wrong, wrong.scenes()[0], row) < 0.5
    moved = wrong.move_out(stray)
    assert moved.visits == [stray] and moved.name == f"Scene {moved.index}"
    assert wrong.scenes()[0].name == "Door" and wrong.scenes()[0].visits == host.visits
    assert likeness(wrong, moved, row) > 0.9 and likeness(wrong, wrong.scenes()[0], 0) > 0.9


def test_a_visit_moved_out_and_merged_back_changes_nothing(summary):
    before, scene = state(summary), revisited(summary)
    moved = summary.move_out(scene.visits[0])
    with pytest.raises(vm.InputError, match="already"):
        summary.move_out(moved.visits[0])
    summary.merge(moved, summary.labels()[scene.visits[1][0]])
    assert state(summary) == before


def test_cuts_change_the_shots_and_timelines_and_no_scene(summary, tmp_path):
    cut, labels = int(summary.shot_table()["start_frame"][1]), summary.labels()
    summary.transitions = np.array([(cut, 0, cut - 2, cut + 2)], TRANSITION)
    summary.remove_cut(cut)
    summary.add_cut(summary.row_at(0.41))
    table = summary.shot_table()
    assert table["start_frame"][1] == 10 and cut not in table["start_frame"]
    assert set(table["transition"]) == {"start", "cut"} and np.array_equal(summary.labels(), labels)
    summary.write_timeline(tmp_path / "a.edl")
    assert "00:00:00:10" in (tmp_path / "a.edl").read_text()
    summary.undo(summary.edits[0])
    assert summary.shot_table()["transition"][:3].tolist() == ["start", "cut", "dissolve"]


@pytest.mark.parametrize("seed", range(2))
def test_any_edits_leave_a_sound_summary_that_saves_and_undoes_step_by_step(archive, seed, tmp_path):
    summary, rng = archive(0, 1), np.random.default_rng(seed)
    states = [state(summary)]
    for _ in range(20):
        edit_at_random(summary, rng)
        standing = sum(not edit.undone for edit in summary.edits)
        states[standing:] = [state(summary)] if standing == len(states) else [states[standing]]
        assert _is_sound(summary) and state(summary) == states[-1] and not summary.notes
    summary.save(tmp_path / "s.npz")
    loaded = vm.load(tmp_path / "s.npz")
    assert loaded.panoramas == summary.panoramas and len(states) > 6
    while len(states) > 1:
        assert state(loaded) == states.pop()
        loaded.undo()
    assert state(loaded) == states[0] and loaded.panoramas == archive(0, 1).panoramas


@pytest.mark.parametrize("seed", range(3))
def test_edits_follow_a_renamed_tape_when_another_is_put_before_it(archive, summary, seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        edit_at_random(summary, rng)
    later = archive(1, 0, name="renamed")
    later.add_edits(summary)
    later.add_edits(summary)
    own = later.frames["video"] == 1
    assert later.edits == summary.edits
    assert np.array_equal(numbered(later.labels()[own].tolist()), numbered(summary.labels().tolist()))
    assert np.array_equal(np.diff(later.frames["shot"][own]) != 0, np.diff(summary.frames["shot"]) != 0)
    given = np.char.startswith(frame_names(summary), "name")
    assert frame_names(later)[own][given].tolist() == frame_names(summary)[given].tolist()


def test_a_name_waits_for_its_tape_and_is_not_given_to_another_of_that_name(archive, summary):
    summary.scenes()[1].rename("Kitchen")
    without = archive(1)
    without.videos[0] = without.videos[0]._replace(name="tape0.avi")
    without.add_edits(summary)
    assert "Kitchen" not in frame_names(without)
    assert '"Kitchen" (tape0.avi' in without.notes[0] and "not in this summary" in repr(without)
    again = archive(0, 1)
    again.add_edits(without)
    assert again.scenes()[1].name == "Kitchen" and not again.notes


def test_each_piece_of_a_split_scene_bears_its_name_until_it_is_renamed(summary):
    scene, labels = revisited(summary), summary.labels()
    labels[scene.visits[0]] = 99
    later = found_otherwise(summary, labels)
    scene.rename("Kitchen")
    later.add_edits(summary)
    assert np.flatnonzero(frame_names(later) == "Kitchen").tolist() == scene.rows.tolist()
    assert len(later.notes) == 1 and "has split" in later.notes[0]
    for visit, name in zip(scene.visits, ["Hall", "Kitchen"], strict=False):
        later.scenes()[later.labels()[visit[0]]].rename(name)
    assert frame_names(later)[scene.rows[[0, -1]]].tolist() == ["Hall", "Kitchen"] and not later.notes


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_scenes_that_the_model_has_merged_keep_both_names_but_not_replaced_ones(summary, order):
    later = found_otherwise(summary, np.where(summary.labels() == 1, 0, summary.labels()))
    for index in order:
        summary.scenes()[index].rename("draft")
        summary.scenes()[index].rename("AB"[index])
    later.add_edits(summary)
    assert later.scenes()[0].name == " / ".join("AB"[index] for index in order)
    assert later.notes and all("has merged" in note for note in later.notes)


def test_parts_and_groups_keep_their_names_and_one_that_is_hidden_is_mentioned(archive, summary):
    part, group = revisited(summary).children[0], summary.scenes(3)[0]
    part.rename("Sink"), group.rename("Indoors")
    later = archive(0, 1)
    later.add_edits(summary)
    assert later.scenes(1)[part.index].name == "Sink" and later.scenes(3)[0].name == "Indoors"
    assert not later.notes and frame_names(later)[part.rows[0]].startswith("Scene")
    part.parent.rename("Kitchen")
    flat = dataclasses.replace(summary, hierarchy=summary.hierarchy[2:], default_level=0)
    flat.add_edits(summary)
    assert frame_names(flat)[part.rows[0]] == "Kitchen" and '"Sink"' in flat.notes[0]


def test_corrections_find_a_boundary_that_the_model_now_puts_two_frames_later(summary):
    visit, cut = revisited(summary).visits[1], int(summary.shot_table()["start_frame"][1])
    later = found_otherwise(
        summary, np.r_[0, 0, summary.labels()[:-2]], np.r_[0, 0, summary.frames["shot"][:-2]]
    )
    shots = len(summary.shot_table()["shot"])
    summary.move_out(visit)
    summary.remove_cut(cut)
    later.add_edits(summary)
    moved = later.scenes()[later.labels()[visit[5]]]
    assert moved.visits == [range(visit.start + 2, min(visit.stop + 2, 500))]
    assert len(later.shot_table()["shot"]) == shots - 1


def test_an_undo_holds_against_an_older_copy_of_the_edits(summary, tmp_path):
    summary.merge(0, 1)
    write_edits(summary.edits, tmp_path / "edits.json")
    summary.undo()
    summary.add_edits(tmp_path)
    assert len(summary.scenes()) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.merge(0, 0), "two or more"),
        (lambda s: s.merge(0, 4), "0 to 3"),
        (lambda s: s.merge(0, s.scenes(3)[0]), "not one of"),
        (lambda s: s.merge(0, dataclasses.replace(s).scenes()[1]), "not one of"),
        (lambda s: s.move_out(range(500)), "within one visit"),
        (lambda s: s.move_out(3), "within one visit"),
        (lambda s: s.add_cut(0), "first of its video"),
        (lambda s: s.add_cut(1.5), "whole number"),
        (lambda s: s.add_cut(s.shot_table()["start_frame"][1]), "already"),
        (lambda s: s.remove_cut(1), "no shot"),
        (lambda s: s.row_at(20), "no frame"),
        (lambda s: s.undo(), "nothing"),
        (lambda s: s.add_edits("missing.json"), "no such file"),
    ],
)
def test_an_impossible_edit_is_refused_and_changes_nothing(summary, call, message):
    with pytest.raises(vm.InputError, match=message):
        call(summary)
    assert not summary.edits


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "paint"},
        {"subjects": []},
        {"subjects": [[]]},
        {"subjects": [[["a", "b", 2, 1]]]},
        {"name": 1},
    ],
    ids=str,
)
def test_a_damaged_file_of_edits_is_refused_whole(archive, summary, tmp_path, damage):
    summary.scenes()[0].rename("Door")
    good = summary.edits[0].plain()
    stored = {"format": "vidmixlib edits", "version": 1, "edits": [good, good | damage]}
    (path := tmp_path / "edits.json").write_text(json.dumps(stored))
    with pytest.raises(vm.InputError, match=r"edits\.json.*damaged"):
        (later := archive(0)).add_edits(path)
    assert not later.edits


def test_a_scene_that_no_edit_touches_keeps_its_picture_byte_for_byte(summary):
    untouched = summary.panoramas[3]
    summary.merge(0, 1)
    assert summary.panoramas[2] == untouched and jpeg.decode(summary.panoramas[0].jpeg).std() > 20

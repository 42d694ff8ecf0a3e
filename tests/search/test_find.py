"""`Summary.find` and `vidmix find`: the hits, and the life of the index."""

import csv
import dataclasses
import os
import shutil
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import vidmixlib as vm
from tests.prints import faded_print
from vidmixlib.cli import main
from vidmixlib.search import index
from vidmixlib.summary import search_index

SIZE = (256, 160)


@pytest.fixture(scope="module")
def made(film, save_video, tmp_path_factory):
    """first.mp4 shows the wall, the church and the wall again; second.mp4, the courtyard."""
    folder = tmp_path_factory.mktemp("tapes")
    shots = [("wall", 38), ("church", 41), ("wall", 30)]
    first = np.concatenate([film(name, count, x=(-10, 10), size=SIZE) for name, count in shots])
    tapes = [
        save_video(folder / "first.mp4", first),
        save_video(folder / "second.mp4", film("courtyard", 30, x=(-10, 10), size=SIZE)),
    ]
    return tapes, vm.summarize(tapes[0]), vm.summarize(tapes)


@pytest.fixture
def saved(made, tmp_path):
    """saved(n): a summary of the first n tapes, saved beside copies of them and loaded again."""
    for tape in made[0]:
        shutil.copy(tape, tmp_path)

    def save(count):
        videos = [video._replace(path=str(tmp_path / video.name)) for video in made[count].videos]
        dataclasses.replace(made[count], videos=videos).save(tmp_path / "summary.npz")
        return vm.load(tmp_path / "summary.npz")

    return save


@pytest.fixture
def indexed(monkeypatch):
    """A list that gains an item for each reel that is made."""
    made = []
    monkeypatch.setattr(search_index, "make_reel", lambda keys: made.append(1) or index.make_reel(keys))
    return made


@pytest.fixture(scope="module")
def photo(film):
    return lambda name: faded_print(film(name, size=SIZE)[0], 0, 0.9)


def reels(summary):
    return sorted(summary.path.with_name("summary.search").glob("*"))


def test_each_visit_is_one_hit_with_todays_scene(saved, photo, indexed):
    summary = saved(2)
    assert reels(summary) == []
    hits = summary.find(photo("wall"))
    assert {hit.rows for hit in hits} == {range(38), range(79, 109)} and hits[0].score >= hits[1].score
    for hit in hits:
        assert (
            hit.video == "first.mp4" and hit.frame in hit.rows and hit.time == pytest.approx(hit.frame / 25)
        )
        assert hit.scene == summary.labels()[hit.frame]
    [hit] = summary.find(photo("courtyard"))
    assert (hit.video, hit.rows, hit.scene) == ("second.mp4", range(109, 139), summary.labels()[-1])
    assert hit.frame < 30 and hit.scene > 0
    merged = dataclasses.replace(summary, hierarchy=summary.hierarchy * 0, frames=summary.frames.copy())
    merged.frames["shot"] = merged.frames["video"]
    assert merged.find(photo("courtyard")) == [hit._replace(scene=0)] and len(indexed) == 2
    assert summary.find(photo("temple")) == [] and "not found" in repr(summary.find(photo("temple")))


def test_the_index_is_made_once_and_follows_the_list_of_tapes(saved, photo, indexed):
    hits = saved(1).find(photo("church"))
    assert saved(1).find(photo("church")) == hits and len(hits) == len(indexed) == 1
    both = saved(2)
    assert both.find(photo("courtyard")) and len(indexed) == len(reels(both)) == 2
    (notes := reels(both)[0].with_name("notes.npy")).write_text("mine")
    assert (
        saved(1).find(photo("courtyard")) == [] and len(indexed) == len(reels(both)) == 2 and notes.exists()
    )


def test_an_interrupted_index_keeps_its_finished_reels_and_a_hit_spans_them(saved, photo, monkeypatch):
    def until_the_third(keys):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return index.make_reel(keys)

    summary, calls = saved(1), []
    monkeypatch.setattr(search_index, "make_reel", until_the_third)
    monkeypatch.setattr(search_index, "_REEL_SECONDS", 1.1)
    with pytest.raises(KeyboardInterrupt):
        summary.find(photo("church"))
    assert [hit.rows for hit in summary.find(photo("church"))] == [range(38, 79)]
    assert (len(reels(summary)), len(calls)) == (4, 5)


def test_an_unsaved_summary_keeps_its_index_until_it_has_a_file(made, photo, indexed, tmp_path):
    summary = dataclasses.replace(made[1])
    hits = summary.find(photo("church"))
    summary.save(tmp_path / "summary.npz")
    assert summary.find(photo("church")) == vm.load(summary.path).find(photo("church")) == hits
    assert len(hits) == len(indexed) == len(reels(summary)) == 1


def test_a_replaced_tape_is_never_answered_for(saved, photo, tmp_path):
    summary = saved(2)
    assert summary.find(photo("church"))
    shutil.copy(tmp_path / "second.mp4", tmp_path / "first.mp4")
    with pytest.warns(UserWarning, match="first.mp4: it is no longer the video"):
        hits = summary.find(photo("church"))
    assert hits == [] and "Not searched" in repr(hits) and len(reels(summary)) == 2
    with pytest.raises(vm.InputError, match="no longer the video"):
        saved(1).find(photo("church"))
    vm.summarize(tmp_path / "first.mp4").save(summary.path)
    again = vm.load(summary.path)
    assert again.find(photo("church")) == [] and again.find(photo("courtyard"))[0].video == "first.mp4"


def test_a_tape_is_needed_to_make_its_index_but_not_to_use_it(saved, photo, tmp_path):
    summary = saved(1)
    hits = summary.find(photo("church"))
    (tmp_path / "first.mp4").unlink()
    assert summary.find(photo("church")) == hits != []
    reels(summary)[0].unlink()
    with pytest.raises(vm.InputError, match="no longer at"):
        summary.find(photo("church"))


def test_a_read_only_folder_is_used_and_what_it_lacks_is_cached(saved, photo, indexed, tmp_path, monkeypatch):
    saved(1).find(photo("church"))
    summary, access = saved(2), os.access
    monkeypatch.setattr("vidmixlib.storage.work.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(
        os, "access", lambda path, mode: Path(path).suffix != ".search" and access(path, mode)
    )
    assert summary.find(photo("courtyard")) and summary.find(photo("church"))
    assert (len(indexed), len(reels(summary)), len(list(tmp_path.glob("cache/**/*.npy")))) == (2, 1, 1)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("code in the index was run",)


def test_only_a_whole_reel_is_trusted_and_any_other_is_made_again(saved, photo):
    summary = saved(1)
    hits = summary.find(photo("church"))
    [path] = reels(summary)
    whole, overrun = path.read_bytes(), np.load(path)
    overrun["end"][-1] += 1
    overrun["checksum"] = index._checksum(overrun)
    for content in (b"", b"text", whole[:50], whole[:-1], whole[:5000] + bytes(512) + whole[5512:]):
        path.write_bytes(content)
        assert index.checked_reel(path) is None
    for array in (np.array([Trap()]), np.zeros(3), overrun):
        np.save(path, array)
        assert index.checked_reel(path) is None
    assert summary.find(photo("church")) == hits and path.read_bytes() == whole


def test_a_version_1_summary_is_searched_within_its_crop_and_range(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/summary.npz", tmp_path)
    shutil.copy(vm.samples.bikes(), tmp_path)
    summary = vm.load(tmp_path / "summary.npz")
    assert (
        137 <= summary.find(vm.video.frame_at(vm.samples.bikes(), 5.7).rgb()[40:180, 170:390])[0].frame < 150
    )
    assert summary.find(vm.video.frame_at(vm.samples.bikes(), 8.5).rgb()) == []
    shutil.copy(vm.samples.traffic(), tmp_path / "bikes.mp4")
    with pytest.raises(vm.InputError):
        summary.find(vm.samples.photo("wall"))


def test_frames_keep_their_numbers_when_the_start_was_skipped(made, photo):
    [hit] = vm.summarize(made[0][0], start=2).find(photo("church"))
    assert 50 <= hit.frame < 79 and hit.rows == range(29)


def test_frames_in_memory_are_searched_through_their_previews(film, photo):
    summary = vm.summarize(np.concatenate([film(name, 30, size=SIZE) for name in ("wall", "church")]))
    assert [hit.rows for hit in summary.find(photo("church"))] == [range(30, 60)]


def test_the_command_reads_heic_and_writes_no_row_for_an_absent_place(saved, photo, tmp_path, capsys):
    summary, table = saved(1), tmp_path / "found.csv"
    pillow_heif.from_pillow(Image.fromarray(photo("wall")).reduce(2)).save(tmp_path / "wall é.HEIC")
    Image.fromarray(photo("temple")).save(tmp_path / "temple.jpg")
    pictures = [str(tmp_path / name) for name in ("wall é.HEIC", "temple.jpg")]
    assert main(["find", str(tmp_path), *pictures, "--csv", str(table)]) == 0
    assert list(csv.reader(table.read_text("utf-8").splitlines())) == [
        ["picture", "video", "frame", "time", "scene", "score"],
        *([pictures[0], *map(str, hit[:5])] for hit in summary.find(pictures[0])),
    ]
    lines = capsys.readouterr().out.splitlines()
    assert (
        len(lines) == 3 and "first.mp4 at 0:00:0" in lines[0] and lines[2].endswith("temple.jpg: not found")
    )
    assert main(["find", str(summary.path), str(tmp_path / "t*.jpg"), "--csv", str(table)]) == 0
    assert table.read_text().splitlines() == ["picture,video,frame,time,scene,score"]


def test_the_command_names_what_it_cannot_use_and_replaces_no_other_file(saved, photo, tmp_path, capsys):
    def refused(*arguments):
        code = main(["find", *map(str, arguments)])
        [line] = capsys.readouterr().err.splitlines()
        return code, line

    summary, good, bad = saved(2), tmp_path / "good.png", tmp_path / "bad.jpg"
    Image.fromarray(photo("wall")).save(good)
    bad.write_text("no picture")
    for arguments, cause in [
        ((tmp_path, bad), "bad.jpg"),
        ((tmp_path, tmp_path / "none.jpg"), "none.jpg: no such file"),
        ((tmp_path / "nowhere", good), "nowhere: no such file"),
        ((tmp_path, good, "--csv", tmp_path / "a/b.csv"), "does not exist"),
        ((tmp_path, good, "--csv", tmp_path), "not a table of hits"),
        ((tmp_path, "--csv", bad, good), "not a table of hits"),
    ]:
        code, line = refused(*arguments)
        assert code == 2 and cause in line
    assert reels(summary) == [] and bad.read_text() == "no picture"
    (tmp_path / "second.mp4").unlink()
    code, line = refused(tmp_path, good)
    assert code == 1 and "not searched: second.mp4" in line
    assert refused(saved(1).path, bad, good)[0] == 1

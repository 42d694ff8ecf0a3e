"""An output folder keeps its names and corrections through `vidmix summarize` and `vidmix update`."""

import csv
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.summary.editing.log import write_edits


@pytest.fixture(scope="module")
def first_run(film, save_video, tmp_path_factory):
    home = tmp_path_factory.mktemp("keeping")
    save_video(home / "a.mp4", np.concatenate([film(name, 15) for name in ("temple", "lab", "tulips")]))
    save_video(home / "b.mp4", np.concatenate([film("eiffel", 15), film("lab", 15)]))
    assert main(["summarize", str(home / "a.mp4"), "--out", str(home / "out"), "--edl"]) == 0
    return home


@pytest.fixture
def saved(first_run, tmp_path, monkeypatch):
    """The summary in a copy of that folder, `out`, with its second scene named and saved."""
    monkeypatch.chdir(shutil.copytree(first_run, tmp_path / "home"))
    summary = vm.load("out/summary.npz")
    summary.scenes()[1].rename("Lab")
    summary.save("out/summary.npz")
    return summary


def column(table, name):
    with Path(f"out/{table}.csv").open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_edits_saved_from_python_follow_their_footage_through_reruns(saved, capsys):
    saved.merge(0, 2)
    saved.add_cut(5)
    saved.save("out/summary.npz")
    assert main(["summarize", "b.mp4", "a.mp4", "--out", "out"]) == 0
    assert column("scenes", "name") == ["Scene 0", "Lab", "Scene 2"] and not capsys.readouterr().err
    assert column("shots", "scene") == ["0", "1", "2", "2", "1", "2"]
    assert main(["summarize", "b.mp4", "--out", "out"]) == 0
    assert '"Lab" (a.mp4' in capsys.readouterr().err
    vm.summarize("b.mp4").save("out/summary.npz")  # with no edits; edits.json still has them
    assert main(["summarize", "a.mp4", "--out", "out"]) == 0
    assert column("scenes", "name") == ["Scene 0", "Lab"]


def test_update_writes_the_tables_pictures_and_exports_again(saved):
    saved.merge(0, 2).rename("Été")
    write_edits(saved.edits, "downloaded.json")
    assert main(["update", "out", "downloaded.json", "--skim"]) == 0
    assert column("scenes", "name") == column("scenes-excel", "name") == ["Été", "Lab"]
    assert [path.read_bytes() for path in sorted(Path("out/panoramas").iterdir())] == [
        panorama.jpeg for panorama in saved.panoramas
    ]
    assert Path("out/timeline.edl").read_text("utf-8").count("SCENE: Été") == 2
    assert len(list(vm.open_video("out/skim.mp4"))) == 30
    for _ in range(2):
        saved.undo()
    saved.save("out/summary.npz")
    assert main(["update", "out"]) == 0
    assert len(column("scenes", "name")) == 3 and len(list(vm.open_video("out/skim.mp4"))) == 45


def test_a_name_saved_during_a_run_is_kept(saved, monkeypatch):
    pipeline = import_module("vidmixlib.pipeline.summarize")
    summarize = pipeline.summarize

    def slowly(*arguments, **options):
        saved.scenes()[0].rename("Late")
        saved.save("out/summary.npz")
        return summarize(*arguments, **options)

    monkeypatch.setattr(pipeline, "summarize", slowly)
    assert main(["summarize", "a.mp4", "--out", "out"]) == 0
    assert column("scenes", "name")[:2] == ["Late", "Lab"]


@pytest.mark.parametrize("name", ["edits.json", "edits (1).json", "summary.npz"])
def test_a_damaged_file_stops_the_run_and_is_left_alone(saved, capsys, name):
    Path("out", name).write_text('{"format": "vidmixlib edits", "vers')
    assert main(["summarize", "a.mp4", "--out", "out"]) == main(["update", "out"]) == 2
    assert name in capsys.readouterr().err and Path("out", name).read_text().endswith("vers")


def test_a_summary_of_other_videos_that_no_run_wrote_is_not_replaced(saved, capsys):
    Path("mine").mkdir()
    saved.save("mine/summary.npz")
    assert main(["summarize", "b.mp4", "--out", "mine"]) == 2 and "other videos" in capsys.readouterr().err
    assert main(["summarize", "a.mp4", "--out", "mine"]) == 0
    assert vm.load("mine/summary.npz").scenes()[1].name == "Lab"


@pytest.mark.parametrize("is_same", [True, False])
def test_a_name_of_version_1_goes_to_its_own_video_under_any_name_and_to_no_other(is_same, tmp_path):
    source, name = (vm.samples.bikes(), "renamed.mp4") if is_same else (vm.samples.traffic(), "bikes.mp4")
    later = vm.summarize(shutil.copy(source, tmp_path / name), end=1.2)
    later.add_edits(Path(__file__).parents[1] / "released/summary.npz")
    assert ("Café" in later.scenes()[later.labels()[25]].name) == is_same
    assert is_same or "not in this summary" in later.notes[0]

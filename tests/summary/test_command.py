"""`vidmix summarize`, with the pieces that it keeps."""

import csv
import subprocess
import sys

import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.pipeline import scheduling


@pytest.fixture
def tape(tmp_path, film, save_video):
    def tape(name, *places):
        return str(save_video(tmp_path / name, np.concatenate([film(p, 20, x=(0, 9)) for p in places])))

    return tape


@pytest.fixture
def reads(monkeypatch):
    """The names of the videos that have been read, rather than taken from stored pieces."""
    names, read_piece = [], scheduling.read_piece
    monkeypatch.setattr(
        scheduling, "read_piece", lambda job, *rest: names.append(job.video.name) or read_piece(job)
    )
    return names


def summarize(out, *arguments):
    return main(["summarize", "--out", str(out), *arguments])


def column(path, name):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_it_writes_every_file_and_a_row_for_every_frame(tape, tmp_path):
    assert summarize(out := tmp_path / "out", tape("=été 1%.mp4", "temple", "lab", "temple")) == 0
    assert (out / "frames.csv").read_text("utf-8").startswith("video,frame,time,shot,scene,x,y,zoom,angle\n")
    assert column(out / "frames.csv", "video") == ["'=été 1%.mp4"] * 60
    assert list(map(float, column(out / "frames.csv", "time"))) == [frame / 25 for frame in range(60)]
    assert column(out / "frames.csv", "scene") == list("0" * 20 + "1" * 20 + "0" * 20)
    assert all(
        (out / name).stat().st_size for name in ["index.html", *column(out / "scenes.csv", "panorama")]
    )
    assert vm.load(out / "summary.npz").labels()[::20].tolist() == [0, 1, 0]


def test_a_rerun_leaves_no_stale_panorama_and_spares_other_files(tape, tmp_path):
    summarize(out := tmp_path / "out", tape("a.mp4", "temple", "lab", "park"))
    (out / "panoramas/mine.jpg").write_text("mine")
    summarize(out, tape("b.mp4", "coffee"))
    assert sorted(path.name for path in (out / "panoramas").iterdir()) == ["mine.jpg", "scene_000.jpg"]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"text\n" * 99, "not a video")]
)
def test_bad_input_gives_one_line_and_exit_code_2(tmp_path, capfd, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    assert summarize(tmp_path / "out", str(tmp_path / "a.mp4")) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "a.mp4" in line and cause in line and not (tmp_path / "out").exists()


def test_one_unreadable_file_is_named_and_the_others_share_their_places(tape, tmp_path, capsys):
    (bad := tmp_path / "bad.mp4").touch()
    videos = tape("a.mp4", "temple", "lab"), str(bad), tape("b.mp4", "park", "temple")
    assert summarize(out := tmp_path / "out", *videos) == 1
    summary = vm.load(out / "summary.npz")
    assert summary.labels()[::20].tolist() == [0, 1, 2, 0]
    assert "bad.mp4" in summary.failures[0] and "bad.mp4" in capsys.readouterr().err


def test_adding_a_file_reads_only_that_one_and_changes_nothing_else(tape, tmp_path, reads):
    first, second = tape("a.mp4", "temple", "lab"), tape("b.mp4", "park", "temple")
    summarize(tmp_path / "grown", first)
    summarize(tmp_path / "grown", first, second)
    assert reads == ["a.mp4", "b.mp4"]
    summarize(tmp_path / "fresh", first, second)
    for name in ("frames.csv", "panoramas/scene_000.jpg"):
        assert (tmp_path / "grown" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()


def test_an_interrupted_run_resumes(tape, tmp_path, reads, monkeypatch):
    videos, read_piece = (tape("a.mp4", "temple"), tape("b.mp4", "lab")), scheduling.read_piece

    def interrupted(job, progress):
        if job.video.name == "b.mp4":
            raise KeyboardInterrupt
        return read_piece(job)

    with monkeypatch.context() as patch:
        patch.setattr(scheduling, "read_piece", interrupted)
        assert summarize(out := tmp_path / "out", *videos) == 130
    assert [path.name for path in out.iterdir()] == [".vidmix_pieces"]
    assert summarize(out, *videos) == 0 and reads == ["a.mp4", "b.mp4"]


def test_a_changed_file_setting_or_piece_is_read_again(tape, tmp_path, reads):
    path, cache = tape("a.mp4", "temple", "temple"), tmp_path / "cache"
    vm.summarize(path, cache=cache)
    tape("a.mp4", "temple", "lab")
    changes = [
        {},
        {"end": 1},
        {"start": 0.2},
        {"crop": (0, 0, 99, 99)},
        {"settings": vm.Settings(threshold=0.2)},
    ]
    for change in changes * 2:
        vm.summarize(path, cache=cache, **change)
    assert len(reads) == 1 + len(changes)
    for piece in cache.iterdir():
        piece.write_bytes(piece.read_bytes()[:-999])
    assert vm.summarize(path, cache=cache).labels()[::20].tolist() == [0, 1]


def test_files_of_one_name_and_of_different_sizes_stay_apart(tmp_path, film, save_video):
    for folder, scale in (("2005", 1), ("2006", 2)):
        (tmp_path / folder).mkdir()
        save_video(
            tmp_path / folder / "a.mp4", film("temple", 10, zoom=scale, size=(192 * scale, 108 * scale))
        )
    summary = vm.summarize(sorted(tmp_path.glob("*/a.mp4")))
    assert [video.name for video in summary.videos] == ["2005/a.mp4", "2006/a.mp4"]
    assert summary.labels().max() == 0
    assert summary.poses()[10, 2] / summary.poses()[0, 2] == pytest.approx(2, rel=0.02)


def test_help_loads_nothing_heavy_and_a_summary_needs_no_dask():
    script = """
import contextlib, sys, vidmixlib, vidmixlib.cli
with contextlib.suppress(SystemExit):
    vidmixlib.cli.main(["summarize", "--help"])
assert "numpy" not in sys.modules
import numpy
vidmixlib.summarize(numpy.random.default_rng(0).random((3, 36, 64)))
assert "dask" not in sys.modules
import pyfftw.interfaces.numpy_fft
assert pyfftw.interfaces.numpy_fft.fft([1, 1]).tolist() == [2, 0]
"""
    assert "examples:" in subprocess.check_output([sys.executable, "-c", script], text=True)

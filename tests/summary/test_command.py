"""`vidmix summarize`, with the pieces that it keeps."""

import csv
import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.pipeline import scheduling
from vidmixlib.pipeline import summarize as pipeline
from vidmixlib.storage import work


@pytest.fixture
def tape(tmp_path, film, save_video):
    def tape(name, *places):
        return str(save_video(tmp_path / name, np.concatenate([film(p, 20, x=(0, 9)) for p in places])))

    return tape


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "user_cache_path", lambda _: tmp_path / "user cache")
    return tmp_path / "user cache"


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
    assert not out.exists() and summarize(tmp_path / "another", tape("c.mp4", "park")) == 0
    assert summarize(out, *videos) == 0 and reads == ["a.mp4", "c.mp4", "b.mp4"]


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


def test_pieces_are_private_lie_outside_the_results_and_do_not_pile_up(tape, tmp_path, cache):
    def kept_after(out, video):
        assert summarize(tmp_path / out, video) == 0 and not list((tmp_path / out).rglob("piece*"))
        return list(cache.rglob("piece*"))

    first, second = tape("a.mp4", "temple"), tape("b.mp4", "lab")
    assert len(kept_after("one", first)) == len(kept_after("one", second)) == 1
    assert os.name != "posix" or (cache / "work").stat().st_mode & 0o077 == 0
    assert len(kept_after("two", first)) == 2
    shutil.rmtree(tmp_path / "one")
    (piece,) = kept_after("two", first)
    os.utime(piece.parent, (0, 0))
    assert len(kept_after("three", second)) == 1


def test_a_file_replaced_during_a_run_fails_and_leaves_no_piece(tape, tmp_path, monkeypatch):
    path, read_piece = tape("a.mp4", "temple"), scheduling.read_piece
    monkeypatch.setattr(scheduling, "read_piece", lambda *job: tape("a.mp4", "lab") and read_piece(*job))
    with pytest.raises(vm.InputError, match="changed while"):
        vm.summarize(path, cache=tmp_path / "pieces")
    assert not list(tmp_path.rglob("piece-*"))


def test_names_that_excel_would_garble_get_tables_for_it_too(tape, tmp_path, capsys):
    summarize(out := tmp_path / "out", tape("東京.mp4", "temple"))
    assert "20 frames, 1 shot, 1 scene:" in capsys.readouterr().out
    for name in ("frames", "shots", "scenes"):
        assert (out / f"{name}-excel.csv").read_text("utf-8") == "\ufeff" + (out / f"{name}.csv").read_text(
            "utf-8"
        )
    summarize(out, tape("plain.mp4", "temple"))
    assert not list(out.glob("*-excel.csv"))


def test_patterns_are_expanded_where_no_shell_has_done_it(tape, tmp_path, capsys, monkeypatch):
    (tmp_path / "[1999]").mkdir()
    tape("[1999]/b.mp4", "lab"), tape("[1999]/a.mp4", "temple")
    monkeypatch.chdir(tmp_path)
    assert summarize("out", "[1999]/*.mp4", "*.avi") == 1
    assert [video.name for video in vm.load("out/summary.npz").videos] == ["a.mp4", "b.mp4"]
    assert f"*.avi: no such file or folder in {tmp_path}" in capsys.readouterr().err


def test_one_name_on_two_drives():
    videos = [SimpleNamespace(name="a.avi", path=PureWindowsPath(f"{drive}:/tapes/a.avi")) for drive in "CD"]
    assert pipeline._distinct_names(videos) == ["C:/tapes/a.avi", "D:/tapes/a.avi"]


def test_a_list_of_grey_videos_is_several_sources(film):
    summary = vm.summarize([film(place, 10)[..., 0] for place in ("temple", "lab")])
    assert summary.frames["video"].tolist() == [0] * 10 + [1] * 10


def test_a_full_temporary_folder_is_named(tape, tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", full)
    assert summarize(tmp_path / "out", tape("a.mp4", "temple")) == 2
    assert capsys.readouterr().err == f"vidmix: {tempfile.gettempdir()}: No space left on device\n"


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("print('東京')", 0, "\\u6771"),
        ("1 / 0", 3, "ZeroDivision"),
        ("Dropper(); [time.sleep(0.01) for _ in range(999)]", 130, "interrupted"),
    ],
    ids=["a name that the output cannot encode", "a fault of ours", "Ctrl-C in a finaliser"],
)
def test_the_program_ends_as_it_should(body, code, said):
    script = f"""
import sys, time, vidmixlib.cli.summarize
class Dropper:
    def __del__(self): raise KeyboardInterrupt
def run(options): {body}
vidmixlib.cli.summarize.run = run
sys.exit(vidmixlib.cli.program())
"""
    command = [sys.executable, "-c", script, "summarize", "a", "--out", "b"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert result.returncode == code and said in result.stdout + result.stderr

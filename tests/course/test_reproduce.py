"""`vidmix reproduce`, on a course of tiny notebooks."""

import hashlib
import json
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from vidmixlib.cli import main
from vidmixlib.course import profiles, runs

PICTURE = "from IPython.display import Image\nImage(b'\\x89PNG\\r\\n\\x1a\\n')"
PROSE = r"# Title" + "\n" + r"See $\mu^2$, the typo $x^$ and [the next](02_b.ipynb)."


def write_notebook(name, *sources):
    cells = [new_markdown_cell(PROSE), new_code_cell("n = 2\nvideo = ''", metadata={"tags": ["parameters"]})]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=cells + list(map(new_code_cell, sources)), metadata={"kernelspec": kernel})
    nbformat.write(notebook, f"notebooks/{name}.ipynb")


def manifests():
    return [json.loads(path.read_text()) for path in sorted(Path(profiles.RUNS).glob("*/manifest.json"))]


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    folder = tmp_path / "my {course} é"
    for part in ("notebooks", profiles.RUNS):
        (folder / part).mkdir(parents=True)
    monkeypatch.chdir(folder)
    Path(profiles.RUNS, "quick.toml").write_text("")
    write_notebook("01_a", PICTURE, "{'square': n * n, 'bytes': len(open(video).read()) if video else 0}")
    return folder


def test_a_run_records_everything_and_leaves_earlier_runs_alone(course, tmp_path, monkeypatch, capfd):
    decoy = tmp_path / "jupyter" / "kernels" / "python3"  # another environment's kernel must not be used
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(decoy.parents[1]))
    Path("clip.mp4").write_text("12345")
    Path("mine.toml").write_text('[01_a]\nn = 7\nvideo = "clip.mp4"')
    source = Path("notebooks/01_a.ipynb").read_bytes()

    assert main(["reproduce", "--profile", "mine.toml"]) == 0
    [folder], [manifest] = Path(profiles.RUNS).glob("*_mine"), manifests()
    [record] = manifest["notebooks"]
    assert (manifest["status"], record["results"]) == ("passed", {"square": 49, "bytes": 5})
    assert record["parameters"] == {"n": 7, "video": str(course / "clip.mp4")}
    assert record["sha256"] == {
        "notebook": hashlib.sha256(source).hexdigest(),
        "video": hashlib.sha256(b"12345").hexdigest(),
    }
    assert manifest["versions"]["nbformat"] == nbformat.__version__ and record["seconds"] > 0
    assert [(folder / figure).read_bytes()[:4] for figure in record["figures"]] == [b"\x89PNG"]
    page = (folder / "01_a.html").read_text()
    assert "<msup>" in page and "the next" in page and "02_b" not in page
    assert not re.search(r'(src|<link [^>]*href)="https?:', page)
    assert "square: 49" in (folder / "index.html").read_text()
    assert "vidmix:" not in capfd.readouterr().err

    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert main(["reproduce", "--profile", "mine.toml"]) == 0
    assert [run["notebooks"][0]["results"] for run in manifests()] == [record["results"]] * 2
    assert before == {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert Path("notebooks/01_a.ipynb").read_bytes() == source


def test_failures_name_their_cells_and_do_not_stop_the_rest():
    write_notebook("00_raises", "x = 1", "assert x == 2, '<b>two\\nlines'", "{}")
    write_notebook("00_silent", "print('no results')")
    write_notebook("00_vanishes", "import os; os._exit(1)", "{}")
    with pytest.raises(SystemExit) as stop:
        main(["reproduce"])
    raised, silent, died = stop.value.code.splitlines()
    assert "00_raises.ipynb: cell In [3] `assert x == 2" in raised
    assert raised.endswith("AssertionError: <b>two lines")
    assert "00_silent.ipynb: the last cell must display its results" in silent
    assert "00_vanishes.ipynb: cell In [2] `import os; os._exit(1)`: the kernel died" in died
    [manifest], [index] = manifests(), Path(profiles.RUNS).glob("*/index.html")
    assert manifest["status"] == "failed" and manifest["notebooks"][-1]["results"]["square"] == 4
    assert "<b>" not in index.read_text()


def test_runs_in_the_same_second_get_their_own_folders(tmp_path):
    assert len({runs.new_folder(tmp_path, Path("quick.toml")) for _ in range(5)}) == 5


@pytest.mark.parametrize(
    ("profile", "arguments", "cause"),
    [
        ("", ["--profile", "slow"], "slow: no such profile; choose from quick"),
        ("", ["07"], "starts with '07'"),
        ("[01_a", [], "not a TOML profile"),
        ("[01_b]", [], "a table named after a notebook, not '01_b'"),
        ("[01_a]\nm = 1", [], "01_a has no parameter 'm', only n, video"),
        ("[01_a]\nn = '1'", [], "n must be a number"),
        ("[01_a]\nvideo = 'gone.mp4'", [], "gone.mp4: no such file"),
        ("", ["--out", "notebooks/01_a.ipynb"], "File exists"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_runs(profile, arguments, cause, capsys):
    Path(profiles.RUNS, "quick.toml").write_text(profile)
    assert main(["reproduce", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not manifests()


def test_a_damaged_notebook_is_named(capsys):
    Path("notebooks/02_b.ipynb").write_text("<<<<<<< HEAD")
    assert main(["reproduce"]) == 2
    assert "02_b.ipynb: not a notebook" in capsys.readouterr().err


def test_without_the_extra_it_gives_the_command_to_run(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "papermill", None)
    monkeypatch.delitem(sys.modules, "vidmixlib.course.profiles")
    monkeypatch.delattr("vidmixlib.course.profiles")
    assert main(["reproduce"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "-m pip install" in line and "papermill>=" in line


def test_elsewhere_it_finds_the_course_that_came_with_the_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (profiles.find_course() / "notebooks" / "02_fft_inference.ipynb").is_file()

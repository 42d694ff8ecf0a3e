import errno
import io
import json
import os
import signal
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from vidmixlib import InputError
from vidmixlib.storage import (
    arrays,
    atomic_path,
    file_digest,
    fingerprint,
    load_arrays,
    output_folder,
    save_arrays,
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or links")


def contents(folder):
    """Every file but the hidden record, so that a scratch folder left behind shows too."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".json")
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def run(folder, files, job="job", **options):
    with output_folder(folder, job, **options) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def python(code, *arguments):
    prelude = "import os, resource, signal, sys; from vidmixlib.storage import *\n"
    return subprocess.run([sys.executable, "-c", prelude + code, *arguments], capture_output=True, text=True)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def with_member(path, data, method=zipfile.ZIP_DEFLATED):
    save_arrays(path, "thing", 1, {})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("extra.npy", data)
    return path


def test_arrays_come_back(tmp_path):
    stored = {
        "grid": np.eye(3),
        "none": np.empty((0, 4)),
        "rows": np.zeros(2, "i4,f8"),
        "text": "é",
        "no": "",
    }
    save_arrays(tmp_path / "no suffix", "thing", 1, stored)
    np.testing.assert_equal(load_arrays(tmp_path / "no suffix", "thing", 2), stored)


def test_other_kinds_and_newer_versions_are_named(tmp_path):
    save_arrays(path := tmp_path / "a.npz", "thing", 3, {})
    with pytest.raises(InputError, match="format 3 is newer"):
        load_arrays(path, "thing", 2)
    with pytest.raises(InputError, match="'thing', not a summary"):
        load_arrays(path, "summary", 3)


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="damaged"):
        load_arrays(with_member(tmp_path / "a.npz", npy(np.array([Trap()]))), "thing", 1)
    assert not (tmp_path / "ran").exists()


def test_a_mangled_file_is_refused_or_read_right(tmp_path):
    save_arrays(path := tmp_path / "a.npz", "thing", 1, stored := {"a": np.arange(50), "b": np.eye(4)})
    good, rng, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for trial in range(600):
        bad = good[: rng.integers(len(good))] if trial % 10 == 0 else good.copy()
        if trial % 10:
            bad[rng.integers(len(bad), size=2)] = rng.integers(256, size=2)
        bad.tofile(path)
        try:
            loaded = load_arrays(path, "thing", 1)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            np.testing.assert_equal(loaded, {name: stored[name] for name in loaded})
    assert refused > 400


@pytest.mark.parametrize("fault", ["zeros", "header", "empty rows", "bzip2"])
def test_bombs_are_refused_before_memory_is_spent(tmp_path, fault):
    header = io.BytesIO()
    shape = {"header": (10**9,), "empty rows": (10**12, 0)}.get(fault, (8,))
    np.lib.format.write_array_header_1_0(header, {"descr": "u1", "fortran_order": False, "shape": shape})
    data = npy(np.zeros(70 << 20, np.uint8)) if fault == "zeros" else header.getvalue()
    method = zipfile.ZIP_BZIP2 if fault == "bzip2" else zipfile.ZIP_DEFLATED
    path = with_member(tmp_path / "a.npz", data + bytes(8 * (fault == "bzip2")), method)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="past the limit" if fault == "zeros" else "damaged"):
            load_arrays(path, "thing", 1)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_whatever_is_saved_can_be_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_ALWAYS_ALLOWED", 1000)
    save_arrays(tmp_path / "a.npz", "thing", 1, {"blank": np.zeros(10**6)})
    assert load_arrays(tmp_path / "a.npz", "thing", 1)["blank"].shape == (10**6,)
    with pytest.raises(InputError, match="past the limit of 16 GiB"):
        save_arrays(tmp_path / "a.npz", "thing", 1, {"vast": np.broadcast_to(0.0, 3 << 30)})


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a") as staged:
        staged.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}


@posix
def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with atomic_path(tmp_path / "link") as staged:
        staged.write_text("new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_impossible_targets_are_named(tmp_path):
    (tmp_path / "file").touch()
    for target, cause in (
        (tmp_path, "not a regular file"),
        (tmp_path / "no/a", "does not exist"),
        ("", "empty"),
    ):
        with pytest.raises(InputError, match=cause):
            save_arrays(target, "thing", 1, {})
    with pytest.raises(InputError, match="not a folder"):
        run(tmp_path / "file", {})


def test_an_unwritable_folder_is_named_before_the_work(tmp_path, monkeypatch):
    def denied(path, **_):  # permissions do not stop root, as which tests often run
        if not path.exists():
            raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "mkdir", denied)
    with pytest.raises(PermissionError) as caught, output_folder(tmp_path, "job"):
        pytest.fail("the work began")
    assert caught.value.filename == str(tmp_path)


@posix
def test_a_full_disk_is_named_and_harms_nothing(tmp_path):
    run(tmp_path, {"a": "old"})
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
with output_folder(sys.argv[1], "job") as scratch:
    (scratch / "a").write_text("new")
    save_arrays(scratch / "b", "thing", 1, {"a": list(range(10000))})
"""
    assert python(code, tmp_path).stderr.endswith(f"File too large: '{tmp_path}'\n")
    assert contents(tmp_path) == {"a": "old"}


def test_a_rerun_replaces_only_its_own_files(tmp_path):
    run(tmp_path, {"a": "1", "masks/1": "1", "old/1": "1", "edited": "1"})
    run(tmp_path, {"other": "1"}, job="other")
    for name in ("masks/notes", "edited"):
        (tmp_path / name).write_text("mine")
    run(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2", "masks/notes": "mine", "edited": "mine", "other": "1"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("name", ["z", "z/1"])
def test_a_foreign_file_in_the_way_stops_everything(tmp_path, name):
    run(tmp_path, {"a": "1"})
    (tmp_path / "z").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run(tmp_path, {"a": "2", name: "2"})
    with pytest.raises(InputError, match="did not write"), output_folder(tmp_path, "job", [name]):
        pytest.fail("the work began")
    assert contents(tmp_path) == {"a": "1", "z": "mine"}


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    (tmp_path / "out").mkdir()
    claims = {name: [file_digest(outside)] for name in ("../outside", str(outside))}
    (tmp_path / "out/.vidmix-job.json").write_text(json.dumps(claims))
    run(tmp_path / "out", {})
    assert outside.exists()


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "out", "job"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_ctrl_c_waits_until_the_files_have_all_moved(tmp_path, monkeypatch):
    run(tmp_path, {"a": "1", "b": "1", "c": "1"})
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (signal.raise_signal(signal.SIGINT), replace(*paths)))
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "2", "b": "2"}


@posix
@pytest.mark.parametrize("moves", [0, 2])
def test_the_next_run_clears_up_after_a_kill(tmp_path, moves):
    run(tmp_path, {"a": "1", "b": "1"})
    code = f"""
from pathlib import Path
replace, done = Path.replace, []
Path.replace = lambda *paths: done.append(replace(*paths)) if len(done) < {moves} else os.kill(os.getpid(), 9)
with output_folder(sys.argv[1], "job") as scratch:
    for name in "abc":
        (scratch / name).write_text("2")
"""
    assert python(code, tmp_path).returncode == -signal.SIGKILL
    assert (contents(tmp_path)["a"], contents(tmp_path)["b"]) == ("2" if moves else "1", "1")
    run(tmp_path, {"b": "3"})
    assert contents(tmp_path) == {"b": "3"}


def test_a_running_job_keeps_its_scratch_folder(tmp_path):
    with output_folder(tmp_path, "slow") as scratch:
        (scratch / "a").write_text("1")
        run(tmp_path, {"b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "2"}


def test_a_second_run_of_a_job_is_refused_until_the_first_has_ended(tmp_path):
    with output_folder(tmp_path, "job") as scratch:
        (scratch / "a").write_text("1")
        with pytest.raises(InputError, match="another run"):
            run(tmp_path, {"b": "2"})
    assert contents(tmp_path) == {"a": "1"}
    run(tmp_path, {"b": "2"})
    assert contents(tmp_path) == {"b": "2"}


def test_a_run_neither_removes_nor_replaces_its_inputs(tmp_path, monkeypatch):
    run(tmp_path, old := {"a": "1", "model": "1", "masks/1": "1"})
    monkeypatch.chdir(tmp_path)
    inputs = ["model", tmp_path / "masks", tmp_path, "gone"]
    run(tmp_path, {"a": "2"}, inputs=inputs)
    for name in ("model", "masks/*"):
        with pytest.raises(InputError, match="its own input"), output_folder(".", "job", [name], inputs):
            pytest.fail("the work began")
    with pytest.raises(InputError, match="its own input"):
        run(tmp_path, {"a": "3", "model": "3"}, inputs=inputs)
    assert contents(tmp_path) == old | {"a": "2"}
    run(tmp_path, {"model": "4"})  # it is still known to be ours
    assert contents(tmp_path) == {"model": "4"}


def test_an_edited_file_is_noticed_before_the_work(tmp_path):
    run(tmp_path, {"masks/1.png": "1", "masks/2.png": "1"})
    (tmp_path / "masks/2.png").write_text("mine")
    with pytest.raises(InputError, match="2.png.*changed"), output_folder(tmp_path, "job", ["masks/*.png"]):
        pytest.fail("the work began")


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("held", ["b", "stale"])
def test_a_file_that_is_held_open_leaves_all_the_old_results(tmp_path, monkeypatch, held, links):
    def refuse(method):
        def call(*paths):
            if tmp_path / held in paths or method.__name__ == "hardlink_to":
                raise PermissionError(errno.EACCES, "Access is denied")
            return method(*paths)

        monkeypatch.setattr(Path, method.__name__, call)

    run(tmp_path, old := {"a": "1", "b": "1", "c": "1", "older": "1", "stale": "1"})
    for method in [Path.replace, Path.unlink] + [Path.hardlink_to] * (not links):
        refuse(method)
    with pytest.raises(PermissionError, match=f"close any program.*{held}"):
        run(tmp_path, {"a": "2", "added": "2", "b": "2", "c": "2"})
    assert contents(tmp_path) == old
    refuse(Path.rename)
    with pytest.raises(PermissionError, match=held), output_folder(tmp_path, "job", [held]):
        pytest.fail("the work began")


@posix
def test_results_are_made_under_ordinary_permissions(tmp_path):
    """On Windows a file keeps those of the folder that it was made in."""
    (plain := tmp_path / "plain").mkdir()
    with output_folder(tmp_path, "job") as scratch:
        assert scratch.stat().st_mode == scratch.parent.stat().st_mode == plain.stat().st_mode


def test_another_full_disk_is_not_blamed_on_the_output_folder(tmp_path):
    with pytest.raises(OSError) as caught, output_folder(tmp_path, "job"):
        raise OSError(errno.ENOSPC, "No space left on device", "/elsewhere")
    assert caught.value.filename == "/elsewhere"


@pytest.mark.parametrize("length", [0, 9, 65_536, 65_550, 3_000_001])
def test_a_fingerprint_follows_its_definition(tmp_path, length):
    (tmp_path / "a").write_bytes(data := np.random.default_rng(0).bytes(length))
    blocks = b"".join(data[block * max(length - 65_536, 0) // 15 :][:65_536] for block in range(16))
    assert fingerprint(tmp_path / "a") == f"{length}-{zlib.crc32(blocks):08x}"

"""The library as a stranger may have it installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vidmixlib

FILM_A_SAMPLE = """
import sys, vidmixlib as vm
assert vm.__file__.startswith(sys.argv[1])
print(vm.samples.home_video_file(1, 1, size=(32, 18)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the cache folder is not set by XDG_CACHE_HOME")
def test_it_works_with_neither_its_own_folder_nor_a_home_to_write_in(tmp_path):
    """Files stand where the cache folders would go, since permissions do not stop root."""
    library = tmp_path / "vidmixlib"
    shutil.copytree(Path(vidmixlib.__file__).parent, library, ignore=shutil.ignore_patterns("__pycache__"))
    for package in library.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    command = [sys.executable, "-c", FILM_A_SAMPLE, library]
    sample = Path(subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip())
    assert sample.is_relative_to(tmp_path) and not list(tmp_path.glob("vidmixlib-*"))

"""Compiled code is reused while nothing in it changes, and never otherwise."""

import subprocess
import sys

HELPERS = """
import numpy as np
from vidmixlib.alignment.kernels import inline
FLOOR, TABLE, OFFSET = 1.0, np.array([10.0]), 100.0

@inline
def inner(x):
    return x * 1000.0

@inline
def outer(x):
    return inner(x) + TABLE[0]
"""
LOOP = """
import helpers
from helpers import FLOOR, outer
from vidmixlib.alignment.kernels import kernel

@kernel
def loop(x):
    return outer(x) + FLOOR + helpers.OFFSET

print(loop(1.0), len(loop.stats.cache_hits))
"""


def test_a_change_in_another_file_reaches_a_cached_kernel(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)

    def run(old="", new=""):
        (tmp_path / "helpers.py").write_text(HELPERS.replace(old, new))
        return subprocess.check_output([sys.executable, "-B", tmp_path / "loop.py"], text=True).split()

    assert run() == ["1111.0", "0"]
    assert run() == ["1111.0", "1"]
    assert run("= 1.0", "= 2.0") == ["1112.0", "0"]
    assert run("[10.0]", "[20.0]") == ["1121.0", "0"]
    assert run(" 100.0", " 200.0") == ["1211.0", "0"]
    assert run("* 1000.0", "* 2000.0") == ["2111.0", "0"]

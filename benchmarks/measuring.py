"""Timing whole processes, and printing what was found as Markdown."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

VIDMIX = Path(sys.executable).with_name("vidmix")


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def cost_of(*command: object, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a command as users do, with Python's bytecode cached."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    # A child's peak memory starts from its parent's, so a small launcher stands between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", launcher, *map(str, command)], env=variables | dict(environment or {})
    )
    seconds, peak = map(float, printed.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def median(costs: Iterable[Cost]) -> Cost:
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()

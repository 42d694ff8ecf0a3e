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
    cpu_seconds: float
    megabytes: float  # peak resident memory


def cost_of(*command: object, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a command as users do, with Python's bytecode cached."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    # A child's peak memory starts from its parent's, so a small launcher stands between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", launcher, *map(str, command)], env=variables | dict(environment or {})
    )
    seconds, cpu_seconds, peak = map(float, printed.split())
    return Cost(seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def median(costs: Iterable[Cost]) -> Cost:
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def header(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    header(*names)
    for cells in rows:
        row(*cells)
    print()

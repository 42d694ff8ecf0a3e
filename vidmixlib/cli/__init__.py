"""The `vidmix` command. Each subcommand imports the library only when it runs."""

import _thread
import argparse
import gc
import io
import os
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from vidmixlib.errors import InputError

# Modules with `add_parser(subparsers)`, whose `run` default takes the parsed arguments.
_COMMANDS = ("summarize", "update", "find", "panorama", "segment", "reproduce")


def program() -> int:
    """`main` in a process of its own, which can be set up for it. This saves a quarter of a short run."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle, they spin on the cores that decoding needs
    gc.set_threshold(20_000)  # importing numba makes many objects, and no garbage
    sys.unraisablehook = _repeat_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it cannot encode most names
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return main()
    except Exception:  # Python's own exit code, 1, would pass for partial success
        traceback.print_exc()
        return 3
    finally:
        gc.freeze()  # nor is there any to collect on the way out


def _repeat_interrupt(dropped: Any) -> None:
    """Python drops a Ctrl-C that arrives in a finaliser or a callback from C. So send it again."""
    if isinstance(dropped.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(dropped)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand. The exit code is 0, 2 for input or output that cannot be used, 130 for Ctrl-C."""
    parser = argparse.ArgumentParser(prog="vidmix", description="Gaussian-mixture models of video.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        import_module(f"vidmixlib.cli.{command}").add_parser(subparsers)
    options = parser.parse_args(arguments)
    try:
        return options.run(options) or 0
    except InputError as error:
        print(f"vidmix: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"vidmix: {place}{error.strerror or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("vidmix: interrupted", file=sys.stderr)
        return 130

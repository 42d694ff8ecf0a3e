"""Foreground masks from a model of each pixel."""

from importlib import import_module
from typing import Any

from vidmixlib.foreground.segmenter import Segmenter

__all__ = ["Segmenter", "Tracker"]


def __getattr__(name: str) -> Any:
    """`Tracker` is offered beside `Segmenter`, whose masks it follows. It lives in `vidmixlib.tracking`."""
    if name != "Tracker":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("vidmixlib.tracking").Tracker

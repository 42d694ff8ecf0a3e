"""The result of `summarize`, its saving and its exports."""

from vidmixlib.summary.result import Scene, Summary
from vidmixlib.summary.saving import load

__all__ = ["Scene", "Summary", "load"]

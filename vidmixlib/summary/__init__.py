"""From videos to a `Summary`: running the scene model, painting panoramas, saving and exporting."""

from vidmixlib.summary.result import Scene, Summary
from vidmixlib.summary.saving import load

__all__ = ["Scene", "Summary", "load"]

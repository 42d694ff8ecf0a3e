"""Foreground masks and tracks from a fixed camera."""

from vidmixlib.foreground.segmenter import Segmenter
from vidmixlib.foreground.stream import Step, segment, track
from vidmixlib.foreground.tracker import Tracker
from vidmixlib.foreground.tracks import Sighting, Tracks

__all__ = ["Segmenter", "Sighting", "Step", "Tracker", "Tracks", "segment", "track"]

"""From masks to boxes, tracks and counts."""

from vidmixlib.tracking.geometry import Ground
from vidmixlib.tracking.stream import Step, segment, track
from vidmixlib.tracking.tracker import Tracker
from vidmixlib.tracking.tracks import Sighting, Tracks

__all__ = ["Ground", "Sighting", "Step", "Tracker", "Tracks", "segment", "track"]

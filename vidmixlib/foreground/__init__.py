"""Foreground masks and tracks from a fixed camera."""

from vidmixlib.foreground.segmenter import Segmenter

__all__ = ["Segmenter"]

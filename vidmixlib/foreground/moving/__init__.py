"""Foreground under a camera that pans, zooms or is held in the hand."""

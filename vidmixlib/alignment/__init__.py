"""Planned FFTs, poses, warps, the robust aligner, and how loops are compiled."""

"""Planned FFTs, correlation over shifts, poses and warps."""

"""Choosing, laying out and painting the pictures of scenes."""

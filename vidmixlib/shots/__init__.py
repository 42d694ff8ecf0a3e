"""From decoded frames to small, exposure-proof images, with cuts, dissolves, flashes and swipes marked."""

"""Where the camera's run is broken: cuts, gradual transitions and swipes."""

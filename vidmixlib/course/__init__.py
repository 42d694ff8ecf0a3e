"""Running the notebooks and recording what they gave. A wheel keeps its copy of them in this folder."""

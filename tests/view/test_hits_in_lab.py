"""A picture's hits on the browser's timeline, in a running JupyterLab."""

import numpy as np
from PIL import Image

from tests.prints import faded_print


def test_the_hits_are_marked_on_the_timeline_and_play(lab, saved_for_lab, video, tmp_path):
    row = 20
    Image.fromarray(faded_print(video.rgb(row), 0)).save(photo := tmp_path / "print.jpg")
    lab.show(
        f"import vidmixlib as vm; hits = vm.load({str(saved_for_lab)!r}).find({str(photo)!r})\n"
        "widget = hits.browse()"
    )
    lab.picture(0)
    rows, scenes = lab.python(value="str(hits.rows)"), video.truth["scene"]
    marked = np.flatnonzero(lab.green(video.frame_count)).tolist()
    assert str(marked) == rows and row in marked and set(scenes[marked]) - {-1, -2} == {scenes[row]}
    lab.record_playing()
    lab.root.get_by_role("button", name="Play (Space)").click()
    lab.until("played.length > 5")
    played, from_footage = np.transpose(lab.page.evaluate("played"))
    assert from_footage.all() and played[0] == marked[0] and set(played) <= set(marked)

import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.video import skimming

ENCODINGS = {
    "no cut detection": ("a.mp4", "libx264", {"g": "50", "sc_threshold": "0", "b_strategy": "0", "bf": "3"}),
    "long runs of B-frames": (
        "a.mkv",
        "libx264",
        {"g": "99", "sc_threshold": "0", "b_strategy": "0", "bf": "8"},
    ),
    "open groups": ("a.mov", "libx264", {"g": "20", "x264-params": "open-gop=1:scenecut=0:b-adapt=0"}),
    "hevc": ("a.mp4", "libx265", {"g": "50", "preset": "ultrafast"}),
}


@pytest.mark.parametrize("stride", [1, 7])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_frame_decoded_late_equals_the_frame_decoded_in_turn(encode, film, monkeypatch, encoding, stride):
    name, codec, options = ENCODINGS[encoding]
    path = encode(name, codec, film("lab", 70, x=(-30, 30)), options=options)
    skimmed = list(vm.open_video(path, draft=True))
    monkeypatch.setattr(skimming.Skimmer, "suits", lambda stream: False)
    plain = list(vm.open_video(path, draft=True))
    assert sum(frame.held_back for frame in skimmed) > 15 and not any(frame.held_back for frame in plain)
    assert [frame.time for frame in skimmed] == [frame.time for frame in plain]
    for number in [*range(0, 70, stride), 9, 3]:  # the last two go back
        assert np.array_equal(skimmed[number].rgb(), plain[number].rgb())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_shots_of_five_frames_are_found_exactly(encode, film, encoding):
    lengths, names = [33, 5, 40, 5, 5, 27, 5, 22], ["lab", "temple", "park", "coffee"] * 2
    frames = np.concatenate([film(name, n, x=(0, n / 2)) for name, n in zip(names, lengths, strict=True)])
    name, codec, options = ENCODINGS[encoding]
    summary = vm.summarize(encode(name, codec, frames, options=options))
    assert summary.frames["shot"].tolist() == np.arange(8).repeat(lengths).tolist()
    assert summary.labels().tolist() == (np.arange(8) % 4).repeat(lengths).tolist()

"""Sharp moments, and the skim as a film."""

import dataclasses

import av
import cv2
import numpy as np
import pytest

import vidmixlib as vm
from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.summary.moments import sharp_moment

SHARP = range(100, 150)


@pytest.fixture(scope="module")
def summary(film, save_video, tmp_path_factory):
    """An upright clip; then a wide one, which is out of focus until its last two seconds."""
    folder, wide = tmp_path_factory.mktemp("skim"), film("temple", 150, x=(-20, 20), size=(256, 144))
    wide = [frame if n in SHARP else cv2.GaussianBlur(frame, (0, 0), 1) for n, frame in enumerate(wide)]
    upright = film("tulips", 30, size=(72, 128))
    return vm.summarize([save_video(folder / "a.mp4", upright), save_video(folder / "b.mp4", wide)])


def test_key_frames_and_the_skim_avoid_the_blurred_middle(summary, tmp_path):
    summary.save(tmp_path / "s.npz")
    for each in (summary, vm.load(tmp_path / "s.npz")):
        assert each.scene_table()["key_frame"][1] in SHARP and list(each.key_frames())[1].frame in SHARP
        excerpt = each.frames["frame"][each.skim(seconds=1.6)[1]]
        assert len(excerpt) == 40 and np.isin(excerpt, SHARP).mean() > 0.75
    assert abs(summary.scenes()[0].key_frame - 15) <= 6  # evenly sharp, so near the middle


@pytest.mark.parametrize(("max_size", "size"), [(None, (256, 144)), ((128, 128), (128, 72))])
def test_the_film_has_each_excerpt_and_an_upright_first_clip_shrinks_nothing(
    summary, tmp_path, max_size, size
):
    summary.write_skim(tmp_path / "skim.mp4", seconds=2, max_size=max_size)
    with av.open(tmp_path / "skim.mp4") as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert len(frames) == 30 + 50 and frames[0].shape[1::-1] == size
    assert frames[0][:, : size[0] // 4].max() < 16 < frames[0][:, size[0] // 2].mean()
    time = summary.frames["time"][summary.skim(seconds=2)[1][0]]
    assert (
        np.abs(frames[30] - vm.video.frame_at(summary.videos[1].path, time).rgb(size).astype(int)).mean() < 8
    )


def test_the_skim_follows_corrections_and_crosses_no_cut(summary):
    summary = dataclasses.replace(summary)
    summary.merge(0, 1)
    summary.add_cut(150)
    (excerpt,) = summary.skim()
    assert len(excerpt) == 63 and excerpt.stop <= 150
    with pytest.raises(vm.InputError, match="seconds"):
        summary.skim(seconds=0)


def test_the_moment_chosen_is_the_one_that_trying_every_window_finds():
    summary, rng = ideal_summary([home_video(8, 2, size=(64, 36))]), np.random.default_rng(0)
    for _ in range(30):
        summary.sharpness = (rng.integers(50, 70, 200) * (rng.random(200) < 0.2)).astype(np.uint8)
        a, b, c, d = np.sort(rng.choice(200, 4, replace=False))
        stretches, count = sorted([range(a, b), range(c, d)], key=len, reverse=True), rng.integers(1, 40)
        length, means = min(count, len(stretches[0])), {}
        for rows in stretches[: 1 + (len(stretches[1]) >= count)]:
            starts = rows[: len(rows) - length + 1]
            for start in sorted(starts, key=lambda start: abs(start - starts[len(starts) // 2])):
                measured = [int(value) for value in summary.sharpness[start : start + length] if value]
                means[range(start, start + length)] = np.mean(measured or [0])
        expected = next(rows for rows, mean in means.items() if mean >= max(means.values()) - 2)
        assert sharp_moment(summary, stretches, count / 25) == expected

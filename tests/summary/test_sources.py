"""A summary gives its own video's pictures, or none."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.summary.sources import open_source

RELEASED = Path(__file__).parents[1] / "released"


def assert_refused(summary, folder):
    with pytest.raises(vm.InputError, match="no longer the video"):
        summary.write_timeline(folder / "a.edl")
    for use in (
        lambda: list(summary.key_frames()),
        lambda: summary.scenes()[0].write_clips(folder / "b.mp4"),
    ):
        with pytest.raises(vm.InputError, match="no longer the video"):
            use()


def test_another_video_under_the_name_is_refused_and_the_right_one_is_found(tmp_path, film, save_video):
    (tmp_path / "card").mkdir()
    path = save_video(tmp_path / "card/a.mp4", film("temple", 10))
    vm.summarize(path).save(tmp_path / "s.npz")
    path.rename(tmp_path / "kept.mp4")
    save_video(path, film("lab", 10))
    assert_refused(vm.load(tmp_path / "s.npz"), tmp_path)
    shutil.copy(tmp_path / "kept.mp4", tmp_path / "a.mp4")
    assert open_source(vm.load(tmp_path / "s.npz"), 0).path == tmp_path / "a.mp4"


def test_a_changed_folder_of_frames_is_refused(tmp_path, film):
    for number, frame in enumerate(film("temple", 20, x=(0, 9))):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    summary = vm.summarize(tmp_path)
    assert len(list(summary.key_frames())) == 1
    cv2.imwrite(str(tmp_path / "4.png"), film("lab")[0])
    assert_refused(summary, tmp_path)


def test_a_version_1_source_is_checked_by_its_previews(tmp_path, save_video):
    summary = vm.load(RELEASED / "summary.npz")
    summary.videos = [
        summary.videos[0]._replace(path=str(shutil.copy(vm.samples.bikes(), tmp_path / "a.mp4")))
    ]
    assert not summary.videos[0].fingerprint and len(list(summary.key_frames())) == 4
    save_video(
        tmp_path / "a.mp4", [frame.rgb() for frame in vm.open_video(vm.samples.bikes(), start=1, end=3)]
    )
    assert_refused(summary, tmp_path)


def test_a_version_1_summary_claims_no_transitions(tmp_path):
    vm.load(RELEASED / "summary.npz").save(tmp_path / "again.npz")
    table = vm.load(tmp_path / "again.npz").shot_table()
    assert table["transition"].tolist() == ["start", "", "", ""]
    assert np.isnan(table["transition_start_frame"][1:]).all()


def test_a_clip_in_the_output_folder_survives_being_summarised(tmp_path, film, save_video):
    command = ["summarize", "--out", str(out := tmp_path / "out")]
    assert main([*command, str(save_video(tmp_path / "a.mp4", film("temple", 10))), "--clips"]) == 0
    before = (clip := out / "clips/scene_000.mp4").read_bytes()
    assert main([*command, str(clip)]) == 0 and main([*command, str(clip), "--clips"]) == 2
    assert clip.read_bytes() == before

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from vidmixlib import samples
from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.errors import InputError
from vidmixlib.video import open_video


def pose_of(row):
    return Pose.of(row["x"], row["y"], row["zoom"], row["angle"])


def test_frames_show_the_photograph_where_the_truth_says():
    video = samples.home_video()
    y, x = np.mgrid[:300, :640]  # above the date stamp
    for index in np.flatnonzero(video.truth["scene"] >= 0)[::170]:
        row = video.truth[index]
        points = pose_of(row)(x - 319.5 + 1j * (y - 179.5))
        green = samples.photo(samples.PHOTOS[row["scene"]])[..., 1].astype(float)

        def agreement(shifted, green=green, index=index):
            expected = map_coordinates(green, [shifted.imag, shifted.real], order=1)
            return np.corrcoef(expected.ravel(), video.rgb(index)[:300, :, 1].ravel())[0, 1]

        assert agreement(points) > 0.99
        assert agreement(points) > max(agreement(points + step) for step in (0.5, -0.5j))


@pytest.mark.parametrize("size", [(64, 36), (160, 90), (48, 48)])
def test_a_small_frame_is_the_full_one_shrunk(size):
    video = samples.home_video()
    for index in range(0, video.frame_count, 97):
        shrunk = cv2.resize(video.rgb(index), size, interpolation=cv2.INTER_AREA)
        assert np.abs(video.rgb(index, size) - shrunk.astype(float)).mean() < 6


@pytest.mark.parametrize(
    ("seconds", "scenes", "size"),
    [(60, 6, (640, 360)), (1080, 15, (320, 240)), (8, 15, (90, 160)), (2, 1, (64, 64))],
)
def test_every_scene_recurs_and_stays_inside_its_photograph(seconds, scenes, size):
    truth = samples.home_video(seconds, scenes, seed=3, size=size).truth
    assert len(truth) == seconds * 25
    assert truth["shot"][0] == 0 and set(np.diff(truth["shot"])) == {0, 1}
    assert np.array_equal(np.isnan(truth["x"]), truth["scene"] < 0)
    for scene in range(scenes):
        rows = truth[truth["scene"] == scene]
        assert len(set(rows["shot"])) >= (3 if scenes > 1 else 2)
        points = np.array([pose_of(row)(corners(*size)) for row in rows])
        height, width = samples.photo(samples.PHOTOS[scene]).shape[:2]
        assert points.real.min() >= 0 and points.real.max() <= width - 1
        assert points.imag.min() >= 0 and points.imag.max() <= height - 1


def test_the_default_video_has_a_wide_pan_swipes_a_dissolve_a_blank_and_a_flash():
    video = samples.home_video()
    truth, scene = video.truth, video.truth["scene"]
    pan = truth[scene == 1]
    assert np.ptp(pan["x"]) > 1.8 * 640 / pan["zoom"].mean()
    swipes = np.flatnonzero(scene == -2)
    assert len(swipes) and np.array_equal(truth["shot"][swipes - 1], truth["shot"][swipes + 1])
    brightness = np.array([frame.rgb((16, 9)).mean() for frame in video])
    assert (brightness[scene == -1] == 0).any() and (brightness[scene == -1] > 50).any()
    assert (brightness[1:-1] > 1.3 * np.maximum(brightness[:-2], brightness[2:])).any()


def test_the_seed_decides_the_video():
    first, again, other = (samples.home_video(10, 3, seed).truth.tobytes() for seed in (1, 1, 2))
    assert first == again != other


def test_the_file_is_made_once_and_holds_the_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(samples.virtual_camera, "user_cache_path", lambda name: tmp_path / name)
    path = samples.home_video_file(2, 2, size=(160, 90))
    written = path.stat().st_mtime_ns
    assert path.is_relative_to(tmp_path)
    assert samples.home_video_file(2.0, 2, size=(160, 90)).stat().st_mtime_ns == written
    assert samples.home_video_file(2, 2, seed=1, size=(160, 90)) != path
    for saved, drawn in zip(open_video(path), samples.home_video(2, 2, size=(160, 90)), strict=True):
        assert np.abs(saved.rgb() - drawn.rgb().astype(float)).mean() < 12


@pytest.mark.parametrize("bad", [{"scenes": 0}, {"scenes": 16}, {"seconds": 1}, {"fps": 0}, {"size": (4, 4)}])
def test_impossible_requests_are_refused(bad):
    with pytest.raises(InputError):
        samples.home_video(**bad)

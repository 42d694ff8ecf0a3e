"""What `Segmenter` promises, each on a small scene whose truth is known."""

import math

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.tracking import Tracker

CAR = (60, 50, 36, 20)


def test_a_moving_car_is_one_whole_object_and_noise_is_nothing(stage):
    segmenter = stage.settled()
    assert not segmenter.apply(stage.frame()).any()
    for x in range(0, 120, 5):
        mask = segmenter.apply(stage.frame((x, 50, 36, 20)))
        assert stage.overlap(mask, (x, 50, 36, 20)) > 0.9 and cv2.connectedComponents(mask)[0] == 2
    assert mask.dtype == np.uint8 and set(np.unique(mask)) == {0, 255}
    np.testing.assert_array_equal(segmenter.probability > 0.5, mask > 0)
    assert abs(segmenter.background - stage.ground.astype(int)).mean() < 1.5
    assert segmenter.pixel_mixture(5, 5).means[0, 0] == pytest.approx(
        stage.ground[5, 5] @ [0.299, 0.587, 0.114], abs=3
    )


def test_the_foreground_mixture_learns_the_colours_that_pass(stage):
    segmenter = stage.settled()
    for t in range(55):
        segmenter.apply(stage.frame((2 * t, 50, 36, 20)))
    mixture = segmenter.foreground_mixture
    np.testing.assert_allclose(mixture.means[mixture.weights.argmax()], (87, -32, 81), atol=10)


def test_grey_frames_work_too(stage):
    segmenter, car = vm.Segmenter(), (*CAR, 235, 235, 235)
    for cars in [()] * 20 + [(car,)]:
        mask = segmenter.apply(cv2.cvtColor(stage.frame(*cars), cv2.COLOR_RGB2GRAY))
    assert stage.overlap(mask, car) > 0.9 and segmenter.background.shape == mask.shape


def test_one_car_waits_one_parks_and_one_leaves(stage):
    """At the defaults. The leaver is in the first frame; traffic passes in front of the parked one."""
    segmenter, (leaver, waiter, parker) = vm.Segmenter(), [(60, y, 36, 20) for y in (10, 50, 90)]
    for frame in range(10 * 130):
        time = frame / 10
        cars = [leaver] * (time < 2) + [waiter] * (6 <= time < 66) + [parker] * (time >= 6)
        passer = [(round(80 * (time - 30)) - 20, 88, 20, 24, 30, 60, 210)]
        mask = segmenter.apply(stage.frame(*cars, *passer), time)
        seen = [mask[y : y + 20, 60:96].mean() / 255 for y in (10, 50, 90)]
        assert seen[0] == 0 or 2 <= time < 5
        assert seen[1] > 0.95 if 6 <= time < 66 else seen[1] == 0
        assert seen[2] > 0.95 or not 6 <= time < 126
    assert not mask.any()


@pytest.mark.parametrize("fps", [5, 30])
def test_absorption_comes_at_the_stated_time_whatever_the_frame_rate(stage, fps):
    segmenter = stage.settled(fps=fps, absorb_after=3)
    seen = [segmenter.apply(stage.frame(CAR)).any() for _ in range(5 * fps)]
    assert 3 <= sum(seen) / fps <= 3.7 and not seen[-1]
    assert not segmenter.apply(stage.frame()).any(), "the road is remembered when the car leaves"


def test_a_look_ahead_sees_past_a_car_that_stands_for_most_of_the_video(stage):
    frames = [stage.frame((60 + 6 * max(t - 70, 0), *CAR[1:])) for t in range(100)]
    assert stage.overlap(next(vm.segment(frames)).mask, CAR) > 0.9


@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_an_exposure_step_floods_nothing(stage, gain):
    segmenter = stage.settled()
    for _ in range(10):
        assert stage.overlap(segmenter.apply(stage.frame(CAR, light=gain)), CAR) > 0.95
    assert segmenter.background.mean() == pytest.approx(gain * stage.ground.mean(), rel=0.02)


def test_a_passing_cloud_floods_nothing(stage):
    segmenter = stage.settled()
    for t in range(100):
        cloud = 1 - 0.4 * np.exp(-np.square((np.arange(160) - 4 * t + 120) / 60))[:, None]
        assert stage.overlap(segmenter.apply(stage.frame(CAR, light=cloud)), CAR) > 0.85


@pytest.mark.parametrize("depth", [0.45, 0.7])
def test_cast_shadows_are_learned_and_left_out(stage, depth):
    overlaps = {}
    for without in ((), ("shadows",)):
        segmenter = stage.settled(without=without)
        for t in range(75):
            car = (4 * t % 120, 30, 36, 20)
            shade = 1 - (1 - depth) * (stage.mask((car[0], 50, 36, 30)) > 0)[..., None]
            mask = segmenter.apply(stage.frame(car, light=shade))
        overlaps[without] = stage.overlap(mask, car)
    assert overlaps[()] > 0.85 and overlaps["shadows",] < 0.6


def test_a_shaking_camera_is_steadied_and_masks_stay_in_the_frames_place(stage):
    segmenters, overlaps = (stage.settled(5), stage.settled(5, without="steadying")), []
    for dx, dy in stage.rng.integers(-6, 7, (15, 2)).tolist():
        shift = np.float32([[1, 0, dx], [0, 1, dy]])
        frame = cv2.warpAffine(stage.frame(CAR), shift, (160, 120), borderMode=cv2.BORDER_REFLECT)
        overlaps.append([stage.overlap(s.apply(frame), (60 + dx, 50 + dy, 36, 20)) for s in segmenters])
    steadied, plain = np.transpose(overlaps)
    assert steadied.min() > 0.85 and plain.mean() < 0.5


def test_leaves_in_the_wind_become_background(stage):
    segmenter, leaves, masks = (
        vm.Segmenter(),
        stage.rng.integers(40, 160, (20, 25, 3)).repeat(2, 0).repeat(2, 1),
        [],
    )
    for _ in range(30 * 25):
        ground = stage.ground.copy()
        ground[:40, :50] = np.roll(leaves, stage.rng.integers(-1, 2, 2), (0, 1))
        masks.append(segmenter.apply(stage.frame(ground=ground)))
    assert np.mean(masks[-25:], 0)[:40, :50].mean() < 0.01 * 255
    assert stage.overlap(segmenter.apply(stage.frame(CAR, ground=ground)), CAR) > 0.85


def test_a_camera_turned_to_a_new_view_starts_again(stage):
    segmenter, view = stage.settled(100), 255 - stage.ground[::-1]
    for _ in range(75):
        segmenter.apply(stage.frame(ground=view))
    assert stage.overlap(segmenter.apply(stage.frame(CAR, ground=view)), CAR) > 0.9


def test_a_small_object_in_a_large_frame_is_found_and_tracked(make_stage):
    stage, tracker = make_stage(1920, 1080), Tracker()
    empty, segmenter = stage.frame(), stage.settled(2)
    for t in range(12):
        frame = cv2.rectangle(empty.copy(), (901 + 5 * t, 502, 16, 16), (200, 40, 30), cv2.FILLED)
        mask = segmenter.apply(frame)
        boxes = tracker.update(mask, frame, t / 25)
    assert stage.overlap(mask, (956, 502, 16, 16)) > 0.7
    np.testing.assert_allclose(list(boxes.values()), [(956, 502, 16, 16)], atol=4)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (5, 3, 1), (301, 403, 3), (700, 1, 3)])
def test_any_size_of_frame_gives_a_mask_of_that_size(shape):
    frames = np.random.default_rng(0).integers(256, size=(7, *shape), dtype=np.uint8)
    segmenter, tracker = vm.Segmenter(fps=4), Tracker()
    segmenter.prime(frames[:2], 0.5)
    for time, frame in enumerate(frames):
        mask = segmenter.apply(frame[::-1])
        tracker.update(mask, frame.reshape(shape[:2]) if frame.size == mask.size else frame, time)
        assert mask.shape == segmenter.probability.shape == shape[:2] and segmenter.background.shape == shape


@pytest.mark.parametrize("as_polygon", [True, False])
def test_nothing_is_reported_outside_the_region_of_interest(stage, as_polygon):
    roi = [(0, 0), (79, 0), (79, 119), (0, 119)] if as_polygon else stage.mask((0, 0, 80, 120))
    segmenter = stage.settled(roi=roi)
    assert stage.overlap(segmenter.apply(stage.frame(CAR)), (60, 50, 20, 20)) > 0.9
    assert not segmenter.probability[:, 80:].any()


def test_a_frozen_model_absorbs_nothing(stage):
    segmenter = stage.settled(absorb_after=0.5)
    segmenter.frozen, before = True, segmenter.background
    assert all(segmenter.apply(stage.frame(CAR)).any() for _ in range(30))
    np.testing.assert_array_equal(segmenter.background, before)
    segmenter.frozen = False
    assert not all(segmenter.apply(stage.frame(CAR)).any() for _ in range(30))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame[:100], r"160x100 RGB uint8.*160x120 RGB uint8"),
        (lambda frame: frame[..., 0], r"160x120 grey.*160x120 RGB"),
        (lambda frame: frame / 255, r"float64.*uint8"),
        (lambda frame: None, r"uint8 array, not NoneType"),
    ],
)
def test_a_frame_of_another_kind_is_named_and_changes_nothing(crossing, spoil, message):
    troubled, calm = vm.Segmenter(), vm.Segmenter()
    for frame in crossing[:15]:
        np.testing.assert_array_equal(troubled.apply(frame), calm.apply(frame))
        with pytest.raises(vm.InputError, match=message):
            troubled.apply(spoil(frame))
    np.testing.assert_array_equal(troubled.probability, calm.probability)


@pytest.mark.parametrize(
    "settings",
    [
        {"fps": 0},
        {"fps": math.nan},
        {"absorb_after": -1},
        {"roi": [1, 2]},
        {"max_pixels": 0},
        {"without": "wind"},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(vm.InputError, match=f"{next(iter(settings))}|wind"):
        vm.Segmenter(**settings)

"""Light is not an object, and looking ahead does no harm: small scenes whose truth is known."""

import math

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.foreground.additions import look_ahead

CAR = (20, 80, 36, 20)
ROWS, COLUMNS = np.mgrid[:120, :160]


def pool(x, y=60):
    return np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / 40**2)[..., None]


def infrared(frame):
    grey = 255 * (frame @ [0.2, 0.8, 0] / 255) ** 0.7
    return grey.astype(np.uint8)[..., None].repeat(3, 2)


LIGHTS = {
    "a warm lamp comes on": lambda frame, t: frame * (1 + pool(90) * [0.9, 0.7, 0.4]),
    "a lamp goes off": lambda frame, t: frame * (1 - 0.6 * pool(90)),
    "headlights sweep past": lambda frame, t: frame * (1 + 0.7 * pool(8 * t - 40)) + 12 * pool(8 * t - 40),
    "a spotlight with a hard edge": lambda frame, t: frame * (1 + 0.6 * (pool(115, 45) > 0.4)),
    "the sun goes in, and the sky stays": lambda frame, t: (
        frame * (0.4 + 0.6 * (frame / 180).mean(2)[..., None])
    ),
    "the camera goes to infrared": lambda frame, t: infrared(frame),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_a_change_of_light_is_no_object_and_hides_none(stage, light):
    segmenter, bright, stray = stage.settled(), (*CAR, 20, 20, 220), []
    segmenter.apply(stage.frame(bright))
    for t in range(30):
        mask = segmenter.apply(LIGHTS[light](stage.frame(bright), t).clip(0, 255).astype(np.uint8))
        stray.append((mask & ~stage.mask((16, 76, 44, 28))).mean() / 255)
    assert max(stray) < 0.01 and stage.overlap(mask, CAR) > 0.65


def test_dawn_leaves_the_model_as_keen_as_by_day(stage):
    segmenter = vm.Segmenter(fps=2)
    for light in np.geomspace(0.12, 1, 120):
        assert not segmenter.apply(stage.frame(light=light)).any()
    faint = stage.ground.copy()
    faint[50:70, 60:96] += np.uint8([30, 30, 0])
    assert stage.overlap(segmenter.apply(stage.frame(ground=faint)), (60, 50, 36, 20)) > 0.9


def test_a_cloud_that_forms_in_the_sky_is_no_object(stage):
    sky = stage.ground.copy()
    sky[:50] = 190
    cloud = cv2.GaussianBlur(stage.mask((60, 15, 30, 16)), (0, 0), 2)[..., None] / 255
    segmenter = vm.Segmenter(fps=5)
    masks = [segmenter.apply(stage.frame(ground=sky + cloud * np.clip(3 * t - 60, 0, 45))) for t in range(70)]
    assert not np.any(masks)


@pytest.mark.parametrize("backwards", [False, True], ids=["walks in", "walks off"])
@pytest.mark.parametrize("rest", [40, 900], ids=["briefly", "past the close samples"])
def test_whoever_rests_for_all_but_a_moment_was_never_background(stage, backwards, rest):
    frames = [stage.frame((min(20 * t - 140, 60), 50, 36, 20)) for t in range(20)]
    frames = (frames + frames[-4:] * (rest // 4))[:: -1 if backwards else 1]
    segmenter = vm.Segmenter(fps=5, absorb_after=math.inf)
    segmenter.look_ahead(vm.open_video(frames, fps=5))
    assert abs(segmenter.background - stage.ground.astype(int))[50:70, 60:96].mean() < 3
    masks = [segmenter.apply(frame) for frame in frames[:35]]
    assert stage.overlap(masks[-1], (60, 50, 36, 20)) > 0.9


@pytest.mark.parametrize("future", [infrared, lambda frame: frame // 8, lambda frame: frame[::-1]])
def test_a_future_in_another_light_or_place_leaves_the_start_alone(stage, future):
    segmenter = vm.Segmenter()
    segmenter.prime([stage.frame() for _ in range(8)], 0.5, [future(stage.frame())])
    assert abs(segmenter.background - stage.ground.astype(int)).max() < 10
    assert not segmenter.apply(stage.frame()).any()


def test_a_video_a_hundred_times_as_long_needs_a_few_more_samples():
    counts = []
    for length in (1000, 100_000):
        numbered = (np.arange(length) * 255 // length).astype(np.uint8)[:, None, None, None].repeat(3, 3)
        frames, _, later = look_ahead.sample(vm.open_video(numbered))
        pictures = [*frames, *later]
        counts.append(len(pictures))
        assert pictures[-1][0, 0, 0] >= 253
    assert counts == [61, 68]


def test_a_bird_of_eight_pixels_is_found_at_1080p():
    sky, segmenter = np.full((1080, 1920, 3), 170, np.uint8), vm.Segmenter()
    for _ in range(10):
        segmenter.apply(sky)
    for t in range(4):
        x, y = 300 + 11 * t, 200 + t
        mask = segmenter.apply(cv2.rectangle(sky.copy(), (x, y, 8, 4), (40, 40, 40), cv2.FILLED))
        np.testing.assert_allclose(cv2.boundingRect(mask), (x, y, 8, 4), atol=4)
        assert mask.any()

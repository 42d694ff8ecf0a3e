"""Each edit is marked twice: skimming, as the product does, and reading every frame, its slow twin."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from vidmixlib import open_video
from vidmixlib.frames.blocks import Block, measure
from vidmixlib.frames.sampling import sample
from vidmixlib.scenes.online import OnlineEM
from vidmixlib.shots import cuts, gradual
from vidmixlib.shots.gradual import DISSOLVE, FADE, WIPE
from vidmixlib.shots.marking import CUT, NOTHING, mark_shots


@pytest.fixture(params=[True, False], ids=["skimmed", "every frame"])
def mark(request):
    def mark(*shots, fps=25):
        """A row of marks for every frame."""
        video, online = open_video(np.concatenate(shots), fps), OnlineEM()
        for block, marks in mark_shots(measure(sample(video, request.param)), video.fps):
            online.add(block, marks)
        frames = online.finish().frames
        assert frames["time"].tolist() == [number / fps for number in range(video.frame_count)]
        return frames

    return mark


def starts(frames):
    return np.flatnonzero(frames["begins"] != NOTHING).tolist()


def breaks(frames):
    return np.flatnonzero(frames["breaks"]).tolist()


def blend(first, second):
    mix = np.linspace(0, 1, len(first) + 2)[1:-1, None, None, None]
    return ((1 - mix) * first + mix * second).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
def test_cuts_are_exact_for_shots_of_five_frames_and_more(mark, film, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([5, 6, 7, 30, 91], 12)
    names = np.resize(rng.permutation(["eiffel", "temple", "coffee", "park", "lab", "street"]), 12)
    shots = [film(name, n, x=(0, rng.uniform(-1, 1) * n / 2)) for name, n in zip(names, lengths, strict=True)]
    assert starts(mark(*shots)) == np.cumsum(lengths)[:-1].tolist()


def test_a_jump_cut_within_one_place(mark, film):
    assert starts(mark(film("lab", 31), film("lab", 30, zoom=1.3))) == [31]


def test_pans_zooms_and_slow_exposure_changes_are_one_shot(mark, film):
    moving = film("park", 100, x=(-70, 70), zoom=(1, 1.6), angle=(0, 10))
    assert starts(mark((moving * np.linspace(1, 0.5, 100)[:, None, None, None]).astype(np.uint8))) == []


@pytest.mark.parametrize(("at", "length"), [(20, 1), (21, 1), (20, 2), (21, 3)])
def test_a_flash_is_no_cut(mark, film, at, length):
    shot = film("lab", 50, x=(0, 20))
    shot[at : at + length] = (shot[at : at + length] * 1.6 + 70).clip(0, 255)
    assert starts(mark(shot)) == []


@pytest.mark.parametrize("length", [8, 25])
def test_a_dissolve_is_one_boundary_and_is_not_learnt_from(mark, film, length):
    first, second = film("temple", 40 + length, x=(0, 10)), film("lab", 40 + length, y=(0, 10))
    frames = mark(first[:40], blend(first[40:], second[:length]), second[length:])
    (start,) = starts(frames)
    assert 40 + length / 4 <= start <= 40 + 3 * length / 4
    assert frames["steady"][[10, start, -10]].tolist() == [True, False, True]
    assert frames["begins"][start] == DISSOLVE
    assert np.flatnonzero(frames["mixed"])[[0, -1]] == pytest.approx([40, 39 + length], abs=3)


def test_a_dissolve_between_busy_shots_is_found(mark, film):
    first, second = film("lab", 50, gain=0.6), film("tulips", 50, gain=0.6)
    for number in range(50):
        bars = (np.arange(192) + 5 * number) % 160 < 70
        first[number, :, bars] += 100
        second[number, :, bars[::-1]] += 100
    (start,) = starts(mark(first[:40], blend(first[40:], second[:10]), second[10:]))
    assert 42 <= start <= 48


def test_a_blank_stretch_is_its_own_span(mark, film):
    blue = np.full_like(film("lab", 13), (0, 0, 200))
    frames = mark(film("lab", 21), blue, film("lab", 20))
    assert starts(frames) == [21, 34]
    assert np.flatnonzero(frames["blank"]).tolist() == list(range(21, 34))


def test_a_fade_through_black_ends_the_shot(mark, film):
    first, second = film("temple", 50), film("lab", 50)
    frames = mark(first[:40], blend(first[40:], 0), blend(0 * second[:10], second[:10]), second[10:])
    (start,) = starts(frames)
    assert 46 <= start <= 54 and frames["begins"][start] == FADE


def test_a_swipe_that_a_cut_ends_leads_nowhere(mark, film):
    frames = mark(film("wall", 40, x=-90, zoom=2), film("wall", 9, x=(-90, 90), zoom=2), film("lab", 30))
    assert breaks(frames) == starts(frames) == [49]


def test_a_swipe_that_runs_on_into_a_pan_is_found(mark, film):
    moves = [(40, -90), (9, (-90, 20)), (16, (20, 56))]
    frames = mark(*(film("wall", length, x=x, zoom=2) for length, x in moves))
    (middle,) = breaks(frames)
    assert 42 <= middle <= 47


def test_a_swipe_breaks_continuity_but_is_no_cut(mark, film):
    def wall(frames, x):
        return film("wall", frames, x=x, zoom=2.0)

    frames = mark(wall(40, -90), wall(14, (-90, 90)), wall(40, 90))
    (middle,) = breaks(frames)
    assert starts(frames) == [] and 44 <= middle <= 50


def test_slow_fades_round_a_black_stretch_are_two_fades(mark, film):
    first, second = film("temple", 70), film("lab", 70)
    frames = mark(
        first[:40], blend(first[40:], 0), 0 * first[:25], blend(0 * second[:30], second[:30]), second[30:]
    )
    assert frames["begins"][starts(frames)].tolist() == [FADE, FADE]
    assert starts(frames) == pytest.approx([70, 95], abs=2)


@pytest.mark.parametrize("shape", ["sideways", "downwards", "iris"])
def test_a_wipe_is_one_boundary(mark, film, shape):
    first, second = film("temple", 60, x=(0, 20)), film("coffee", 60, y=(0, 15))
    y, x = np.indices((108, 192, 1))[:2]
    order = {"sideways": x / 192, "downwards": y / 108, "iris": np.hypot(x - 96, y - 54) / 111}[shape]
    wiped = np.where(order < np.linspace(0, 1, 22)[1:-1, None, None, None], second[:20], first[40:])
    frames = mark(first[:40], wiped, second[20:])
    (start,) = starts(frames)
    assert 44 <= start <= 56 and frames["begins"][start] == WIPE


def test_a_cut_with_a_blended_frame_is_one_cut(mark, film):
    first, second = film("temple", 31, x=(0, 20)), film("lab", 31, y=(0, 20))
    frames = mark(first[:30], blend(first[30:], second[:1]), second[1:])
    (start,) = starts(frames)
    assert start in (30, 31) and frames["begins"][start] == CUT


@pytest.mark.parametrize(("held", "fps"), [(2, 24), (4, 30), (5, 60)])
def test_held_pictures_make_no_cuts_of_their_own(mark, film, held, fps):
    shots = [film(name, 12, x=(-40, 40), angle=(0, 12)).repeat(held, 0) for name in ("park", "lab", "street")]
    assert starts(mark(*shots, fps=fps)) == [12 * held, 24 * held]


def with_subject(film, places):
    """A fixed camera on someone who sways a little at each of some places."""
    frames, subject = film("lab", 30 * len(places)), film("cat", size=(36, 64), zoom=0.4)[0]
    for number, frame in enumerate(frames):
        left = places[number // 30] + round(3 * np.sin(number / 5))
        frame[30:94, left : left + 36] = subject
    return frames


def test_a_subject_that_jumps_before_a_fixed_camera_is_a_cut(mark, film):
    assert starts(mark(with_subject(film, [20, 70, 130]))) == [30, 60]


def test_a_subtitle_is_no_cut(mark, film):
    frames = with_subject(film, [70] * 3)
    for frame in frames[30:60]:
        cv2.putText(frame, "so they say of it", (30, 102), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    assert starts(mark(frames)) == []


def test_photographs_at_one_a_second_are_each_a_shot(mark, film):
    names = ["eiffel", "temple", "coffee", "park", "lab", "street", "tulips", "cat"]
    assert starts(mark(*map(film, names), fps=1)) == list(range(1, 8))


def test_the_usual_change_equals_sorting_the_neighbours():
    values = np.random.default_rng(0).random((30, 2))
    neighbours = sliding_window_view(np.pad(values, ((3, 3), (0, 0))), 7, 0)[..., [0, 1, 2, 4, 5, 6]]
    sides = (neighbours[..., :3].max(-1) + neighbours[..., 3:].max(-1)) / 2
    np.testing.assert_allclose(cuts._usual(values), np.minimum(np.sort(neighbours)[..., -2], sides))


def test_skipping_hopeless_spans_loses_no_transition(film):
    first, second = film("temple", 60, x=(0, 60)), film("lab", 60, y=(0, 10))
    video = open_video(np.concatenate([first[:40], blend(first[40:], second[:20]), second[20:]]))
    block = Block.join(list(measure(sample(video))))
    (some, few), (every, many) = gradual.measures(block), gradual.measures(block, floor=-np.inf)
    passing = [
        spans[(gradual.WEIGHTS @ values).max(0) > 0].tolist()
        for spans, values in ((some, few), (every, many))
    ]
    assert passing[0] == passing[1] != [] and len(some) < len(every)

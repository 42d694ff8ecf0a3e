"""Each edit is marked twice: skimming, as the product does, and reading every frame, its slow twin."""

import numpy as np
import pytest

from vidmixlib import open_video
from vidmixlib.frames.observations import Role, observe
from vidmixlib.frames.sampling import glimpses
from vidmixlib.shots import dissolves
from vidmixlib.shots.boundaries import mark_shots


@pytest.fixture(params=[True, False], ids=["skimmed", "every frame"])
def mark(request):
    def mark(*shots):
        video = open_video(np.concatenate(shots))
        frames = list(mark_shots(observe(glimpses(video, request.param)), video.fps))
        assert [frame.glimpse.time for frame in frames] == [
            number / 25 for number in range(video.frame_count)
        ]
        return frames

    return mark


def starts(frames):
    return [number for number, frame in enumerate(frames) if frame.starts_shot and number]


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
    assert frames[start].role is Role.PASSING and frames[10].role is frames[-10].role is Role.STEADY


def test_the_curve_of_detail_alone_finds_a_dissolve_between_busy_shots(mark, film, monkeypatch):
    monkeypatch.setattr(dissolves, "_by_pixels", lambda span: None)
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
    assert [n for n, frame in enumerate(frames) if frame.role is Role.BLANK] == list(range(21, 34))


def test_a_fade_through_black_ends_the_shot(mark, film):
    first, second = film("temple", 50), film("lab", 50)
    frames = mark(first[:40], blend(first[40:], 0), blend(0 * second[:10], second[:10]), second[10:])
    assert 1 <= len(starts(frames)) <= 2 and all(46 <= start <= 54 for start in starts(frames))


def test_a_swipe_that_a_cut_ends_leads_nowhere(mark, film):
    frames = mark(film("wall", 40, x=-90, zoom=2), film("wall", 9, x=(-90, 90), zoom=2), film("lab", 30))
    assert [n for n, frame in enumerate(frames) if frame.breaks_continuity and n] == starts(frames) == [49]


def test_a_swipe_that_runs_on_into_a_pan_is_found(mark, film):
    moves = [(40, -90), (9, (-90, 20)), (16, (20, 56))]
    frames = mark(*(film("wall", length, x=x, zoom=2) for length, x in moves))
    (middle,) = [n for n, frame in enumerate(frames) if frame.breaks_continuity and n]
    assert 42 <= middle <= 47


def test_a_swipe_breaks_continuity_but_is_no_cut(mark, film):
    def wall(frames, x):
        return film("wall", frames, x=x, zoom=2.0)

    frames = mark(wall(40, -90), wall(14, (-90, 90)), wall(40, 90))
    (middle,) = [n for n, frame in enumerate(frames) if frame.breaks_continuity and n]
    assert starts(frames) == [] and 44 <= middle <= 50

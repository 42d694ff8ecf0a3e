"""Identities: from exact masks, both as they come and with the future known, and from whole videos."""

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import vidmixlib as vm
from vidmixlib.tracking import Sighting, Tracker, Tracks, joining

BLUE, YELLOW = (30, 60, 210), (220, 200, 40)


def live(frames):
    tracker = Tracker()
    return Tracks(
        Sighting(t, t / 25, id, *box)
        for t, (mask, rgb) in enumerate(frames)
        for id, box in tracker.update(mask, rgb, t / 25).items()
    )


def whole(frames):
    joiner = None
    for t, (mask, rgb) in enumerate(frames):
        joiner = joiner or joining.Joiner(mask.shape[::-1], 25)
        joiner.add_mask(mask, rgb, t / 25)
    return joiner.tracks()


both = pytest.mark.parametrize("follow", [live, whole])


def cars(stage, cars_at, frames, hidden=np.s_[:0]):
    """True masks and their frames. What is in `hidden` stands in front of the cars."""
    for t in range(frames):
        frame, mask = stage.frame(*cars_at(t)), stage.mask(*cars_at(t))
        frame[hidden], mask[hidden] = stage.ground[hidden], 0
        yield mask, frame


def drawn(draw, frames, size=(320, 200)):
    """The same for whatever `draw(picture, t)` paints on black."""
    for t in range(frames):
        draw(picture := np.zeros((size[1], size[0], 3), np.uint8), t)
        yield picture.any(-1) * np.uint8(255), picture


def person(picture, x, foot, height, colour, t):
    def at(across, up):
        return round(x + across * height), round(foot - up * height)

    stride, thick = 0.12 + 0.06 * np.sin(t / 3), round(height / 14)
    for sign in (-1, 1):
        cv2.line(picture, at(0.04 * sign, 0.45), at(sign * stride, 0.05), (50, 50, 70), thick)
    cv2.rectangle(picture, at(-0.13, 0.82), at(0.13, 0.45), colour, cv2.FILLED)
    cv2.circle(picture, at(0, 0.91), round(0.09 * height), (200, 160, 130), cv2.FILLED)


def boxes_at(tracks, frame):
    return {s.id: s[3:] for s in tracks.at(frame)}


@both
@pytest.mark.parametrize("width", [5, 45])
def test_a_car_keeps_its_id_behind_a_post_or_a_wall(stage, follow, width):
    tracks = follow(cars(stage, lambda t: [(2 * t - 30, 50, 28, 16)], 90, np.s_[:, 60 : 60 + width]))
    assert list(tracks.paths()) == [1]
    np.testing.assert_allclose(boxes_at(tracks, 78)[1], (126, 50, 28, 16), atol=2)


def test_the_whole_video_tells_where_a_hidden_car_was(stage):
    tracks = whole(cars(stage, lambda t: [(2 * t - 30, 50, 28, 16)], 90, np.s_[:, 60:105]))
    assert tracks.count((82, 0, 82, 120)) == {"left": 0, "right": 1}
    assert abs(tracks.crossings((82, 0, 82, 120))[0].frame - 49) <= 4  # of 22 frames behind the wall


@both
def test_cars_that_cross_keep_their_ids(stage, follow):
    tracks = follow(cars(stage, lambda t: [(2 * t, 50, 28, 16), (130 - 2 * t, 58, 28, 16, *BLUE)], 62))
    assert len(tracks.paths()) == 2
    assert all(np.ptp(path[:, 2]) < 5 and np.ptp(path[:, 1]) > 100 for path in tracks.paths().values())


@both
def test_cars_keep_their_boxes_when_they_queue_bumper_to_bumper(stage, follow):
    def cars_at(t):
        return [(min(2 * t + 50, 100), 50, 28, 16), (min(2 * t, 72), 50, 28, 16, *BLUE)]

    tracks = follow(cars(stage, cars_at, 150))
    assert len(tracks.paths()) == 2
    np.testing.assert_allclose(
        sorted(boxes_at(tracks, 149).values()), [(72, 50, 28, 16), (100, 50, 28, 16)], atol=3
    )


@both
@pytest.mark.parametrize("slope", [0, 1])
def test_cars_that_start_as_one_blob_part_when_they_draw_apart(stage, follow, slope):
    def cars_at(t):
        return [(24 + t, 14 + slope * t, 24, 16), (t // 2, 10 + slope * t // 2, 24, 16, *BLUE)]

    found = sorted(boxes_at(follow(cars(stage, cars_at, 60)), 59).values(), reverse=True)
    np.testing.assert_allclose(found, [car[:4] for car in cars_at(59)], atol=3)


@both
def test_a_fast_object_is_followed_though_its_boxes_never_overlap(stage, follow):
    assert list(follow(cars(stage, lambda t: [(14 * t, 50, 12, 12)], 11)).paths()) == [1]


@both
def test_what_flickers_or_never_travels_gets_no_id(stage, follow):
    def clutter(t):
        return [(4, 4, 6 + 8 * (t // 25 % 2), 10)] + [(20 + 37 * t % 120, 20 + 53 * t % 90, 8, 8)] * (t % 2)

    assert not len(follow(cars(stage, clutter, 100)))


@both
def test_an_animal_in_rain_is_the_only_track(follow):
    rng = np.random.default_rng(0)

    def draw(picture, t):
        for x, y, length in rng.integers((0, 0, 10), (320, 200, 30), (12, 3)).tolist():
            cv2.line(picture, (x, y), (x + 2, y + length), (200, 200, 200), 2)
        cv2.ellipse(picture, (20 + 3 * t, 150), (18, 9), 0, 0, 360, (120, 120, 120), cv2.FILLED)

    (path,) = follow(drawn(draw, 90)).paths().values()
    assert np.ptp(path[:, 1]) > 220 and abs(np.median(path[:, 2]) - 150) < 2


def test_people_who_always_touch_are_told_apart_by_the_size_of_others_and_a_car_is_one():
    def draw(picture, t):
        person(picture, 20 + 2 * t, 60, 40, YELLOW, t)
        person(picture, 300 - 2 * t, 110, 40, BLUE, t + 4)
        person(picture, 30 + t, 160, 40, BLUE, t)
        person(picture, 40 + t, 162, 40, (200, 40, 30), t + 3)
        cv2.rectangle(picture, (320 - 3 * t, 168, 70, 28), (180, 180, 180), cv2.FILLED)

    tracks = whole(drawn(draw, 130))
    centres = sorted((round(y + h / 2, -1), x + w / 2) for x, y, w, h in boxes_at(tracks, 65).values())
    assert len(tracks.paths()) == 5
    np.testing.assert_allclose(centres, [(40, 150), (90, 170), (140, 95), (140, 105), (180, 160)], atol=3)


def test_a_lorry_that_comes_once_among_cars_is_one_track():
    def draw(picture, t):
        for k in range(12):
            cv2.rectangle(picture, (4 * (t - 20 * k) - 30, 30, 30, 16), (40 + 18 * k, 90, 200), cv2.FILLED)
        cv2.rectangle(picture, (5 * (t - 100) - 80, 100, 80, 24), YELLOW, cv2.FILLED)

    assert whole(drawn(draw, 300)).count((160, 0, 160, 200)) == {"left": 0, "right": 13}


def test_larvae_that_rest_and_dart_keep_their_ids_and_their_places():
    rng = np.random.default_rng(0)
    wells = np.array([(55 + 105 * k, 50 + 100 * row) for k in range(3) for row in range(2)])
    rests = wells + rng.uniform(-22, 22, (10, 6, 2))

    def places(t):
        stay, moment = np.divmod(t + 6 * np.arange(6), 40)
        before, after = rests[stay, range(6)], rests[stay + 1, range(6)]
        return (before + (after - before) * ((moment[:, None] - 37) / 2).clip(0)).round().astype(int), stay

    def draw(picture, t):
        for centre, stay in zip(*places(t), strict=True):
            cv2.ellipse(picture, centre.tolist(), (7, 2), 70 * int(stay), 0, 360, (60, 60, 60), cv2.FILLED)

    paths = whole(drawn(draw, 300)).paths().values()
    truth = np.array([places(t)[0] for t in range(300)])
    assert len(paths) == 6
    assert all(abs(path[:, None, 1:] - truth).max((0, 2)).min() <= 2 for path in paths)


def test_a_mouse_that_fades_into_the_background_keeps_its_track(stage):
    def mouse(t):
        return [] if 150 <= t < 400 else [(10 + min(t, 60) + max(t - 450, 0), 50, 20, 14)]

    tracks = whole(cars(stage, mouse, 520))
    assert list(tracks.paths()) == [1] and boxes_at(tracks, 300)[1] == (70, 50, 20, 14)


def test_windows_give_what_one_pass_gives(stage, monkeypatch):
    def cars_at(t):
        return [(2 * (t % 110) - 30, 20, 28, 16), (170 - 3 * (t % 80), 70, 28, 16, *BLUE)]

    frames = list(cars(stage, cars_at, 440))
    want = whole(frames)
    monkeypatch.setattr(joining, "_WINDOW", 200)
    monkeypatch.setattr(joining, "_HELD_BYTES", 100_000)
    found = whole(frames)
    assert len(want.paths()) == len(found.paths()) == 10 and idf1(want, found) > 0.95


def test_the_live_tracker_does_not_look_ahead(stage):
    frames = list(cars(stage, lambda t: [(2 * t, 50, 28, 16), (130 - 2 * t, 58, 28, 16, *BLUE)], 62))
    assert list(live(frames[:30])) == [seen for seen in live(frames) if seen.frame < 30] != []


def idf1(truth, found):
    """Ristani et al. (2016): the best one-to-one pairing of ids, by frames that overlap by half or more."""
    a, b = (np.array(list(tracks)) for tracks in (truth, found))
    shared = np.zeros((int(a[:, 2].max()) + 1, int(b[:, 2].max()) + 1))
    for frame in np.unique(a[:, 0]):
        p, q = a[a[:, 0] == frame][:, None], b[b[:, 0] == frame]
        sides = np.minimum(p[..., 3:5] + p[..., 5:], q[:, 3:5] + q[:, 5:]) - np.maximum(
            p[..., 3:5], q[:, 3:5]
        )
        common = sides.clip(min=0).prod(-1)
        i, j = np.nonzero(3 * common >= p[..., 5:].prod(-1) + q[:, 5:].prod(-1))
        shared[p[i, 0, 2].astype(int), q[j, 2].astype(int)] += 1
    return 2 * shared[linear_sum_assignment(-shared)].sum() / (len(a) + len(b))


def counts(tracks, scene):
    return np.array([list(tracks.count(line).values()) for line in scene.lines])


def test_a_compressed_junction_is_tracked_and_counted(tmp_path):
    scene = vm.samples.junction(seed=2)
    truth, found = scene.tracks(), vm.track(scene.save(tmp_path / "junction.mp4"))
    assert len(truth.paths()) >= 50 and idf1(truth, found) >= 0.9
    assert abs(counts(found, scene) - counts(truth, scene)).sum() <= 0.02 * counts(truth, scene).sum()


def test_two_frames_a_second_are_enough_at_the_junction_and_one_gets_a_warning():
    scene = vm.samples.junction(seed=4)
    frames = [scene.picture(int(index)) for index in np.arange(0, scene.frame_count, 12.5)]
    true = counts(scene.tracks(), scene).sum()
    assert abs(counts(vm.track(frames, fps=2), scene).sum() - true) <= 0.05 * true
    with pytest.warns(UserWarning, match="too far between frames"):
        vm.track(frames[::2], fps=1)

"""Identities, counts and their files."""

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import vidmixlib as vm
from vidmixlib.tracking import Sighting, Tracker, Tracks, locating

BLUE = (30, 60, 210)


def follow(stage, cars_at, frames, hidden=np.s_[:0]):
    """Tracks from true masks. What is in `hidden` stands in front of the cars."""
    tracker, sightings = Tracker(), []
    for t in range(frames):
        frame, mask = stage.frame(*cars_at(t)), stage.mask(*cars_at(t))
        frame[hidden], mask[hidden] = stage.ground[hidden], 0
        sightings += [
            Sighting(t, t / 25, id, *box) for id, box in tracker.update(mask, frame, t / 25).items()
        ]
    return Tracks(sightings)


def boxes_at(tracks, frame):
    return {s.id: s[3:] for s in tracks if s.frame == frame}


@pytest.mark.parametrize("width", [5, 45])
def test_a_car_keeps_its_id_behind_a_post_or_a_wall(stage, width):
    tracks = follow(stage, lambda t: [(2 * t - 30, 50, 28, 16)], 90, np.s_[:, 60 : 60 + width])
    assert list(tracks.paths()) == [1]
    np.testing.assert_allclose(boxes_at(tracks, 80)[1], (130, 50, 28, 16), atol=2)


def test_cars_that_cross_keep_their_ids(stage):
    tracks = follow(stage, lambda t: [(2 * t, 50, 28, 16), (130 - 2 * t, 58, 28, 16, *BLUE)], 62)
    assert len(tracks.paths()) == 2
    assert all(np.ptp(path[:, 2]) < 5 and np.ptp(path[:, 1]) > 100 for path in tracks.paths().values())


def test_cars_keep_their_boxes_when_they_queue_bumper_to_bumper(stage):
    tracks = follow(
        stage, lambda t: [(min(2 * t + 50, 100), 50, 28, 16), (min(2 * t, 72), 50, 28, 16, *BLUE)], 150
    )
    assert len(tracks.paths()) == 2
    np.testing.assert_allclose(
        sorted(boxes_at(tracks, 149).values()), [(72, 50, 28, 16), (100, 50, 28, 16)], atol=2
    )


@pytest.mark.parametrize("slope", [0, 1])
def test_cars_that_start_as_one_blob_part_when_they_draw_apart(stage, slope):
    def cars_at(t):
        return [(24 + t, 14 + slope * t, 24, 16), (t // 2, 10 + slope * t // 2, 24, 16, *BLUE)]

    found = sorted(boxes_at(follow(stage, cars_at, 60), 59).values(), reverse=True)
    np.testing.assert_allclose(found, [car[:4] for car in cars_at(59)], atol=3)


def test_a_fast_object_is_followed_though_its_boxes_never_overlap(stage):
    assert list(follow(stage, lambda t: [(14 * t, 50, 12, 12)], 11).paths()) == [1]


def test_a_flicker_gets_no_id(stage):
    assert not len(follow(stage, lambda t: [(37 * t % 140, 53 * t % 100, 8, 8)] * (t % 2), 40))


@pytest.mark.parametrize("seed", range(3))
def test_a_look_is_found_where_a_full_search_finds_it(seed):
    rng = np.random.default_rng(seed)
    first, mask = rng.integers(256, size=(40, 50, 3), dtype=np.uint8), np.full((40, 50), 255, np.uint8)
    look = locating.look_at((15.0, 12.0, 35.0, 28.0), locating.View(first, mask, 0 * mask, mask, 1, 0.04))
    np.testing.assert_array_equal(look[:, 2:], first[look[:, 1], look[:, 0]])
    second = np.roll(first, rng.integers(-3, 4, 2), (0, 1)) | rng.integers(
        32, size=first.shape, dtype=np.uint8
    )

    def mismatch(x, y):
        errors = abs(second[look[:, 1] + y, look[:, 0] + x] - look[:, 2:]).sum(1).clip(max=locating.MISMATCH)
        return (errors.sum() + locating.MISMATCH + x * x + y * y) / (65 * locating.MISMATCH), x, y

    want = min(mismatch(x, y) for x in range(-4, 5) for y in range(-4, 5))
    assert locating.find_look(look, second, 0, 0, 1, 4) == pytest.approx(want)


@pytest.mark.parametrize("seed", range(5))
def test_an_outline_is_that_of_the_foreground_which_continues_the_box(stage, seed):
    x, y, width, height = np.random.default_rng(seed).integers((20, 20, 12, 12), (90, 70, 30, 30)).tolist()
    box = tuple(map(float, (x + 2, y - 2, x + width - 1, y + height - 3)))
    mask, cover = stage.mask((x, y, width, height), (x + width + 1, y, 9, height)), stage.mask()
    assert locating.add_cover(cover, box) and not locating.add_cover(cover, (-9.0, 0.0, -1.0, 9.0))
    np.testing.assert_array_equal(cover * 255, stage.mask((x + 2, y - 2, width - 3, height - 1)))
    found, rest = np.empty((2, 2)), mask.copy()
    count = locating.measure(mask, cover, box, 5, np.empty((2, 160), np.int32), found)
    assert count == np.count_nonzero(mask * cover)
    assert locating.draw_edges(box, found, 1.0, 1.0, rest) == ((x, y, x + width, y + height), 0, 2)
    assert cv2.boundingRect(rest) == (x + width + 1, y, 9, height)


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


def test_a_compressed_junction_is_tracked_and_counted(tmp_path):
    scene = vm.samples.junction(seed=2)
    truth, found = scene.tracks(), vm.track(scene.save(tmp_path / "junction.mp4"))
    true, counted = (np.array([list(t.count(line).values()) for line in scene.lines]) for t in (truth, found))
    assert len(truth.paths()) >= 50 and idf1(truth, found) >= 0.9
    assert abs(counted - true).sum() <= 0.02 * true.sum()


def walk(points):
    return Tracks(Sighting(t, t / 25, 1, x - 10, y - 10, 20, 20) for t, (x, y) in enumerate(points))


@pytest.mark.parametrize(
    ("points", "counts"),
    [
        ([(x, 50) for x in (20, 48, 52, 49, 53, 47, 51, 80)], {"left": 0, "right": 1}),  # waits on the line
        ([(20, 50), (52, 50), (20, 50)], {"left": 0, "right": 0}),  # touches it and turns back
        ([(80, 50), (20, 50), (80, 60)], {"left": 1, "right": 1}),
        ([(20, 150), (80, 150)], {"left": 0, "right": 0}),  # passes its end
    ],
)
def test_counts(points, counts):
    assert walk(points).count((50, 0, 50, 100)) == walk(points).count([(50, 100), (50, 0)]) == counts
    turned = walk([(y, x) for x, y in points]).count((0, 50, 100, 50))
    assert turned == {"up": counts["left"], "down": counts["right"]}


def test_the_two_text_formats(tmp_path):
    tracks = Tracks([Sighting(0, 0.0, 1, 0, 5, 20, 10), Sighting(3, 0.12, 2, 7, 8, 9, 10)])
    tracks.save(tmp_path / "tracks.csv")
    tracks.save_mot(tmp_path / "mot.txt")
    assert list(Tracks.read(tmp_path / "tracks.csv")) == list(tracks)
    assert (tmp_path / "mot.txt").read_text() == "1,1,1,6,20,10,1,-1,-1,-1\n4,2,8,9,9,10,1,-1,-1,-1\n"
    with pytest.raises(vm.InputError, match="not a table of tracks"):
        Tracks.read(tmp_path / "mot.txt")

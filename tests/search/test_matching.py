"""Codes, votes and evidence, against slow twins and pictures whose answers are known."""

from collections import Counter
from itertools import product

import cv2
import numpy as np
import pytest

from tests.prints import faded_print
from vidmixlib import open_video, samples
from vidmixlib.search import features, shortlist
from vidmixlib.search.index import corners_of, make_reel
from vidmixlib.search.key_frames import KeyFrame, key_frames
from vidmixlib.search.query import guises
from vidmixlib.search.ranking import confirmed, search
from vidmixlib.search.verification import mutual_nearest

PLACES = ["eiffel", "wall", "temple", "building", "park", "church", "lab", "courtyard"]


def view(name):
    return cv2.resize(samples.photo(name), (480, 320), interpolation=cv2.INTER_AREA)


def reel_showing(pictures):
    return make_reel(KeyFrame(n, n, features.brightness(picture)) for n, picture in enumerate(pictures))


def found(picture, reel):
    """The key frames that show it, best first. Each counts as a video, so that none are joined."""
    return [run.best for run in search(picture, [lambda: reel], np.arange(len(reel["end"])))]


def distances(codes, others):
    return np.bitwise_count(codes[:, None] ^ others).sum(-1).astype(int)


@pytest.fixture(scope="module")
def reel():
    return reel_showing(map(view, PLACES))


@pytest.mark.parametrize(("place", "degrees"), list(enumerate([0, 14, 45, 90, 130, 180, 255, 340])))
def test_a_faded_print_of_part_of_a_frame_is_found_at_any_angle(reel, place, degrees):
    assert found(faded_print(view(PLACES[place]), place, 0.6, degrees), reel) == [place]


def test_a_close_crop_and_a_wider_view_are_found(reel):
    assert found(view("church")[100:210, 160:320], reel) == [PLACES.index("church")]
    assert found(view("church"), reel_showing([view("wall"), view("church")[80:240, 120:360]])) == [1]


@pytest.mark.parametrize("name", ["campus", "street", "rocket", "tulips"])
def test_another_place_is_not_found(reel, name):
    assert found(view(name), reel) == found(faded_print(view(name), 0), reel) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 30), (200, 300)])
def test_a_picture_with_nothing_in_it_matches_nothing(reel, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    blank = np.zeros_like(noise)
    assert found(noise, reel) == found(blank, reel) == found(blank, reel_showing([blank])) == []
    assert found(noise, reel_showing([])) == []


def test_a_frame_with_the_same_framing_comes_before_a_closer_one():
    noisy = (view("lab") + np.random.default_rng(0).normal(0, 25, (320, 480, 1))).clip(0, 255)
    assert found(view("lab"), reel_showing([view("lab")[80:240, 120:360], noisy.astype(np.uint8)])) == [1, 0]


def test_a_date_stamp_is_no_place():
    def stamped(name):
        picture = view(name) // 3
        for line, text in enumerate(["PM 4:35:12  AUTO FOCUS", "AUG 23 1994  SP HI-FI"]):
            cv2.putText(picture, text, (30, 270 + 30 * line), 0, 0.9, (255, 255, 255), 2)
        return picture

    assert found(stamped("rocket"), reel_showing([stamped("wall")])) == [0]  # one view cannot tell
    tape = reel_showing(map(stamped, PLACES))
    assert found(stamped("rocket"), tape) == [] and found(stamped("wall"), tape) == [1]


def test_scenery_in_changing_light_is_not_taken_for_a_stamp():
    lights = np.random.default_rng(0).choice([0.1, 1.0], (10, 3, 4))
    lit = [view("wall") * cv2.resize(light, (480, 320))[..., None] for light in lights]
    assert sorted(found(view("wall"), reel_showing(np.uint8(lit)))) == list(range(10))


def test_a_quarter_turn_of_the_numbers_is_that_of_the_picture():
    turned, reference = guises(view("lab"))[1], guises(np.rot90(view("lab")).copy())[0]
    apart = np.abs(turned.places[:, None] - reference.places).max(-1)
    same = apart.min(1) < 0.005
    assert same.mean() > 0.5
    assert np.median(distances(turned.codes, reference.codes)[same, apart.argmin(1)[same]]) < 16


@pytest.mark.parametrize("counts", [(0, 5), (5, 0), (7, 1), (70, 131)])
def test_mutual_nearest_codes_are_those_of_the_whole_table(counts):
    ours, theirs = (np.random.default_rng(n).integers(0, 2**64, (n, 2), np.uint64) for n in counts)
    partner, nearest, second = mutual_nearest(ours, theirs)
    table = distances(ours, theirs)
    for index, row in enumerate(table if table.size else []):
        assert partner[index] == (row.argmin() if table[:, row.argmin()].argmin() == index else -1)
        assert [nearest[index], second[index]] == sorted([*row, 128])[:2]
    assert table.size or (partner == -1).all()


def test_the_votes_are_those_of_comparing_every_pair(reel):
    looks = guises(faded_print(view("wall"), 0, degrees=85))
    votes, chosen = shortlist.count_votes(shortlist.make_ballot(looks), reel)
    for frame in (1, 2):
        (places, codes), bins = corners_of(reel, frame), Counter()
        for turn, look in enumerate(looks):
            unsure = np.argsort(np.abs(look.terms[:, : features.WORD_BITS]))[:, : 3 if turn else 7]
            sure = (2**features.WORD_BITS - 1 - (2**unsure).sum(1, keepdims=True)).astype(np.uint64)
            table = np.where((look.codes[:, :1] ^ codes[:, 0]) & sure, 128, distances(look.codes, codes))
            for corner in np.flatnonzero(table.min(1) < 48):
                ours, theirs = look.places[corner], places[table[corner].argmin()]
                for closer, *beside in product((0, 1), repeat=3):
                    steps = round((theirs[2] - ours[2]) / features.LOG_STEP) + closer
                    shift = theirs[:2] - np.exp((steps - 0.5) * features.LOG_STEP) * ours[:2]
                    key = turn, steps, *(np.rint(shift / 0.15) + beside)
                    bins[key] += look.weights[corner] * (48 - table[corner].min())
        [((turn, *_), most)] = bins.most_common(1)
        assert (votes[frame], chosen[frame]) == (pytest.approx(most, rel=1e-4), turn)


def test_every_visit_is_found_however_many_there_are_and_a_long_one_is_not_weighed_throughout():
    truth = np.zeros(6000, bool)
    truth[:2000] = truth[2100::40] = True
    votes, weighed = np.random.default_rng(0).uniform(1, 1.5, 6000) * np.where(truth, 10, 1), []
    votes[2100::40] /= 3
    shown = confirmed(votes, np.zeros(6000), lambda frame: weighed.append(frame) or 5 * truth[frame])
    assert np.array_equal(shown, truth) and len(weighed) == 30 + 98 + 30


def test_key_frames_are_sharp_miss_no_short_shot_and_do_not_repeat_a_still(film):
    moving = film("wall", 25, x=(0, 10))
    moving[:10], moving[15:] = ([cv2.blur(f, (5, 5)) for f in part] for part in (moving[:10], moving[15:]))
    video = open_video(np.concatenate([moving, film("park", 7), film("lab", 200)]))
    times = [key.time * 25 for key in key_frames(video, video.size)]
    assert len(times) == 3 and 10 <= times[0] < 15 and 25 <= times[1] < 32 <= times[2]

"""What is measured from tracks, their files, and a detector's boxes."""

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.tracking import Sighting, Tracks
from vidmixlib.view.overlay import spread

SQUARE = [(0, 0), (10, 0), (10, 10), (0, 10)]


def walk(points, **known):
    return Tracks(
        (Sighting(t, t / 25, 1, x - 10, y - 10, 20, 20) for t, (x, y) in enumerate(points)), **known
    )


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


@pytest.mark.parametrize("seed", range(5))
def test_crossings_are_those_of_a_plain_loop(seed):
    centres = 50 + np.random.default_rng(seed).integers(-6, 7, (4, 200, 2)).cumsum(1) % 60 - 30
    tracks = Tracks(
        Sighting(t, t / 25, id, x - 10, y - 10, 20, 20)
        for id in range(4)
        for t, (x, y) in enumerate(centres[id])
    )
    want = []
    for id, path in enumerate(centres):
        settled = path[0, 0] > 50.5
        for t, ((x0, y0), (x, y)) in enumerate(zip(path, path[1:], strict=False), 1):
            if (x0 > 50.5) != (x > 50.5):
                last, met = t, y0 + (y - y0) * (50.5 - x0) / (x - x0)
            if (x > 50.5) != settled and abs(x - 50.5) > 5:
                settled = not settled
                want += [(last, last / 25, id, "right" if settled else "left")] * bool(30.1 <= met <= 70.1)
    assert tracks.crossings((50.5, 30.1, 50.5, 70.1)) == sorted(want) != []


def test_a_line_or_zone_outside_the_frame_is_not_counted_in_silence():
    path = [(20, 50), (80, 50)]
    with pytest.raises(vm.InputError, match="outside the 160x120 frame"):
        walk(path, size=(160, 120)).count((0, 200, 640, 200))
    with pytest.raises(vm.InputError, match="outside the 160x120 frame"):
        walk(path, size=(160, 120)).time_in(np.add(SQUARE, 200))
    with pytest.warns(UserWarning, match="beyond every box"):
        walk(path).count((0, 200, 640, 200))


def test_counts_for_each_interval_include_the_empty_ones():
    tracks = walk([(20 if t < 25 or t >= 80 else 80, 50) for t in range(90)], span=(0.0, 3.6))
    table = tracks.counts({"gate": (50, 0, 50, 100)}, interval=1)
    assert set(table["line"]) == {"gate"} and list(table["direction"]) == ["left", "right"] * 4
    assert list(table["count"]) == [0, 0, 0, 1, 0, 0, 1, 0]
    assert list(table["start"][::2]) == [0, 1, 2, 3] and list(table["end"][::2]) == [1, 2, 3, 3.6]


def test_a_walker_s_speed_on_the_ground_is_found_through_perspective_and_jitter():
    pixels, rng = [(220, 200), (420, 200), (600, 420), (40, 420)], np.random.default_rng(0)
    camera = cv2.getPerspectiveTransform(np.float32(SQUARE), np.float32(pixels))
    places = np.column_stack([1 + 0.9 * np.arange(150) / 25, 9 - 1.2 * np.arange(150) / 25])  # 1.5 m/s
    feet = cv2.perspectiveTransform(places[None], camera)[0] + rng.normal(0, 1, (150, 2))
    tracks = Tracks(Sighting(t, t / 25, 7, x - 10, y - y / 4, 20, y / 4) for t, (x, y) in enumerate(feet))
    ground = vm.Ground(pixels, np.add(SQUARE, (500_000, 6_000_000)))  # on a map grid
    motion, objects = tracks.motion(ground), tracks.objects(ground)
    np.testing.assert_allclose(
        np.column_stack([motion["x"] - 500_000, motion["y"] - 6_000_000]), places, atol=0.1
    )
    np.testing.assert_allclose(motion["speed"][5:-5], 1.5, rtol=0.1)
    assert objects["distance"] == pytest.approx(1.5 * 149 / 25, rel=0.02)
    assert objects["mean_speed"] == pytest.approx(1.5, rel=0.02) and list(objects["id"]) == [7]
    assert tracks.objects(ground, smoothing=0)["distance"] > 1.1 * objects["distance"]


def test_from_above_an_object_stands_at_its_centre():
    motion = walk([(30, 40)] * 5).motion(vm.Ground(np.multiply(SQUARE, 10), SQUARE))
    np.testing.assert_allclose(
        [motion["x"], motion["y"], motion["speed"]], [[3] * 5, [4] * 5, [0] * 5], atol=1e-4
    )


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (SQUARE[:3], "four or more"),
        ([(0, 0), (5, 0), (10, 0), (0, 10)], "one line"),
        ([(0, 0), (10, 0), (0, 12), (11, 10)], "same order"),
    ],
)
def test_points_that_fix_no_ground_are_refused(pixels, cause):
    with pytest.raises(vm.InputError, match=cause):
        vm.Ground(pixels, SQUARE)


def test_time_in_a_zone_with_a_notch():
    tracks, zone = (
        walk([(t + 0.5, 50) for t in range(100)]),
        [10, 0, 90, 0, 90, 99, 60, 99, 60, 40, 35, 40, 35, 99, 10, 99],
    )
    visits = tracks.visits({"U": zone})
    np.testing.assert_allclose([visits["start"], visits["seconds"]], [[0.4, 2.4], [1.0, 1.2]])
    assert tracks.time_in(zone) == pytest.approx({1: 2.2})


def test_activity_leaves_out_a_rest():
    tracks = walk([(min(t, 50) + max(t - 400, 0), 50) for t in range(450)], span=(0.0, 18.0))
    table = tracks.activity()
    np.testing.assert_allclose([table["start"], table["end"]], [[0, 15], [3, 18]], atol=0.4)


def test_no_tracks_give_empty_tables():
    tracks = Tracks([], (160, 120), (0.0, 2.0))
    for table in (tracks.motion(), tracks.objects(), tracks.activity(), tracks.visits({"a": SQUARE})):
        assert table and not any(map(len, table.values()))
    assert list(tracks.counts({"a": (0, 0, 9, 9)})["count"]) == [0, 0]


TRACKS = Tracks([Sighting(0, 0.0, 1, 0, 5, 20, 10), Sighting(3, 0.12, 2, 7, 8, 9, 10)])
CSV = "frame,time,id,x,y,width,height\n0,0.0,1,0,5,20,10\n3,0.12,2,7,8,9,10\n"


def test_the_two_text_formats(tmp_path):
    TRACKS.save(tmp_path / "tracks.csv")
    TRACKS.save_mot(tmp_path / "mot.txt")
    assert (tmp_path / "tracks.csv").read_text() == CSV
    assert (tmp_path / "mot.txt").read_text() == "1,1,1,6,20,10,1,-1,-1,-1\n4,2,8,9,9,10,1,-1,-1,-1\n"
    with pytest.raises(vm.InputError, match="not a table of tracks"):
        Tracks.read(tmp_path / "mot.txt")


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        "\ufeff" + CSV.title().replace("\n", "\r\n"),
        "Monday's tracks,,,,,,\n\n" + CSV.replace("\n3", "\n,,,,,,\n3") + "\n",
        'note,id,frame,time,x,y,width,height\n"a; b, c",2,3,0.12,7,8,9,10\n,1,0,0,0,5,20,10\n',
    ],
)
def test_a_spreadsheet_s_save_reads_the_same(tmp_path, text):
    (tmp_path / "tracks.csv").write_bytes(text.encode())
    assert list(Tracks.read(tmp_path / "tracks.csv")) == list(TRACKS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("4,0.16,2,seven,8,9,10", "x is 'seven'"),
        ("4,0.16,2,7,8,9", "height is missing"),
        ("3,0.12,2,7,8,9,10", "twice"),
        ("4,0.16,2,1.207,8,9,10", "thousands"),
        ("####,0.16,2,7,8,9,10", "frame is"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "tracks.csv").write_text(CSV + row)
    with pytest.raises(vm.InputError, match=f"row 4: .*{cause}"):
        Tracks.read(tmp_path / "tracks.csv")


def detected(t):
    """The cars of `crossing`, one of them missed for a while; one that is parked; and a faint mistake."""
    cars = [
        (4 * t - 30, 20, 28, 16, 0.9),
        (165 - 4 * t, 80, 24, 18, 0.8),
        (60, 50, 20, 12, 0.7),
        (9, 99, 9, 9, 0.05),
    ]
    return cars[20 <= t < 26 :]


def test_a_detector_s_boxes_give_the_same_tracks_from_a_function_or_a_file(crossing, tmp_path):
    frames = iter(range(50))
    tracks = vm.track(crossing, detections=lambda rgb: detected(next(frames)))
    assert len(tracks.paths()) == 3 and tracks.count((85, 0, 85, 120)) == {"left": 1, "right": 1}
    assert (58, 20, 28, 16) in [seen[3:] for seen in tracks.at(22)]
    rows = [(t + 1, -1, x + 1, y + 1, *rest) for t in range(50) for x, y, *rest in detected(t)]
    np.savetxt(tmp_path / "det.txt", rows, "%g", ",")
    assert list(vm.track(crossing, detections=tmp_path / "det.txt")) == list(tracks)
    part = vm.track(crossing, detections=tmp_path / "det.txt", start=0.4, crop=(40, 40, 100, 30))
    assert {seen[3:] for seen in part} == {(20, 10, 20, 12)} and next(iter(part)).frame == 10
    with pytest.warns(UserWarning, match="up to frame 50, but the video ends at 20"):
        vm.track(crossing[:20], detections=tmp_path / "det.txt")


@pytest.mark.parametrize("result", [[(1, 2, 3, 4)], "boxes", None, [(1, 2, 3, np.nan, 1)]])
def test_a_detector_that_gives_something_else_is_told_so(crossing, result):
    with pytest.raises(vm.InputError, match="for frame 0, the detector must give"):
        vm.track(crossing, detections=lambda rgb: result)


def test_no_label_covers_another():
    tabs = [(x, y, 14, 11) for x, y in np.random.default_rng(0).integers(-5, 40, (25, 2)).tolist()]
    covered = np.zeros((120, 160), int)
    for x, y, width, height in spread(tabs, covered.shape):
        covered[y : y + height, x : x + width] += 1
    assert covered.max() == 1 and covered.sum() == 25 * 14 * 11

"""Containers, codecs, clocks and time ranges."""

import pickle
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import av
import numpy as np
import pytest
from pytest import approx

from vidmixlib import InputError, open_video
from vidmixlib.video import decoding
from vidmixlib.video.timing import Clock

B_FRAMES = {"bf": "2"}
OPEN_GOP = {"x264-params": "open-gop=1:b-adapt=0:bframes=3:scenecut=0"}
KINDS = {
    "a.mp4": {"sound": 3},
    "a.mov": {"codec": "prores", "layout": "yuv422p10le"},
    "open.mp4": {"options": OPEN_GOP},
    "refresh.mp4": {"options": {"intra-refresh": "1"}},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {"codec": "libx265", "layout": "yuv420p10le"},
    "a.mkv": {"sound": 4},
    "a.webm": {"codec": "libvpx-vp9", "options": {"cpu-used": "5", "b": "200k"}},
    "vp8.webm": {"codec": "libvpx"},
    "a.avi": {"codec": "mpeg4", "options": B_FRAMES},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj422p"},
    "raw.avi": {"codec": "rawvideo", "layout": "bgr24"},
    "a.wmv": {"codec": "wmv2"},
    "a.flv": {},
    "a.mts": {"sound": 2, "options": OPEN_GOP},
    "a.ts": {"codec": "mpeg2video", "options": B_FRAMES},
    "a.mpg": {"codec": "mpeg2video", "options": B_FRAMES},
    "a.m2v": {"codec": "mpeg2video", "options": B_FRAMES},
    "a.gif": {"codec": "gif", "layout": "rgb8"},
    "a.h264": {},
}


def assert_tiles(path, edges, draft=False):
    def record(video):
        numbered = enumerate(video, video.first_frame)
        return [(number, frame.time, frame.rgb().tobytes()) for number, frame in numbered]

    parts = [
        open_video(path, start=start, end=end, draft=draft) for start, end in pairwise([0, *edges, None])
    ]
    assert [row for part in parts for row in record(part)] == record(open_video(path, draft=draft))
    assert not any(part.losses for part in parts)


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_is_read_at_its_time_and_ranges_tile(encode, recognise, name):
    video = open_video(path := encode(name, **KINDS[name]))
    assert recognise(video) == list(range(60))
    assert [frame.time for frame in video] == approx(np.arange(60) / 25, abs=1e-3)
    assert (video.size, video.fps, video.losses) == ((64, 48), 25, ())
    assert_tiles(path, [0.01, 0.02, 0.44, 0.48, 0.93, 1.5, 2.36, 9])


def test_dv(encode, recognise, pictures):
    video = open_video(path := encode("a.dv", "dvvideo", pictures[:5], size=(720, 576)))
    assert recognise(video) == list(range(5))
    assert_tiles(path, [0.1])


def test_drafts_repeat_and_stay_close(encode):
    path = encode(options={"crf": "30"})
    assert_tiles(path, [0.7, 1.3], draft=True)
    exact, draft = ([frame.rgb((16, 12)) for frame in open_video(path, draft=d)] for d in (False, True))
    assert 0 < np.abs(np.subtract(exact, draft, dtype=int)).mean() < 2


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_late_range_skips_the_decoding_before_it(encode, monkeypatch, recognise, name):
    part, frames, decoded = open_video(encode(name), start=2.2), decoding.Decoding.frames, []
    monkeypatch.setattr(
        decoding.Decoding, "frames", lambda self: (decoded.append(f) or f for f in frames(self))
    )
    assert (part.first_frame, recognise(part)) == (55, [55, 56, 57, 58, 59])
    assert len(decoded) <= 24


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_variable_rate_and_a_late_first_stamp(encode, name):
    stamps = 1480 + np.random.default_rng(0).choice([17, 40, 41, 300], 60).cumsum()
    video = open_video(path := encode(name, stamps=stamps.tolist()))
    assert [frame.time for frame in video] == approx((stamps - stamps[0]) / 1000, abs=1e-9)
    assert not video.losses
    assert_tiles(path, [1, 2.5, 4])


def test_a_rate_that_is_only_the_clock_is_measured(encode):
    stamps = np.random.default_rng(0).integers(29, 38, 60).cumsum().tolist()
    assert open_video(encode("a.webm", "libvpx", rate=1000, stamps=stamps)).fps == approx(30, rel=0.15)


def test_times_do_not_drift_over_two_hours(encode):
    numbers = np.r_[0:30, 172_600:172_630]
    path = encode(rate=Fraction(24000, 1001), stamps=numbers.tolist(), tick=Fraction(1001, 24000))
    assert [frame.time for frame in open_video(path)] == approx(numbers * 1001 / 24000, abs=1e-9)


@pytest.mark.parametrize("wild", [-500, 7, 10**9, None])
def test_one_wild_stamp_does_not_move_the_others(wild):
    frames = [SimpleNamespace(best_effort_timestamp=stamp) for stamp in (10, 11, 12, wild, 14, 15)]
    times = [time for time, _ in Clock(Fraction(1, 25), 0.04, 10).timed(frames)]
    assert times == approx(np.arange(6) / 25)


def test_frames_that_an_edit_list_hides_are_not_counted(encode, recognise):
    path = encode(stamps=range(-200, 2200, 40))
    assert recognise(open_video(path)) == list(range(5, 60))
    assert_tiles(path, [0.1, 1.1])


def test_a_capture_begun_midway_counts_from_its_first_picture(encode, tmp_path):
    source = encode("a.ts", options=OPEN_GOP)
    (path := tmp_path / "late.ts").write_bytes(source.read_bytes()[188 * 12 :])
    video = open_video(path)
    assert 36 <= len(list(video)) < 60
    assert open_video(path, start=1).first_frame == 25


def test_joined_recordings_of_two_sizes_play_on(encode, pictures, recognise, tmp_path):
    halves = encode("1.ts", frames=pictures[:40]), encode("2.ts", frames=pictures[20:], size=(128, 96))
    (path := tmp_path / "joined.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    video = open_video(path)
    assert recognise(video) == [*range(40), *range(20, 60)]
    assert {frame.rgb().shape for frame in video} == {(48, 64, 3)}
    assert [frame.time for frame in video] == approx(np.arange(80) / 25)
    parts = [open_video(path, start=start, end=start + 1) for start in range(4)]
    assert [part.first_frame for part in parts] == [0, 25, 50, 75]
    assert [index for part in parts for index in recognise(part)] == recognise(video)


def test_short_joined_recordings_keep_their_pace(encode, pictures, tmp_path):
    (path := tmp_path / "joined.ts").write_bytes(encode("1.ts", frames=pictures[:10]).read_bytes() * 3)
    assert [frame.time for frame in open_video(path)] == approx(np.arange(30) / 25)
    assert len(list(part := open_video(path, start=0.2))) == 25 and part.first_frame == 5


@pytest.mark.parametrize("flagged", [True, False])
def test_cover_art_is_not_the_video(encode, recognise, flagged):
    def add_cover(container):
        cover = container.add_stream("mjpeg", 25)
        cover.width, cover.height, cover.pix_fmt = 96, 96, "yuvj420p"
        if flagged:
            cover.disposition = av.stream.Disposition.attached_pic
        return lambda: container.mux(cover.encode(av.VideoFrame(96, 96, "yuvj420p")) + cover.encode(None))

    assert recognise(open_video(encode(extra=add_cover))) == list(range(60))


@pytest.mark.parametrize(
    "name", ["é t.mp4", "12:30.mp4", "concat:a.mp4", "100%d.mp4", "~a.mp4", "\udce9.mp4"]
)
def test_awkward_names(encode, pictures, monkeypatch, tmp_path, name):
    encode(frames=pictures[:2]).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(list(video := open_video(name))) == 2
    assert video.name.encode()


def test_the_home_folder_is_expanded(encode, pictures, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert encode(frames=pictures[:2]) == open_video("~/a.mp4").path


def test_excerpts_nest_and_pickle(encode):
    outer = open_video(path := encode(), start=0.4, end=2, crop=(8, 4, 40, 40))
    inner = pickle.loads(pickle.dumps(open_video(outer, start=0.2, end=1, crop=(2, 6, 20, 10))))
    assert (inner.first_frame, inner.frame_count, inner.size) == (10, 15, (20, 10))
    expected = [frame.rgb()[10:20, 10:30] for frame in open_video(path)][10:25]
    np.testing.assert_array_equal([frame.rgb() for frame in inner], expected)


@pytest.mark.parametrize(
    "arguments",
    [
        {"start": -1},
        {"start": 2, "end": 1},
        {"end": np.nan},
        {"fps": 0},
        {"crop": (0, 0, 65, 48)},
        {"crop": (0, 0, 0, 5)},
        {"crop": (0.5, 0, 5, 5)},
    ],
)
def test_bad_arguments_are_named(pictures, arguments):
    with pytest.raises(InputError, match=list(arguments)[-1]):
        open_video(pictures, **arguments)


@pytest.mark.parametrize("name", ["a.mov", "a.mkv", "a.ts"])
@pytest.mark.parametrize("late", [3, 10])
def test_one_late_frame_does_not_change_the_rate(encode, name, late):
    stamps = [20 * frame + 5 * (frame == late) for frame in range(60)]
    path = encode(name, rate=30, stamps=stamps, tick=Fraction(1, 600))
    assert open_video(path).fps == approx(30, rel=1e-3)

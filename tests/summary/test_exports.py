"""Shot lists, key frames, clips and timelines, from summaries whose answers are set by hand."""

import csv
import re
import sys
from urllib.parse import unquote

import av
import numpy as np
import opentimelineio as otio
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from vidmixlib import InputError, Summary, open_video, samples
from vidmixlib.cli import main
from vidmixlib.pipeline.summarize import _join_short_shots
from vidmixlib.summary import timecodes
from vidmixlib.summary.records import FRAME, TRANSITION, Recording
from vidmixlib.video import VideoWriter

FILM, NTSC = 24000 / 1001, 30000 / 1001
# (frames, shot, scene). The second shot swipes between two scenes, and the third is mostly black.
PLAN = [(10, 0, 0), (4, 1, 0), (8, 1, 1), (9, 2, -1), (3, 2, 1), (6, 3, 0)]


def summary_of(plan=PLAN, fps=25.0, paths=("",), first=0):
    counts, shots, views = np.transpose(plan)
    frames = np.zeros((len(paths), counts.sum()), FRAME)
    frames["video"] = np.arange(len(paths))[:, None]
    frames["frame"] = first + np.arange(counts.sum())
    frames["time"], frames["view"] = frames["frame"] / fps, views.repeat(counts)
    frames["shot"] = shots.repeat(counts) + frames["video"] * (shots.max() + 1)
    videos = [Recording(getattr(path, "name", "array"), str(path), (32, 16), fps) for path in paths]
    return Summary(videos, frames.ravel(), np.array([[0, 1], [0, 0]]), 0, [], [], np.zeros(2))


def numbers(pictures):
    return [round(picture.mean() / 6) for picture in pictures]


@pytest.fixture
def source(tmp_path):
    """Forty frames, each as bright as six times its number."""
    with VideoWriter(path := tmp_path / "été 100%.mp4", (32, 16), quality=1) as writer:
        for number in range(40):
            writer.write(np.full((16, 32, 3), 6 * number + 1, np.uint8))
    return path


def read_back(summary, path, **options):
    summary.write_timeline(path)
    return list(otio.adapters.read_from_file(str(path), **options).find_clips())


def spans(clips):
    ranges = [clip.source_range for clip in clips]
    return [(span.start_time.value, span.end_time_exclusive().value) for span in ranges]


def test_the_shot_list():
    table = {name: column.tolist() for name, column in summary_of(first=100).shot_table().items()}
    assert (table["start_frame"], table["end_frame"]) == ([100, 110, 122, 134], [110, 122, 134, 140])
    assert (table["scene"], table["key_frame"]) == ([0, 1, 1, 0], [105, 118, 132, 137])
    assert table["duration"] == approx([0.4, 0.48, 0.48, 0.24]) and table["key_time"][0] == 4.2
    assert (table["start_timecode"][2], table["end_smpte"][2]) == ("00:00:04.880", "00:00:05:09")
    assert summary_of().shot_table(level=1)["scene"].tolist() == [0, 0, 0, 0]


def test_nothing_drifts_over_two_hours_at_film_rate(tmp_path):
    summary = summary_of([(172_799, 0, 0), (2, 1, 1)], fps=FILM)
    summary.frames["time"] = summary.frames["time"].round(3)  # as Matroska stores them
    summary.videos = [summary.videos[0]._replace(fps=23.976)]
    table = summary.shot_table()
    assert (table["start_timecode"][1], table["start_smpte"][1]) == ("02:00:07.158", "01:59:59:23")
    for name, options in (("a.otio", {}), ("a.edl", {"rate": FILM})):
        assert spans(read_back(summary, tmp_path / name, **options)) == [(0, 172_799), (172_799, 172_801)]


@pytest.mark.skipif(otio.__version__ < "0.18", reason="it disagrees with later releases above 30 a second")
@pytest.mark.parametrize("rate", timecodes.SMPTE_RATES)
def test_time_codes_agree_with_opentimelineio(rate):
    for frame in [*range(1795, 1805), *range(17_978, 17_986), *range(3595, 3605), *range(0, 2_000_000, 4999)]:
        code = timecodes.smpte(frame, rate)
        assert code == otio.opentime.RationalTime(frame, rate).to_timecode()
        assert timecodes.smpte_frame(code, rate) == frame


@pytest.mark.parametrize(("fps", "rate"), [(25, 25), (29.97, NTSC), (15, 30), (12, 24), (50, 50), (120, 60)])
def test_an_edl_keeps_its_times_at_any_rate(tmp_path, fps, rate):
    summary = summary_of([(2 * n, shot, scene) for n, shot, scene in PLAN], fps, first=9000)
    clips = read_back(summary, tmp_path / "a.edl", rate=rate)
    edges = 9000 + 2 * np.array([0, 10, 14, 22, 31, 34, 40])
    assert_allclose(np.array(spans(clips)) / rate, np.column_stack([edges[:-1], edges[1:]]) / fps, atol=1e-3)
    assert ("FCM: DROP" in (tmp_path / "a.edl").read_text()) == (rate == NTSC)


@pytest.mark.parametrize(("name", "options"), [("a.otio", {}), ("a.edl", {"rate": 25})])
def test_timelines_name_their_media_and_scenes(source, tmp_path, name, options):
    summary = summary_of(paths=[source, tmp_path / "映画.mov"])
    summary.scenes()[1].rename("Beach\n002  BL V C")
    clips = read_back(summary, tmp_path / name, **options)
    assert spans(clips) == [(0, 10), (10, 14), (14, 22), (22, 31), (31, 34), (34, 40)] * 2
    urls = [unquote(clip.media_reference.target_url) for clip in clips]
    assert urls == [f"file://{source}"] * 6 + [f"file://{tmp_path}/映画.mov"] * 6
    assert "Beach 002  BL V C" in (tmp_path / name).read_text("utf-8")


def test_timelines_start_at_the_sources_own_time_code(source, tmp_path):
    with av.open(source) as old, av.open(path := tmp_path / "camera.mov", "w") as new:
        stream, new.metadata["timecode"] = new.add_stream_from_template(old.streams[0]), "01:00:00:05"
        stream.codec_context.framerate = 25
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = stream
            new.mux(packet)
    assert spans(read_back(summary_of(paths=[path]), tmp_path / "a.edl", rate=25))[0] == (90_005, 90_015)


def test_key_frames_are_the_frames_that_the_list_names(source):
    summary = summary_of(paths=[source, source])
    keys, table = list(summary.key_frames()), summary.shot_table()
    assert numbers(key.picture for key in keys) == [key.frame for key in keys] == table["key_frame"].tolist()
    assert [(key.shot, key.time) for key in keys] == list(zip(range(8), table["key_time"], strict=True))


def test_a_scenes_clips_hold_exactly_its_frames(source, tmp_path):
    summary_of(paths=[source]).scenes()[1].write_clips(tmp_path / "scene.mp4")
    written = numbers(frame.rgb() for frame in open_video(tmp_path / "scene.mp4"))
    assert written == [*range(14, 22), *range(31, 34)]


def test_a_source_that_is_gone_or_changed_is_named(source, tmp_path):
    resized = summary_of(paths=[source])
    resized.videos = [resized.videos[0]._replace(size=(64, 48))]
    causes = {
        "not read from a file": summary_of(),
        "no longer at": summary_of(paths=[tmp_path / "gone.mp4"]),
        "shorter": summary_of(paths=[source], first=30),
        "no longer the video": resized,
    }
    for cause, summary in causes.items():
        with pytest.raises(InputError, match=cause):
            list(summary.key_frames())


def test_timelines_say_what_they_need(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"\.otio or \.edl"):
        summary_of().write_timeline(tmp_path / "a.xml")
    monkeypatch.setitem(sys.modules, "opentimelineio", None)
    with pytest.raises(InputError, match="pip install .opentimelineio"):
        summary_of().write_timeline(tmp_path / "a.otio")


def test_the_command_writes_them_and_a_rerun_removes_them(tmp_path):
    command = ["summarize", str(samples.bikes()), "--out", str(tmp_path), "--start", "1", "--end", "3.2"]
    assert main([*command, "--key-frames", "--clips", "--otio", "--edl"]) == 0
    with (tmp_path / "shots.csv").open() as file:
        assert [row["start_frame"] for row in csv.DictReader(file)] == ["25", "30", "76"]
    assert len(list((tmp_path / "key_frames").iterdir())) == 3
    assert sum(len(list(open_video(clip))) for clip in (tmp_path / "clips").iterdir()) == 55
    edit = otio.adapters.read_from_file(str(tmp_path / "timeline.edl"), rate=25)
    assert edit.duration().value == 55
    assert main(command) == 0
    assert not {"clips", "key_frames", "timeline.otio"} & {path.name for path in tmp_path.iterdir()}


def test_the_shot_list_says_how_each_shot_begins():
    summary = summary_of(paths=("", ""), first=100)
    summary.transitions = np.array([(10, 0, 8, 13), (34, 1, 31, 40), (62, 2, 62, 63)], TRANSITION)
    table = {name: column.tolist() for name, column in summary.shot_table().items()}
    assert table["transition"] == ["start", "dissolve", "cut", "fade", "start", "cut", "wipe", "cut"]
    assert table["transition_start_frame"] == [100, 108, 122, 131, 100, 110, 122, 134]
    assert table["transition_end_frame"] == [100, 113, 122, 140, 100, 110, 123, 134]
    for edge in ("start", "end"):
        assert table[f"transition_{edge}_time"] == approx(np.divide(table[f"transition_{edge}_frame"], 25))
    _join_short_shots(summary, 0.45)
    assert summary.shot_table()["transition"].tolist() == ["start", "cut", "fade", "start", "wipe", "cut"]


def with_codes(summary, *sources):
    """The summary with each video renamed, and given a rate and a first time code."""
    summary.videos = [
        Recording(name, f"/gone/{name}", (32, 16), fps, timecode=code) for name, fps, code in sources
    ]
    summary.frames["time"] = (
        summary.frames["frame"] / np.array([fps for _, fps, _ in sources])[summary.frames["video"]]
    )
    return summary


def events(summary, path, rate):
    """Each event's fields, once the list has been read back whole."""
    clips, text = read_back(summary, path, rate=rate), path.read_text()
    found = [line.split() for line in text.splitlines() if line[:1].isdigit()]
    assert len(found) == len(clips)
    for number, reel, _, _, *codes in found:
        assert re.fullmatch(r"\d{3}", number) and number != "000" and len(reel) <= 8
        assert all(code < "24" for code in codes) and codes[0] <= codes[1]
    return found


@pytest.mark.parametrize(
    ("first", "code"), [(NTSC, "01:00:00:00"), (NTSC, "01:00:00;00"), (FILM, ""), (30, "")]
)
@pytest.mark.parametrize(
    ("second", "later"),
    [(25, "10:00:00:00"), (NTSC, "10:00:00;00"), (NTSC, "10:00:00:00"), (12.5, "10:00:00:00")],
)
def test_each_source_in_an_edl_keeps_its_own_time_code(tmp_path, first, code, second, later):
    summary = summary_of([(round(600 * second), 0, 0), (30, 1, 1)], paths=("", ""))
    summary = with_codes(summary, ("VID_20240101_1.mov", first, code), ("VID_20240615_2.mov", second, later))
    found = events(summary, tmp_path / "a.edl", first)
    assert found[0][4] == (code or "00:00:00:00") and found[0][1] != found[2][1]
    # After ten minutes, non-drop code at 29.97 is 0.6 s behind the clock.
    assert found[2][4][:8] == "10:00:00" and found[3][4][:8] == (
        "10:09:59" if (second, later[8]) == (NTSC, ":") else "10:10:00"
    )
    modes = re.findall("FCM: (.*) FRAME", (tmp_path / "a.edl").read_text())
    assert [modes[0], modes[-1]] == ["DROP" if ";" in found[row][4] else "NON-DROP" for row in (0, 2)]


@pytest.mark.parametrize(("fps", "code"), [(25, "23:59:59:20"), (NTSC, "23:59:59;25")])
def test_an_edl_stays_valid_across_midnight_and_past_999_events(tmp_path, fps, code):
    summary = with_codes(summary_of([(9, shot, shot % 2) for shot in range(1001)]), ("BL.mov", fps, code))
    found = events(summary, tmp_path / "a.edl", fps)
    clips = read_back(summary, tmp_path / "a.edl", rate=fps)
    day = timecodes.frames_a_day(fps, ";" in code)
    shown = [frame for start, end in spans(clips) for frame in range(int(start), int(end))]
    assert shown == [frame % day for frame in range(-5, 9004)] and found[0][1] != "BL"
    with pytest.raises(InputError, match="24 hours"):
        summary_of([(1500, 0, 0), (1, 1, 1)], fps=1 / 60).write_timeline(tmp_path / "a.edl")


@pytest.mark.parametrize("fps", [12.5, 7.5, 15, 29.5, 14.985, 0.5])
def test_an_hour_reads_as_an_hour_at_any_rate(fps):
    summary = summary_of([(round(3600 * fps), 0, 0), (1, 1, 1)], fps)
    assert summary.shot_table()["start_smpte"][1][:8] == "01:00:00"


def test_timelines_carry_transitions_and_the_length_of_their_media(source, tmp_path):
    summary = summary_of(PLAN[:4] + [(3, 2, 1)], paths=[source])
    summary.transitions = np.array([(10, 2, 8, 13)], TRANSITION)
    clips = read_back(summary, tmp_path / "a.otio")
    assert [clip.metadata["vidmixlib"]["transition"] for clip in clips] == ["start", "wipe", "", "cut", ""]
    ((marker,),) = [clip.markers for clip in clips if len(clip.markers)]
    assert (marker.name, marker.marked_range.start_time.value, marker.marked_range.duration.value) == (
        "wipe",
        8,
        5,
    )
    assert {
        (clip.available_range().start_time.value, clip.available_range().duration.value) for clip in clips
    } == {(0, 40)}
    notes = [
        clip.metadata["cmx_3600"]["comments"][1:] for clip in read_back(summary, tmp_path / "a.edl", rate=25)
    ]
    assert notes[:3] == [["TRANSITION: START"], ["TRANSITION: WIPE 00:00:00:08 00:00:00:13"], []]

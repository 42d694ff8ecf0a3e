"""Damage is got past and reported; what cannot be used is refused in one line."""

import os
import signal
import struct
import subprocess
import sys
import wave

import av
import numpy as np
import pytest

from vidmixlib import InputError, open_video, samples
from vidmixlib.video.containers import open_stream

STREAMABLE = {
    "a.mp4": {"muxing": {"movflags": "faststart"}},
    "hevc.mp4": {"codec": "libx265", "muxing": {"movflags": "faststart"}},
    "a.mkv": {"muxing": {"cluster_size_limit": "1"}},
    "a.webm": {"codec": "libvpx", "muxing": {"cluster_size_limit": "1"}},
    "a.avi": {"codec": "mpeg4"},
    "a.flv": {},
}


def packets(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("name", STREAMABLE)
@pytest.mark.parametrize("count", [25, 30, 31])
def test_a_cut_off_file_gives_every_whole_frame(encode, recognise, name, count):
    path = encode(name, **STREAMABLE[name])
    position, size = packets(path)[count]
    path.write_bytes(path.read_bytes()[: position + size // 2])
    found = recognise(video := open_video(path))
    assert count <= len(found) <= count + 1 and found[: count - 4] == list(range(count - 4))
    assert "cut off" in video.losses[-1]
    assert list(part := open_video(path, end=0.5)) and not part.losses


@pytest.mark.parametrize("name", [*STREAMABLE, "a.ts"])
def test_a_damaged_stretch_is_passed_and_reported(encode, recognise, name):
    path = encode(name, **STREAMABLE.get(name, {}))
    (start, _), _, (stop, _) = packets(path)[24:27]
    data = bytearray(path.read_bytes())
    data[start - 8 : stop - 20] = bytes(stop - start - 12)
    path.write_bytes(data)
    found = recognise(video := open_video(path))
    assert found[:20] == list(range(20)) and found[-20:] == list(range(40, 60))
    assert [frame.time for frame in video][-1] == pytest.approx(59 / 25, abs=0.1 * (name == "a.avi") + 1e-3)
    assert len(video.losses) == 1 and "damaged" in video.losses[0]


@pytest.mark.parametrize("place", [-1, -2, -3, -4])
def test_damage_near_the_end_costs_only_its_own_frame(encode, place):
    position, size = packets(path := encode(options={"x264-params": "b-adapt=0"}))[place]
    data = bytearray(path.read_bytes())
    data[position : position + size] = b"\xff" * size
    path.write_bytes(data)
    assert len(list(video := open_video(path))) == 59 and "damaged" in video.losses[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
def test_mangled_files_are_read_or_refused(encode, pictures, capfd, name):
    path, rng = encode(name, frames=pictures[:14]), np.random.default_rng(0)
    good, read = np.fromfile(path, np.uint8), 0
    for _ in range(40):
        bad = good.copy()
        bad[rng.integers(len(bad), size=12)] = rng.integers(256, size=12)
        bad.tofile(path)
        try:
            times = [frame.time for frame in open_video(path, start=0.1) if frame.rgb((8, 6)).size]
        except InputError as error:
            assert "\n" not in str(error)
        else:
            read += 1
            assert (np.diff(times) > 0).all()
    assert read > 10 and capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"Just some notes.\n" * 500, "not a video"),
        ("a.txt", b"Just some notes.\n" * 500, "not a video"),
        ("a.mkv", np.random.default_rng(0).bytes(5000), "not a video"),
    ],
    ids=["empty", "text as mp4", "text", "noise"],
)
def test_other_files_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_video(tmp_path / name)


def test_sound_alone_is_refused(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    with pytest.raises(InputError, match="sound but no video"):
        open_video(tmp_path / "a.wav")


def test_an_mp4_without_its_index_is_refused(encode):
    (path := encode()).write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="index is missing"):
        open_video(path)


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_missing_files_and_pipes_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("absent", "no such file"), ("pipe", "not a regular file")):
        with pytest.raises(InputError, match=cause):
            open_video(tmp_path / name)


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:2.4,\na.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile a.ts\n",
    ],
)
def test_playlists_are_not_followed(encode, tmp_path, monkeypatch, name, text):
    encode("a.ts")
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="playlist"):
        open_video(name)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
def test_vast_frames_are_refused_in_little_memory(encode, pictures, tmp_path):
    side = 16_000
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W%d H%d F25:1 C420\nFRAME\n" % (side, side) + bytes(999))
    gif = encode("a.gif", "gif", pictures[:2], layout="rgb8")
    gif.write_bytes(gif.read_bytes()[:6] + struct.pack("<HH", side, side) + gif.read_bytes()[10:])
    for name in ("a.avi", "a.mjpeg"):
        path = encode(name, "mjpeg", pictures[:2], layout="yuvj420p")
        data = path.read_bytes().replace(struct.pack(">HH", 48, 64), struct.pack(">HH", side, side))
        path.write_bytes(data.replace(struct.pack("<II", 64, 48), struct.pack("<II", side, side)))
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/1.jpg").write_bytes(data)
    code = """
import pathlib, re, sys, vidmixlib as vm
for path in pathlib.Path(sys.argv[1]).iterdir():
    try: vm.open_video(path)
    except vm.InputError as error: print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    *lines, kilobytes = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path], text=True
    ).splitlines()
    assert len(lines) == 5 and all("limit" in line for line in lines), lines
    assert int(kilobytes) < 250_000


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx265"), ("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.wmv", "wmv2")]
)
def test_one_damaged_spot_never_refuses_a_draft_or_loses_a_frame_in_silence(encode, name, codec):
    footage = [frame.rgb((128, 56)) for frame in open_video(samples.bikes(), end=2.4, draft=True)]
    good, losses = (path := encode(name, codec, footage)).read_bytes(), 0
    spots = packets(path)[4:-6]
    for place in np.linspace(spots[0][0], spots[-1][0], 25).astype(int):
        path.write_bytes(good[:place] + bytes(512) + good[place + 512 :])
        frames = list(video := open_video(path, draft=True))
        shown = {frame.rgb((32, 14)).tobytes() for frame in frames}  # only once the pass has ended
        assert len(shown) == 60 or video.losses, place
        losses += len(shown) < 60
    assert losses


@pytest.mark.parametrize(("name", "codec"), [("a.wmv", "wmv2"), ("a.ts", "libx264"), ("a.m2ts", "libx264")])
def test_a_pause_is_not_damage(encode, name, codec):
    video = open_video(encode(name, codec, stamps=[*range(0, 1200, 40), *range(2000, 3200, 40)]))
    assert len(list(video)) == 60 and not video.losses


@pytest.mark.skipif(os.name != "posix", reason="needs an interval timer")
def test_ctrl_c_is_never_lost_while_a_file_is_opened(encode):
    path, handler = encode(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.random.default_rng(0).uniform(1e-5, 3e-3, 200):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(200):
                    with open_stream(path):
                        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def test_a_header_that_points_past_any_disk_prints_nothing(encode, capfd):
    data = bytearray((path := encode("a.wmv", "wmv2")).read_bytes())
    data[int.from_bytes(data[16:24], "little") + 22] = 0x7F  # a high byte of the length of its packets
    path.write_bytes(data)
    assert len(list(open_video(path, start=1))) == 35 and capfd.readouterr().err == ""

"""Random access, and the files that we write."""

import av
import numpy as np
import pytest
from pytest import approx

from vidmixlib import InputError, open_video
from vidmixlib.video import VideoWriter, clip_bytes, frame_at, write_clips


def test_frame_at_gives_the_frame_on_show(encode, recognise):
    path = encode(stamps=[*range(0, 1200, 40), *range(9000, 10200, 40)])
    times = {0: 0, 0.039: 0, 0.04: 1, 1.0: 25, 8.9: 29, 9: 30, 99: 59}
    assert recognise(frame_at(path, time) for time in times) == list(times.values())
    with pytest.raises(InputError, match="no frame"):
        frame_at(path, -1)


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "h264"), ("webm", "vp9")])
def test_clips_join_frame_exactly(encode, pictures, recognise, tmp_path, kind, codec):
    clips = [(path := encode(), 1.0, 1.4), (pictures, None, 0.2), (path, 2.2, None)]
    write_clips(clips, out := tmp_path / f"12:30 é.{kind}")
    assert recognise(video := open_video(out)) == [*range(25, 35), *range(5), *range(55, 60)]
    assert [frame.time for frame in video] == approx(np.arange(20) / 25)
    with av.open(out) as container:
        stream = container.streams.video[0]
        assert (stream.codec.canonical_name, stream.pix_fmt, container.duration) == (
            codec,
            "yuv420p",
            800_000,
        )
    assert clip_bytes(clips, kind=kind) == out.read_bytes()


@pytest.mark.parametrize(("name", "kind"), [("a.mp4", "mp4"), ("a.mkv", "webm"), ("a.ts", "mp4")])
def test_sound_stays_with_its_pictures(encode, pictures, tmp_path, name, kind):
    path = encode(name, sound=2)
    write_clips([(path, 1.4, 2.4), (pictures, 0, 0.4), (path, 1.68, 2)], out := tmp_path / f"out.{kind}")
    with av.open(out) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = samples[: 43 * 1920].reshape(43, -1).std(axis=1) > 0.12  # during each frame
    assert np.flatnonzero(loud).tolist() == [5, 6, 7, 8, 9, 35, 36, 37]


def test_clips_fit_the_size_and_other_shapes_get_bars(pictures, tmp_path):
    write_clips([(pictures[:1], 0, 1), (np.full((1, 90, 30), 200), 0, 1)], tmp_path / "a.mp4", (33, 99))
    _, tall = (frame.rgb() for frame in open_video(tmp_path / "a.mp4"))
    assert tall.shape == (24, 32, 3) and tall[:, :10].max() < 30 and tall[:, 14:18].min() > 170


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([(24, 42), (128, 72)], (128, 72)),
        ([(32, 18), (128, 72)], (128, 72)),
        ([(72, 128), (32, 18)], (128, 72)),
        ([(24, 42), (72, 128)], (72, 128)),
    ],
)
def test_no_clip_sets_a_size_that_shrinks_a_wide_one(sizes, expected, tmp_path):
    write_clips([(np.full((1, *size[::-1]), 200), 0, 1) for size in sizes], tmp_path / "a.mp4")
    assert open_video(tmp_path / "a.mp4").size == expected


def test_a_slow_first_clip_does_not_hold_the_last_frame(pictures, tmp_path):
    write_clips([(open_video(pictures, fps=1), 0, 2), (pictures, 0, 0.4)], tmp_path / "a.mp4")
    assert open_video(tmp_path / "a.mp4").duration == pytest.approx(2.4, abs=0.05)


def test_a_failed_write_keeps_the_old_file(pictures, tmp_path):
    (path := tmp_path / "a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), VideoWriter(path, (64, 48)) as writer:
        writer.write(pictures[0])
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="no frames"):
        write_clips([(pictures, 50, 60)], path)
    with pytest.raises(InputError, match="must end in"):
        write_clips([(pictures, 0, 1)], tmp_path / "a.txt")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_clips_never_replace_their_source(encode):
    before = (path := encode()).read_bytes()
    with pytest.raises(InputError, match="source"):
        write_clips([(path, 0, 1)], path)
    assert path.read_bytes() == before


def test_every_mono_track_of_an_mxf_is_kept(pictures, tmp_path):
    def tracks(container):
        streams = [container.add_stream("pcm_s16le", 48_000, layout="mono") for _ in range(4)]
        for number, stream in enumerate(streams):
            tone = 5000 * np.sin(2 * np.pi * 500 * (number + 1) * np.arange(48_000) / 48_000)
            frame = av.AudioFrame.from_ndarray(tone[None].astype(np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            yield stream, frame

    with av.open(path := tmp_path / "a.mxf", "w") as container:
        video = container.add_stream("mpeg2video", 25, width=64, height=48)
        sound = list(tracks(container))
        for stream, frame in sound + [(video, av.VideoFrame.from_ndarray(p.copy())) for p in pictures[:25]]:
            container.mux(stream.encode(frame))
        container.mux(video.encode(None))
    write_clips([(path, 0.2, 0.8)], tmp_path / "out.mp4")
    with av.open(tmp_path / "out.mp4") as container:
        samples = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])[:, 4800:9600]
    loud = np.abs(np.fft.rfft(samples)) > 100
    assert [(10 * np.flatnonzero(side)).tolist() for side in loud] == [[500, 1500], [1000, 2000]]

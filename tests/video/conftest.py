"""Small videos whose every frame can be recognised, encoded with PyAV."""

from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture(scope="session")
def pictures():
    """(60, 48, 64, 3): smooth colours with no symmetry, and a white square that visits 60 places."""
    y, x = np.mgrid[:48, :64]
    frames = np.repeat(np.dstack([30 + 2.5 * x, 30 + 3 * y, 160 - x - y]).astype(np.uint8)[None], 60, axis=0)
    for index, frame in enumerate(frames):
        top, left = 4 + index // 10 * 6, 2 + index % 10 * 6
        frame[top : top + 8, left : left + 8] = 235
    frames.flags.writeable = False
    return frames


@pytest.fixture(scope="session")
def recognise(pictures):
    """recognise(video): which of `pictures` each frame is."""
    known = pictures[:, ::2, ::2].astype(np.int16)
    return lambda video: [
        int(np.abs(known - frame.rgb((64, 48))[::2, ::2]).sum(axis=(1, 2, 3)).argmin()) for frame in video
    ]


@pytest.fixture
def encode(tmp_path, pictures):
    """encode(name, codec, ...): a file of `frames`, at a steady rate or at `stamps` times `tick`.

    `prepare` changes the stream before it opens. `extra` adds an earlier stream, and returns what fills it.
    """

    def encode(
        name="a.mp4",
        codec="libx264",
        frames=pictures,
        *,
        size=None,
        layout="yuv420p",
        rate=25,
        stamps=None,
        tick=Fraction(1, 1000),
        options=None,
        muxing=None,
        sound=0,
        prepare=lambda stream: None,
        extra=lambda container: lambda: None,
    ):
        path, options = tmp_path / name, {"g": "12", "threads": "1"} | (options or {})
        if codec == "libx265":
            options["x265-params"] = "log-level=none:pools=none"
        with av.open(f"file:{path}", "w", container_options=muxing) as container:
            audio = container.add_stream("aac", 8000, layout="mono") if sound else None
            write_extra = extra(container)
            stream = container.add_stream(codec, rate, options)
            stream.width, stream.height = size or frames[0].shape[1::-1]
            stream.pix_fmt = layout
            if stamps is not None:
                stream.codec_context.time_base = tick
            prepare(stream)
            write_extra()
            if audio:
                seconds = np.arange(8000 * sound, dtype="f4")[None] / 8000
                beep = np.sin(3000 * seconds) * ((seconds >= 1.6) & (seconds < 1.8)) / 2  # frames 40 to 44
                samples = av.AudioFrame.from_ndarray(beep, "fltp", "mono")
                samples.sample_rate, samples.pts = 8000, 0
                container.mux(audio.encode(samples) + audio.encode(None))
            for index, frame in enumerate(frames):
                if isinstance(frame, np.ndarray):
                    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
                frame.pts = index if stamps is None else stamps[index]
                frame.time_base = 1 / Fraction(rate) if stamps is None else tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return encode

"""What a decoded frame looks like: orientation, colour, scale, interlacing and HDR."""

import av
import cv2
import numpy as np
import pytest

from vidmixlib import InputError, open_video
from vidmixlib.video.shrinking import Shrinker

LOSSLESS = {"qp": "0"}


def first(video, size=None):
    return next(iter(video)).rgb(size)


def distance(one, other):
    assert one.shape == other.shape
    return np.abs(np.subtract(one, other, dtype=float)).mean()


def shrunk(picture, size):
    return cv2.resize(np.ascontiguousarray(picture), size, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirror_tags(encode, pictures, turns, mirrored):
    upright = pictures[3]
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -turns)
    path = encode(
        frames=[stored],
        options=LOSSLESS,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert distance(first(open_video(path)), upright) < 3
    part, expected = open_video(path, crop=(4, 2, 36, 24)), upright[2:26, 4:40]
    assert distance(first(part), expected) < 3
    assert distance(first(part, (9, 6)), shrunk(expected, (9, 6))) < 1.5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_anamorphic_pixels_become_square(encode, pictures, name):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = 2

    path = encode(name, frames=pictures[:20], size=(32, 48), prepare=squeeze)
    assert distance(first(open_video(path)), pictures[0]) < 4
    assert distance(first(open_video(path, crop=(32, 0, 32, 40))), pictures[0, :40, 32:]) < 4


@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuv411p", "yuv422p10le", "yuv444p16le", "yuva420p", "gray", "gray10le", "bgr0"]
)
def test_pixel_formats_at_an_odd_size(encode, pictures, layout):
    picture = pictures[0, :45, :63]
    if "gray" in layout:
        picture = picture[..., [0, 0, 0]]
    video = open_video(encode("a.mkv", "ffv1", [picture], layout=layout))
    assert distance(first(video), picture) < 4
    assert distance(first(video, (9, 5)), shrunk(picture, (9, 5))) < 2


@pytest.mark.parametrize(("matrix", "code"), [("ITU601", 6), ("ITU709", 1), ("BT2020", 9), ("SMPTE240M", 7)])
@pytest.mark.parametrize("levels", [1, 2])
def test_colour_matrices_and_ranges(encode, matrix, code, levels):
    picture = np.full((48, 64, 3), (220, 40, 90), np.uint8)
    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
    frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=levels)

    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = code, levels

    video = open_video(encode(frames=[frame], size=(64, 48), options=LOSSLESS, prepare=tag))
    assert distance(first(video), picture) < 3  # the wrong matrix or range costs 6 or more
    assert distance(first(video, (8, 6)), picture[:6, :8]) < 3


@pytest.mark.parametrize("seed", range(12))
def test_the_shrinker_matches_an_explicit_area_average(seed):
    def overlaps(low, high, cells, samples):
        edges, starts = np.linspace(low * samples, high * samples, cells + 1)[:, None], np.arange(samples)
        shares = np.maximum(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0)
        return shares / shares.sum(axis=1, keepdims=True)

    rng = np.random.default_rng(seed)
    (width, height), size = 2 * rng.integers(20, 60, 2), tuple(rng.integers(1, 12, 2).tolist())
    left, top, right, bottom = window = (0, 0, 1, 1) if seed < 3 else (*rng.uniform(0, 0.3, 2), 0.9, 1)
    samples = rng.integers(0, 256, (height * 3 // 2, width), np.uint8)
    frame = av.VideoFrame.from_ndarray(samples, "yuv420p")
    y, u, v = (
        overlaps(top, bottom, size[1], len(plane)) @ plane @ overlaps(left, right, size[0], plane.shape[1]).T
        for plane in (samples[:height], *samples[height:].reshape(2, height // 2, -1))
    )
    y, u, v = (y - 16) * 255 / 219, (u - 128) * 255 / 224, (v - 128) * 255 / 224
    expected = np.dstack([y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u]).clip(0, 255)
    errors = np.abs(Shrinker(frame, window, size, np.uint8)(frame) - expected)
    assert errors.mean() < 0.5 and errors.max() < 2.5  # its rows' weights are whole 256ths


def test_fine_stripes_do_not_alias(encode):
    stripes = np.zeros((90, 160, 3), np.uint8)
    stripes[::2] += 100
    stripes[:, ::2] += 100
    assert np.ptp(first(open_video(encode(frames=[stripes], options=LOSSLESS)), (16, 9))) <= 1


def test_changing_a_picture_does_not_change_the_next(encode, pictures):
    frame = next(iter(open_video(encode("a.mov", "qtrle", pictures[:2], layout="rgb24"))))
    frame.rgb()[:] = 0
    np.testing.assert_array_equal(frame.rgb(), pictures[0])


def test_interlaced_motion_has_no_combing(encode, pictures):
    woven = pictures[0].copy()
    woven[1::2] = pictures[5, 1::2]
    video = open_video(encode(frames=[woven] * 2, options={"flags": "+ildct+ilme", "crf": "10"}))
    assert np.abs(first(video) - pictures[0].astype(int)).mean(axis=2)[:, 20:].max() < 40
    assert distance(first(video), pictures[0]) < distance(woven, pictures[0]) + 1


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_looks_like_the_picture_it_was_made_from(encode, pictures, transfer):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (pictures[0] / 255) ** 2.2 @ np.transpose(to_bt2020)
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 128 * 2413 * power / 4) / (4096 + 128 * 2392 * power / 4)) ** (2523 / 32)
    else:
        light = (nits / 1000) ** (1 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light < 1 / 12, np.sqrt(3 * light), bright)
    frame = av.VideoFrame.from_ndarray((65535 * signal).astype(np.uint16), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020")

    def tag(stream):
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, transfer

    video = open_video(
        encode(frames=[frame], size=(64, 48), layout="yuv420p10le", options=LOSSLESS, prepare=tag)
    )
    assert distance(first(video), pictures[0]) < 4
    assert distance(first(video, (16, 12)), shrunk(pictures[0], (16, 12))) < 4


def coded(rgb, matrix):
    """R'G'B' from 0 to 1 as luma and two chromas, by the forward equations of H.273."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    if matrix == 8:
        return green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2
    if matrix == 10:
        light = np.where(rgb < 0.081, rgb / 4.5, ((rgb + 0.099) / 1.099) ** (1 / 0.45)) @ [
            0.2627,
            0.678,
            0.0593,
        ]
        luma = 1.099 * light**0.45 - 0.099
        to_blue, to_red = blue - luma, red - luma
        return (
            luma,
            to_blue / np.where(to_blue > 0, 1.5816, 1.9404),
            to_red / np.where(to_red > 0, 0.9936, 1.7184),
        )
    if matrix == 9:
        luma = rgb @ [0.2627, 0.678, 0.0593]
        return luma, (blue - luma) / 1.8814, (red - luma) / 1.4746
    root = rgb ** (32 / 2523)
    light = ((root - 107 / 128) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    cones = (light @ np.array([[1688, 683, 99], [2146, 2951, 309], [262, 462, 3688]]) / 4096) ** (1305 / 8192)
    signal = ((107 + 2413 * cones) / (128 + 2392 * cones)) ** (2523 / 32)
    return np.moveaxis(
        signal @ np.array([[2048, 6610, 17933], [2048, -13613, -17390], [0, 7003, -543]]) / 4096, -1, 0
    )


@pytest.mark.parametrize(
    ("matrix", "transfer"), [(8, 1), (10, 1), (14, 16)], ids=["YCgCo", "BT.2020-CL", "ICtCp"]
)
def test_rare_colour_matrices_give_the_same_picture_as_the_usual_one(encode, pictures, matrix, transfer):
    def opened(matrix, tag=None):
        def prepare(stream):
            context = stream.codec_context
            context.colorspace, context.color_trc, context.color_range = tag or matrix, transfer, 1

        luma, first, second = coded(0.2 + pictures[0] / 255 * 0.35, matrix)
        planes = np.rint([64 + 876 * luma, 512 + 896 * first, 512 + 896 * second]).astype("<u2")
        frame = av.VideoFrame(64, 48, "yuv444p10le")
        for plane, values in zip(frame.planes, planes, strict=True):
            plane.update(values.tobytes())
        name = f"{tag or matrix}.mkv"
        return open_video(encode(name, "ffv1", [frame], size=(64, 48), layout="yuv444p10le", prepare=prepare))

    for size in (None, (16, 12)):
        (found,), (expected,) = ([frame.rgb(size).astype(int) for frame in opened(m)] for m in (matrix, 9))
        assert np.abs(found - expected).mean() < 1.5
    with pytest.raises(InputError, match="colour matrix"):
        opened(9, tag=11)

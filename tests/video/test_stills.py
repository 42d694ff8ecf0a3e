"""Folders of images, and arrays."""

import cv2
import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from vidmixlib import InputError, open_video
from vidmixlib.video import read_picture


def frames(video):
    return np.array([frame.rgb() for frame in video])


def test_a_folder_is_read_in_order_without_its_strays(tmp_path, pictures, recognise):
    for index, name in enumerate(["f1.png", "F2.PNG", "f10.JPG", "f11.tiff", "f100.bmp"]):
        Image.fromarray(pictures[index]).save(tmp_path / name)
    Image.fromarray(pictures[50]).save(tmp_path / "folder.jpg")
    for name in ("Thumbs.db", "._f1.png", "notes 1.txt"):
        (tmp_path / name).write_text("stray")
    (tmp_path / "f3.png").mkdir()
    video = open_video(tmp_path, fps=10)
    assert recognise(video) == list(range(5)) and not video.losses
    assert [frame.time for frame in video] == [0, 0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_rotation(tmp_path, pictures, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pictures[0])).save(tmp_path / f"1.{suffix}", exif=exif, quality=95)
    assert np.abs(frames(open_video(tmp_path)) - pictures[:1].astype(int)).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_grey_alpha_and_resized_images(tmp_path, pictures, suffix):
    bgr = pictures[0, ..., ::-1]
    images = [
        bgr * np.uint16(257),
        np.dstack([bgr, np.full((48, 64), 255, np.uint8)]),
        bgr.repeat(2, 0).repeat(2, 1),
        bgr[..., 0] * np.uint16(257),
    ]
    for index, image in enumerate(images):
        cv2.imwrite(tmp_path / f"{index}.{suffix}", image)
    assert_allclose(frames(open_video(tmp_path)), [pictures[0]] * 3 + [bgr[..., [0, 0, 0]]], atol=1)


def test_an_unreadable_image_keeps_its_place_and_is_named(tmp_path, pictures, recognise):
    for index in range(5):
        Image.fromarray(pictures[index]).save(tmp_path / f"{index}.png")
    (tmp_path / "0.png").write_bytes(b"")
    (tmp_path / "3.png").write_bytes((tmp_path / "3.png").read_bytes()[:100])
    assert recognise(video := open_video(tmp_path)) == [1, 1, 2, 2, 4]
    assert video.losses[0].endswith("0.png, 3.png")
    assert recognise(part := open_video(video, start=0.16)) == [4] and not part.losses


def test_folders_without_pictures_are_refused(tmp_path):
    with pytest.raises(InputError, match="no images"):
        open_video(tmp_path)
    (tmp_path / "1.png").write_text("text")
    with pytest.raises(InputError, match="none of its images"):
        open_video(tmp_path)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda rgb: rgb / 255,
        lambda rgb: (rgb / 255).astype(np.float16),
        lambda rgb: rgb.astype(np.float32),
        lambda rgb: rgb.astype(int),
        lambda rgb: rgb * np.uint16(257),
        lambda rgb: np.concatenate([rgb, rgb[..., :1]], axis=3),
        np.asfortranarray,
    ],
)
def test_arrays_of_any_usual_kind(pictures, convert):
    assert_array_equal(frames(open_video(convert(pictures[:3]))), pictures[:3])


def test_grey_arrays_and_single_pictures(pictures):
    for grey in (pictures[:3, ..., 0], pictures[:3, ..., :1]):
        assert_array_equal(frames(open_video(grey)), pictures[:3, ..., [0, 0, 0]])
    assert_array_equal(frames(open_video(pictures[0])), pictures[:1])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "no frames"),
        (np.zeros((2, 3, 48, 64)), "channels"),
        (np.full((2, 8, 8), np.nan), "NaN"),
        (np.full((2, 8, 8), 4000.0), "0 to 255"),
        (np.linspace(-1, 1, 128).reshape(2, 8, 8), "0 to 1"),
        (np.zeros((2, 8, 8), complex), "integers or floats"),
        (7, "path or an array"),
    ],
)
def test_bad_arrays_are_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        open_video(source)


def test_ranges_and_crops_of_an_array(pictures):
    part = open_video(pictures, fps=30, start=0.1, end=0.7, crop=(5, 7, 20, 11))
    assert (part.first_frame, part.frame_count) == (3, 18)
    assert_array_equal(frames(part), pictures[3:21, 7:18, 5:25])


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_sixteen_are_scaled_alike_through_the_video(tmp_path, pictures, bits):
    expected = np.array([pictures[0] // 8, pictures[1], pictures[2]])  # the first alone would fit in fewer
    deep = np.rint(expected / 255 * (2**bits - 1)).astype(np.uint16)
    for index, picture in enumerate(deep):
        cv2.imwrite(tmp_path / f"{index}.png", picture[..., ::-1])
    for source in (tmp_path, deep):
        assert_array_equal(frames(open_video(source)), expected)


@pytest.mark.parametrize("white", [1, 255, 4095])
def test_float_tiffs(tmp_path, pictures, white):
    scaled = pictures[:2].astype(np.float32) / 255 * white
    scaled[1, 0, 0] = np.nan
    cv2.imwrite(tmp_path / "0.tif", scaled[0, ..., ::-1], (cv2.IMWRITE_TIFF_COMPRESSION, 1))
    Image.fromarray(scaled[1, ..., 0]).save(tmp_path / "1.tif")
    assert_array_equal(
        frames(open_video(tmp_path))[:, 1:], [pictures[0, 1:], pictures[1, 1:][..., [0, 0, 0]]]
    )


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_every_page_of_a_tiff_is_a_frame(tmp_path, pictures, options):
    for name, pages in (("1.tif", pictures[:20]), ("2.tif", pictures[20:23])):
        first, *rest = map(Image.fromarray, pages)
        first.save(tmp_path / name, save_all=True, append_images=rest, **options)
    before = (tmp_path / "1.tif").read_bytes()
    assert_array_equal(frames(open_video(tmp_path / "1.tif")), pictures[:20])
    assert_array_equal(frames(open_video(tmp_path, fps=1, start=18)), pictures[18:23])
    assert (tmp_path / "1.tif").read_bytes() == before


def test_a_cut_off_tiff_is_named(tmp_path, pictures, recognise):
    first, *rest = map(Image.fromarray, pictures[:6])
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 12])
    assert recognise(video := open_video(path)) == [0, 1, 2, 2] and "a.tif" in video.losses[0]


def test_phones_pictures_are_read_upright(tmp_path, pictures, recognise):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    for index, name in enumerate(["1.HEIC", "2.jpg", "3.avif", "4.heif"]):
        Image.fromarray(np.rot90(pictures[index])).save(tmp_path / name, exif=exif.tobytes(), quality=90)
    assert recognise(video := open_video(tmp_path)) == [0, 1, 2, 3] and video.size == (64, 48)
    assert recognise(open_video(tmp_path / "4.heif")) == [3]


def test_an_image_deleted_during_a_run_is_named(tmp_path, pictures, recognise):
    for index in range(3):
        Image.fromarray(pictures[index]).save(tmp_path / f"{index}.png")
    video = open_video(tmp_path)
    (tmp_path / "1.png").unlink()
    assert recognise(video) == [0, 0, 2] and video.losses[0].endswith("1.png")


def test_one_picture_is_read_from_a_file_or_an_array(tmp_path, pictures):
    Image.fromarray(pictures[0]).convert("CMYK").save(path := tmp_path / "a.jpg", quality=98)
    assert np.abs(read_picture(path) - pictures[0].astype(int)).mean() < 3
    assert_array_equal(read_picture(pictures[0] / 255), pictures[0])
    path.write_text("text")
    for source, cause in (
        (path, "a.jpg: not a picture"),
        (tmp_path, "a folder"),
        (pictures, "height, width"),
    ):
        with pytest.raises(InputError, match=cause):
            read_picture(source)

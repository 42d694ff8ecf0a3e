"""Reading image files at their own depth, a page at a time."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.errors import InputError
from vidmixlib.video.base import MAX_PIXELS, Size, check_size

TIFF_SUFFIXES, HEIF_SUFFIXES = {".tif", ".tiff"}, {".heic", ".heif", ".hif"}
_PILLOW_SUFFIXES = {".avif", ".gif", ".webp", *HEIF_SUFFIXES}  # some OpenCVs lack these, or their EXIF tags
_OPENCV_SUFFIXES = {".bmp", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"}
IMAGE_SUFFIXES = TIFF_SUFFIXES | _PILLOW_SUFFIXES | _OPENCV_SUFFIXES
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, this honours EXIF
_MOST_BYTES = 2**31 - 1  # in a buffer that OpenCV decodes
_SUBFILE_TYPE, _WIDTH, _HEIGHT = 254, 256, 257  # TIFF tags


class Page(NamedTuple):
    """One picture in an image file."""

    path: Path
    size: Size | None = None  # known beforehand only in a TIFF
    header: bytes = b""  # in a TIFF: what the file would begin with if this page were its first


def pages(path: Path) -> list[Page]:
    """The pages of a TIFF, without its thumbnails. Any other file has one."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return [Page(path)]
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    found, seen = list[Page](), {0}
    damage = suppress(OSError, SyntaxError, ValueError, struct.error)
    with damage, warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        header = file.read(8)
        header += file.read(8 * (b"+" in header[2:4]))  # BigTIFF
        tags, half = ImageFileDirectory_v2(header), len(header) // 2
        while (offset := tags.next) not in seen:
            seen.add(file.seek(offset))
            tags.load(file)  # past the end of a cut-off file it finds none, and that page is unreadable
            if tags.get(_SUBFILE_TYPE) != 1:
                pointer = offset.to_bytes(half, "little" if header[:2] == b"II" else "big")
                size = tags.get(_WIDTH, 0), tags.get(_HEIGHT, 0)
                found.append(Page(path, size, header[:half] + pointer))
    return found or [Page(path)]


def read_page(page: Page) -> np.ndarray | None:
    """Upright, as (height, width) grey or (height, width, 3) RGB of its own type; None if damaged or gone."""
    from PIL import Image, ImageOps

    path, size = page.path, page.size
    try:
        if path.suffix.lower() in HEIF_SUFFIXES:
            from pillow_heif import register_heif_opener

            register_heif_opener()
        if size is None:
            with warnings.catch_warnings(action="ignore"), Image.open(path) as image:  # reads only the header
                check_size(path, size := image.size)
                if path.suffix.lower() in _PILLOW_SUFFIXES:
                    return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        check_size(path, size)
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: the file is past the limit of 2 GiB for images; split it")
        # OpenCV would walk through all the pages before this one, so it gets a private view that starts here.
        encoded = np.memmap(path, mode="c") if page.header else np.frombuffer(path.read_bytes(), np.uint8)
        if page.header:
            encoded[: len(page.header)] = list(page.header)
        picture = cv2.imdecode(encoded, _AS_STORED)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, cv2.error):
        return None
    return picture if picture is None or picture.ndim == 2 else picture[..., 2::-1]

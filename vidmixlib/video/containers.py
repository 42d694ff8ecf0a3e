"""Opening a video file so that FFmpeg reads that file and nothing else, or saying why it cannot."""

import ctypes
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from vidmixlib.errors import InputError
from vidmixlib.video.base import MAX_PIXELS, check_size

READ_ERRORS = (av.FFmpegError, OSError)  # the second comes from the disk
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg draws these as video
_NO_OTHER_FILES = {"protocol_whitelist": "none"}  # playlists and concat lists name other files and hosts
_OWN_STAMPS = {"fflags": "-genpts"}  # PyAV has FFmpeg invent stamps, which are wrong round B-frames
_ANY_METADATA: dict = {"metadata_errors": "replace"} if av.__version__ < "19" else {}  # 19 has no such option
_DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS)}
# Without the loop filter a fifth of the work goes; film grain is noise that AV1 adds after decoding.
_DRAFT = {"skip_loop_filter": "all", "export_side_data": "film_grain"}


def _opened(path: Path) -> io.FileIO:
    """A file whose `seek` gives -1 where damage sends FFmpeg past what the disk allows.

    Told so by an exception, PyAV prints a traceback. Nor can a method in Python catch that, because PyAV
    discards a Ctrl-C that arrives in one. So this is C's own function. Windows allows any place.
    """
    file = io.FileIO(os.fspath(path))
    if os.name == "posix":
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int, ctypes.c_int64, ctypes.c_int)
        vars(file)["seek"] = partial(signature(("lseek", ctypes.pythonapi)), file.fileno())
    return file


@contextmanager
def open_stream(path: Path, draft: bool = False) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file's container and its main video stream, ready to decode."""
    # Given an open file, FFmpeg never reads the name as a URL or a pattern.
    with _opened(path) as file:
        try:
            container = av.open(
                file,
                "r",
                options=_DECODER_LIMITS,
                container_options=_NO_OTHER_FILES | _OWN_STAMPS,
                buffer_size=1 << 18,
                **_ANY_METADATA,
            )
        except READ_ERRORS as error:
            file.seek(0, os.SEEK_SET)
            raise InputError(f"{path}: {_why_unreadable(file.read(64))}") from error
        with container:
            stream = _main_stream(path, container)
            stream.codec_context.options = decoder_options(draft)
            yield container, stream


def decoder_options(draft: bool) -> dict[str, str]:
    return _DECODER_LIMITS | (_DRAFT if draft else {})


def packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets of some streams, or of all, without the empty ones that a decoder takes for the end."""
    with suppress(IndexError):  # PyAV can raise this after the last packet, if a stream appeared midway
        yield from (packet for packet in container.demux(*streams) if packet.size)


def stamps_may_repeat(container: InputContainer) -> bool:
    """Whether files of this format can be joined end to end, so that a stamp does not name one place."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    cover_art = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if container.format.name in _TEXT_FORMATS:
        raise InputError(f"{path}: not a video file")
    if not streams:
        raise InputError(f"{path}: the file holds {'sound but ' if container.streams.audio else ''}no video")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError(f"{path}: there is no decoder for its video codec")
    # A preview track may come first, and a cover stored as a track has one frame.
    stream = max(streams, key=lambda stream: (stream.frames != 1, stream.width * stream.height))
    check_size(path, (stream.width, stream.height))
    return stream


def _why_unreadable(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if b"#EXTM3U" in head or b"ffconcat" in head:
        return "a playlist, which is never followed; pass the video files themselves"
    if head[4:8] == b"ftyp":
        return "its MP4 index is missing or damaged, as when a recording or a download stops early"
    return "not a video file, or too damaged to open"

"""Telling damage from a pause in WMV and TS files. FFmpeg passes over both in silence."""

import io
import uuid
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

_MOST_BYTES = 1 << 22  # looked at for one pause
_TS_SYNC = 0x47
_TS_LAYOUTS = ((188, 0), (192, 4), (192, 0), (204, 0))  # bytes in a packet, and before its sync byte
_DATA_HEADER = 50  # bytes between an ASF file's header and its first packet
_FILE_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_PACKET_SIZE_AT = 92  # bytes into the file properties
_WIDTHS = (0, 1, 2, 4)  # bytes in a field, by its two flag bits


def ts_is_broken(path: Path, start: int, stop: int, stream_id: int) -> bool:
    """Whether a transport stream loses its rhythm between two bytes, or one stream's counter skips."""
    data = np.fromfile(path, np.uint8, min(max(stop - start, 0), _MOST_BYTES) + 8, offset=start).astype(int)
    for stride, lead in _TS_LAYOUTS:
        heads = data[np.arange(lead, len(data) - 3, stride)[:, None] + np.arange(4)]
        if (heads[:, 0] == _TS_SYNC).all():
            own = ((heads[:, 1] & 31) << 8 | heads[:, 2]) == stream_id
            return bool((np.diff(heads[own, 3] & 15) % 16 > 1).any())
    return True


def asf_is_broken(path: Path, start: int, stop: int) -> bool:
    """Whether the ASF data packets from byte `start` to the one at `stop` are malformed, or skip a frame."""
    numbers: dict[int, list[int | None]] = {}
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(24)[16:], "little")
        header = file.read(min(header_size, _MOST_BYTES))
        size = int.from_bytes(header.partition(_FILE_PROPERTIES)[2][_PACKET_SIZE_AT - 16 :][:4], "little")
        if not 0 < size <= _MOST_BYTES:
            return False
        file.seek(max(start, min(header_size + _DATA_HEADER, stop)))
        try:
            while file.tell() <= stop:
                for stream, number in _payloads(file.read(size)):
                    numbers.setdefault(stream, []).append(number)
        except ValueError:
            return True
    steps = (b - a for own in numbers.values() for a, b in pairwise(own) if a is not None and b is not None)
    return any(step % 256 > 1 for step in steps)


def _payloads(packet: bytes) -> Iterator[tuple[int, int | None]]:
    """Each payload's stream, and the number of the frame that it is part of; None if it holds several."""
    data = io.BytesIO(packet)

    def field(flags: int, shift: int = 0) -> int:
        return int.from_bytes(data.read(_WIDTHS[flags >> shift & 3]), "little")

    if (layout := field(1)) & 0x80:  # error correction comes first
        data.read(layout & 15)
        layout = field(1)
    properties = field(1)
    length, _, padding = (field(layout, shift) for shift in (5, 1, 3))
    data.read(6)  # when it is sent, and for how long
    several = field(1) if layout & 1 else 0
    for _ in range(several & 63 or 1):
        stream, number, _, extra = field(1) & 127, *(field(properties, shift) for shift in (4, 2, 0))
        data.read(extra)
        data.seek(field(several, 6), io.SEEK_CUR)
        if not stream or data.tell() > len(packet):
            raise ValueError("a payload's header is damaged")
        yield stream, None if extra == 1 else number
    if several and data.tell() + padding != (length or len(packet)):
        raise ValueError("the payloads do not fill the packet")

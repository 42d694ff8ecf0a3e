"""A still picture of the browser: a summary's panoramas, named and timed, over its timeline."""

import io
from dataclasses import replace
from functools import cache

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from vidmixlib.panoramas.layout import BACKDROP
from vidmixlib.storage import jpeg
from vidmixlib.summary import Scene, Summary
from vidmixlib.threads import threaded_map
from vidmixlib.view.colours import SCENE_COLOURS

Tile = tuple[int, int, int, int]  # x, y, width and height

_WIDTH, _MARGIN, _GAP = 1000, 16, 10
_HEADER, _CAPTION, _TIMELINE = 48, 28, 30
_MOST_SCENES = 48
_INK, _FAINT, _TRACK = "#1b1f24", "#626b76", "#e6e9ed"


def contact_sheet(summary: Summary, level: int | None = None) -> bytes:
    """A JPEG 1000 pixels wide. Of more than 48 scenes it pictures the longest; the timeline has them all."""
    scenes = summary.scenes(level)
    pictured = sorted(sorted(scenes, key=lambda s: -s.duration)[:_MOST_SCENES], key=lambda s: s.index)
    tiles, bottom = _justify([float(np.clip(np.divide(*scene.size), 0.8, 4.5)) for scene in pictured])
    sheet = Image.new("RGB", (_WIDTH, bottom + _TIMELINE + 34), "white")
    draw = ImageDraw.Draw(sheet)

    title = summary.videos[0].name if len(summary.videos) == 1 else f"{len(summary.videos)} videos"
    facts = f"{clock(summary.durations.sum())}  ·  {len(scenes)} scene{'s' * (len(scenes) != 1)}"
    if len(pictured) < len(scenes):
        facts += f", of which the {len(pictured)} longest are pictured"
    _write(draw, (_MARGIN, 25), title, 16, _INK, room=_WIDTH / 2)
    _write(draw, (_WIDTH - _MARGIN, 25), facts, 13, _FAINT, "rm")
    for scene, tile, picture in zip(pictured, tiles, threaded_map(_thumbnail, pictured, tiles), strict=True):
        sheet.paste(picture, tile[:2])
        _draw_caption(draw, scene, tile)
    _draw_timeline(draw, summary, level, bottom + 4)
    return jpeg.encode(np.asarray(sheet), 82)


def clock(seconds: float) -> str:
    """Such as 0:07, 18:00 or 2:13:20."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _justify(aspects: list[float]) -> tuple[list[Tile], int]:
    """Tiles of these shapes in rows that fill the width, and where the rows end."""
    room, edges = _WIDTH - 2 * _MARGIN, np.cumsum(aspects)
    total = sum(aspects)
    count = max(1, round((total / 3.6) ** 0.65))
    rows = ((edges - np.divide(aspects, 2)) * count // total).astype(int)
    tiles, y = [], _HEADER
    for row in np.unique(rows):
        shapes = np.array(aspects)[rows == row]
        height = min((room - _GAP * (len(shapes) - 1)) / shapes.sum(), 280)
        lefts = _MARGIN + np.append(0, np.cumsum(shapes * height + _GAP))
        tiles += [
            (round(x), y, round(s * height), round(height)) for x, s in zip(lefts, shapes, strict=False)
        ]
        y += round(height) + _CAPTION + 4
    return tiles, y


def _thumbnail(scene: Scene, tile: Tile) -> Image.Image:
    picture: Image.Image
    if scene.level == scene.summary.default_level:  # its JPEG is stored, and need not be decoded in full
        picture = Image.open(io.BytesIO(scene.summary.panoramas[scene.index].jpeg))
        picture.draft("RGB", tile[2:])
    else:
        picture = Image.fromarray(scene.panorama())
    return ImageOps.pad(picture.convert("RGB"), tile[2:], Image.Resampling.HAMMING, BACKDROP)


def _draw_caption(draw: ImageDraw.ImageDraw, scene: Scene, tile: Tile) -> None:
    x, y, width, height = tile
    middle, size = y + height + _CAPTION // 2, 13 if height > 110 else 11
    colour = SCENE_COLOURS[scene.index % len(SCENE_COLOURS)]
    draw.rectangle((x, y + height, x + width - 1, y + height + 3), colour)
    duration = clock(scene.duration) if scene.duration >= 60 else f"{scene.duration:.1f} s"
    room = width - _font(size).getlength(duration) - size
    taken = _write(draw, (x, middle + 2), scene.name, size, _INK, room=room)
    _write(draw, (x + taken + size // 2, middle + 2), duration, size, _FAINT)


def _draw_timeline(draw: ImageDraw.ImageDraw, summary: Summary, level: int | None, top: int) -> None:
    labels, unnamed = summary.labels(level), replace(summary).scenes(level)
    width, ends = _WIDTH - 2 * _MARGIN, np.cumsum(summary.durations)
    columns = labels[np.searchsorted(ends, (np.arange(width) + 0.5) / width * ends[-1])]
    starts = np.flatnonzero(np.diff(columns, prepend=-2)).tolist()
    for start, stop in zip(starts, [*starts[1:], width], strict=True):
        label = int(columns[start])
        colour = _TRACK if label < 0 else SCENE_COLOURS[label % len(SCENE_COLOURS)]
        right = _MARGIN + stop - 1 - (stop - start > 4)
        draw.rectangle((_MARGIN + start, top, right, top + _TIMELINE), colour)
        tag = _tag(unnamed[label].name) if label >= 0 else ""
        if tag and stop - start > _font(11).getlength(tag) + 5:
            ink = _INK if np.dot(ImageColor.getrgb(colour), (0.3, 0.6, 0.1)) > 140 else "white"
            _write(draw, (_MARGIN + (start + stop) / 2, top + _TIMELINE / 2), tag, 11, ink, "mm")
    for share, anchor in zip(np.linspace(0, 1, 7), "lmmmmmr", strict=True):
        where = (_MARGIN + share * width, top + _TIMELINE + 14)
        _write(draw, where, clock(share * ends[-1]), 11, _FAINT, anchor + "m")


def _tag(default_name: str) -> str:
    """As on the browser's timeline: 4 for a scene, 4.2 for a part of it, G0 for a group."""
    return default_name.replace("Scene ", "").replace(", part ", ".").replace("Group ", "G")


def _write(
    draw: ImageDraw.ImageDraw,
    where: tuple[float, float],
    text: str,
    size: int,
    colour: str,
    anchor: str = "lm",
    room: float = _WIDTH,
) -> float:
    """One line of text, cut short if it is wider than `room`. Returns its width."""
    text = " ".join(text[:200].split())
    while len(text) > 1 and _font(size).getlength(text) > room:
        text = text[:-2] + "…"
    draw.text(where, text, colour, _font(size), anchor)
    return _font(size).getlength(text)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)

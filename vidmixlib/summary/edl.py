"""CMX 3600 edit decision lists, in which every source keeps its own time code."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import PurePath

from vidmixlib.errors import InputError
from vidmixlib.summary import timecodes
from vidmixlib.summary.records import Recording
from vidmixlib.summary.shots import Take, one_line

_REEL_LENGTH, _LAST_EVENT = 8, 999  # the format's limits
_GENERATORS = {"BL", "BLACK", "BARS"}  # reels that stand for no footage


def edit_list(takes: list[Take]) -> str:
    """An event for each take, at the SMPTE rate that suits the first."""
    first = takes[0].recording
    rate = timecodes.smpte_rate(first.fps)
    record_drops = dropping = _counting(first, rate)[1]
    reels = _reels(take.recording.name for take in takes)
    lines, events, position = [f"TITLE: {one_line(first.name)}", _mode(dropping), ""], 0, 0
    for take in takes:
        video = take.recording
        labels_a_second, drops = _counting(video, rate)
        day = timecodes.frames_a_day(rate, drops)
        start, end, *mixed = (round(time * labels_a_second) for time in (*take.times, *(take.mixed or ())))
        notes = [f"* FROM CLIP NAME:  {one_line(video.name)}"]  # editors find the media by this name
        notes += [f"* FROM CLIP: {video.url}"] if video.path else []
        notes.append(f"* SCENE: {take.name}")
        if take.transition:
            codes = [timecodes.smpte(frame % day, rate, drops) for frame in mixed]
            notes.append(" ".join(["* TRANSITION:", take.transition.upper(), *codes]))
        for source_in, source_out in _within_days(start, end, day):
            length = max(source_out - source_in, 1)
            codes = [timecodes.smpte(frame, rate, drops) for frame in (source_in, source_out)]
            codes += [timecodes.smpte(frame, rate, record_drops) for frame in (position, position + length)]
            if drops != dropping:
                lines.append(_mode(dropping := drops))
            lines.append(
                f"{events % _LAST_EVENT + 1:03}  {reels[video.name]:8} V     C        {' '.join(codes)}"
            )
            if source_in == source_out:
                lines += [
                    f"M2   {reels[video.name]:8}       000.0                {codes[0]}",
                    "* FREEZE FRAME",
                ]
            lines += notes
            notes = [note for note in notes if not note.startswith("* TRANSITION")]
            events, position = events + 1, position + length
    if position >= timecodes.frames_a_day(rate, record_drops):
        raise InputError("an EDL cannot hold 24 hours or more; write OpenTimelineIO instead")
    return "\n".join(lines) + "\n"


def _counting(video: Recording, rate: float) -> tuple[float, bool]:
    """How many labels of a list at `rate` pass in a second of a source, and whether they are drop-frame.

    A source at another rate keeps the hours, minutes and seconds of its own time code.
    """
    own = timecodes.smpte_rate(video.fps)
    drops = timecodes.is_drop_frame(video.timecode, own)
    if own == rate:
        return rate, drops
    return own * timecodes.frames_a_day(rate, False) / timecodes.frames_a_day(own, drops), False


def _within_days(start: int, end: int, day: int) -> Iterator[tuple[int, int]]:
    """In and out points, counted from midnight. A day's last frame has no label after it, so is a still."""
    while start < end:
        first = start % day
        length = min(end - start, day - 1 - first)
        yield first, first + length
        start += max(length, 1)


def _reels(names: Iterable[str]) -> dict[str, str]:
    """For each file name, its first letters and digits; with a number at the end where those are taken."""
    reels, taken = dict[str, str](), set(_GENERATORS)
    for name in dict.fromkeys(names):
        stem = re.sub(r"[^A-Za-z0-9]", "", PurePath(name).stem) or "AX"
        endings = (str(number) if number > 1 else "" for number in count(1))
        choices = (stem[: _REEL_LENGTH - len(ending)] + ending for ending in endings)
        reels[name] = next(choice for choice in choices if choice.upper() not in taken)
        taken.add(reels[name].upper())
    return reels


def _mode(drops: bool) -> str:
    return f"FCM: {'' if drops else 'NON-'}DROP FRAME"

"""Times as people and editing programs write them. All start from a frame's own time, so none drifts."""

import math
import re

# The rates that SMPTE time code can express.
SMPTE_RATES = (24000 / 1001, 24.0, 25.0, 30000 / 1001, 30.0, 48000 / 1001, 48.0, 50.0, 60000 / 1001, 60.0)
_CODE = re.compile(r"(\d{1,3}):(\d\d):(\d\d)([:;.])(\d{1,4})")


def clock(seconds: float) -> str:
    """HH:MM:SS.mmm."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{_hours_minutes_seconds(whole)}.{milliseconds:03}"


def editing_rate(fps: float) -> float:
    """The standard rate that a file's figure stands for, such as 30000/1001 for 29.98; else `fps` itself."""
    nearest = min(SMPTE_RATES, key=lambda rate: abs(rate - fps))
    return nearest if math.isclose(nearest, fps, rel_tol=1e-3) else fps


def smpte_rate(fps: float) -> float:
    """The SMPTE rate that is most nearly a multiple or a fraction of `fps`: 30 for 15, and 60 for 120."""

    fps = editing_rate(fps)

    def misfit(rate: float) -> tuple[float, float]:
        ratio = max(rate / fps, fps / rate)
        return round(abs(ratio / round(ratio) - 1), 4), fps / rate if rate < fps else 0

    return min(SMPTE_RATES, key=misfit)


def labelling_rate(fps: float) -> float:
    """The rate to label a video's frames at: its own if time code can count that, and else 25 for 12.5."""
    rate = editing_rate(fps)
    return rate if rate in SMPTE_RATES or float(rate).is_integer() else smpte_rate(rate)


def smpte(frame: int, rate: float, drop_frame: bool = True) -> str:
    """HH:MM:SS:FF; or at 29.97 and 59.94 drop-frame HH:MM:SS;FF, which skips labels to keep up."""
    base, dropped = round(rate), _dropped(rate) * drop_frame
    tens, rest = divmod(frame, 600 * base - 9 * dropped)
    frame += dropped * (9 * tens + max(rest - dropped, 0) // (60 * base - dropped))
    return f"{_hours_minutes_seconds(frame // base)}{';' if dropped else ':'}{frame % base:02}"


def smpte_frame(code: str, rate: float) -> int:
    """The frame that a time code names; 0 if the text is not one."""
    if not (match := _CODE.fullmatch(code)):
        return 0
    minutes, dropped = 60 * int(match[1]) + int(match[2]), _dropped(rate) * is_drop_frame(code, rate)
    return (60 * minutes + int(match[3])) * round(rate) + int(match[5]) - dropped * (minutes - minutes // 10)


def is_drop_frame(code: str, rate: float) -> bool:
    """Whether a source that starts at `code` skips labels. One with no code does, at the rates that can."""
    match = _CODE.fullmatch(code)
    return _dropped(rate) > 0 and not (match and match[4] == ":")


def start_seconds(code: str, fps: float) -> float:
    """How long a video would take to reach its first frame's time code, by which editors place a clip."""
    return smpte_frame(code, rate := labelling_rate(fps)) / rate


def frames_a_day(rate: float, drop_frame: bool) -> int:
    return smpte_frame("24:00:00;00" if drop_frame else "24:00:00:00", rate)


def _dropped(rate: float) -> int:
    """The labels skipped at the start of each minute but every tenth."""
    return {30000 / 1001: 2, 60000 / 1001: 4}.get(rate, 0)


def _hours_minutes_seconds(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"

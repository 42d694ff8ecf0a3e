"""Reading ahead, the progress bar and the flags that choose what to read."""

import argparse
import itertools
import threading
from types import SimpleNamespace

import pytest

from vidmixlib import open_video
from vidmixlib.cli.options import add_video_options, seconds, video_options
from vidmixlib.video import prefetch, with_progress


def test_prefetch_keeps_the_order_and_passes_errors_on():
    assert list(prefetch(range(100), batch=7)) == list(range(100))
    with pytest.raises(ZeroDivisionError):
        list(prefetch(1 / number for number in range(20, -1, -1)))


@pytest.mark.parametrize("depth", [1, 4])
def test_an_abandoned_prefetch_ends_its_thread(depth):
    before, stream = threading.active_count(), prefetch(itertools.count(), depth=depth)
    next(stream)
    stream.close()
    assert threading.active_count() == before


@pytest.mark.parametrize("person", [False, True])
def test_a_notebook_gets_a_bar_only_if_a_person_runs_it_and_keeps_none(monkeypatch, pictures, person):
    shell, shown = SimpleNamespace(kernel=None, parent_header={"content": {"allow_stdin": person}}), []
    output = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle))
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    monkeypatch.setattr(
        "IPython.display.display", lambda bar, **_: shown.append(type(bar).__name__) or output
    )
    assert list(with_progress("plain", open_video(pictures))) == list("plain")
    assert shown == ["TqdmHBox", {"text/plain": ""}] * person


def test_a_log_gets_no_bar(pictures, capsys):
    video = open_video(pictures)
    assert len(list(with_progress(video, video))) == 60 and capsys.readouterr() == ("", "")


def test_flags_become_arguments(pictures):
    add_video_options(parser := argparse.ArgumentParser())
    options = parser.parse_args(["--start", "0:01.5", "--end", "3", "--crop", "2,4,30,20", "--fps", "10"])
    video = open_video(pictures, **video_options(options))
    assert (video.first_frame, len(list(video)), video.size) == (15, 15, (30, 20))


def test_times_are_read():
    texts = {"90.5": 90.5, "90s": 90, "1:30.5": 90.5, "90:00": 5400, "2:03:04.25": 7384.25}
    assert [seconds(text) for text in texts] == list(texts.values())
    for text in ("", "-1", "nan", "1:75", "1:75:00", "1:2:3:4", "1,5"):
        with pytest.raises(argparse.ArgumentTypeError):
            seconds(text)

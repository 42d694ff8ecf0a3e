"""How the page finds, checks and plays its videos, from a disk and from a server."""

import dataclasses
import io
import re
import shutil
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np
import pytest

from tests.ideal import ideal_summary
from vidmixlib.cli import main
from vidmixlib.samples import home_video
from vidmixlib.summary.records import Recording
from vidmixlib.video import open_video
from vidmixlib.view.browser import footage, write_page

MID_PAN = 85  # a frame in fast motion, far from any stored preview


class WholeFiles(SimpleHTTPRequestHandler):
    """What `python -m http.server` runs."""

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Ranges(WholeFiles):
    def send_head(self):
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        path = Path(self.translate_path(self.path))
        if not (wanted and path.is_file()):
            return super().send_head()
        data, start = path.read_bytes(), int(wanted[1])
        part = data[start : int(wanted[2] or len(data)) + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        return io.BytesIO(part)


@pytest.fixture(params=[WholeFiles, Ranges])
def server(request, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(request.param, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


@pytest.fixture(scope="session")
def lookalike(source, tmp_path_factory):
    """A file that only its bytes tell from the source."""
    data = bytearray(source.read_bytes())
    data[-1000] ^= 1
    path = tmp_path_factory.mktemp("lookalike") / "lookalike.mp4"
    path.write_bytes(data)
    return path


def rest_on(tab, video, row, first=0, **crop):
    """Point at a frame until the screen shows that very frame, which only footage can supply."""
    tab.page.mouse.move(*tab.at(".vm-track", (row - first + 0.5) / tab.ask("browser.film.rows")))
    tab.eventually(lambda: tab.frame_on_screen(video, row, **crop) == row)


def excerpt(summary, first, stop):
    """As if only these frames, and only a part of each, had been summarised."""
    videos = [summary.videos[0]._replace(size=(160, 90), crop=(100, 40, 160, 90))]
    frames = summary.frames[: stop - first].copy()
    frames[["time", "frame"]] = summary.frames[["time", "frame"]][first:stop]
    frames["view"] = 0
    hierarchy, panoramas = np.zeros((1, 1), np.int32), summary.panoramas[:1]
    return dataclasses.replace(
        summary,
        videos=videos,
        frames=frames,
        hierarchy=hierarchy,
        default_level=0,
        panoramas=panoramas,
        previews=[],
    )


def test_the_page_holds_no_absolute_path_and_finds_a_source_moved_beside_it(
    open_page, summary_of, source, video, tmp_path
):
    for name in ("videos", "out", "moved"):
        (tmp_path / name).mkdir()
    original = shutil.copy(source, tmp_path / "videos" / source.name)
    write_page(summary_of(original), tmp_path / "staged.html", folder=tmp_path / "out")
    assert tmp_path.name not in (tmp_path / "staged.html").read_text("utf-8")
    assert not (tmp_path / footage.COPIES).exists()
    rest_on(open_page((tmp_path / "staged.html").rename(tmp_path / "out" / "index.html")), video, MID_PAN)
    original.rename(tmp_path / "moved" / source.name)
    rest_on(
        open_page((tmp_path / "out" / "index.html").rename(tmp_path / "moved" / "index.html")), video, MID_PAN
    )


def test_a_missing_source_is_named_previews_play_and_only_the_right_file_is_taken_for_it(
    show, summary, source, lookalike, video, tmp_path
):
    summary.videos[0] = summary.videos[0]._replace(path=str(tmp_path / "gone away" / source.name))
    tab = show(summary)
    tab.until_notice(f"gone away/{source.name}")
    tab.page.mouse.click(*tab.at(tab.picture(2)))
    tab.until("browser.player.row > browser.player.queue[0]?.[0] + 3")
    assert tab.photograph(".vm-screen")[0].std() > 30
    tab.page.keyboard.press("Escape")
    tab.find("input[type=file]").set_input_files(lookalike)
    tab.until_notice("the file chosen is another video")
    tab.find("input[type=file]").set_input_files(source)
    rest_on(tab, video, MID_PAN)
    assert not tab.notices()


@pytest.mark.parametrize(("seconds", "size"), [(3, (32, 18)), (2, (64, 36))], ids=["longer", "larger"])
def test_another_video_under_the_sources_name_is_not_played(
    open_page, summary_of_files, tmp_path, seconds, size
):
    path = home_video(2, 1, size=(32, 18)).save(tmp_path / "clip.mp4")
    write_page(summary := summary_of_files(path), tmp_path / "index.html")
    home_video(seconds, 1, size=size).save(path)
    open_page(tmp_path / "index.html").until_notice("clip.mp4 is another video")
    write_page(summary, tmp_path / "later.html")
    open_page(tmp_path / "later.html").until_notice("another file has taken its name")


@pytest.fixture
def summary_of_files():
    """For files made by `home_video(2, 1, size=(32, 18))`."""

    def make(*paths):
        summary = ideal_summary([home_video(2, 1, size=(32, 18))] * len(paths))
        summary.videos = [Recording.of(open_video(path), path.name) for path in paths]
        return summary

    return make


def test_a_notice_outlasts_the_next_clip_and_blames_the_format_when_that_is_the_cause(
    open_page, summary_of_files, tmp_path
):
    good = home_video(2, 1, size=(32, 18)).save(tmp_path / "good.mp4")
    write_page(
        summary_of_files(remuxed(good, tmp_path / "old.flv"), good), tmp_path / "index.html", convert=False
    )
    tab = open_page(tmp_path / "index.html")
    tab.record_playing()
    tab.page.mouse.click(*tab.at(".vm-track", 0.48))
    tab.until("played.at(-1)?.[1]")
    [notice] = tab.notices()
    assert "old.flv: this browser cannot play its format, h264 in .flv, and no playable copy" in notice


def remuxed(source, target, delay=0.0):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                ticks = round(delay / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                new.mux(packet)
    return target


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_source_whose_clock_starts_late_shows_the_right_frame(
    show, summary_of, source, video, tmp_path, suffix
):
    rest_on(show(summary_of(remuxed(source, tmp_path / f"late.{suffix}", 1.48))), video, MID_PAN)


@pytest.mark.parametrize("file", ["source", "tape"])
def test_a_cropped_excerpt_plays_its_own_part_of_the_source(show, summary_of, source, tape, video, file):
    tab = show(excerpt(summary_of({"source": source, "tape": tape}[file]), 20, 120))
    rest_on(tab, video, MID_PAN, first=20, crop=np.s_[40:130, 100:260])
    assert f"frame {MID_PAN}" in tab.find(".vm-readout").inner_text()
    tab.check_plays(video, MID_PAN, MID_PAN + 8, first=20, crop=np.s_[40:130, 100:260])


def test_a_served_page_plays_the_right_frames_and_only_of_the_right_file(
    open_page, server, summary_of, source, lookalike, video, tmp_path
):
    write_page(summary_of(beside := shutil.copy(source, tmp_path / source.name)), tmp_path / "index.html")
    open_page(server).check_plays(video, MID_PAN, MID_PAN + 8)
    shutil.copy(lookalike, beside)
    tab = open_page(server)
    tab.find(".vm-primary").click()
    tab.until_notice("is another video")


def test_the_command_converts_a_tape_once_and_retires_the_copy_with_it(tmp_path, monkeypatch):
    good = home_video(2, 1, size=(64, 36)).save(tmp_path / "good.mp4")
    old, out = remuxed(good, tmp_path / "old.flv"), tmp_path / "out"
    assert main(["summarize", str(old), str(good), "--out", str(out)]) == 0
    [copy] = (out / footage.COPIES).iterdir()
    assert copy.name.startswith("old-") and len(list(open_video(copy))) == 50
    monkeypatch.setattr(footage, "write_clips", None)
    assert main(["summarize", str(good), str(old), "--out", str(out)]) == 0
    assert f"{footage.COPIES}/{copy.name}" in (out / "index.html").read_text("utf-8") and copy.exists()
    assert main(["summarize", str(good), "--out", str(out)]) == 0
    assert not copy.parent.exists()
    assert main(["summarize", str(old), "--out", str(out), "--no-convert"]) == 0
    assert not copy.parent.exists()

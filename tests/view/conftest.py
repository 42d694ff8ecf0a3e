"""A short home video, its summary, and web browsers to look at them: as a file, and in JupyterLab."""

import ast
import dataclasses
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from functools import cache
from urllib.parse import urlsplit

import av
import cv2
import nbformat
import numpy as np
import pytest
from jupyter_client import BlockingKernelClient

from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.storage import fingerprint
from vidmixlib.view.browser import write_page

MARKUP = '<img src=x onerror="window.injected=1"> & <!--<script> 100% #1?'
PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox-esr", "firefox"],
}


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def video():
    return home_video(20, scenes=4, size=(320, 180))


@pytest.fixture(scope="session")
def source(video, tmp_path_factory):
    return video.save(tmp_path_factory.mktemp("source") / f"{MARKUP}.mp4")


@pytest.fixture(scope="session")
def summary_of(video):
    """Makes a fresh, faultless summary of the video that names some file as its source."""
    ideal = ideal_summary([video], preview_every=25)

    def make(path):
        known = {"fingerprint": fingerprint(path), "duration": 20.0} if path.is_file() else {}
        recording = ideal.videos[0]._replace(name=path.name, path=str(path), **known)
        return dataclasses.replace(ideal, videos=[recording])

    return make


@pytest.fixture
def summary(summary_of, source):
    return summary_of(source)


@pytest.fixture(scope="session")
def launch():
    """launch("chromium" or "firefox"): the system's own web browser, started once."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")

    @cache
    def launched(engine):
        program = next(filter(None, map(shutil.which, PROGRAMS[engine])), None)
        if program is None:
            pytest.skip(f"none of {PROGRAMS[engine]} is on the PATH")
        channel = "moz-firefox" if engine == "firefox" else None  # an unpatched one, over WebDriver BiDi
        return getattr(playwright, engine).launch(executable_path=program, channel=channel)

    with sync_api.sync_playwright() as playwright:
        yield launched


@pytest.fixture(params=PROGRAMS)
def engine(request):
    return request.param


class Tab:
    """One page, with a record of its errors and of what it asked for from anywhere but its own server."""

    def __init__(self, web_browser, url, **options):
        origin = urlsplit(url).netloc
        self.page = web_browser.new_page(**{"viewport": {"width": 1200, "height": 720}} | options)
        self.page.set_default_timeout(30_000)
        self.errors, self.requests, self.sent = [], [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on(
            "console",
            lambda line: line.type == "error" and self.errors.append(f"{line.text} {line.location['url']}"),
        )

        def note(request):
            parts = urlsplit(request.url)
            if parts.scheme not in ("file", "blob", "data") and parts.netloc != origin:
                self.requests.append(request.url)

        self.page.on("request", note)
        self.page.on(
            "websocket", lambda socket: socket.on("framesent", lambda frame: self.sent.append(frame))
        )
        self.page.goto(url)
        self.root = self.page.locator(".vm-browser").first

    def check_quiet(self):
        errors, requests, self.errors, self.requests = self.errors, self.requests, [], []
        # Chromium logs each place where a page looked for a file in vain.
        assert not [line for line in errors if not re.search("ERR_FILE_NOT_FOUND|status of 404", line)]
        assert not requests
        assert self.page.evaluate("window.injected") is None

    def find(self, selector):
        return self.root.locator(selector)

    def ask(self, expression):
        """Evaluates JavaScript in which `browser` is the running browser."""
        return self.root.evaluate(f"({{browser}}) => {expression}")

    def until(self, expression):
        self.page.wait_for_function(f"({{browser}}) => {expression}", arg=self.root.element_handle())

    def names(self):
        return self.find(".vm-name").all_text_contents()

    def at(self, selector, across=0.5, down=0.5):
        """The whole pixel at these shares of an element's width and height."""
        box = self.find(selector).bounding_box()
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def double_click(self, selector):
        x, y = self.at(selector)
        if self.page.context.browser.browser_type.name == "chromium":
            self.page.mouse.dblclick(x, y)
            return
        self.page.mouse.click(x, y)  # Firefox's driver counts every click as a first
        for kind in ("click", "dblclick"):
            self.find(selector).dispatch_event(kind, {"detail": 2, "clientX": x, "clientY": y})

    def picture(self, index):
        selector = f'.vm-card[data-index="{index}"][data-painted] .vm-picture'
        self.find(selector).wait_for()
        return selector

    def photograph(self, selector):
        """What is on screen, as RGB, and the page's point x + iy at its top left corner."""
        box = {name: round(value) for name, value in self.find(selector).bounding_box().items()}
        png = np.frombuffer(self.page.screenshot(clip=box), np.uint8)
        return cv2.imdecode(png, cv2.IMREAD_COLOR_RGB), complex(box["x"], box["y"])

    def frame_on_screen(self, video, near, crop=np.s_[:]):
        """Which of the video's frames the screen shows, among those round `near`."""
        shown = self.photograph(".vm-screen")[0]
        rows = range(max(near - 15, 0), min(near + 15, video.frame_count))
        small = cv2.resize(shown, video.rgb(0)[crop].shape[1::-1], interpolation=cv2.INTER_AREA).astype(float)
        return min(rows, key=lambda row: np.abs(small - video.rgb(row)[crop]).mean())

    def eventually(self, holds):
        """Waits for something that only Python can check."""
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(50)

    def record_playing(self):
        """From now on, `played` in the page lists each row shown, and whether it was real footage."""
        self.ask(
            """{
                const present = browser.monitor.present.bind(browser.monitor);
                window.played = [];
                browser.monitor.present = (row, reel) => {
                    played.push([row, Boolean(reel)]);
                    return present(row, reel);
                };
            }"""
        )

    def check_plays(self, video, start, stop, first=0, **crop):
        """Dragging over some frames and pressing Space shows them, and ends on the very last."""
        self.record_playing()
        ends = [
            self.at(".vm-track", (row - first + 0.5) / self.ask("browser.film.rows"))
            for row in (start, stop - 1)
        ]
        self.page.mouse.move(*ends[0])
        self.page.mouse.down()
        self.page.mouse.move(*ends[1], steps=2)
        self.page.mouse.up()
        self.page.keyboard.press(" ")
        self.until("played.length && !browser.player.playing")
        rows, from_footage = np.transpose(self.page.evaluate("played"))
        assert from_footage.all() and rows[0] + first == start and rows[-1] + first == stop - 1
        self.eventually(lambda: self.frame_on_screen(video, start, **crop) == stop - 1)

    def notices(self):
        return self.find(".vm-notice:visible span").all_text_contents()

    def until_notice(self, text):
        self.find(".vm-notice:visible").get_by_text(text).wait_for()

    def green(self, count):
        """(count,) bool: whether the timeline is painted green at the middle of each of its frames."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        lane = self.find(".vm-track canvas").evaluate(
            "canvas => [...canvas.getContext('2d').getImageData(0, 3, canvas.width, 1).data]"
        )
        pixels = np.reshape(lane, (-1, 4))[((np.arange(count) + 0.5) / count * len(lane) / 4).astype(int)]
        return (pixels[:, 3] > 127) & (pixels[:, 1] > pixels[:, 0] + 100)


@pytest.fixture
def open_page(launch, engine):
    """Opens a file or an address in a fresh tab, which must log no error and ask no other server."""
    tabs = []

    def open_one(path, **options):
        tabs.append(Tab(launch(engine), path if isinstance(path, str) else path.as_uri(), **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        tab.check_quiet()
        tab.page.close()


class Lab(Tab):
    """A notebook whose one cell shows `widget`, with a second line to its kernel."""

    def __init__(self, chromium, server, runtime):
        url = f"{server['url']}lab/tree/test.ipynb?token={server['token']}"
        super().__init__(chromium, url, viewport={"width": 1300, "height": 1000})
        self.until_idle()
        self.kernel = BlockingKernelClient()
        self.kernel.load_connection_file(str(next(runtime.glob("kernel-*.json"))))
        self.kernel.start_channels()
        self.kernel.wait_for_ready(60)

    def until_idle(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
            timeout=90_000,
        )

    def command(self, name):
        self.page.evaluate(f"jupyterapp.commands.execute({name!r}).then(() => {{}})")

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.until_idle()
        self.kernel.wait_for_ready(60)

    def python(self, code="", value="None"):
        """Runs some code in the kernel, and returns the value of an expression afterwards."""
        reply = self.kernel.execute(code, user_expressions={"value": value}, reply=True, timeout=90)[
            "content"
        ]
        assert reply["status"] == "ok", reply
        return ast.literal_eval(reply["user_expressions"]["value"]["data"]["text/plain"])

    def until_python(self, expression):
        self.eventually(lambda: self.python(value=f"bool({expression})"))

    def show(self, code):
        """Runs code that makes `widget`, and then the cell that shows it."""
        self.python(code)
        self.page.evaluate("document.querySelector('.vm-browser')?.classList.remove('vm-browser')")
        self.command("notebook:run-all-cells")
        self.root.wait_for()
        self.page.mouse.move(0, 0)


@pytest.fixture(scope="session")
def running_lab(launch, tmp_path_factory):
    pytest.importorskip("jupyterlab", reason="the notebook tests need JupyterLab")
    chromium, home = launch("chromium"), tmp_path_factory.mktemp("lab")
    kernelspec = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell("widget")]
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), home / "test.ipynb"
    )
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(home / name) for name in folders}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=home,
            env=environment | {"JUPYTER_TOKEN": secrets.token_hex()},
            stderr=log,
        )
    try:
        runtime, deadline = home / "JUPYTER_RUNTIME_DIR", time.monotonic() + 90
        while "is running at" not in (home / "log").read_text():
            assert process.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        lab = Lab(chromium, json.loads(next(runtime.glob("jpserver-*.json")).read_text()), runtime)
        yield lab
        lab.kernel.stop_channels()
        lab.page.close()
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture
def lab(running_lab):
    yield running_lab
    running_lab.check_quiet()


@pytest.fixture(scope="session")
def tape(video, tmp_path_factory):
    """The video in a codec that no browser plays."""
    path = tmp_path_factory.mktemp("avi") / f"{MARKUP}.avi"
    with path.open("wb") as file, av.open(file, "w", "avi") as container:
        stream = container.add_stream(
            "mjpeg", 25, width=320, height=180, pix_fmt="yuvj420p", bit_rate=4_000_000
        )
        for frame in video:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.rgb(), "rgb24")))
        container.mux(stream.encode(None))
    return path


@pytest.fixture(scope="session")
def saved_for_lab(tape, summary_of):
    summary_of(tape).save(tape.with_name("summary.npz"))
    return tape.with_name("summary.npz")


@pytest.fixture
def notebook(lab, saved_for_lab):
    """The browser as a widget in JupyterLab."""
    lab.show(f"import vidmixlib as vm; summary = vm.load({str(saved_for_lab)!r}); widget = summary.browse()")
    lab.picture(0)
    return lab


@pytest.fixture
def show(open_page, tmp_path):
    def write_and_open(summary, **options):
        write_page(summary, tmp_path / "index.html")
        return open_page(tmp_path / "index.html", **options)

    return write_and_open


@pytest.fixture
def page(show, summary):
    """The browser as a page opened from a file."""
    tab = show(summary)
    tab.picture(0)
    return tab

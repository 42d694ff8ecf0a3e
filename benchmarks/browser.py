"""The browser on long videos, in Chromium, as a Markdown table. Needs the `test` extra.

    python benchmarks/browser.py [--chromium PROGRAM]

The summaries are the true ones of simulated home videos, of 400 seconds and 15 scenes each.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from tests.ideal import ideal_summary
from vidmixlib.samples import home_video
from vidmixlib.summary import Summary
from vidmixlib.view.browser import write_page

REPEATS = 5
# From the start of navigation to the end of the first refresh in which every visible card has its picture.
FIRST_PAINT = """
window.painted = new Promise(function check(resolve) {
  const bottom = document.querySelector(".vm-gallery")?.getBoundingClientRect().bottom;
  const cards = [...document.querySelectorAll(".vm-card")];
  const visible = cards.filter(card => card.getBoundingClientRect().top < bottom);
  const done = visible.length && visible.every(card => "painted" in card.dataset);
  if (done) setTimeout(() => resolve(performance.now()));
  else requestAnimationFrame(() => check(resolve));
});
"""
# One pointer move at the start of a screen refresh, timed until that refresh's layout and painting are done.
HOVERS = """async (selector) => {
  const bottom = document.querySelector(".vm-timeline").getBoundingClientRect().bottom;
  const all = [...document.querySelectorAll(selector)];
  const targets = all.filter(each => each.getBoundingClientRect().top < bottom);
  const channel = new MessageChannel(), times = [];
  for (let move = 0; move < 400; move++) {
    const target = targets[Math.floor(move / 20) % targets.length];
    const {left, top, width, height} = target.getBoundingClientRect();
    const where = {clientX: left + width * (move * 0.618 % 1), clientY: top + height * (move * 0.414 % 1)};
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    target.dispatchEvent(new PointerEvent("pointermove", where));
    await new Promise(resolve => { channel.port1.onmessage = resolve; channel.port2.postMessage(0); });
    times.push(performance.now() - start);
  }
  return times;
}"""
# All that a notebook's kernel does to show the browser, in a new process. Prints two times in milliseconds.
REOPEN = """
import sys, time
start = time.perf_counter()
import vidmixlib as vm
summary = vm.load(sys.argv[1])
loaded = time.perf_counter()
summary.browse()._repr_mimebundle_()
print(1000 * (loaded - start), 1000 * (time.perf_counter() - loaded))
"""


def archive(videos: int) -> Summary:
    return ideal_summary([home_video(400, 15, seed) for seed in range(videos)], preview_every=100)


def heading(summary: Summary) -> None:
    hours, frames, scenes = summary.durations.sum() / 3600, len(summary.frames), len(summary.scenes())
    print(f"| **{hours:.1f} hours, {frames:,} frames, {scenes} scenes** | | | |")


def row(what: str, milliseconds: np.ndarray, target: str = "") -> None:
    median, high = np.percentile(milliseconds, [50, 99], method="higher")
    print(f"| {what} | {median:,.1f} ms | {high:,.1f} ms | {target} |", flush=True)


def open_page(chromium: Browser, path: Path) -> tuple[Page, float]:
    """A new tab, and the milliseconds to its first paint."""
    page = chromium.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(FIRST_PAINT)
    page.goto(path.as_uri())
    return page, page.evaluate("painted")


def first_paints(chromium: Browser, path: Path) -> np.ndarray:
    paints = []
    for _ in range(REPEATS):
        page, paint = open_page(chromium, path)
        page.close()
        paints.append(paint)
    return np.array(paints)


def measure_page(chromium: Browser, folder: Path) -> None:
    summary, path = archive(20), folder / "index.html"
    write_page(summary, path)
    heading(summary)
    print(f"| Page size | {path.stat().st_size / 1e6:.1f} MB | | 25 MB |")
    row("First paint", first_paints(chromium, path), "1,000 ms")
    page, _ = open_page(chromium, path)
    row("Hover on a panorama", page.evaluate(HOVERS, ".vm-picture"), "16 ms")
    row("Hover on the timeline", page.evaluate(HOVERS, ".vm-track"), "16 ms")
    page.locator(".vm-level input").fill(str(summary.n_levels - 1))
    row(f"Hover among {len(summary.scenes(0)):,} finest parts", page.evaluate(HOVERS, ".vm-picture"), "16 ms")
    page.close()


def measure_reopening(chromium: Browser, folder: Path) -> None:
    summary = archive(27)
    summary.save(folder / "summary.npz")
    write_page(summary, folder / "index.html")
    command = [sys.executable, "-c", REOPEN, folder / "summary.npz"]
    loads, browses = np.array([subprocess.check_output(command).split() for _ in range(REPEATS)], float).T
    paints = first_paints(chromium, folder / "index.html")
    heading(summary)
    row("Import and `vm.load`, in a new process", loads)
    row("`browse()` and its still picture, with their imports", browses)
    row("First paint, as a page", paints)
    row("The three together", loads + browses + paints, "2,000 ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    program = parser.parse_args().chromium
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        print("| Measure | Median | 99th percentile | Target |\n|---|--:|--:|--:|")
        measure_page(chromium, Path(folder))
        measure_reopening(chromium, Path(folder))
        print(f"\nChromium {chromium.version}, 1440x900; 400 hovers, and {REPEATS} runs of the rest.")


if __name__ == "__main__":
    main()

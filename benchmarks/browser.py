"""The standalone browser on 200,000 frames and 300 scenes: page size, first paint and hover.

    python benchmarks/browser.py [--chromium PROGRAM]

The summary is the true one of 20 home videos of 15 scenes each. Times are by the page's own clock.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from vidmixlib.samples import home_video
from vidmixlib.samples.ideal import ideal_summary
from vidmixlib.view.browser import write_page

# From the start of navigation to the end of the first screen refresh in which every visible card has its picture.
FIRST_PAINT = """
window.painted = new Promise(function check(resolve) {
  const bottom = document.querySelector(".vm-gallery")?.getBoundingClientRect().bottom;
  const visible = [...document.querySelectorAll(".vm-card")].filter(card => card.getBoundingClientRect().top < bottom);
  if (visible.length && visible.every(card => "painted" in card.dataset)) setTimeout(() => resolve(performance.now()));
  else requestAnimationFrame(() => check(resolve));
});
"""
# One pointer move at the start of a screen refresh, timed until that refresh's layout and painting are done.
HOVERS = """async (selector) => {
  const bottom = document.querySelector(".vm-timeline").getBoundingClientRect().bottom;
  const targets = [...document.querySelectorAll(selector)].filter(each => each.getBoundingClientRect().top < bottom);
  const channel = new MessageChannel(), times = [];
  for (let move = 0; move < 400; move++) {
    const target = targets[Math.floor(move / 20) % targets.length], box = target.getBoundingClientRect();
    const where = {clientX: box.left + box.width * (move * 0.618 % 1), clientY: box.top + box.height * (move * 0.414 % 1)};
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    target.dispatchEvent(new PointerEvent("pointermove", where));
    await new Promise(resolve => { channel.port1.onmessage = resolve; channel.port2.postMessage(0); });
    times.push(performance.now() - start);
  }
  return times;
}"""


def report_hovers(page: Page, what: str, selector: str) -> None:
    median, high, worst = np.percentile(page.evaluate(HOVERS, selector), [50, 99, 100])
    print(
        f"hover on {what}: median {median:.1f} ms, 99th percentile {high:.1f}, worst {worst:.1f} (target 16)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chromium", default="/usr/bin/chromium")
    program = parser.parse_args().chromium
    summary = ideal_summary([home_video(400, 15, seed) for seed in range(20)], preview_every=100)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, start = Path(folder, "index.html"), time.perf_counter()
        write_page(summary, path)
        print(f"{len(summary.frames):,} frames, {len(summary.scenes())} scenes")
        print(
            f"page: {path.stat().st_size / 1e6:.1f} MB (target 25), written in {time.perf_counter() - start:.1f} s"
        )
        chromium, paints = playwright.chromium.launch(executable_path=program), []
        for _ in range(5):
            page = chromium.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script(FIRST_PAINT)
            page.goto(path.as_uri())
            paints.append(page.evaluate("painted"))
        print(f"first paint: median {np.median(paints):.0f} ms, worst {max(paints):.0f} (target 1000)")
        report_hovers(page, "a panorama", ".vm-picture")
        report_hovers(page, "the timeline", ".vm-track")
        page.locator(".vm-level input").fill(str(summary.n_levels - 1))
        report_hovers(page, f"one of {len(summary.scenes(0)):,} finest parts", ".vm-picture")


if __name__ == "__main__":
    main()

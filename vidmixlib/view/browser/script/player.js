// Playback.

import { clamp } from "../../shared/numbers.js";
import { holds } from "./film.js";
import { nextEvent, seek } from "./reels.js";

/** Plays runs one after another: from footage where there is any, and else from the previews. */
export class Player {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, queue: [], place: 0, row: null, waiting: false, session: null });
    document.addEventListener("visibilitychange", () => document.hidden && this.pause(), browser);
    browser.signal.addEventListener("abort", () => this.pause());
  }

  get playing() {
    return this.session !== null;
  }

  pause() {
    this.session?.abort();
    Object.assign(this, { session: null, waiting: false });
    this.browser.refresh();
  }

  stop() {
    Object.assign(this, { queue: [], row: null });
    this.pause();
  }

  skip(step) {
    const run = this.queue[clamp(this.place + step, 0, this.queue.length - 1)];
    if (run) this.play(this.queue, run[0]);
  }

  /** Carries on from where it paused, or starts again if it had finished. */
  resume() {
    const finished = this.row === null || this.row + 1 === this.queue.at(-1)[1];
    this.play(this.queue, finished ? undefined : this.row);
  }

  async play(queue, from = queue[0]?.[0]) {
    this.pause();
    if (!queue.length) return;
    const { signal } = (this.session = new AbortController());
    const { footage, notices } = this.browser;
    const planned = this.reelRuns((this.queue = queue), from);
    const failed = new Set(); // videos not worth asking for again in this sitting
    const load = async (run) => {
      if (!run || failed.has(this.film.videoAt(run[0]))) return null;
      const reel = await notices.report(this.film.videoAt(run[0]), footage.reel(run));
      if (!reel) failed.add(this.film.videoAt(run[0]));
      return reel;
    };
    let coming = load(planned[0].run);
    for (const [index, { run, place }] of planned.entries()) {
      this.waiting = true;
      this.browser.refresh();
      const reel = await coming;
      if (signal.aborted) break;
      this.place = place;
      coming = load(planned[index + 1]?.run);
      const reached = reel ? await this.roll(reel, run, signal) : run[0];
      const isLast = reel && index === planned.length - 1 && reached === run[1];
      // A busy browser skips frames, or runs past the end. The picture that stays must be the right one.
      if (isLast && !signal.aborted && (await seek(this.film, reel, reached - 1, signal))) {
        await this.present(reached - 1, reel);
      }
      reel?.release();
      if (reached < run[1] && !signal.aborted) await this.flip([reached, run[1]], signal);
      if (signal.aborted) break;
    }
    coming.then((reel) => reel?.release());
    if (!signal.aborted) this.pause();
  }

  /** The queue from a row onwards, cut into runs that each fit on a reel. */
  reelRuns(queue, from) {
    const { film } = this;
    const first = queue.findIndex((run) => holds(run, from));
    const planned = [];
    for (let place = first; place < queue.length; place++) {
      for (let start = place === first ? from : queue[place][0], stop; start < queue[place][1]; start = stop) {
        const seconds = this.browser.footage.longestReel / (planned.length ? 1 : 2); // the first comes sooner
        stop = Math.min(film.rowAt(film.clock[start] + seconds) + 1, queue[place][1]);
        planned.push({ run: [start, stop], place });
      }
    }
    return planned;
  }

  present(row, reel) {
    Object.assign(this, { row, waiting: false });
    const painting = this.browser.monitor.present(row, reel);
    this.browser.follow(row);
    return painting;
  }

  /** Shows a run's frames from a reel, and no others. Returns the row it got to, if the reel failed. */
  async roll(reel, [start, stop], signal) {
    const { film } = this;
    const { element, offset } = reel;
    if (!(await seek(film, reel, start, signal))) return start;
    this.present(start, reel);
    const done = new AbortController();
    const onFrame = (_, { mediaTime }) => {
      const row = film.rowAt(mediaTime - offset + 0.004);
      if (holds([start, stop], row)) this.present(row, reel);
      if (row >= stop - 1 && element.currentTime >= mediaTime - 0.2) done.abort();
      else request = element.requestVideoFrameCallback(onFrame);
    };
    let request = element.requestVideoFrameCallback(onFrame);
    element.play().catch(() => element.dispatchEvent(new Event("error")));
    const ending = await nextEvent(element, ["ended", "error"], AbortSignal.any([signal, done.signal]));
    element.cancelVideoFrameCallback(request);
    element.pause();
    if (ending === "error") return this.row;
    if (!signal.aborted) this.row = stop - 1;
    return stop;
  }

  /** Shows a run's previews at the video's own pace. */
  async flip([start, stop], signal) {
    const { film } = this;
    const origin = performance.now() / 1000 - film.clock[start];
    while (!signal.aborted) {
      const seconds = performance.now() / 1000 - origin;
      const row = clamp(film.rowAt(seconds), start, stop - 1);
      if (row !== this.row || this.waiting) this.present(row, null);
      if (seconds >= film.clock[stop]) return;
      await new Promise(requestAnimationFrame);
    }
  }
}

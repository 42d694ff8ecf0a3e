// Video elements. Footage turns a run into a *reel*: { element, offset, crop, release }, a video element in which
// a row starts at `film.clock[row] + offset`. If it cannot, it rejects with an error that says why.

import { make } from "../../shared/dom.js";

/** Resolves with the first of some events, or with null when `signal` aborts. */
export function nextEvent(element, names, signal) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const finish = (name) => {
      listening.abort();
      resolve(name);
    };
    if (signal?.aborted) return finish(null);
    for (const name of names) element.addEventListener(name, () => finish(name), listening);
    signal?.addEventListener("abort", () => finish(null), listening);
  });
}

/** A video element that holds the first frame at `url`, or null. Its `origin` is that frame's time: not always 0. */
export async function loadVideo(url) {
  const element = Object.assign(make("video"), { muted: true, playsInline: true, preload: "auto", src: url });
  const first = new Promise((resolve) => element.requestVideoFrameCallback((_, frame) => resolve(frame.mediaTime)));
  if ((await nextEvent(element, ["loadeddata", "error"])) === "error" || !element.videoWidth) {
    unloadVideo(element);
    return null;
  }
  const overdue = new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 2000, 0)));
  return Object.assign(element, { origin: await Promise.race([first, overdue]) });
}

/** Frees an element's decoder, and its bytes if they were in memory. */
export function unloadVideo(element) {
  URL.revokeObjectURL(element.src);
  element.removeAttribute("src");
  element.load();
}

/** Seeks to the middle of a frame, where rounding cannot give its neighbour. Resolves to whether it got there. */
export async function seek(film, { element, offset }, row, signal) {
  const time = (film.clock[row] + film.clock[row + 1]) / 2 + offset;
  element.currentTime = time;
  do {
    if ((await nextEvent(element, ["seeked", "error"], signal)) !== "seeked") return false;
  } while (element.seeking);
  return Math.abs(element.currentTime - time) <= film.span([row, row + 1]);
}

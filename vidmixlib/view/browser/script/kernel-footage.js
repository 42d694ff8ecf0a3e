// Footage for the notebook.

import { make } from "../../shared/dom.js";
import { loadVideo, unloadVideo } from "./reels.js";

/** Short clips that the kernel converts from any codec, each fetched while the one before plays. */
export class KernelFootage {
  longestReel = 3;
  static PATIENCE = 20000; // milliseconds

  constructor({ film, signal }, model) {
    Object.assign(this, { film, model, waiting: new Map() });
    this.kind = make("video").canPlayType('video/mp4; codecs="avc1.64001f"') ? "mp4" : "webm";
    const receive = (message, buffers) => this.waiting.get(message.id)?.({ ...message, clip: buffers?.[0] });
    model.on("msg:custom", receive);
    signal.addEventListener("abort", () => model.off("msg:custom", receive));
  }

  async reel(rows) {
    const id = Math.random().toString(36).slice(2);
    const { clip, error } = await new Promise((resolve) => {
      this.waiting.set(id, resolve);
      setTimeout(resolve, KernelFootage.PATIENCE, { error: "The kernel is busy or gone, so it sent no video." });
      this.model.send({ id, rows, kind: this.kind });
    }).finally(() => this.waiting.delete(id));
    if (error) throw new Error(error);
    const url = URL.createObjectURL(new Blob([clip], { type: `video/${this.kind}` }));
    const element = await loadVideo(url);
    const release = () => {
      if (element) unloadVideo(element);
      URL.revokeObjectURL(url);
    };
    if (element) return { element, crop: null, offset: element.origin - this.film.clock[rows[0]], release };
    release();
    throw new Error("This browser cannot play the video that the kernel sent.");
  }
}

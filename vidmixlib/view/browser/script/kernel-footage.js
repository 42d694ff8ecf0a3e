// Footage for the notebook: short clips that the kernel converts from any codec.

import { make } from "../../shared/dom.js";
import { loadVideo, unloadVideo } from "./reels.js";

const PATIENCE = 20000; // milliseconds

export class KernelFootage {
  longestReel = 3; // seconds; each is fetched while the one before plays

  constructor(browser, kernel) {
    Object.assign(this, { browser, film: browser.film, kernel });
    this.kind = make("video").canPlayType('video/mp4; codecs="avc1.64001f"') ? "mp4" : "webm";
  }

  /** Only for the frame that is being corrected: pointing never calls the kernel. */
  async peek(row) {
    const { editBar } = this.browser;
    const reel = editBar.isOpen && editBar.here === row && (await this.reel([row, row + 1]).catch(() => null));
    if (!reel) return null;
    this.peeked?.release();
    return (this.peeked = reel);
  }

  async reel(rows) {
    const { buffers } = await new Promise((resolve, reject) => {
      setTimeout(reject, PATIENCE, new Error("The kernel is busy or gone, so it sent no video."));
      this.kernel.ask({ rows, kind: this.kind }).then(resolve, reject);
    });
    const element = await loadVideo(URL.createObjectURL(new Blob(buffers, { type: `video/${this.kind}` })));
    if (!element) throw new Error("This browser cannot play the video that the kernel sent.");
    const offset = element.origin - this.film.clock[rows[0]];
    return { element, crop: null, offset, release: () => unloadVideo(element) };
  }
}

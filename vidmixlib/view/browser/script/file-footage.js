// Footage for the page.

import { loadVideo, seek, unloadVideo } from "./reels.js";

/** The source files themselves, looked for near the page or picked by the reader. */
export class FileFootage {
  longestReel = Infinity;
  muted = true;

  constructor({ film, notice }) {
    Object.assign(this, { film, notice, elements: new Map() });
  }

  setMuted(muted) {
    this.muted = muted;
    for (const loading of this.elements.values()) loading.then((element) => element && (element.muted = muted));
  }

  async find(video) {
    const needed = this.film.time[video.rows[1] - 1];
    for (const url of video.urls) {
      const element = await loadVideo(url);
      if (element?.duration > needed * 0.98 - 1) return Object.assign(element, { muted: this.muted });
    }
    return null;
  }

  async reel([start]) {
    const { film, elements } = this;
    const video = film.videoAt(start);
    const loading = elements.get(video) ?? this.find(video);
    elements.delete(video);
    elements.set(video, loading);
    if (elements.size > 8) {
      const [oldest] = elements.keys(); // browsers allow a page only so many decoders
      elements.get(oldest).then((element) => element && unloadVideo(element));
      elements.delete(oldest);
    }
    const element = await loading;
    if (!element || element.error) throw this.missing(video);
    return { element, crop: video.crop, offset: element.origin + film.time[start] - film.clock[start], release() {} };
  }

  missing(video) {
    const { name, urls } = video;
    if (!urls.length) return new Error(`Cannot play ${name}: it was not read from a video file.`);
    const where = video.picked ? "the file chosen is another video" : "it is not beside this page";
    const elsewhere = urls.length > 1 && !video.picked ? ` or at ${unescapeUrl(urls[0])}` : "";
    const error = new Error(`Cannot play ${name}: ${where}${elsewhere}, or this browser lacks its codec.`);
    const locate = (file) => {
      Object.assign(video, { picked: true, urls: [URL.createObjectURL(file)] });
      this.elements.delete(video);
      this.peek(video.rows[0], () => false);
    };
    return Object.assign(error, { locate });
  }

  /** A reel that stands at a row, if that is still `wanted()` once the file is open. */
  async peek(row, wanted) {
    const reel = await this.notice.report(this.reel([row]));
    return reel && wanted() && (await seek(this.film, reel, row)) === "seeked" ? reel : null;
  }
}

const unescapeUrl = (url) => new URLSearchParams(`path=${url}`).get("path");

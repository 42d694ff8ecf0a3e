// Footage for the page: a video's source, found near the page or picked by the reader, or else its playable copy.

import { make } from "../../shared/dom.js";
import { fingerprint, resembles } from "./identity.js";
import { follow, linkTo, SERVED } from "./links.js";
import { loadVideo, seek, unloadVideo } from "./reels.js";

const MOST_OPEN = 8; // browsers allow a page only so many decoders
const HEVC = 'video/mp4; codecs="hvc1.1.6.L93.B0"';

const readable = (url) => new URLSearchParams(`path=${url}`).get("path");

/** `video.source` and `video.copy` are described in footage.py. */
export class FileFootage {
  longestReel = Infinity;
  muted = true;
  opened = new Map(); // for each video, a promise of { element, crop, start }; least recently used first
  picked = new Map();

  constructor({ film, notices }) {
    Object.assign(this, { film, notices });
  }

  setMuted(muted) {
    this.muted = muted;
    for (const opening of this.opened.values()) opening.then(({ element }) => (element.muted = muted), () => {});
  }

  /** A video that could not be opened is looked for again, unless this is only a peek. */
  async reel([row], peeking = false) {
    const { film, opened } = this;
    const video = film.videoAt(row);
    const earlier = opened.get(video);
    const opening = !earlier ? this.open(video) : peeking ? earlier : earlier.catch(() => this.open(video));
    opened.delete(video);
    opened.set(video, opening);
    if (opened.size > MOST_OPEN) this.close(opened.keys().next().value);
    const { element, crop, start } = await opening;
    if (element.error) {
      this.close(video);
      throw new Error(`Cannot play ${video.name}: this browser failed to decode it.`);
    }
    element.muted = this.muted;
    return { element, crop, offset: element.origin + film.time[row] - start - film.clock[row], release() {} };
  }

  /** A reel that stands at a row, if that is still `wanted()` once the file is open. Never starts a download. */
  async peek(row, wanted) {
    const video = this.film.videoAt(row);
    if (SERVED && !this.opened.has(video) && !this.picked.has(video)) return null;
    const reel = await this.notices.report(video, this.reel([row], true));
    return reel && wanted() && (await seek(this.film, reel, row)) ? reel : null;
  }

  close(video) {
    this.opened.get(video)?.then(({ element }) => unloadVideo(element), () => {});
    this.opened.delete(video);
  }

  async open(video) {
    const { source, copy } = video;
    const faults = [];
    const sharper = source.codec === "hevc" && make("video").canPlayType(HEVC); // than the copy, and playable here
    const openCopy = async () => {
      const link = copy && (await follow(copy));
      const element = link && (await loadVideo(link.url));
      return element && { element, crop: null, start: this.film.time[video.rows[0]] };
    };
    const openSource = async () => {
      if (this.picked.has(video)) return this.check(video, linkTo(this.picked.get(video)), "the file chosen", faults);
      for (const url of source.foreign && !sharper ? [] : source.urls) {
        const found = await this.check(video, await follow(url), readable(url), faults);
        if (found) return found;
      }
    };
    const found = sharper ? (await openSource()) || (await openCopy()) : (await openCopy()) || (await openSource());
    if (found) return found;
    const locate = (file) => {
      this.picked.set(video, file);
      this.close(video);
      this.peek(video.rows[0], () => false);
    };
    const error = new Error(`Cannot play ${video.name}: ${faults[0] ?? whyAbsent(video)}.`);
    throw Object.assign(error, { locate: source.isFile && locate });
  }

  /** Opens a link if it leads to the video's source. If it leads to something else, adds what to `faults`. */
  async check({ source, crop, rows }, link, label, faults) {
    if (!link) return null;
    const exact = link.file && source.fingerprint;
    const isOther = exact && (await fingerprint(link.file)) !== source.fingerprint;
    const element = isOther ? null : await loadVideo(link.url);
    if (element && (exact || resembles(element, source, this.film.time[rows[1] - 1]))) {
      const scale = source.size ? element.videoHeight / source.size[1] : 1;
      return { element, crop: crop?.map((number) => number * scale), start: 0 };
    }
    if (isOther || element) faults.push(`${label} is another video`);
    else if (link.file) faults.push(lacksFormat(source));
    if (element) unloadVideo(element);
    URL.revokeObjectURL(link.url);
    return null;
  }
}

const lacksFormat = ({ format }) => `this browser cannot play its format${format ? `, ${format}` : ""}`;

function whyAbsent({ source, copy }) {
  if (copy) return `${lacksFormat(source)}, and its playable copy is not at ${readable(copy)}`;
  if (source.fault) return source.fault;
  if (source.foreign) return `${lacksFormat(source)}, and no playable copy was made`;
  const elsewhere = source.urls.length > 1 ? ` or at ${readable(source.urls[0])}` : "";
  if (SERVED) return `the server has no such file beside this page${elsewhere}`;
  return `it is not beside this page${elsewhere}${source.format ? "" : ", or this browser cannot play its format"}`;
}

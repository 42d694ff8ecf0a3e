// The screen on which frames are shown.

import { button, make, onResize, relabel, setText } from "../../shared/dom.js";
import { clamp } from "../../shared/numbers.js";
import { clockText } from "./text.js";

/** The screen and its controls. While something plays, the frame pointed at shows in a corner. */
export class Monitor {
  constructor(browser) {
    const { player, footage } = browser;
    Object.assign(this, { browser, film: browser.film, size: null, stillRow: null });
    this.still = make("canvas", "vm-still");
    this.moving = make("canvas", "vm-moving");
    const busy = make("span", "vm-busy", {}, "Loading…");
    this.screen = make("div", "vm-screen", { onclick: () => browser.toggle() }, this.moving, this.still, busy);
    this.playButton = button("play", "Play (Space)", () => browser.toggle());
    this.playButton.classList.add("vm-primary");
    this.back = button("back", "Previous clip (,)", () => player.skip(-1));
    this.forward = button("forward", "Next clip (.)", () => player.skip(1));
    const sound = button("mute", "Turn sound on", () => {
      footage.setMuted(!footage.muted);
      relabel(sound, ...(footage.muted ? ["mute", "Turn sound on"] : ["sound", "Turn sound off"]));
    });
    sound.hidden = !footage.setMuted;
    const enlarge = button("expand", "Full screen", () => this.screen.requestFullscreen());
    enlarge.hidden = !document.fullscreenEnabled;
    [this.time, this.place] = [make("b"), make("span")];
    const readout = make("span", "vm-readout", {}, this.time, this.place);
    const controls = make("div", "vm-controls", {}, this.back, this.playButton, this.forward, readout, sound, enlarge);
    this.element = make("div", "vm-monitor", {}, this.screen, controls);
    const [width, height] = this.film.videos[0].size;
    this.screen.style.aspectRatio = clamp(width / height, 1.1, 2);
    browser.signal.addEventListener("abort", () => clearTimeout(this.rest));
    onResize(this.screen, browser.signal, (size) => {
      Object.assign(this, { size, stillRow: null });
      browser.refresh();
    });
  }

  /** Called by the player: a frame of real footage if there is a `reel`, and else a preview. */
  present(row, reel) {
    const { pictures } = this.browser;
    if (!reel) return pictures.frame(this.moving, this.size, row);
    return pictures.footage(this.moving, this.size, reel.element, reel.crop);
  }

  mark(pointedRow, restingRow) {
    const { film, browser } = this;
    const { player } = browser;
    const stillRow = pointedRow ?? (player.row === null ? restingRow : null);
    this.screen.dataset.show = stillRow === null ? "moving" : player.playing && player.row !== null ? "both" : "still";
    this.screen.ariaBusy = player.waiting;
    if (stillRow !== null && stillRow !== this.stillRow && this.size?.[0]) this.showStill(stillRow);
    relabel(this.playButton, ...(player.playing ? ["pause", "Pause (Space)"] : ["play", "Play (Space)"]));
    this.back.disabled = this.forward.disabled = player.queue.length < 2;

    const row = (player.playing ? player.row : null) ?? stillRow ?? player.row;
    const [video, cluster] = [film.videoAt(row), film.clusterAt(browser.level, row)];
    const where = film.videos.length > 1 ? video.name : `frame ${video.firstFrame + row - video.rows[0]}`;
    setText(this.time, `${clockText(film.time[row], 1)} · ${cluster ? browser.names.of(cluster) : "No scene"}`);
    setText(this.place, where);
  }

  /** The preview at once and, where the file is to hand, the frame itself when the pointer rests. */
  showStill(row) {
    const { pictures, footage, player } = this.browser;
    pictures.frame(this.still, this.size, (this.stillRow = row));
    clearTimeout(this.rest);
    this.rest = setTimeout(async () => {
      const wanted = () => row === this.stillRow && !player.playing;
      const reel = await footage.peek?.(row, wanted);
      if (reel && wanted()) pictures.footage(this.still, this.size, reel.element, reel.crop);
    }, 150);
  }
}

// All the videos end to end: a band of scenes, with the marked frames above it.

import { make, onKeys, onResize, textButton } from "../../shared/dom.js";
import { clamp } from "../../shared/numbers.js";
import { surface } from "./canvas.js";
import { clockText } from "./text.js";

const GREEN = "#12b76a";
const GREY = "rgb(128 136 148 / 0.2)";
const LANE = 12; // the height of the marks, which lie above the band of scenes
const BAND_TOP = 16;
const BAND = 32;
const SNAP = 4; // pixels within which a click means a cut
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

export class Timeline {
  constructor(browser) {
    const { film } = browser;
    Object.assign(this, { browser, film, width: 0, from: 0, to: film.seconds, drag: null });
    this.canvas = make("canvas");
    this.band = make("canvas");
    this.needle = make("div", "vm-needle");
    this.axis = make("div", "vm-axis", { "aria-hidden": true });
    this.whole = textButton("Show all", () => this.zoom(0, 0), "vm-button vm-whole");
    this.track = make("div", "vm-track", {
      role: "slider",
      tabindex: 0,
      "aria-label": "Timeline",
      "aria-valuemin": 0,
      "aria-valuemax": film.rows - 1,
      "aria-valuenow": 0,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => (this.drag = null),
      onpointerleave: () => browser.point(null),
      onblur: () => browser.point(null),
    }, this.canvas, this.needle);
    this.track.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.element = make("div", "vm-timeline", {}, browser.editBar.element, this.track, this.axis, this.whole);
    onResize(this.track, browser.signal, ([width]) => {
      this.width = width;
      this.redraw();
      browser.refresh();
    });

    const here = () => browser.row ?? 0;
    const step = (sign) => (event) => {
      const stride = Math.round(((this.to - this.from) / 100) * film.videoAt(here()).fps);
      this.goTo(here() + sign * (event.shiftKey ? 1 : Math.max(1, stride)));
    };
    const zoom = (factor) => () => this.zoom(factor, film.clock[here()]);
    onKeys(this.track, {
      ArrowLeft: step(-1),
      ArrowRight: step(1),
      Home: () => this.goTo(0),
      End: () => this.goTo(film.rows),
      Enter: () => browser.editBar.takes(here()) || browser.toggle(),
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(0.5),
      0: zoom(0),
    });
  }

  place = (row) => ((this.film.clock[row] - this.from) / (this.to - this.from)) * this.width;
  secondsAt = (x) => this.from + (x / this.width) * (this.to - this.from);
  under = (event) => this.secondsAt(event.clientX - this.track.getBoundingClientRect().left);

  goTo(wanted) {
    const row = clamp(wanted, 0, this.film.rows - 1);
    const seconds = this.film.clock[row];
    if (seconds < this.from || seconds > this.to) this.window(seconds - (this.to - this.from) / 2, this.to - this.from);
    this.browser.aim(this.browser.marksAtTime(row));
    this.revealSoon(row);
  }

  /** Scrolls to a row's panorama if the pointer rests there. */
  revealSoon(row) {
    const { browser, film } = this;
    clearTimeout(this.rest);
    const reveal = () => browser.pointed?.row === row && browser.gallery.reveal(film.clusterAt(browser.level, row));
    this.rest = setTimeout(reveal, 120);
  }

  press(event) {
    if (event.button) return;
    this.track.setPointerCapture(event.pointerId);
    this.drag = { x: event.clientX, row: this.film.rowAt(this.under(event)) };
  }

  move(event) {
    const { drag, film } = this;
    const row = film.rowAt(this.under(event));
    if (drag && (drag.runs || Math.abs(event.clientX - drag.x) > 4)) {
      drag.runs = film.split(Math.min(row, drag.row), Math.max(row, drag.row) + 1);
    }
    this.browser.point(this.browser.marksAtTime(row, drag?.runs));
    this.revealSoon(row);
  }

  release() {
    const { drag, browser } = this;
    this.drag = null;
    if (drag?.runs) browser.select({ ...browser.marksOver(drag.runs), isDragged: true });
    else if (drag && !browser.editBar.isOpen) browser.playFrom(drag.row);
    else if (drag && !browser.editBar.takes(drag.row)) {
      const distance = (row) => Math.abs(this.place(row) - this.place(drag.row));
      const [cut] = [...browser.edits.replay.begins].filter((row) => distance(row) < SNAP).sort((a, b) => distance(a) - distance(b));
      browser.editBar.goTo(cut ?? drag.row);
    }
  }

  wheel(event) {
    const span = this.to - this.from;
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : event.shiftKey && event.deltaY;
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), this.under(event));
    else if (sideways) this.window(this.from + (sideways / this.width) * span, span);
    else return; // the page scrolls as usual
    event.preventDefault();
    this.move(event);
  }

  /** Magnifies about a moment. A factor of 0 shows everything. */
  zoom(factor, seconds) {
    const span = Math.min(Math.max((this.to - this.from) / factor, 1), this.film.seconds);
    this.window(seconds - ((seconds - this.from) * span) / (this.to - this.from), span);
  }

  window(from, span) {
    this.from = clamp(from, 0, this.film.seconds - span);
    this.to = this.from + span;
    this.redraw();
    this.browser.refresh();
  }

  /** Draws what changes only with the level or the zoom: the band of scenes, and the axis. */
  redraw() {
    const { film, browser, width } = this;
    if (!width) return;
    const context = surface(this.band, width, BAND);
    const columns = this.band.width;
    const pixel = width / columns;
    const at = (column) => film.clusterAt(browser.level, film.rowAt(this.secondsAt((column + 0.5) * pixel)));
    for (let start = 0, stop = 1; start < columns; start = stop++) {
      const cluster = at(start);
      while (stop < columns && at(stop) === cluster) stop++;
      if (cluster) this.block(context, cluster, start * pixel, stop * pixel, 0);
    }
    this.whole.hidden = this.to - this.from >= film.seconds;
    this.axis.replaceChildren(...this.ticks());
    this.drawn = null;
  }

  /** One stretch of a cluster, with its tag where there is room: colour is never the only cue. */
  block(context, cluster, left, right, top) {
    const colour = this.browser.colours.get(cluster);
    const width = right - left > 5 ? right - left - 1 : right - left;
    context.fillStyle = colour ?? GREY;
    context.beginPath();
    context.roundRect(left, top, width, BAND, width > 8 ? 3 : 0);
    context.fill();
    const text = colour && width > 12 && this.browser.names.tag(cluster);
    if (!text || width < 7 * text.length + 6) return;
    const [red, green, blue] = colour.match(/\w\w/g).map((hex) => parseInt(hex, 16));
    context.fillStyle = 0.3 * red + 0.6 * green + 0.1 * blue > 140 ? "#1b1f24" : "#fff";
    Object.assign(context, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    context.fillText(text, left + width / 2, top + BAND / 2 + 0.5);
  }

  /** Each video's own clock, and its name where there are several. */
  ticks() {
    const { film, width } = this;
    const perSecond = width / (this.to - this.from);
    const step = TICK_SECONDS.find((seconds) => seconds * perSecond > 70) ?? 86400;
    const labels = [];
    const add = (x, text, room) => {
      labels.push(make("span", "", { title: text }, text));
      labels.at(-1).style.cssText = `left: ${x}px; max-width: ${room}px`;
    };
    for (const { rows, name } of film.videos) {
      const [left, right] = [Math.max(this.place(rows[0]), 0), Math.min(this.place(rows[1]), width)];
      if (right - left < 3) continue;
      const named = film.videos.length > 1 ? Math.min(right - left, 7 * name.length + 12) : 0;
      if (named) add(left, name, named - 2);
      const offset = film.clock[rows[0]] - film.time[rows[0]];
      for (let tick = Math.ceil((this.secondsAt(left + named) - offset) / step - 1e-6); ; tick++) {
        const x = (tick * step + offset - this.from) * perSecond;
        if (x > right - 44) break;
        add(x, clockText(Math.max(0, tick * step), step < 1 ? 1 : 0), 64);
      }
    }
    return labels;
  }

  /** Marks some runs in green, brings a cluster forward and puts the needle on a row. */
  mark(row, { runs, cluster }) {
    const { film, width } = this;
    if (!width) return;
    const x = row === null ? -1 : this.place(row);
    this.needle.hidden = x < 0 || x > width;
    this.needle.style.translate = `${x}px`;
    if (row !== null) Object.assign(this.track, { ariaValueNow: row, ariaValueText: clockText(film.time[row], 1) });
    if (this.drawn?.runs === runs && this.drawn.cluster === cluster) return;
    this.drawn = { runs, cluster };

    const context = surface(this.canvas, width, BAND_TOP + BAND);
    context.fillStyle = GREY;
    context.fillRect(0, LANE / 2 - 1, width, 2);
    context.globalAlpha = cluster ? 0.45 : 1;
    context.drawImage(this.band, 0, BAND_TOP, width, BAND);
    context.globalAlpha = 1;
    for (const [left, right] of this.spans(cluster?.runs ?? [])) this.block(context, cluster, left, right, BAND_TOP);
    context.fillStyle = GREEN;
    context.beginPath();
    for (const [left, right] of this.spans(runs)) context.roundRect(left, 0, right - left, LANE, 2);
    context.fill();
    if (this.browser.editBar.isOpen) this.drawCuts(context);
  }

  drawCuts(context) {
    const columns = new Set([...this.browser.edits.replay.begins].map((row) => Math.round(this.place(row))));
    const visible = [...columns].filter((x) => x > 0 && x < this.width);
    const pins = new Path2D(visible.map((x) => `M${x - 4} ${BAND_TOP}h8l-3.5 7v${BAND}h-1v${-BAND}z`).join(""));
    Object.assign(context, { fillStyle: "#1b1f24", strokeStyle: "#fff" });
    context.stroke(pins);
    context.fill(pins);
  }

  /** Where runs lie across the track: at least two pixels wide, and merged where they touch. */
  spans(runs) {
    const spans = [];
    for (const [start, stop] of runs) {
      const [left, right] = [Math.max(this.place(start), 0), Math.min(this.place(stop), this.width)];
      if (right <= left) continue;
      const span = [Math.min(left, this.width - 2), Math.max(right, left + 2)];
      if (span[0] <= spans.at(-1)?.[1]) spans.at(-1)[1] = span[1];
      else spans.push(span);
    }
    return spans;
  }
}

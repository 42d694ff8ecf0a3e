// The summary, and the geometry of frames on panoramas.
//
// A *row* is a frame's place among the frames of all the videos. A *run* is [first row, row after the last]
// within one video. A *view* is a first-pass cluster. A *cluster* is a scene, a *part* of one or a *group* of
// them, at one level of the hierarchy. Its picture is made of *patches*, each cut from one stored panorama.
// A *share* is all that a scene holds of one that the model *found*. Until they are corrected, the two are the same.

import { clamp, floorIndex, sum } from "../../shared/numbers.js";
import { sideBySide } from "./layout.js";
import { countText } from "./text.js";

const JOIN_SECONDS = 0.4; // marked runs that a shake of the camera parted by less than this play as one
const AS_SHARP = 2; // steps of sharpness; see summary/moments.py

export const holds = ([start, stop], row) => row !== null && row >= start && row < stop;

/** A function that numbers keys from 0, in the order in which it first meets them. */
function numbering() {
  const numbers = new Map();
  return (key) => numbers.get(key) ?? numbers.set(key, numbers.size).size - 1;
}

export class Film {
  constructor(header, buffers) {
    Object.assign(this, header);
    const typed = (Type, name) => new Type(buffers[name].slice().buffer);
    for (const name of ["time", "x", "y", "zoom", "angle"]) this[name] = typed(Float32Array, name);
    const found = { view: typed(Int32Array, "view"), hierarchy: typed(Int32Array, "hierarchy") };
    Object.assign(this, found, { found, rows: found.view.length, views: found.hierarchy.length / this.levels });
    this.previewRows = typed(Int32Array, "preview_rows");
    this.sharpness = typed(Uint8Array, "sharpness");
    this.foundShots = typed(Int32Array, "shot_rows");
    this.foundLabels = this.labels = found.view.map((view) => (view < 0 ? -1 : this.label(this.defaultLevel, view)));
    this.foundSizes = this.panoramas.map(() => 0);
    for (const label of this.foundLabels) if (label >= 0) this.foundSizes[label]++;
    this.firstRows = this.videos.map((video) => video.rows[0]);
    this.title = this.videos.length === 1 ? this.videos[0].name : countText(this.videos.length, "video");

    this.clock = new Float64Array(this.rows + 1); // when each row starts, with the videos end to end
    this.cos = new Float32Array(this.rows); // these two are multiplied by the zoom
    this.sin = new Float32Array(this.rows);
    for (const video of this.videos) this.index(video);
    this.seconds = this.clock[this.rows];
    this.findRuns();
  }

  index({ rows: [first, last], fps }) {
    const { time, clock, zoom, angle, cos, sin } = this;
    const offset = clock[first] - time[first];
    for (let row = first; row < last; row++) {
      clock[row + 1] = offset + (row + 1 < last ? time[row + 1] : time[row] + 1 / fps);
      cos[row] = zoom[row] * Math.cos((angle[row] * Math.PI) / 180);
      sin[row] = zoom[row] * Math.sin((angle[row] * Math.PI) / 180);
    }
  }

  findRuns() {
    const { view } = this;
    Object.assign(this, { byLevel: [], viewRuns: [] });
    for (const { rows: [first, last] } of this.videos) {
      for (let stop = first + 1, start = first; stop <= last; stop++) {
        if (stop < last && view[stop] === view[start]) continue;
        if (view[start] >= 0) this.viewRuns.push([start, stop]);
        start = stop;
      }
    }
  }

  /** Remakes the hierarchy for each row's corrected scene, as `corrected` does in Python. Returns whether it changed. */
  arrange(labels) {
    const same = (others) => labels.every((label, row) => label === others[row]);
    if (same(this.labels)) return false;
    const { found, levels, defaultLevel } = this;
    const count = found.hierarchy.length / levels;
    Object.assign(this, found, { labels, views: count });
    if (!same(this.foundLabels)) {
      const [viewOf, firsts, leaders] = [numbering(), [], []]; // the first row of each view, and of each scene
      this.view = found.view.map((view, row) => (view < 0 ? -1 : viewOf(labels[row] * count + view)));
      this.view.forEach((view, row) => {
        if (view >= 0) [firsts[view], leaders[labels[row]]] = [firsts[view] ?? row, leaders[labels[row]] ?? row];
      });
      const level = (_, at) => {
        const [labelOf, old] = [numbering(), (row) => found.hierarchy[at * count + found.view[row]]];
        if (at > defaultLevel) return firsts.map((row) => labelOf(old(leaders[labels[row]])));
        return firsts.map((row) => labelOf(labels[row] * count + (at < defaultLevel ? old(row) : 0)));
      };
      Object.assign(this, { hierarchy: Int32Array.from(Array.from({ length: levels }, level).flat()), views: firsts.length });
    }
    this.findRuns();
    return true;
  }

  videoAt = (row) => this.videos[floorIndex(this.firstRows, row)];
  rowAt = (seconds) => floorIndex(this.clock, seconds, 0, this.rows);
  span = ([start, stop]) => this.clock[stop] - this.clock[start];
  total = (runs) => sum(runs.map(this.span));
  label = (level, view) => this.hierarchy[level * this.views + view];
  ancestor = (cluster, level) => this.clusters(level)[this.label(level, cluster.views[0])];
  clusterAt = (level, row) => (this.view[row] < 0 ? null : this.clusters(level)[this.label(level, this.view[row])]);

  clusters(level) {
    if (this.byLevel[level]) return this.byLevel[level];
    const clusters = (this.byLevel[level] = []);
    for (let view = 0; view < this.views; view++) {
      const index = this.label(level, view);
      (clusters[index] ??= { level, index, views: [], runs: [] }).views.push(view);
    }
    for (const run of this.viewRuns) clusters[this.label(level, this.view[run[0]])].runs.push(run);
    for (const cluster of clusters) {
      cluster.key = `${cluster.views[0]}:${cluster.views.length}`;
      cluster.patches = sideBySide([...Map.groupBy(cluster.runs, ([row]) => this.shareAt(row)).values()].map(this.patchOf));
      cluster.runs = this.joined(cluster.runs, 0);
      cluster.seconds = this.total(cluster.runs);
      cluster.width = Math.max(...cluster.patches.map((patch) => patch.x + patch.width));
      cluster.height = Math.max(...cluster.patches.map((patch) => patch.y + patch.height));
    }
    return clusters;
  }

  shareAt = (row) => this.labels[row] * this.panoramas.length + this.foundLabels[row];

  /** The patch that some runs of one share cover. Its `portion` is of the frames of the panorama's own scene. */
  patchOf = (viewRuns) => {
    const { x, y, cos, sin, zoom } = this;
    const runs = this.joined(viewRuns, 0);
    const [scene, share] = [this.foundLabels[runs[0][0]], this.shareAt(runs[0][0])];
    const portion = sum(runs.map(([start, stop]) => stop - start)) / this.foundSizes[scene];
    const whole = this.panoramas[scene];
    let [left, top, right, bottom] = portion < 1 ? [...whole, 0, 0] : [0, 0, ...whole];
    for (const [start, stop] of portion < 1 ? runs : []) {
      const [width, height] = this.videoAt(start).size;
      for (let row = start; row < stop; row++) {
        const across = (Math.abs(cos[row]) * width + Math.abs(sin[row]) * height) / (2 * zoom[row] ** 2);
        const down = (Math.abs(sin[row]) * width + Math.abs(cos[row]) * height) / (2 * zoom[row] ** 2);
        left = clamp(x[row] - across, 0, left);
        top = clamp(y[row] - down, 0, top);
        right = clamp(x[row] + across, right, whole[0]);
        bottom = clamp(y[row] + down, bottom, whole[1]);
      }
    }
    return { scene, share, runs, portion, left, top, width: Math.max(right - left, 1), height: Math.max(bottom - top, 1) };
  };

  /** The clusters at `level` that hold any of a cluster's views. */
  relatives(cluster, level) {
    const indices = new Set(cluster.views.map((view) => this.label(level, view)));
    return [...indices].sort((a, b) => a - b).map((index) => this.clusters(level)[index]);
  }

  /** The nearest finer level at which a cluster falls apart, or -1. */
  splitLevel({ level, views }) {
    while (level >= 0 && views.every((view) => this.label(level, view) === this.label(level, views[0]))) level--;
    return level;
  }

  isPart = (cluster) => this.ancestor(cluster, this.defaultLevel).views.length > cluster.views.length;
  isGroup = (cluster) => this.ancestor(cluster, this.defaultLevel).views.length < cluster.views.length;

  /** Runs with those that follow on within `gap` seconds made one. */
  joined(runs, gap = JOIN_SECONDS) {
    const joined = [];
    for (const [start, stop] of runs) {
      const last = joined.at(-1);
      const follows = last && start >= last[1] && this.span([last[1], start]) <= gap;
      if (follows && this.videoAt(start) === this.videoAt(last[0])) last[1] = stop;
      else joined.push([start, stop]);
    }
    return joined;
  }

  /** Any range of rows as runs, cut where one video ends and the next begins. */
  split(start, stop) {
    const runs = this.videos.map(({ rows }) => [Math.max(start, rows[0]), Math.min(stop, rows[1])]);
    return runs.filter((run) => run[0] < run[1]);
  }

  /** The middle row of the longest of some runs. */
  middle(runs) {
    const [start, stop] = runs.reduce((longest, each) => (each[1] - each[0] > longest[1] - longest[0] ? each : longest));
    return (start + stop) >> 1;
  }

  /** A sharp excerpt from one of some runs, as `sharp_moment` in Python. */
  sharpMoment(runs, seconds) {
    const windows = [];
    for (const [start, stop] of runs.toSorted((a, b) => b[1] - b[0] - (a[1] - a[0]))) {
      const wanted = Math.max(Math.floor((seconds * (stop - start)) / Math.max(this.span([start, stop]), 1e-6) + 0.501), 1);
      if (wanted > stop - start && windows.length) continue;
      const [count, totals, measured] = [Math.min(wanted, stop - start), [0], [0]];
      for (let row = start; row < stop; row++) {
        totals.push(totals.at(-1) + (this.sharpness[row] ?? 0));
        measured.push(measured.at(-1) + (this.sharpness[row] > 0));
      }
      const places = Array.from({ length: stop - start - count + 1 }, (_, place) => place);
      const offCentre = (place) => Math.abs(place - (places.length >> 1));
      for (const at of places.toSorted((a, b) => offCentre(a) - offCentre(b))) {
        const mean = (totals[at + count] - totals[at]) / Math.max(measured[at + count] - measured[at], 1);
        windows.push({ run: [start + at, start + at + count], mean });
      }
    }
    const best = windows.reduce((most, { mean }) => Math.max(most, mean), 0);
    return windows.find(({ mean }) => mean >= best - AS_SHARP).run;
  }

  /** The frames that show a point of a cluster's panorama, and the one to preview: the best centred on it. */
  showing(cluster, pointX, pointY) {
    const within = (value, start, extent) => value >= start && value <= start + extent;
    const patch = cluster.patches.find(({ x, y, width, height }) => within(pointX, x, width) && within(pointY, y, height));
    const found = { runs: [], row: null };
    if (!patch) return found;
    const { x, y, cos, sin, previewRows } = this;
    const [spotX, spotY] = [pointX - patch.x + patch.left, pointY - patch.y + patch.top];
    let least = Infinity;
    for (const [start, stop] of patch.runs) {
      const [width, height] = this.videoAt(start).size;
      let [run, preview] = [null, floorIndex(previewRows, start)];
      for (let row = start; row < stop; row++) {
        const dx = spotX - x[row];
        const dy = spotY - y[row];
        const across = (2 * (dx * cos[row] + dy * sin[row])) / width;
        const down = (2 * (dy * cos[row] - dx * sin[row])) / height;
        if (Math.abs(across) > 1 || Math.abs(down) > 1) {
          run = null;
          continue;
        }
        if (run) run[1]++;
        else found.runs.push((run = [row, row + 1]));
        while (preview < previewRows.length && previewRows[preview] < row) preview++;
        const cost = across * across + down * down + (previewRows[preview] === row ? 0 : 2); // stored ones first
        if (cost < least) [least, found.row] = [cost, row];
      }
    }
    return found;
  }

  /** Takes a frame's points, from its centre, to those of its stored panorama. */
  pose(row) {
    const { x, y, angle, zoom } = this;
    return new DOMMatrix().translateSelf(x[row], y[row]).rotateSelf(angle[row]).scaleSelf(1 / zoom[row]);
  }

  /** Takes a frame's points to those of the panorama of a cluster that holds it. */
  poseOn(cluster, row) {
    const patch = cluster.patches.find(({ share }) => share === this.shareAt(row));
    return new DOMMatrix().translateSelf(patch.x - patch.left, patch.y - patch.top).multiplySelf(this.pose(row));
  }

  /** A frame's rectangle about its centre: x, y, width and height. */
  frameRect(row) {
    const [width, height] = this.videoAt(row).size;
    return [-width / 2, -height / 2, width, height];
  }

  /** The index of the stored preview nearest in time that is of the same visit, or -1. */
  previewNear(row) {
    const scene = this.clusterAt(this.defaultLevel, row);
    const visit = scene?.runs.find((run) => row < run[1]) ?? [row, row + 1];
    const before = floorIndex(this.previewRows, row);
    const near = [before, before + 1].filter((at) => holds(visit, this.previewRows[at]));
    near.sort((a, b) => Math.abs(this.previewRows[a] - row) - Math.abs(this.previewRows[b] - row));
    return near[0] ?? -1;
  }
}

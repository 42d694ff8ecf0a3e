// What is open, pointed at and selected. It owns the panels, and tells them what to show.

import { keepKeys, make, onKeys } from "../../shared/dom.js";
import { clamp } from "../../shared/numbers.js";
import { EditBar } from "./edit-bar.js";
import { Edits } from "./edits.js";
import { Film, holds } from "./film.js";
import { Gallery } from "./gallery.js";
import { Moments } from "./moments.js";
import { Monitor } from "./monitor.js";
import { Names } from "./names.js";
import { Notices } from "./notices.js";
import { Pictures } from "./pictures.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";

const NOTHING = Object.freeze({ cluster: null, spot: null, runs: [], row: null });

/**
 * *Marks* are { cluster, spot, runs, row }: what is pointed at or selected, its frames and the one to preview.
 *
 * The `host` is the page or the notebook. It supplies `footage(browser)`, and `keep(edit)`, which resolves once the
 * edit is safe; and it gives the saved edits to `edits.update`. It may add `tools` for the toolbar, and listen with
 * `onSelect(state)`, `onMove(place)` and `onEdits()`.
 */
export class Browser {
  constructor(root, header, buffers, host) {
    const film = new Film(header, buffers);
    const life = new AbortController();
    Object.assign(this, { root, film, host, signal: life.signal, close: () => life.abort() });
    Object.assign(this, { level: film.defaultLevel, path: [], pointed: null, selection: NOTHING, row: null });
    this.pictures = new Pictures(film, buffers);
    this.names = new Names(film);
    this.edits = new Edits(this);
    this.editBar = new EditBar(this);
    this.notices = new Notices(root);
    for (const line of film.problems.toReversed()) this.notices.show(line, `Not read: ${line}`);
    this.footage = host.footage(this);
    this.player = new Player(this);
    this.toolbar = new Toolbar(this);
    this.gallery = new Gallery(this);
    this.timeline = new Timeline(this);
    this.moments = new Moments(this);
    this.monitor = new Monitor(this);
    root.append(make("div", "vm-layout", {},
      this.toolbar.element,
      this.gallery.element,
      make("div", "vm-side", {}, this.monitor.element, this.notices.element, this.moments.element),
      this.timeline.element,
    ));
    root.classList.add("vm-browser");
    Object.assign(root, { tabIndex: -1, browser: this });
    this.listen();
    this.signal.addEventListener("abort", () => clearTimeout(this.delay));
    this.show();
  }

  listen() {
    const { root, gallery, editBar } = this;
    keepKeys(root);
    // A button that kept the focus after a click would take the next Space for itself.
    root.addEventListener("click", ({ detail, target }) => {
      if (detail && target.closest("button") && !gallery.element.contains(document.activeElement)) {
        root.focus({ preventScroll: true });
      }
    });
    const enterGallery = ({ target }) => !target.matches("input, .vm-track") && gallery.rove(gallery.stop, true);
    onKeys(root, {
      ArrowLeft: enterGallery,
      ArrowRight: enterGallery,
      ArrowUp: enterGallery,
      ArrowDown: enterGallery,
      " ": (event) => !event.target.matches("button") && this.toggle(),
      Backspace: () => this.climb(this.path.length - 1),
      Escape: () => {
        if (editBar.merging) editBar.startMerge();
        else if (this.toolbar.help.hidden) this.select(NOTHING);
        else this.toolbar.toggleHelp();
      },
      "[": () => this.setLevel(this.level + 1),
      "]": () => this.setLevel(this.level - 1),
      ",": () => this.player.skip(-1),
      ".": () => this.player.skip(1),
      s: () => this.skim(),
      S: () => this.skim(),
      e: () => editBar.toggle(),
      m: editBar.key(() => editBar.startMerge()),
      o: editBar.key(() => editBar.moveOut()),
      c: editBar.key(() => editBar.cut()),
      u: editBar.key(() => this.edits.undo()),
      "?": () => this.toolbar.toggleHelp(),
    });
  }

  // ---- what is open

  /** Fills the gallery with the clusters of this level, or with those inside the cluster that is open. */
  show() {
    const { film, level, path } = this;
    this.shown = path.length ? film.relatives(path.at(-1), level) : film.clusters(level);
    this.colours = new Map(this.shown.map((cluster, place) => [cluster, film.colours[place % film.colours.length]]));
    this.pointed = null;
    this.poster = this.shown.length ? this.marksOf(this.shown[0]).row : 0;
    this.gallery.show(this.shown);
    this.timeline.redraw();
    this.toolbar.update();
    this.refresh();
  }

  go(level, path, selection) {
    const hadFocus = this.toolbar.crumbs.matches(":focus-within");
    Object.assign(this, { level, path, selection });
    this.show();
    this.select(selection);
    if (hadFocus) this.gallery.rove(this.gallery.stop, true);
    this.host.onMove?.({ level, path: path.map((cluster) => [cluster.level, cluster.index]) });
  }

  /** Returns to a place that `onMove` reported. */
  revisit({ level, path }) {
    const left = this.path[path.length];
    const clusters = path.map(([at, index]) => this.film.clusters(at)[index]);
    if (clusters.includes(undefined)) return this.go(level, [], NOTHING); // a correction has done away with it
    this.go(level, clusters, left?.level === level ? this.marksOf(left) : NOTHING);
  }

  /** The marked frames stay marked, at whatever level they are looked at. */
  setLevel(wanted) {
    const level = clamp(wanted, 0, this.film.levels - 1);
    if (level !== this.level || this.path.length) this.go(level, [], this.marksOver(this.selection.runs, level));
  }

  open(cluster) {
    const level = this.film.splitLevel(cluster);
    if (level >= 0) this.go(level, [...this.path, cluster], NOTHING);
  }

  climb(depth) {
    const left = this.path[depth];
    if (left) this.go(left.level, this.path.slice(0, depth), this.marksOf(left));
  }

  // ---- what is pointed at and selected

  marksAt = (cluster, spot) => ({ cluster, spot, ...this.film.showing(cluster, ...spot) });
  marksOf = (cluster) => ({ cluster, spot: null, runs: cluster.runs, row: this.keyRow(cluster.runs) });

  /** Marks for one moment, which leave `runs` marked. */
  marksAtTime(row, runs = this.selection.runs) {
    const cluster = this.film.clusterAt(this.level, row);
    return { cluster: this.colours.has(cluster) ? cluster : null, spot: null, runs, row, isMoment: true };
  }

  /** Marks for any frames. They have a cluster if they all lie in one. */
  marksOver(runs, level = this.level) {
    if (!runs.length) return NOTHING;
    const cluster = this.film.clusterAt(level, runs[0][0]);
    const within = ([start, stop]) => cluster.runs.some((run) => run[0] <= start && stop <= run[1]);
    return { cluster: cluster && runs.every(within) ? cluster : null, spot: null, runs, row: this.keyRow(runs) };
  }

  keyRow(runs) {
    const middle = this.film.middle(runs);
    const stored = this.film.previewRows[this.film.previewNear(middle)];
    return runs.some((run) => holds(run, stored)) ? stored : middle;
  }

  point(marks) {
    this.pointed = marks;
    this.refresh();
  }

  /** Points with the keys, which makes these the marks that Space will play. */
  aim(marks) {
    this.point((this.aimed = marks));
  }

  select(marks) {
    Object.assign(this, { selection: marks, pointed: null });
    this.hush();
    this.host.onSelect?.(this.state);
  }

  /** The selection as Python sees it. */
  get state() {
    const { cluster, runs } = this.selection;
    return { level: this.level, scene: runs.length && cluster ? cluster.index : null, frames: this.film.joined(runs, 0) };
  }

  /** Selects some marks and plays them, after long enough to tell a click from a double-click. */
  choose(marks, delay = 0) {
    if (this.editBar.takes(marks.row ?? marks.cluster?.runs[0][0] ?? null)) return;
    if (!marks.runs.length) return this.point(marks);
    this.select(marks);
    this.gallery.rove(this.gallery.cards.get(marks.cluster), false);
    if (this.editBar.isOpen) return; // the frame that was chosen must stay
    this.delay = setTimeout(() => this.player.play(this.film.joined(this.selection.runs)), delay);
  }

  /** Takes a selection made elsewhere, and leaves the open cluster only if it lies outside. */
  adopt(level, scene, frames) {
    const { film } = this;
    const runs = frames.flatMap(([start, stop]) => film.split(start, stop));
    if (JSON.stringify({ level, scene, frames: runs }) === JSON.stringify(this.state)) return;
    const cluster = film.clusters(level)[scene] ?? null;
    this.selection = { cluster, spot: null, runs, row: runs.length ? this.keyRow(runs) : null };
    if (level !== this.level || (cluster && !this.colours.has(cluster))) {
      Object.assign(this, { level, path: [] });
      this.show();
    }
    this.gallery.reveal(cluster);
    this.hush();
  }

  // ---- editing

  /** Refuses all further edits, because the host can no longer keep them. */
  freeze(reason) {
    this.frozen = `${reason} Until then, nothing here can be edited.`;
    this.mayEdit();
  }

  mayEdit() {
    this.notices.clear("frozen"); // in case it was dismissed
    if (this.frozen) this.notices.show("frozen", this.frozen);
    return !this.frozen;
  }

  rename(cluster, name) {
    const kind = this.film.isPart(cluster) ? "name part" : this.film.isGroup(cluster) ? "name group" : "name";
    this.edits.make(kind, [cluster.runs], name);
  }

  /** Shows what the edits have come to. If the film has been `rearranged`, every cluster is a new one. */
  showEdits(rearranged) {
    const { film, edits, notices, selection } = this;
    this.names = new Names(film, edits.replay.names());
    const notes = edits.replay.notes(this.names.byKey);
    if (notes.length) notices.show("notes", notes.map((line) => `${line}.`).join("\n"));
    else notices.clear("notes");
    if (rearranged) {
      this.editBar.merging = null;
      Object.assign(this, { level: this.path[0]?.level ?? this.level, path: [] });
      this.selection = { ...this.marksOver(selection.runs), row: selection.row };
      this.show();
    } else {
      this.gallery.showNames();
      this.toolbar.update();
      this.timeline.redraw();
      this.refresh();
    }
    this.host.onEdits?.();
  }

  // ---- playing

  /** Stops what plays, or is about to. */
  hush() {
    clearTimeout(this.delay);
    this.player.stop();
  }

  /** Pauses; or plays what the keys have just pointed at, what was paused, the selection, `otherwise` or everything. */
  toggle(otherwise) {
    const { player, film, selection, pointed } = this;
    clearTimeout(this.delay);
    if (player.playing) player.pause();
    else if (pointed && pointed === this.aimed) pointed.isMoment ? this.playFrom(pointed.row) : this.choose(pointed);
    else if (player.queue.length) player.resume();
    else if (selection.runs.length) player.play(film.joined(selection.runs));
    else if (otherwise) this.choose(otherwise);
    else player.play(this.path.at(-1)?.runs ?? film.split(0, film.rows));
  }

  /** Plays on through the marked frames if the row is one of them, and else through everything. */
  playFrom(row) {
    const marked = this.film.joined(this.selection.runs);
    this.pointed = null;
    this.player.play(marked.some((run) => holds(run, row)) ? marked : this.film.split(0, this.film.rows), row);
  }

  skim() {
    const { film } = this;
    const cuts = [...this.edits.replay.begins].sort((a, b) => a - b);
    const shots = ([start, stop]) =>
      [start, ...cuts.filter((row) => start < row && row < stop)].map((row, at, rows) => [row, rows[at + 1] ?? stop]);
    const runs = this.shown.map((cluster) => film.sharpMoment(cluster.runs.flatMap(shots), film.skimSeconds));
    runs.sort((a, b) => a[0] - b[0]);
    this.select(this.marksOver(runs));
    this.player.play(runs);
  }

  /** Keeps the playing frame's panorama in view, unless the reader is busy with the gallery. */
  follow(row) {
    const cluster = this.film.clusterAt(this.level, row);
    if (cluster !== this.followed && !this.gallery.element.matches(":hover")) this.gallery.reveal(cluster);
    this.followed = cluster;
    this.refresh();
  }

  refresh() {
    const { pointed, selection, player } = this;
    const marks = pointed ?? selection;
    const row = (this.row = pointed ? pointed.row : (player.row ?? selection.row));
    this.gallery.mark(row, marks, selection.cluster);
    this.timeline.mark(row, marks);
    this.editBar.mark();
    this.moments.mark(row, marks.runs === selection.runs ? selection : marks);
    this.monitor.mark(pointed?.row ?? null, selection.row ?? this.poster);
  }
}

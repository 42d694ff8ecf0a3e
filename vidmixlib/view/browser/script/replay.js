// What edits do to each frame's scene, to the cuts and to names. A page has no Python, so this is the twin of
// summary/editing/replay.py, which gives the reasons.

import { sum } from "../../shared/numbers.js";
import { clockText } from "./text.js";

const SUBSTANTIAL = 1 / 4;

/** How many times each value occurs, in rising order of value. */
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => a[0] - b[0]);
}

/** A name replaces those given to the same footage of a cluster. A *given* is { edit, rows, fate }. */
function withName(earlier = [], given, inside) {
  const named = new Set(earlier.length ? given.rows : []);
  const stays = (old) => {
    const own = old.rows.filter(inside);
    return old.edit.kind !== given.edit.kind || 2 * own.filter((row) => named.has(row)).length < own.length;
  };
  return [...earlier.filter(stays), given];
}

export function fullName(names) {
  const ofScene = names.filter(({ edit }) => edit.kind === "name");
  return [...new Set((ofScene.length ? ofScene : names).map(({ edit }) => edit.name))].filter(Boolean).join(" / ");
}

export class Replay {
  idle = [];
  sceneNames = new Map();
  otherNames = [];

  constructor(film, anchors, edits) {
    Object.assign(this, { film, anchors, labels: film.foundLabels.slice(), sizes: [...film.foundSizes] });
    this.begins = new Set(film.foundShots);
    for (const edit of edits) if (!edit.undone) this.apply(edit);
  }

  apply(edit) {
    const subjects = edit.subjects.map((footage) => this.rows(footage)).filter((rows) => rows.length);
    if (edit.kind.endsWith("cut")) this.cut(edit);
    else if (subjects.length < (edit.kind === "merge" ? 2 : 1)) this.idle.push(edit);
    else if (edit.kind === "merge") this.merge(subjects.flatMap((rows) => this.heirs(rows)));
    else if (edit.kind === "move out") this.moveOut(edit.subjects[0]);
    else if (edit.kind === "name") this.name(edit, subjects[0]);
    else this.otherNames.push([edit, subjects[0]]);
  }

  /** The names on each cluster by its key, once the film has been arranged by these labels. */
  names() {
    const { film } = this;
    const scenes = new Map(film.clusters(film.defaultLevel).map((scene) => [this.labels[scene.runs[0][0]], scene]));
    const names = new Map([...this.sceneNames].map(([label, given]) => [scenes.get(label).key, given]));
    for (const [edit, rows] of this.otherNames) {
      const [finest, stop] = edit.kind === "name group" ? [film.defaultLevel, film.levels] : [0, film.defaultLevel + 1];
      const videos = this.videos(edit);
      let [likeness, best] = [0, null];
      for (let level = finest; level < stop; level++) {
        const [[index, shared]] = tally(rows.map((row) => film.label(level, film.view[row]))).sort((a, b) => b[1] - a[1]);
        const cluster = film.clusters(level)[index];
        const size = sum(cluster.runs.map(([start, end]) => (videos.has(film.videoAt(start)) ? end - start : 0)));
        const overlap = shared / (rows.length + size - shared);
        if (overlap > likeness) [likeness, best] = [overlap, cluster];
      }
      const given = { edit, rows, fate: likeness < 1 - SUBSTANTIAL ? "has changed" : "" };
      names.set(best.key, withName(names.get(best.key), given, (row) => film.clusterAt(best.level, row) === best));
    }
    return names;
  }

  /** One line for each edit that no longer means quite what it did. */
  notes(names) {
    const described = ({ kind, name, subjects: [[[, video, start]]] }) =>
      `The ${kind.startsWith("name") ? `name "${name}"` : `correction "${kind}"`} (${video} at ${clockText(start)}) is kept`;
    const lines = [...names.values()].flatMap((own) => own.filter(({ edit }) => edit.name).flatMap(({ edit, fate }) => {
      const hidden = edit.kind !== "name" && own[0].edit.kind === "name";
      if (hidden) return `${described(edit)} but not shown: its footage is now a scene with a name`;
      const outcome = fate === "has split" ? "each piece bears the name" : `it is "${fullName(own)}"`;
      return fate ? `${described(edit)}: what it named ${fate}, and ${outcome}` : [];
    }));
    const latest = new Map(this.idle.map((edit) => [JSON.stringify(edit.subjects), edit])).values();
    for (const edit of latest) lines.push(`${described(edit)}, but its footage is not in this summary`);
    return [...new Set(lines)];
  }

  rows(footage, changes) {
    const rows = [];
    for (const [start, stop] of this.anchors.runs(footage, changes).sort((a, b) => a[0] - b[0])) {
      for (let row = Math.max(start, (rows.at(-1) ?? -1) + 1); row < stop; row++) if (this.labels[row] >= 0) rows.push(row);
    }
    return rows;
  }

  heirs(rows) {
    const counts = tally(rows.map((row) => this.labels[row]));
    const much = Math.min(Math.max(...counts.map(([, shared]) => shared)), SUBSTANTIAL * rows.length);
    return counts.filter(([label, shared]) => shared >= much || 2 * shared > this.sizes[label]).map(([label]) => label);
  }

  videos = (edit) => new Set(edit.subjects[0].map(this.anchors.video).filter(Boolean));

  rowsWith(label, [start, stop] = [0, this.film.rows]) {
    const rows = [];
    for (let row = start; row < stop; row++) if (this.labels[row] === label) rows.push(row);
    return rows;
  }

  name(edit, rows) {
    const heirs = this.heirs(rows);
    for (const label of heirs) {
      const inside = (row) => this.labels[row] === label;
      const size = sum([...this.videos(edit)].map((video) => this.rowsWith(label, video.rows).length));
      const fate = rows.filter(inside).length < (1 - SUBSTANTIAL) * size ? "has merged with another" : "";
      const given = { edit, rows, fate: heirs.length > 1 ? "has split" : fate };
      this.sceneNames.set(label, withName(this.sceneNames.get(label), given, inside));
    }
  }

  merge(labels) {
    const [first, ...others] = tally(labels).map(([label]) => label);
    for (const label of others) this.relabel(this.rowsWith(label), first);
    if (others.length) for (const given of this.sceneNames.get(first) ?? []) given.fate = "";
  }

  moveOut(footage) {
    const { labels, sizes } = this;
    this.relabel(this.rows(footage, (row) => labels[row] !== labels[row - 1]), sizes.push(0) - 1);
  }

  relabel(rows, label) {
    const { labels, sizes, sceneNames } = this;
    for (const [loser, lost] of tally(rows.map((row) => labels[row]))) {
      sizes[loser] -= lost;
      if (sizes[loser] || !sceneNames.has(loser)) continue;
      sceneNames.set(label, [...(sceneNames.get(label) ?? []), ...sceneNames.get(loser)]);
      sceneNames.delete(loser);
    }
    sizes[label] += rows.length;
    for (const row of rows) labels[row] = label;
  }

  cut(edit) {
    const [adding, [moment]] = [edit.kind === "add cut", edit.subjects[0]];
    const [row] = this.anchors.runs([moment], adding ? null : (other) => this.begins.has(other))[0] ?? [];
    const [first, last] = this.anchors.video(moment)?.rows ?? [];
    if (row > first && row < last) this.begins[adding ? "add" : "delete"](row);
    else this.idle.push(edit);
  }
}

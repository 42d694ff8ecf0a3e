// From runs to footage, which means the same in every summary, and back. The twin of summary/editing/anchors.py.
//
// A *stretch* is [fingerprint, the video's name, start, end], in seconds. *Footage* is a list of them.

import { floorIndex } from "../../shared/numbers.js";

const DRIFT = 0.25; // seconds by which two runs may disagree about where a shot or a visit begins

export class Anchors {
  constructor(film) {
    const by = (field) => new Map(film.videos.map((video) => [video[field], video]));
    Object.assign(this, { film, named: by("name"), known: by("fingerprint") });
  }

  /** An empty run gives the moment at which it starts. */
  stretch = (run) => {
    const { fingerprint, name } = this.film.videoAt(run[0]);
    const start = this.film.time[run[0]];
    return [fingerprint, name, ...[start, start + this.film.span(run)].map((seconds) => Number(seconds.toFixed(6)))];
  };

  /** Of two copies of one file, the one with the stretch's name. */
  video = ([fingerprint, name]) => {
    const named = this.named.get(name);
    return !fingerprint || named?.fingerprint === fingerprint ? named : this.known.get(fingerprint);
  };

  /** The runs of those stretches whose video is here. An end moves to a row nearby at which `changes(row)`. */
  runs(footage, changes) {
    const { clock, time } = this.film;
    return footage.filter(this.video).map((stretch) => {
      const [first, last] = this.video(stretch).rows;
      return stretch.slice(2).map((seconds) => {
        const moment = seconds - time[first] + clock[first];
        const before = floorIndex(clock, moment, first, last);
        const row = moment - clock[before] <= clock[before + 1] - moment ? before : before + 1;
        if (!changes) return row;
        const distance = (other) => Math.abs(clock[other] - clock[row]);
        const near = [];
        const from = floorIndex(clock, clock[row] - DRIFT, first, last);
        for (let other = from; other <= last && clock[other] <= clock[row] + DRIFT; other++) {
          if (distance(other) <= DRIFT && (other === first || other === last || changes(other))) near.push(other);
        }
        return near.sort((a, b) => distance(a) - distance(b) - 1e-4 * Math.sign(b - a))[0] ?? row;
      });
    });
  }
}

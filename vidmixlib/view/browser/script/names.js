// What clusters are called: the names that people gave them, and the numbers that stand in for those.

import { fullName } from "./replay.js";

export class Names {
  /** `byKey` holds what `Replay.names` gives. */
  constructor(film, byKey = new Map()) {
    const coarser = Array.from({ length: film.levels - film.defaultLevel - 1 }, (_, up) => film.clusters(film.defaultLevel + up + 1));
    const groups = new Set(coarser.flat().filter(film.isGroup).map(({ key }) => key)); // finest first
    Object.assign(this, { film, byKey, groupNumbers: new Map([...groups].map((key, number) => [key, number])) });
  }

  givens = ({ key }) => this.byKey.get(key) ?? [];
  given = (cluster) => fullName(this.givens(cluster));

  /** As `Scene.name` in Python: a part follows the name of what it is part of. */
  of(cluster) {
    if (this.given(cluster)) return this.given(cluster);
    if (this.groupNumbers.has(cluster.key)) return `Group ${this.groupNumbers.get(cluster.key)}`;
    if (!this.film.isPart(cluster)) return `Scene ${this.tag(cluster)}`;
    const { whole, number } = this.lineage(cluster);
    return `${this.of(whole)}${this.film.isPart(whole) && !this.given(whole) ? "." : ", part "}${number}`;
  }

  /** A short label that no other cluster has: 4 for a scene, 4.2 for a part of it, G0 for a group. */
  tag(cluster) {
    const { film, groupNumbers } = this;
    if (groupNumbers.has(cluster.key)) return `G${groupNumbers.get(cluster.key)}`;
    if (!film.isPart(cluster)) return String(film.ancestor(cluster, film.defaultLevel).index);
    const { whole, number } = this.lineage(cluster);
    return `${this.tag(whole)}.${number}`;
  }

  /** The smallest cluster that holds more than a part, and the part's number within it. */
  lineage(part) {
    const { film } = this;
    const whole = film.ancestor(part, part.level + 1);
    if (whole.key === part.key) return this.lineage(whole);
    whole.children ??= film.relatives(whole, part.level);
    return { whole, number: whole.children.indexOf(part) + 1 };
  }
}

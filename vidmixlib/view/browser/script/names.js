// What clusters are called: the names that people gave them, and the numbers that stand in for those.

export class Names {
  saved = {}; // by the cluster's key
  unsaved = new Map(); // typed, but not yet kept by the host

  constructor(film) {
    const groups = Object.keys(film.layouts).filter((key) => film.layouts[key].length > 1); // finest first
    Object.assign(this, { film, groupNumbers: new Map(groups.map((key, number) => [key, number])) });
  }

  given = ({ key }) => this.unsaved.get(key) ?? this.saved[key];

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

// Names given in the page, as the reader's web browser keeps them.

export class NameStorage {
  constructor({ id, names }) {
    Object.assign(this, { key: `vidmixlib:names:1:${id}`, builtIn: names });
  }

  /** Names by the cluster's key. */
  read() {
    try {
      return JSON.parse(localStorage.getItem(this.key)) ?? this.builtIn;
    } catch {
      return this.builtIn; // storage is switched off
    }
  }

  write(key, name) {
    const names = { ...this.read(), [key]: name };
    if (!name) delete names[key];
    try {
      localStorage.setItem(this.key, JSON.stringify(names));
    } catch {
      throw new Error("This browser will not store it. Export the scenes to keep it.");
    }
  }
}

// Edits made in the page, as the reader's web browser keeps them until a page comes that has them built in.

import { isSaved } from "./edits.js";

const PREFIX = "vidmixlib:edit:1:"; // one item for each edit, so that two tabs cannot overwrite each other's

export class EditStorage {
  constructor({ id, videos, edits, formerPages }) {
    Object.assign(this, { id, formerPages, builtIn: new Map(edits.map((edit) => [edit.id, edit])) });
    this.pages = new Set([id, ...formerPages.flatMap((page) => Object.keys(page.ids))]);
    this.fingerprints = new Set(videos.map((video) => video.fingerprint).filter(Boolean));
  }

  /** Those of this footage, whichever page they were made in, oldest first. */
  read() {
    const items = [];
    for (const key of keys().filter((each) => each.startsWith(PREFIX))) {
      const { edit, page, time } = stored(key) ?? {};
      if (!edit) continue;
      const isHere = this.pages.has(page) || edit.subjects.flat().some(([known]) => this.fingerprints.has(known));
      if (isSaved(edit, this.builtIn.get(edit.id))) localStorage.removeItem(key);
      else if (isHere) items.push({ edit, time });
    }
    return [...this.formerPages.flatMap(formerNames), ...items.sort((a, b) => a.time - b.time).map(({ edit }) => edit)];
  }

  async write(edit) {
    this.time = Math.max(Date.now(), (this.time ?? 0) + 1);
    try {
      localStorage.setItem(PREFIX + edit.id, JSON.stringify({ edit, page: this.id, time: this.time }));
    } catch {
      throw new Error("This browser will not store it. Press Save before you close the page.");
    }
  }
}

function keys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return []; // storage is switched off
  }
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

/** The names that a page of 0.1.0 stored, as edits. summary/editing/version_1.py says what is known of that page. */
function formerNames({ ids, videos, runs, hierarchy, defaultLevel }) {
  return Object.entries(ids).flatMap(([id, builtIn]) => {
    const names = stored(`vidmixlib:names:1:${id}`) ?? builtIn;
    const changed = Object.keys({ ...builtIn, ...names }).filter((key) => names[key] !== builtIn[key]);
    return changed.flatMap((key) => {
      const [first, count] = key.split(":").map(Number);
      const sizes = hierarchy.map((labels) => labels.filter((label) => label === labels[first]).length);
      const labels = hierarchy[sizes.indexOf(count)];
      if (!labels) return [];
      const own = runs.filter((run) => labels[run[3]] === labels[first]);
      const footage = own.map(([video, start, end]) => [...videos[video], start, end]);
      const kind = count === sizes[defaultLevel] ? "name" : count < sizes[defaultLevel] ? "name part" : "name group";
      const name = String(names[key] ?? "");
      return { kind, subjects: [footage], name, id: `${Object.keys(ids)[0]} ${key} ${name}`, undone: false };
    });
  });
}

// The log of names and corrections. An *edit* is { kind, subjects, name, id, undone }, as in summary/editing/log.py.

import { Anchors } from "./anchors.js";
import { Replay } from "./replay.js";

/** The host's `edits` are the *saved* ones. Those made here stay *pending* until the saved ones agree. */
export class Edits {
  saved = [];
  pending = new Map(); // by id
  atRisk = new Set(); // ids of the pending ones that the host has not even taken

  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, anchors: new Anchors(browser.film), all: [] });
    this.replay = new Replay(this.film, this.anchors, []);
  }

  get standing() {
    return this.all.filter((edit) => !edit.undone);
  }

  /** The pending edits that would change what the saved ones say. */
  get unsaved() {
    const stands = new Set(this.saved.filter((edit) => !edit.undone).map((edit) => edit.id));
    return [...this.pending.values()].filter((edit) => edit.undone === stands.has(edit.id));
  }

  /** Takes the saved edits and some more pending ones, and shows what they all come to. */
  update(saved = this.saved, pending = []) {
    const all = new Map((this.saved = saved).map((edit) => [edit.id, edit]));
    for (const edit of pending) if (!this.pending.get(edit.id)?.undone) this.pending.set(edit.id, edit);
    for (const [id, edit] of this.pending) {
      if (isSaved(edit, all.get(id))) this.pending.delete(id);
      else all.set(id, edit);
    }
    this.all = [...all.values()];
    this.replay = new Replay(this.film, this.anchors, this.all);
    this.browser.showEdits(this.film.arrange(this.replay.labels));
  }

  /** `subjects` are lists of runs. */
  make(kind, subjects, name = "") {
    const id = [...crypto.getRandomValues(new Uint32Array(2))].map((number) => number.toString(16)).join("");
    return this.keep({ kind, subjects: subjects.map((runs) => runs.map(this.anchors.stretch)), name, id, undone: false });
  }

  undo() {
    const latest = this.standing.at(-1);
    if (latest && this.browser.mayEdit()) this.keep({ ...latest, undone: true });
  }

  /** The edit shows at once. The host is told first, since it may next hear of scenes by their new numbers. */
  async keep(edit) {
    const { browser, atRisk } = this;
    const keeping = browser.host.keep(edit);
    atRisk.add(edit.id);
    this.update(this.saved, [edit]);
    browser.host.onSelect?.(browser.state);
    try {
      await keeping;
    } catch ({ message }) {
      return browser.notices.show("unsaved", `An edit has not been saved. ${message}`);
    }
    atRisk.delete(edit.id);
    if (!atRisk.size) browser.notices.clear("unsaved");
    browser.gallery.showNames();
  }
}

export const isSaved = (edit, saved) => Boolean(saved) && (saved.undone || !edit.undone);

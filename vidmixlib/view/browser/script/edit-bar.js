// The controls for corrections.

import { button, make, setText, textButton } from "../../shared/dom.js";
import { holds } from "./film.js";
import { clockText } from "./text.js";

/** They act on the frame that is *here*: the one chosen on the timeline, or playing, or standing for the selection. */
export class EditBar {
  merging = null; // the scene that waits for another to be chosen

  constructor(browser) {
    Object.assign(this, { browser, film: browser.film });
    this.toggleButton = button("correct", "Correct scenes and cuts (E)", () => this.toggle(), "Correct");
    this.toggleButton.ariaPressed = false;
    this.mergeButton = textButton("", () => this.startMerge());
    this.moveButton = textButton("", () => this.moveOut());
    this.cutButton = textButton("", () => this.cut());
    this.undoButton = textButton("Undo", () => browser.edits.undo());
    this.hint = make("span", "vm-hint", { role: "status" });
    this.element = make("div", "vm-edit-bar", { role: "toolbar", "aria-label": "Corrections", hidden: "" },
      this.mergeButton,
      this.moveButton,
      make("span", "vm-steps", {},
        button("back", "Previous cut", () => this.stepToCut(-1)),
        button("earlier", "Previous frame", () => this.goTo(this.here - 1)),
        this.cutButton,
        button("later", "Next frame", () => this.goTo(this.here + 1)),
        button("forward", "Next cut", () => this.stepToCut(1)),
      ),
      this.undoButton,
      this.hint,
    );
  }

  get isOpen() {
    return !this.element.hidden;
  }

  get here() {
    const { pointed, aimed, player, selection } = this.browser;
    return pointed && pointed === aimed ? pointed.row : (player.row ?? selection.row);
  }

  get scene() {
    return this.here === null ? null : this.film.clusterAt(this.film.defaultLevel, this.here);
  }

  /** What Move would take out: the stretch dragged along the timeline, or else the visit that is here. */
  get leaving() {
    const { scene, here } = this;
    const { runs, isDragged } = this.browser.selection;
    const visit = scene?.runs.find((run) => holds(run, here));
    if (!visit) return null;
    const run = isDragged && holds(runs[0], here) ? [Math.max(runs[0][0], visit[0]), Math.min(runs[0][1], visit[1])] : visit;
    return String(run) !== String(visit) ? run : scene.runs.length > 1 ? visit : null;
  }

  /** Makes a key act only while the bar is open, so that a stray one changes nothing. */
  key = (action) => () => this.isOpen && void action();

  toggle() {
    this.toggleButton.ariaPressed = this.element.hidden;
    this.element.hidden = this.isOpen;
    this.merging = null;
    this.browser.timeline.redraw();
    this.browser.refresh();
  }

  goTo(row) {
    const { browser, film } = this;
    if (row >= 0 && row < film.rows) browser.select(browser.marksAtTime(row, []));
  }

  stepToCut(sign) {
    const beyond = [...this.browser.edits.replay.begins].filter((row) => sign * (row - this.here) > 0);
    this.goTo(beyond.sort((a, b) => sign * (a - b))[0]);
  }

  startMerge() {
    if (this.browser.mayEdit()) this.merging = this.merging ? null : this.scene;
    this.browser.refresh();
  }

  /** Finishes a merge with the scene that holds a row. Returns whether one was waiting. */
  takes(row) {
    const { merging, film } = this;
    if (!merging) return false;
    const other = row === null ? null : film.clusterAt(film.defaultLevel, row);
    if (other && other !== merging) this.correct("merge", [merging.runs, other.runs], row);
    return true;
  }

  moveOut() {
    if (this.leaving) this.correct("move out", [[this.leaving]], this.here);
  }

  cut() {
    const { here, film, browser } = this;
    if (here === null || film.firstRows.includes(here) || !browser.mayEdit()) return;
    browser.edits.make(browser.edits.replay.begins.has(here) ? "remove cut" : "add cut", [[[here, here]]]);
  }

  /** Corrects the scenes, and selects the one that then holds a row. */
  correct(kind, subjects, row) {
    const { browser, film } = this;
    if (!browser.mayEdit()) return;
    browser.edits.make(kind, subjects);
    browser.go(film.defaultLevel, [], { ...browser.marksOf(film.clusterAt(film.defaultLevel, row)), row });
  }

  mark() {
    if (!this.isOpen) return;
    const { browser, film, here, scene, leaving, merging } = this;
    const latest = browser.edits.standing.at(-1);
    const at = (row) => clockText(film.time[row], 2);
    const isVisit = !leaving || scene.runs.includes(leaving);
    setText(this.mergeButton, merging ? "Cancel the merge" : "Merge with…");
    setText(this.moveButton, isVisit ? "Move this visit out" : "Move this stretch out");
    setText(this.cutButton, browser.edits.replay.begins.has(here) ? "Remove this cut" : "Add a cut here");
    this.mergeButton.disabled = !merging && (!scene || film.clusters(film.defaultLevel).length < 2);
    this.moveButton.disabled = !leaving;
    this.moveButton.title = leaving ? `From ${at(leaving[0])}, to make a scene of its own (O)` : "";
    this.cutButton.disabled = here === null || film.firstRows.includes(here);
    this.undoButton.disabled = !latest;
    this.undoButton.title = latest ? `Undo: ${latest.kind} ${latest.name} (U)` : "";
    const place = here === null ? "Click a scene, or a moment on the timeline." : `${at(here)} in ${scene ? browser.names.of(scene) : "no scene"}`;
    setText(this.hint, merging ? `Now click the scene to merge with ${browser.names.of(merging)}.` : place);
  }
}

// The breadcrumb, the level slider and the buttons.

import { button, furnish, make, textButton } from "../../shared/dom.js";
import { countText, lengthText } from "./text.js";
import { exportVisits } from "./visits.js";

const KEYS = [
  ["← ↑ → ↓", "Move between panoramas, or along the timeline"],
  ["Shift + arrows", "Move the spot on a panorama; step one frame"],
  ["Space", "Play or pause the marked frames"],
  [", and .", "Previous and next clip"],
  ["Enter", "Open a scene into its parts"],
  ["Backspace", "Go back up"],
  ["[ and ]", "Fewer or more clusters"],
  ["S", "Skim"],
  ["F2", "Rename"],
  ["+ − 0", "Zoom the timeline; so does Ctrl + wheel"],
  ["Esc", "Stop, and clear the selection"],
];

export class Toolbar {
  constructor(browser) {
    const { film } = (this.browser = browser);
    const oninput = () => browser.setLevel(film.levels - 1 - this.slider.value);
    this.slider = make("input", "", { type: "range", min: 0, max: film.levels - 1, "aria-label": "Level", oninput });
    this.slider.disabled = film.levels < 2;
    this.tally = make("output");
    this.crumbs = make("nav", "vm-crumbs", { "aria-label": "Breadcrumb" });
    this.facts = make("span", "vm-facts", {}, `${lengthText(film.seconds)} · ${countText(film.rows, "frame")}`);
    const rows = KEYS.flatMap(([keys, effect]) => [make("dt", "", {}, keys), make("dd", "", {}, effect)]);
    this.help = make("dl", "vm-help", { hidden: "" }, ...rows);
    this.element = make("header", "vm-toolbar", {},
      make("div", "vm-heading", {}, this.crumbs, this.facts),
      make("label", "vm-level", { title: "Fewer or more clusters ([ and ])" }, "Level", this.slider, this.tally),
      make("div", "vm-actions", {},
        button("skim", "Skim a few seconds of every scene (S)", () => browser.skim(), "Skim"),
        button("save", "Export the scenes and their names as CSV", () => exportVisits(film, browser.level)),
        ...(browser.host.tools ?? []),
        button("help", "Keys (?)", () => this.toggleHelp()),
      ),
      this.help,
    );
  }

  toggleHelp() {
    this.help.hidden = !this.help.hidden;
  }

  update() {
    const { film, level, path, shown } = this.browser;
    const noun = level > film.defaultLevel ? "group" : level < film.defaultLevel ? "part" : "scene";
    this.slider.value = film.levels - 1 - level;
    this.tally.value = this.slider.ariaValueText = countText(shown.length, noun);
    this.facts.hidden = path.length > 0;
    const crumb = (name, depth) => depth === path.length
      ? make("span", "", { title: name, "aria-current": "location" }, name)
      : furnish(textButton(name, () => this.browser.climb(depth), ""), { title: name });
    this.crumbs.replaceChildren(...[film.title, ...path.map((cluster) => film.name(cluster))].map(crumb));
  }
}

// The breadcrumb, the level slider and the buttons.

import { button, furnish, make, textButton } from "../../shared/dom.js";
import { helpTable } from "./help.js";
import { countText, lengthText } from "./text.js";
import { exportVisits } from "./visits.js";

export class Toolbar {
  constructor(browser) {
    const { film } = (this.browser = browser);
    const oninput = () => browser.setLevel(film.levels - 1 - this.slider.value);
    this.slider = make("input", "", { type: "range", min: 0, max: film.levels - 1, "aria-label": "Level", oninput });
    this.slider.disabled = film.levels < 2;
    this.tally = make("output");
    this.crumbs = make("nav", "vm-crumbs", { "aria-label": "Breadcrumb" });
    this.facts = make("span", "vm-facts", {}, `${lengthText(film.seconds)} · ${countText(film.rows, "frame")}`);
    this.help = helpTable();
    this.element = make("header", "vm-toolbar", {},
      make("div", "vm-heading", {}, this.crumbs, this.facts),
      make("label", "vm-level", { title: "Fewer or more clusters ([ and ])" }, "Level", this.slider, this.tally),
      make("div", "vm-actions", {},
        button("skim", "Skim a few seconds of every scene (S)", () => browser.skim(), "Skim"),
        browser.editBar.toggleButton,
        button("save", "Export the scenes and their names as CSV", () => exportVisits(browser)),
        browser.notices.recall,
        ...(browser.host.tools ?? []),
        button("help", "Help (?)", () => this.toggleHelp()),
      ),
      this.help,
    );
  }

  toggleHelp() {
    this.help.hidden = !this.help.hidden;
  }

  update() {
    const { film, names, level, path, shown } = this.browser;
    const noun = level > film.defaultLevel ? "group" : level < film.defaultLevel ? "part" : "scene";
    this.slider.value = film.levels - 1 - level;
    this.tally.value = this.slider.ariaValueText = countText(shown.length, noun);
    this.facts.hidden = path.length > 0;
    const crumb = (name, depth) => depth === path.length
      ? make("span", "", { title: name, "aria-current": "location" }, name)
      : furnish(textButton(name, () => this.browser.climb(depth), ""), { title: name });
    this.crumbs.replaceChildren(...[film.title, ...path.map((cluster) => names.of(cluster))].map(crumb));
  }
}

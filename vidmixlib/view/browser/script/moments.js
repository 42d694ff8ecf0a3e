// The list of marked clips.

import { make, setText } from "../../shared/dom.js";
import { holds } from "./film.js";
import { clockText, countText, lengthText } from "./text.js";

const MOST_MOMENTS = 12;

/** The marked stretches as a list of thumbnails, or else how to mark some. */
export class Moments {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, runs: null, stretches: [] });
    this.heading = make("div", "vm-found", { role: "status" });
    this.more = make("p", "vm-more");
    this.items = Array.from({ length: MOST_MOMENTS }, (_, place) => {
      const onclick = () => browser.player.play(this.stretches, this.stretches[place][0]);
      const caption = make("span", "", {}, make("b"), make("span"));
      const file = make("small");
      file.hidden = this.film.videos.length < 2;
      return make("button", "vm-moment", { type: "button", onclick }, make("canvas"), caption, file);
    });
    this.list = make("div", "vm-list", {}, ...this.items, this.more);
    const hint = (action, effect) => make("li", "", {}, make("b", "", {}, action), effect);
    this.hints = make("ul", "vm-hints", {},
      hint("Point", " at a place in a panorama to see when it was filmed."),
      hint("Click", " to play those frames."),
      hint("Double-click", " to open a scene into its parts."),
      hint("Drag", " along the timeline to select frames."),
    );
    this.element = make("div", "vm-moments", {}, this.heading, this.list, this.hints);
  }

  mark(row, { runs, spot }) {
    if (runs !== this.runs) this.fill(runs, spot);
    this.items.forEach((item, place) => item.classList.toggle("vm-current", holds(this.stretches[place] ?? [], row)));
  }

  fill(runs, spot) {
    const { film } = this;
    const stretches = (this.stretches = film.joined((this.runs = runs)));
    this.hints.hidden = Boolean(runs.length || spot);
    this.heading.hidden = this.list.hidden = !this.hints.hidden;
    this.list.classList.toggle("vm-few", stretches.length <= 2);
    const found = `${lengthText(film.total(runs))} in ${countText(stretches.length, "clip")}`;
    setText(this.heading, runs.length ? `${spot ? "This spot" : "Marked"}: ${found}` : "No frame shows this spot");
    setText(this.more, stretches.length > MOST_MOMENTS ? `and ${stretches.length - MOST_MOMENTS} more` : "");
    this.items.forEach((item, place) => {
      const stretch = stretches[place];
      item.hidden = !stretch;
      if (!stretch) return;
      const [canvas, caption, file] = item.children;
      const middle = (stretch[0] + stretch[1]) >> 1;
      const row = film.previewRows[film.previewNear(middle)] ?? middle;
      if (item.row !== row) this.browser.pictures.frame(canvas, [176, 99], (item.row = row));
      item.title = film.videoAt(stretch[0]).name;
      setText(file, item.title);
      setText(caption.firstChild, clockText(film.time[stretch[0]]));
      setText(caption.lastChild, lengthText(film.span(stretch)));
    });
  }
}

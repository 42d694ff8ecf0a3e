// The panoramas of the clusters on show.

import { button, make, onKeys, onResize, svg } from "../../shared/dom.js";
import { clamp } from "../../shared/numbers.js";
import { fit } from "./canvas.js";
import { editName } from "./name-editor.js";
import { countText, lengthText } from "./text.js";
import { arrange, CAPTION, GAP } from "./tiling.js";

const DOUBLE_CLICK = 300; // milliseconds that a click waits, in case it is the first of two

/** A card is { cluster, place, left, top, width, height }. Of many, only those near the view have elements. */
export class Gallery {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, cards: new Map(), built: new Set(), size: null });
    this.sheet = make("div", "vm-sheet", { role: "listbox", "aria-label": "Scenes" });
    this.element = make("div", "vm-gallery", { tabindex: -1, onscroll: () => this.build() }, this.sheet);
    if (!this.film.views) this.element.prepend(make("p", "vm-empty", {}, "No scenes: every frame is blank."));
    this.outline = svg("g", {}, svg("rect", { class: "vm-halo" }), svg("rect", { class: "vm-outline" }));
    this.spot = svg("g", {}, svg("path", { class: "vm-spot-halo" }), svg("path", { class: "vm-spot" }));
    this.overlay = svg("svg", { class: "vm-overlay" }, this.outline, this.spot);
    browser.signal.addEventListener("abort", () => this.editing?.finish());
    onResize(this.element, browser.signal, (size) => {
      this.size = size;
      this.layOut();
    });
  }

  show(clusters) {
    const hadFocus = this.element.matches(":focus-within");
    this.editing?.finish();
    if (hadFocus) this.element.focus({ preventScroll: true });
    this.list = clusters.map((cluster, place) => ({ cluster, place }));
    this.cards = new Map(this.list.map((card) => [card.cluster, card]));
    this.stop = this.cards.get(this.browser.selection.cluster) ?? this.list[0];
    this.built.clear();
    this.sheet.replaceChildren();
    this.element.scrollTop = 0;
    this.layOut();
    this.reveal(this.stop?.cluster);
    this.rove(this.stop, hadFocus);
  }

  layOut() {
    if (!this.size?.[0]) return;
    const [width, room] = this.size;
    const narrowest = this.list.length > 8 ? 1 : 0.55; // a caption needs some width
    const aspects = this.list.map(({ cluster }) => clamp(cluster.width / cluster.height, narrowest, 5));
    let [place, top] = [0, 0];
    for (const { shapes, height } of arrange(aspects, width, room)) {
      let left = 0;
      for (const aspect of shapes) {
        const box = { left, top, width: aspect * height, height };
        for (const name in box) this.list[place][name] = Math.round(box[name]);
        [place, left] = [place + 1, left + box.width + GAP];
      }
      top += height + CAPTION + GAP;
    }
    this.sheet.style.height = `${Math.max(0, Math.floor(top - GAP - 1))}px`;
    this.element.classList.toggle("vm-scrolls", top - GAP - 1 > room);
    this.built.forEach((card) => this.paint(card));
    this.build();
  }

  /** Gives elements to the cards near the view, in their order, and takes them from the rest. */
  build() {
    if (!this.size?.[0]) return;
    const [from, to] = [this.element.scrollTop - 100, this.element.scrollTop + this.size[1] + 100];
    const near = (card) => this.list.length <= 30 || (card.top + card.height + CAPTION > from && card.top < to);
    const wanted = new Set(this.list.filter((card) => card === this.stop || card === this.editing?.card || near(card)));
    for (const card of this.built) {
      if (wanted.has(card)) continue;
      card.element.remove();
      card.element = card.canvas = card.picture = card.name = null;
    }
    let before = null;
    for (const card of wanted) {
      const following = before ? before.nextSibling : this.sheet.firstChild;
      if (!card.element) this.sheet.insertBefore(this.create(card), following);
      before = card.element;
    }
    this.built = wanted;
    this.showNames();
    this.browser.refresh();
  }

  create(card) {
    const { browser, film } = this;
    const { cluster } = card;
    Object.assign(card, { canvas: make("canvas"), name: make("span", "vm-name") });
    const under = (event) => {
      const bounds = card.picture.getBoundingClientRect();
      const { scale, x, y } = fit(cluster.width, cluster.height, bounds.width, bounds.height);
      const spot = [(event.clientX - bounds.left - x) / scale, (event.clientY - bounds.top - y) / scale];
      return browser.marksAt(cluster, spot);
    };
    const clicked = (event, marks) => (event.detail < 2 ? browser.choose(marks, DOUBLE_CLICK) : browser.hush());
    card.picture = make("div", "vm-picture", {
      onpointermove: (event) => browser.point(under(event)),
      // A finger cannot hover, so what it slid to stays marked when it lifts.
      onpointerup: ({ pointerType }) => {
        if (pointerType === "touch" && browser.pointed?.runs.length) browser.select(browser.pointed);
      },
      onpointerleave: () => browser.point(null),
      onclick: (event) => clicked(event, under(event)),
      ondblclick: () => browser.open(cluster),
    }, card.canvas);
    const title = make("span", "vm-label", {
      onpointerenter: () => browser.point(browser.marksOf(cluster)),
      onpointerleave: () => browser.point(null),
      onclick: (event) => clicked(event, browser.marksOf(cluster)),
      ondblclick: () => this.edit(card),
    }, make("span", "vm-chip"), card.name, make("span", "vm-length", {}, lengthText(cluster.seconds)));
    const tools = [button("rename", "Rename (F2)", () => this.edit(card))];
    if (cluster.views.length > 1 && film.splitLevel(cluster) >= 0) {
      tools.push(button("open", "Open into its parts (Enter)", () => browser.open(cluster)));
    }
    for (const tool of tools) tool.tabIndex = -1;
    const caption = make("div", "vm-caption", {}, title, make("span", "vm-tools", {}, ...tools));
    const visits = cluster.runs.map((run) => `M${film.clock[run[0]]} 0h${film.span(run)}v1h${-film.span(run)}z`);
    const shape = { class: "vm-strip", viewBox: `0 0 ${film.seconds} 1`, preserveAspectRatio: "none" };
    const strip = svg("svg", shape, svg("path", { d: visits.join("") }));
    card.element = make("div", "vm-card", {
      role: "option",
      tabindex: card === this.stop ? 0 : -1,
      "aria-selected": false,
      "aria-posinset": card.place + 1,
      "aria-setsize": this.list.length,
      "data-index": cluster.index,
      onfocus: ({ relatedTarget }) => {
        if (relatedTarget && card.element.matches(":focus-visible")) browser.aim(browser.marksOf(cluster));
      },
      onblur: () => card.picture?.matches(":hover") || browser.point(null),
    }, card.picture, strip, caption);
    card.element.style.setProperty("--scene", browser.colours.get(cluster));
    this.listen(card);
    this.paint(card);
    return card.element;
  }

  listen(card) {
    const { browser } = this;
    const { cluster } = card;
    const spotNow = () => [browser.pointed, browser.selection].find((marks) => marks?.cluster === cluster)?.spot;
    const arrow = (across, down) => (event) => {
      if (!event.shiftKey) return this.rove(this.neighbour(card, across, down), true);
      const [x, y] = spotNow() ?? [cluster.width / 2, cluster.height / 2];
      const step = spotNow() ? Math.max(cluster.width, cluster.height) / 25 : 0;
      const spot = [clamp(x + across * step, 0, cluster.width), clamp(y + down * step, 0, cluster.height)];
      browser.aim(browser.marksAt(cluster, spot));
    };
    onKeys(card.element, {
      ArrowLeft: arrow(-1, 0),
      ArrowRight: arrow(1, 0),
      ArrowUp: arrow(0, -1),
      ArrowDown: arrow(0, 1),
      Home: () => this.rove(this.list[0], true),
      End: () => this.rove(this.list.at(-1), true),
      Enter: () => browser.editBar.takes(cluster.runs[0][0]) || browser.open(cluster),
      F2: () => this.edit(card),
      " ": () => browser.toggle(browser.marksOf(cluster)),
    });
  }

  neighbour(card, across, down) {
    if (across) return this.list[card.place + across] ?? card;
    const drop = (other) => (other.top - card.top) * down;
    const aside = (other) => Math.abs(2 * (other.left - card.left) + other.width - card.width);
    const beyond = this.list.filter((other) => drop(other) > 0);
    return beyond.sort((a, b) => drop(a) - drop(b) || aside(a) - aside(b))[0] ?? card;
  }

  /** Makes a card the gallery's one stop for the Tab key. */
  rove(card, focus) {
    if (!card) return;
    if (focus) {
      this.reveal(card.cluster);
      this.element.focus({ preventScroll: true }); // the card that had the focus may be about to go
    }
    this.stop = card;
    this.build();
    for (const each of this.built) each.element.tabIndex = each === card ? 0 : -1;
    if (focus) card.element?.focus({ preventScroll: true });
  }

  /** Scrolls to a card, moving the gallery alone and never the page round it. */
  reveal(cluster) {
    const card = this.cards.get(cluster);
    if (!card?.height) return;
    const lowest = card.top + card.height + CAPTION - this.size[1];
    this.element.scrollTop = clamp(this.element.scrollTop, lowest, card.top);
  }

  edit(card) {
    const { browser } = this;
    if (!card?.element || !browser.mayEdit()) return;
    this.editing?.finish();
    const finish = editName(card.element.lastChild, browser.names.of(card.cluster), (name, byKey) => {
      this.editing = null;
      if (name !== null) browser.rename(card.cluster, name);
      if (!byKey) return;
      this.rove(card, true);
      browser.point(null);
    });
    this.editing = { card, finish };
  }

  showNames() {
    const { names, edits } = this.browser;
    for (const { cluster, name, element } of this.built) {
      element.classList.toggle("vm-unsaved", names.givens(cluster).some(({ edit }) => edits.atRisk.has(edit.id)));
      if (name.title === names.of(cluster)) continue;
      name.textContent = name.title = names.of(cluster);
      element.ariaLabel = `${name.title}, ${lengthText(cluster.seconds)}, ${countText(cluster.runs.length, "visit")}`;
    }
  }

  async paint({ cluster, element, canvas, left, top, width, height }) {
    const box = { left, top, width, height: height + CAPTION };
    for (const name in box) element.style[name] = `${box[name]}px`;
    await this.browser.pictures.cluster(canvas, [width, height], cluster);
    element.dataset.painted = "";
  }

  /** Outlines a frame on its panorama, and shows the spot pointed at and the card selected. */
  mark(row, { cluster, spot }, selected) {
    const chosen = this.cards.get(selected)?.element;
    if (chosen !== this.chosen) {
      this.chosen?.setAttribute("aria-selected", false);
      (this.chosen = chosen)?.setAttribute("aria-selected", true);
    }
    const holder = row === null ? cluster : this.film.clusterAt(this.browser.level, row);
    const card = this.cards.get(holder);
    if (!card?.element) return this.overlay.remove();
    if (this.overlay.parentNode !== card.picture) card.picture.append(this.overlay);
    this.overlay.setAttribute("viewBox", `0 0 ${holder.width} ${holder.height}`);
    this.outline.style.display = row === null ? "none" : "";
    if (row !== null) {
      const sides = this.film.frameRect(row);
      this.outline.setAttribute("transform", this.film.poseOn(holder, row));
      for (const rect of this.outline.children) {
        ["x", "y", "width", "height"].forEach((name, place) => rect.setAttribute(name, sides[place]));
      }
    }
    for (const dot of this.spot.children) dot.setAttribute("d", spot && cluster === holder ? `M${spot}h0` : "");
  }
}

// Lines and zones: drawing them by clicks, their results, and stepping through their crossings and stays.

import { button, make, onKeys, svg, textButton } from "../shared/dom.js";

const HINTS = { lines: "Click the two ends of the line.", zones: "Click the corners, and then the first one again." };
const CLOSE = 0.025; // of the picture's width: a click this near to the first corner closes a zone

export class Marks {
  constructor(viewer) {
    Object.assign(this, { viewer, kind: null, points: [], chosen: null });
    this.sheet = svg("svg", { class: "vm-sheet", viewBox: `0 0 ${viewer.size.join(" ")}`, preserveAspectRatio: "none" });
    [this.shapes, this.draft, this.spot] = ["vm-drawn", "vm-draft", "vm-spot"].map((name) => svg("g", { class: name }));
    this.sheet.append(this.shapes, this.draft, this.spot);
    viewer.find("canvas").after(this.sheet);
    this.tools = {
      lines: textButton("Draw a line", () => this.begin("lines")),
      zones: textButton("Draw a zone", () => this.begin("zones")),
    };
    this.status = make("span", "", { role: "status" });
    this.rows = make("ul");
    viewer.find(".vm-marks").append(make("div", "", {}, this.tools.lines, this.tools.zones, this.status), this.rows);
    onKeys(viewer.root, { Escape: () => (this.kind ? this.begin(null) : false) });
    this.begin(null);
    this.list();
  }

  /** Starts drawing one of "lines" or "zones"; the same again, or null, gives it up. */
  begin(kind) {
    Object.assign(this, { kind: kind === this.kind ? null : kind, points: [] });
    for (const [name, tool] of Object.entries(this.tools)) tool.ariaPressed = name === this.kind;
    this.status.textContent = HINTS[this.kind] ?? "";
    this.draft.replaceChildren();
  }

  add(point) {
    const { kind, points } = this;
    const near = (other) => Math.hypot(point[0] - other[0], point[1] - other[1]) < CLOSE * this.viewer.size[0];
    const closed = points.length > 2 && near(points[0]);
    if (!closed) points.push(point);
    const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: this.viewer.size[0] / 130 }));
    this.draft.replaceChildren(svg("polyline", { points: points.join(" ") }), ...dots);
    if (closed || (kind === "lines" && points.length === 2)) {
      this.begin(null);
      this.ask({ kind, points }, "Counting…");
    }
  }

  async ask(request, waiting) {
    const panel = Object.assign(this.status.closest(".vm-marks"), { ariaBusy: true });
    this.status.textContent = waiting;
    const reply = await this.viewer.kernel.ask(request).catch((error) => ({ error: error.message }));
    this.status.textContent = reply.error ?? HINTS[this.kind] ?? "";
    panel.ariaBusy = false;
    return reply;
  }

  list() {
    const marks = this.viewer.model.get("_marks");
    this.shapes.replaceChildren(...marks.map(({ points }) => svg("polygon", { points: points.join(" ") })));
    this.rows.replaceChildren(...marks.map((mark, index) => this.row(mark, this.shapes.children[index])));
  }

  row({ kind, name, points, result, moments }, shape) {
    const noun = kind === "lines" ? "crossing" : "stay";
    const place = make("span", "vm-place");
    let index = null;
    const step = async (by) => {
      index = ((index ?? Math.min(-by, 0)) + by + moments.length) % moments.length;
      const [time, object, what] = moments[index];
      const turn = {};
      this.chosen = turn;
      place.textContent = `${index + 1} of ${moments.length}`;
      const { frame, box, buffers } = await this.ask({ time, object }, "Finding the frame…");
      if (box && turn === this.chosen) {
        this.viewer.showExactly({ frame, time, box, picture: buffers[0], caption: `object ${object} ${what}` });
      }
    };
    const steps = [button("back", `Previous ${noun}`, () => step(-1)), button("forward", `Next ${noun}`, () => step(1))];
    for (const each of steps) each.disabled = !moments.length;
    const remove = button("close", "Remove", () => this.ask({ kind, name }, "Removing…"));
    const light = (on) => () => shape.classList.toggle("vm-lit", on);
    const flag = make("code", "", {}, `--${kind.slice(0, -1)} ${points.join(",")}`);
    const text = [make("b", "", {}, name), make("span", "vm-result", {}, result), flag, place];
    return make("li", "", { onpointerenter: light(true), onpointerleave: light(false) }, ...text, ...steps, remove);
  }

  spotlight(box) {
    const [x, y, width, height] = box ?? [];
    this.spot.replaceChildren(...(box ? [svg("rect", { x, y, width, height })] : []));
  }
}

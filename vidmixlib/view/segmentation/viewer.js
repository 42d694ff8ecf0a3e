// The segmentation viewer: five pictures of one frame, a scrubber, lines and zones, and the history of one pixel.

import { isChord, keepKeys } from "../shared/dom.js";
import { Kernel } from "../shared/kernel.js";
import { COMPONENT_COLOURS, PLOT, plotMarkup } from "./history.js";
import { Marks } from "./marks.js";

const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Enter: [0, 0] };
const [PLAY, PAUSE] = ["M5 3.2v9.6L13 8z", "M4.8 3.5v9h1v-9zM10.2 3.5v9h1v-9z"];

// Only numbers and this file's own words ever go into markup.
const figure = (name) => `
  <figure data-layer="${name}"><canvas></canvas><i hidden></i><figcaption>${name}</figcaption></figure>`;
const TEMPLATE = `
  <div class="vm-layers"></div>
  <div class="vm-scrubber">
    <button type="button" class="vm-button vm-primary" data-icon="play"><svg viewBox="0 0 16 16"><path/></svg></button>
    <input type="range" min="0" aria-label="Frame">
    <output></output>
  </div>
  <div class="vm-marks"></div>
  <div class="vm-history">
    <div class="vm-legend">
      <b role="status"></b>
      <span hidden><i class="vm-dot"></i>value</span>
      ${["heaviest component", "second", "third"]
        .map((name, rank) => `<span hidden><i style="background: ${COMPONENT_COLOURS[rank]}"></i>${name}</span>`)
        .join("")}
      <span hidden><i class="vm-foreground"></i>foreground</span>
    </div>
    <svg class="vm-plot" height="${PLOT.height}" role="img" aria-label="The pixel's brightness over time"></svg>
  </div>`;

class Viewer {
  constructor(root, model, kernel) {
    const { size, layers, frames } = model.get("_film");
    Object.assign(this, { root, model, kernel, size, frames, index: 0, timer: null });
    root.className = "vm-browser vm-viewer";
    keepKeys(root);
    root.innerHTML = TEMPLATE;
    root.style.setProperty("--aspect", size[0] / size[1]);
    this.find = (selector) => root.querySelector(selector);
    this.find(".vm-layers").innerHTML = layers.map(figure).join("");
    this.canvases = [...root.querySelectorAll("canvas")];
    for (const canvas of this.canvases) canvas.onclick = (event) => this.pick(event);
    Object.assign(this.find("figure"), { tabIndex: 0, onkeydown: (event) => this.nudge(event) });
    this.slider = Object.assign(this.find("input"), { max: frames.length - 1 });
    this.slider.oninput = () => this.scrub(this.slider.valueAsNumber);
    this.find("button").onclick = () => (this.timer ? this.pause() : this.play());
    const plot = this.find(".vm-plot");
    plot.onpointerdown = plot.onpointermove = (event) => {
      const x = event.clientX - plot.getBoundingClientRect().left;
      if (event.buttons) this.scrub(this.nearest(({ time }) => this.across(time) - x));
    };
    this.marks = new Marks(this);
    this.stop();
  }

  nearest(distance) {
    const distances = this.frames.map((frame) => Math.abs(distance(frame)));
    return distances.indexOf(Math.min(...distances));
  }

  across(time) {
    const [first, last] = [this.frames[0].time, this.frames.at(-1).time];
    return PLOT.left + ((time - first) / (last - first || 1)) * (this.width - PLOT.left - PLOT.right);
  }

  publish(name, value) {
    this.model.set(name, value);
    this.model.save_changes();
  }

  scrub(index) {
    this.show(index);
    this.pause();
  }

  /** Shows a kept frame or, in the first picture, an `exact` frame near it. */
  async show(index, exact = null) {
    const kept = this.frames[index];
    const { frame, time, caption = `objects in view: ${kept.objects}` } = exact ?? kept;
    const turn = {};
    Object.assign(this, { index, exact, turn });
    this.slider.value = index;
    this.marks.spotlight(exact?.box);
    this.find("output").value = `${time.toFixed(2)} s · frame ${frame} · ${caption}`;
    this.find(".vm-now")?.setAttribute("transform", `translate(${this.across(time)})`);
    const layers = exact ? [exact.picture, ...kept.layers.slice(1)] : kept.layers;
    const pictures = await Promise.all(layers.map((bytes) => createImageBitmap(new Blob([bytes]))));
    if (turn !== this.turn) return;
    pictures.forEach((picture, layer) => {
      const canvas = Object.assign(this.canvases[layer], { width: picture.width, height: picture.height });
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
    });
    this.root.dataset.frame = frame;
  }

  showExactly(exact) {
    this.show(this.nearest(({ time }) => time - exact.time), exact);
    this.pause();
  }

  label(playing) {
    this.find("button path").setAttribute("d", playing ? PAUSE : PLAY);
    this.find("button").title = this.find("button").ariaLabel = playing ? "Pause" : "Play";
  }

  /** Plays at the video's own pace or, if few of its frames were kept, at five of those a second. */
  play() {
    this.label(true);
    const advance = (index) => {
      this.show(index);
      const wait = this.frames[index + 1]?.time - this.frames[index].time;
      if (Number.isNaN(wait)) this.pause();
      else this.timer = setTimeout(advance, 1000 * Math.min(wait, 0.2), index + 1);
    };
    advance(this.index + 1 < this.frames.length ? this.index : 0);
  }

  stop() {
    this.timer = clearTimeout(this.timer);
    this.label(false);
  }

  pause() {
    this.stop();
    this.publish("frame", this.frames[this.index].frame);
  }

  pick({ target, clientX, clientY }) {
    const box = target.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    this.choose(this.inside(shares.map((share, axis) => share * this.size[axis])));
  }

  choose(point) {
    if (this.marks.kind) this.marks.add(point);
    else this.publish("pixel", point);
  }

  inside = (point) => point.map((value, axis) => Math.max(0, Math.min(this.size[axis] - 1, Math.floor(value))));

  /** The arrow keys move the marker, and Enter picks the pixel under it. */
  nudge(event) {
    const way = WAYS[event.key];
    if (!way || isChord(event)) return;
    event.preventDefault();
    event.stopPropagation();
    const from = this.marked ?? this.size.map((side) => side / 2);
    this.mark(this.inside(from.map((value, axis) => value + way[axis] * (event.shiftKey ? 1 : 10))));
    if (event.key === "Enter") this.choose(this.marked);
  }

  mark(pixel) {
    this.marked = pixel;
    for (const ring of this.root.querySelectorAll("figure i")) {
      if ((ring.hidden = !pixel)) continue;
      [ring.style.left, ring.style.top] = pixel.map((value, axis) => `${(100 * (value + 0.5)) / this.size[axis]}%`);
    }
  }

  plot() {
    const [pixel, history] = [this.model.get("pixel"), this.model.get("_plot")];
    const ready = pixel && String(history.pixel) === String(pixel);
    const busy = Boolean(pixel) && !ready && !this.gone;
    let status = history.error ?? "Click a pixel to plot its values and components over time.";
    if (busy) status = `Following pixel (${pixel.join(", ")}) through the video…`;
    else if (ready) status = `Brightness of pixel (${pixel.join(", ")})`;
    else if (this.gone) status = this.gone;
    this.find(".vm-history").ariaBusy = busy;
    this.find(".vm-legend b").textContent = status;
    for (const entry of this.root.querySelectorAll(".vm-legend span")) entry.hidden = !ready;
    const plot = this.find(".vm-plot");
    plot.style.display = busy || ready ? "" : "none";
    this.width = plot.getBoundingClientRect().width;
    plot.innerHTML = ready && this.width ? plotMarkup(history, (time) => this.across(time), this.width) : "";
    this.mark(pixel);
    this.show(this.index, this.exact);
  }
}

function render({ model, el }) {
  const life = new AbortController();
  const kernel = new Kernel(model, el, life.signal);
  const viewer = new Viewer(el.appendChild(document.createElement("div")), model, kernel);
  const nearest = () => viewer.nearest(({ frame }) => frame - model.get("frame"));
  const plot = () => viewer.plot();
  kernel.listen("change:frame", () => nearest() === viewer.index || viewer.show(nearest()));
  kernel.listen("change:pixel", plot);
  kernel.listen("change:_plot", plot);
  kernel.listen("change:_marks", () => viewer.marks.list());
  kernel.onGone((message) => Object.assign(viewer, { gone: message }).plot());
  const resizing = new ResizeObserver(() => requestAnimationFrame(plot));
  resizing.observe(viewer.find(".vm-scrubber"));
  viewer.show(nearest());
  return () => {
    life.abort();
    resizing.disconnect();
    viewer.stop();
  };
}

export default { render };

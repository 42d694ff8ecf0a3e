// The segmentation viewer: five pictures of one frame, a scrubber, and the history of one pixel.

const COMPONENT_COLOURS = ["#2a8fd4", "#e69f00", "#cc79a7"];
const PLOT = { height: 170, left: 36, right: 8, top: 8, bottom: 22 };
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

/** Round numbers from `low` to `high`, at most about `most` of them. */
function ticks(low, high, most) {
  const rough = (high - low) / most || 1;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(8));
}

/** A pixel's values as dots, over each component's mean and two deviations, as opaque as it is heavy. */
function plotMarkup({ times, values, foreground, weights, means, deviations }, across, width) {
  const reach = (sign) => means.map((row, t) => row[0] + sign * 2 * deviations[t][0]);
  const used = means.flatMap((row, t) => row.filter((_, k) => weights[t][k] > 0));
  const all = [...values, ...used, ...reach(-1), ...reach(1)];
  const [low, high] = [Math.max(0, Math.min(...all) - 8), Math.min(255, Math.max(...all) + 8)];
  const floor = PLOT.height - PLOT.bottom;
  const down = (value) => floor - ((Math.max(low, Math.min(high, value)) - low) / (high - low)) * (floor - PLOT.top);
  const marks = ticks(low, high, 5).map((value) => `
    <path class="vm-rule" d="M${PLOT.left} ${down(value)}H${width - PLOT.right}"/>
    <text x="${PLOT.left - 6}" y="${down(value) + 4}" text-anchor="end">${value}</text>`);
  for (const time of ticks(times[0], times.at(-1), width / 90)) {
    const anchor = across(time) > width - 30 ? "end" : "middle";
    marks.push(`<text x="${across(time)}" y="${floor + 16}" text-anchor="${anchor}">${time} s</text>`);
  }
  times.forEach((time, t) => {
    const [left, right] = [t - 1, t + 1].map((other) => across((time + (times[other] ?? time)) / 2));
    const bar = (top, bottom, look) => {
      marks.push(`<rect x="${left}" width="${right - left}" y="${top}" height="${bottom - top}" ${look}/>`);
    };
    if (foreground[t]) bar(PLOT.top, floor, 'class="vm-foreground"');
    weights[t].forEach((weight, k) => {
      if (!weight) return;
      const [mean, spread, fill] = [means[t][k], 2 * deviations[t][k], `fill="${COMPONENT_COLOURS[k]}"`];
      bar(down(mean + spread), down(mean - spread), `${fill} opacity="${0.1 + 0.3 * weight}"`);
      bar(down(mean) - 1, down(mean) + 1, `${fill} opacity="${0.4 + 0.6 * weight}"`);
    });
  });
  const dots = times.map((time, t) => `<circle class="vm-dot" cx="${across(time)}" cy="${down(values[t])}" r="1.6"/>`);
  return `${marks.join("")}${dots.join("")}<path class="vm-now" d="M0 ${PLOT.top}V${floor}"/>`;
}

class Viewer {
  constructor(root, model) {
    const { size, layers, frames } = model.get("_film");
    Object.assign(this, { root, model, size, frames, index: 0, timer: null });
    root.className = "vm-browser vm-viewer";
    root.dataset.lmSuppressShortcuts = true;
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

  async show(index) {
    const { frame, time, objects, layers } = this.frames[(this.index = this.slider.value = index)];
    this.find("output").value = `${time.toFixed(2)} s · frame ${frame} · objects in view: ${objects}`;
    this.find(".vm-now")?.setAttribute("transform", `translate(${this.across(time)})`);
    const pictures = await Promise.all(layers.map((bytes) => createImageBitmap(new Blob([bytes]))));
    if (index !== this.index) return;
    pictures.forEach((picture, layer) => {
      const canvas = Object.assign(this.canvases[layer], { width: picture.width, height: picture.height });
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
    });
    this.root.dataset.frame = frame;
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
    this.publish("pixel", this.inside(shares.map((share, axis) => share * this.size[axis])));
  }

  inside = (point) => point.map((value, axis) => Math.max(0, Math.min(this.size[axis] - 1, Math.floor(value))));

  /** The arrow keys move the marker, and Enter picks the pixel under it. */
  nudge(event) {
    const way = WAYS[event.key];
    if (!way) return;
    event.preventDefault();
    event.stopPropagation();
    const from = this.marked ?? this.size.map((side) => side / 2);
    this.mark(this.inside(from.map((value, axis) => value + way[axis] * (event.shiftKey ? 1 : 10))));
    if (event.key === "Enter") this.publish("pixel", this.marked);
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
    const answered = pixel && String(history.pixel) === String(pixel);
    const ready = answered && !history.error;
    let status = "Click a pixel to plot its values and components over time.";
    if (pixel) status = `Following pixel (${pixel.join(", ")}) through the video…`;
    if (answered) status = history.error ?? `Brightness of pixel (${pixel.join(", ")})`;
    this.find(".vm-legend b").textContent = status;
    for (const entry of this.root.querySelectorAll(".vm-legend span")) entry.hidden = !ready;
    const plot = this.find(".vm-plot");
    plot.style.display = pixel ? "" : "none";
    this.width = plot.getBoundingClientRect().width;
    plot.innerHTML = ready && this.width ? plotMarkup(history, (time) => this.across(time), this.width) : "";
    this.mark(pixel);
    this.show(this.index);
  }
}

function render({ model, el }) {
  const viewer = new Viewer(el.appendChild(document.createElement("div")), model);
  const follow = () => viewer.show(viewer.nearest(({ frame }) => frame - model.get("frame")));
  const plot = () => viewer.plot();
  const listeners = Object.entries({ "change:frame": follow, "change:pixel": plot, "change:_plot": plot });
  for (const [event, listener] of listeners) model.on(event, listener);
  const resizing = new ResizeObserver(() => requestAnimationFrame(plot));
  resizing.observe(viewer.find(".vm-scrubber"));
  follow();
  return () => {
    for (const [event, listener] of listeners) model.off(event, listener);
    resizing.disconnect();
    viewer.stop();
  };
}

export default { render };

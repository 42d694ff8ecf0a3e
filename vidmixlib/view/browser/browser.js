// The video browser. The default export runs it as an anywidget; `mountPage` runs it in index.html.
//
// A *row* is a frame's place among the frames of all the videos. A *run* is [first row, row after the last]
// within one video. A *cluster* is a scene, a part of one or a group of them, at one level of the hierarchy.
//
//   Film       the summary, and the geometry of frames on panoramas
//   Pictures   decoding and drawing panoramas and previews
//   Gallery, Timeline, Moments, Monitor, Toolbar, Notice   the panels
//   FileFootage, KernelFootage, Player                     playback
//   Browser    what is open, pointed at and selected

const GREEN = "#12b76a";
const GREY = "rgb(128 136 148 / 0.2)";
const SKIM_SECONDS = 2.5;
const JOIN_SECONDS = 0.4; // marked runs that a shake of the camera parted by less than this play as one

// ---------------------------------------------------------------------------------------------- helpers

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const holds = ([start, stop], row) => row !== null && row >= start && row < stop;

function length(seconds) {
  return seconds < 59.95 ? `${seconds.toFixed(seconds < 0.095 ? 2 : 1)} s` : clock(Math.round(seconds));
}

function clock(seconds, decimals = 0) {
  const ticks = Math.floor(seconds * 10 ** decimals + 1e-3) / 10 ** decimals;
  const minutes = Math.floor(ticks / 60);
  const rest = (ticks % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** The last index from `low` up to `high` whose value is at most `value`, or else `low`. */
function floorIndex(sorted, value, low = 0, high = sorted.length) {
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

/** Attributes named "on..." are listeners. Children that are strings become text, never markup. */
function furnish(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const svg = (tag, ...rest) => furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
const make = (tag, kind = "", more, ...rest) => furnish(document.createElement(tag), { class: kind, ...more }, ...rest);
const textButton = (text, onclick, kind = "vm-button") => make("button", kind, { type: "button", onclick }, text);

const ICONS = {
  play: "M5 3.2v9.6L13 8z",
  pause: "M4.8 3.5v9h1v-9zM10.2 3.5v9h1v-9z",
  back: "M4 3.5v9M12.5 3.8v8.4L6.5 8z",
  forward: "M12 3.5v9M3.5 3.8v8.4l6-4.2z",
  skim: "M2 4v8l5.5-4zM9 4v8l5.5-4z",
  rename: "M3 13l.7-3L11 2.7 13.3 5 6 12.3z",
  open: "M2.5 2.5h4.2v4.2H2.5zM9.3 2.5h4.2v4.2H9.3zM2.5 9.3h4.2v4.2H2.5zM9.3 9.3h4.2v4.2H9.3z",
  save: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  theme: "M8 2.5a5.5 5.5 0 1 0 5.5 6A4.3 4.3 0 0 1 8 2.5z",
  help: "M5.6 5.7A2.5 2.5 0 1 1 8 8.4v1.3M8 12.6v.1",
  expand: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  sound: "M2.5 6v4H5l3.5 3V3L5 6zM11.3 5.5a3.6 3.6 0 0 1 0 5",
  mute: "M2.5 6v4H5l3.5 3V3L5 6zM11 6.3l3.4 3.4M14.4 6.3 11 9.7",
};

function button(icon, label, onclick, ...text) {
  const picture = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", {}));
  return relabel(furnish(textButton("", onclick), {}, picture, ...text), icon, label);
}

function relabel(element, icon, label) {
  if (element.title === label) return element;
  element.querySelector("path").setAttribute("d", ICONS[icon]);
  element.title = element.ariaLabel = label;
  element.dataset.icon = icon;
  return element;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A cleared canvas's context, in which the canvas measures `width` by `height` CSS pixels. */
function surface(canvas, width, height) {
  const [across, down] = [width, height].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(across / width, down / height);
  return context;
}

/** The scale and offset that centre something `width` by `height` in a box, as large as fits. */
function fit(width, height, boxWidth, boxHeight) {
  const scale = Math.min(boxWidth / width, boxHeight / height);
  return { scale, x: (boxWidth - width * scale) / 2, y: (boxHeight - height * scale) / 2 };
}

/** Calls `resized([width, height])` at first and on every change, until `signal` aborts. */
function onResize(element, signal, resized) {
  const observer = new ResizeObserver(([{ contentRect }]) => resized([contentRect.width, contentRect.height]));
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/** Calls the handler named by a key's value, and then keeps the key from the page round the browser. */
function onKeys(element, handlers) {
  element.addEventListener("keydown", (event) => {
    const handler = handlers[event.key];
    if (!handler || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (handler(event) === false) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

// ------------------------------------------------------------------------------------------------- Film

class Film {
  constructor(header, buffers) {
    Object.assign(this, header);
    const typed = (Type, name) => new Type(buffers[name].slice().buffer);
    for (const name of ["time", "x", "y", "zoom", "angle"]) this[name] = typed(Float32Array, name);
    for (const name of ["view", "hierarchy"]) this[name] = typed(Int32Array, name);
    this.previewRows = typed(Int32Array, "preview_rows");
    this.rows = this.view.length;
    this.views = this.hierarchy.length / this.levels;
    this.firstRows = this.videos.map((video) => video.rows[0]);
    this.title = this.videos.length === 1 ? this.videos[0].name : count(this.videos.length, "video");
    this.names = {};
    this.byLevel = [];

    this.clock = new Float64Array(this.rows + 1); // when each row starts, with the videos end to end
    this.cos = new Float32Array(this.rows); // these two are multiplied by the zoom
    this.sin = new Float32Array(this.rows);
    this.viewRuns = [];
    for (const video of this.videos) this.index(video);
    this.seconds = this.clock[this.rows];
  }

  index({ rows: [first, last], fps }) {
    const { time, clock, view, zoom, angle, cos, sin } = this;
    const offset = clock[first] - time[first];
    for (let row = first, start = first; row < last; row++) {
      clock[row + 1] = offset + (row + 1 < last ? time[row + 1] : time[row] + 1 / fps);
      cos[row] = zoom[row] * Math.cos((angle[row] * Math.PI) / 180);
      sin[row] = zoom[row] * Math.sin((angle[row] * Math.PI) / 180);
      if (row + 1 < last && view[row + 1] === view[row]) continue;
      if (view[row] >= 0) this.viewRuns.push([start, row + 1]);
      start = row + 1;
    }
  }

  videoAt = (row) => this.videos[floorIndex(this.firstRows, row)];
  rowAt = (seconds) => floorIndex(this.clock, seconds, 0, this.rows);
  span = ([start, stop]) => this.clock[stop] - this.clock[start];
  total = (runs) => sum(runs.map(this.span));
  label = (level, view) => this.hierarchy[level * this.views + view];
  ancestor = (cluster, level) => this.clusters(level)[this.label(level, cluster.views[0])];
  clusterAt = (level, row) => (this.view[row] < 0 ? null : this.clusters(level)[this.label(level, this.view[row])]);

  clusters(level) {
    if (this.byLevel[level]) return this.byLevel[level];
    const clusters = (this.byLevel[level] = []);
    for (let view = 0; view < this.views; view++) {
      const index = this.label(level, view);
      (clusters[index] ??= { level, index, views: [], runs: [] }).views.push(view);
    }
    for (const run of this.viewRuns) clusters[this.label(level, this.view[run[0]])].runs.push(run);
    for (const cluster of clusters) {
      cluster.key = `${cluster.views[0]}:${cluster.views.length}`;
      cluster.runs = this.joined(cluster.runs, 0);
      cluster.seconds = this.total(cluster.runs);
      cluster.parts = this.parts[cluster.key] ?? [this.boxOnScene(cluster)];
      cluster.width = Math.max(...cluster.parts.map((part) => part.x + part.width));
      cluster.height = Math.max(...cluster.parts.map((part) => part.y + part.height));
    }
    return clusters;
  }

  /** The box that a part's frames cover on the panorama of their scene. */
  boxOnScene({ views, runs }) {
    const { x, y, cos, sin, zoom } = this;
    const scene = this.label(this.defaultLevel, views[0]);
    let [left, top, right, bottom] = [...this.panoramas[scene], 0, 0];
    for (const [start, stop] of runs) {
      const [width, height] = this.videoAt(start).size;
      for (let row = start; row < stop; row++) {
        const across = (Math.abs(cos[row]) * width + Math.abs(sin[row]) * height) / (2 * zoom[row] ** 2);
        const down = (Math.abs(sin[row]) * width + Math.abs(cos[row]) * height) / (2 * zoom[row] ** 2);
        left = clamp(x[row] - across, 0, left);
        top = clamp(y[row] - down, 0, top);
        right = clamp(x[row] + across, right, this.panoramas[scene][0]);
        bottom = clamp(y[row] + down, bottom, this.panoramas[scene][1]);
      }
    }
    return { scene, left, top, width: Math.max(right - left, 1), height: Math.max(bottom - top, 1), x: 0, y: 0 };
  }

  /** The clusters at `level` that hold any of a cluster's views. */
  relatives(cluster, level) {
    const indices = new Set(cluster.views.map((view) => this.label(level, view)));
    return [...indices].sort((a, b) => a - b).map((index) => this.clusters(level)[index]);
  }

  /** The nearest finer level at which a cluster falls apart, or -1. */
  splitLevel({ level, views }) {
    while (level >= 0 && views.every((view) => this.label(level, view) === this.label(level, views[0]))) level--;
    return level;
  }

  isPart = (cluster) => this.ancestor(cluster, this.defaultLevel).views.length > cluster.views.length;

  /** As `Scene.name` in Python: a part follows the name of its scene. */
  name(cluster) {
    if (this.names[cluster.key]) return this.names[cluster.key];
    if (cluster.parts.length > 1) return `Group ${cluster.index}`;
    const scene = this.ancestor(cluster, this.defaultLevel);
    if (scene.key === cluster.key) return `Scene ${scene.index}`;
    return `${this.name(scene)}, part ${this.number(cluster)}`;
  }

  /** The number in a cluster's default name. */
  number(cluster) {
    if (cluster.parts.length > 1) return cluster.index;
    const scene = this.ancestor(cluster, this.defaultLevel);
    if (scene.key === cluster.key) return scene.index;
    if (!cluster.part) this.relatives(scene, cluster.level).forEach((each, place) => (each.part = place + 1));
    return cluster.part;
  }

  /** Runs with those that follow on within `gap` seconds made one. */
  joined(runs, gap = JOIN_SECONDS) {
    const joined = [];
    for (const [start, stop] of runs) {
      const last = joined.at(-1);
      const follows = last && start >= last[1] && this.span([last[1], start]) <= gap;
      if (follows && this.videoAt(start) === this.videoAt(last[0])) last[1] = stop;
      else joined.push([start, stop]);
    }
    return joined;
  }

  /** Any range of rows as runs, cut where one video ends and the next begins. */
  split(start, stop) {
    const runs = this.videos.map(({ rows }) => [Math.max(start, rows[0]), Math.min(stop, rows[1])]);
    return runs.filter((run) => run[0] < run[1]);
  }

  /** The middle `seconds` of the longest of some runs. */
  excerpt(runs, seconds) {
    const run = runs.reduce((longest, each) => (each[1] - each[0] > longest[1] - longest[0] ? each : longest));
    const middle = this.clock[(run[0] + run[1]) >> 1];
    const [start, stop] = [this.rowAt(middle - seconds / 2), this.rowAt(middle + seconds / 2) + 1];
    return [Math.max(run[0], start), Math.min(run[1], stop)];
  }

  /** The frames that show a point of a cluster's panorama, and the one to preview: the best centred on it. */
  showing(cluster, pointX, pointY) {
    const within = (value, start, extent) => value >= start && value <= start + extent;
    const part = cluster.parts.find(({ x, y, width, height }) => within(pointX, x, width) && within(pointY, y, height));
    const found = { runs: [], row: null };
    if (!part) return found;
    const { x, y, cos, sin, previewRows } = this;
    const [spotX, spotY] = [pointX - part.x + part.left, pointY - part.y + part.top];
    const owner = cluster.parts.length > 1 ? this.clusters(this.defaultLevel)[part.scene] : cluster;
    let least = Infinity;
    for (const [start, stop] of owner.runs) {
      const [width, height] = this.videoAt(start).size;
      let [run, preview] = [null, floorIndex(previewRows, start)];
      for (let row = start; row < stop; row++) {
        const dx = spotX - x[row];
        const dy = spotY - y[row];
        const across = (2 * (dx * cos[row] + dy * sin[row])) / width;
        const down = (2 * (dy * cos[row] - dx * sin[row])) / height;
        if (Math.abs(across) > 1 || Math.abs(down) > 1) {
          run = null;
          continue;
        }
        if (run) run[1]++;
        else found.runs.push((run = [row, row + 1]));
        while (preview < previewRows.length && previewRows[preview] < row) preview++;
        const cost = across * across + down * down + (previewRows[preview] === row ? 0 : 2); // stored ones first
        if (cost < least) [least, found.row] = [cost, row];
      }
    }
    return found;
  }

  /** Takes a frame's points, from its centre, to those of its scene's panorama. */
  pose(row) {
    const { x, y, angle, zoom } = this;
    return new DOMMatrix().translateSelf(x[row], y[row]).rotateSelf(angle[row]).scaleSelf(1 / zoom[row]);
  }

  /** Takes a frame's points to those of the panorama of a cluster that holds it. */
  poseOn(cluster, row) {
    const scene = this.label(this.defaultLevel, this.view[row]);
    const part = cluster.parts.find((each) => each.scene === scene);
    return new DOMMatrix().translateSelf(part.x - part.left, part.y - part.top).multiplySelf(this.pose(row));
  }

  /** A frame's rectangle about its centre: x, y, width and height. */
  box(row) {
    const [width, height] = this.videoAt(row).size;
    return [-width / 2, -height / 2, width, height];
  }

  /** The index of the stored preview nearest in time that is of the same visit, or -1. */
  previewNear(row) {
    const scene = this.clusterAt(this.defaultLevel, row);
    const visit = scene?.runs.find((run) => row < run[1]) ?? [row, row + 1];
    const before = floorIndex(this.previewRows, row);
    const near = [before, before + 1].filter((at) => holds(visit, this.previewRows[at]));
    near.sort((a, b) => Math.abs(this.previewRows[a] - row) - Math.abs(this.previewRows[b] - row));
    return near[0] ?? -1;
  }
}

// --------------------------------------------------------------------------------------------- Pictures

/** Packed JPEGs, decoded when asked for. Only the most recently used stay decoded. */
class Album {
  constructor(bytes, ends, capacity) {
    Object.assign(this, { bytes, capacity, ends: new Int32Array(ends.slice().buffer), decoded: new Map() });
  }

  get(index) {
    const { bytes, ends, decoded } = this;
    const picture = decoded.get(index) ?? createImageBitmap(new Blob([bytes.slice(ends[index - 1], ends[index])]));
    decoded.delete(index);
    decoded.set(index, picture);
    if (decoded.size > this.capacity) decoded.delete(decoded.keys().next().value);
    return picture;
  }
}

class Pictures {
  constructor(film, buffers) {
    this.film = film;
    this.panoramas = new Album(buffers.panorama_bytes, buffers.panorama_ends, 40);
    this.previews = new Album(buffers.preview_bytes, buffers.preview_ends, 300);
    this.wanted = new WeakMap(); // what each canvas was last asked to show; decoding ends in any order
  }

  /** Once `loading` resolves, lets `draw` fill a canvas as if it were `content` = [width, height] in size. */
  async paint(canvas, size, content, loading, draw) {
    this.wanted.set(canvas, draw);
    const loaded = await loading;
    if (this.wanted.get(canvas) !== draw) return;
    const context = surface(canvas, ...size);
    const { scale, x, y } = fit(...content, ...size);
    context.transform(scale, 0, 0, scale, x, y);
    context.rect(0, 0, ...content);
    context.clip();
    context.imageSmoothingQuality = "medium";
    draw(context, loaded);
  }

  /** A frame: the nearest preview of its visit or, failing that, its place on the panorama. */
  frame(canvas, size, row) {
    const { film } = this;
    const [content, preview] = [film.videoAt(row).size, film.previewNear(row)];
    const scene = film.clusterAt(film.defaultLevel, row);
    const loading = preview >= 0 ? this.previews.get(preview) : scene && this.panoramas.get(scene.index);
    return this.paint(canvas, size, content, loading, (context, picture) => {
      if (preview >= 0) return context.drawImage(picture, 0, 0, ...content);
      if (!picture) return;
      context.translate(content[0] / 2, content[1] / 2);
      context.setTransform(context.getTransform().multiply(film.pose(row).inverse()));
      context.drawImage(picture, 0, 0, ...film.panoramas[scene.index]);
    });
  }

  /** The frame that a video element holds, or the `crop` of it. */
  footage(canvas, size, element, crop) {
    const box = crop ?? [0, 0, element.videoWidth, element.videoHeight];
    const content = box.slice(2);
    return this.paint(canvas, size, content, null, (context) => context.drawImage(element, ...box, 0, 0, ...content));
  }

  /** A cluster's panorama. A part of a scene is lit only where it looked, and wears its own key frame. */
  cluster(canvas, size, cluster) {
    const { film } = this;
    const isPart = film.isPart(cluster);
    const preview = isPart ? film.previewNear(film.excerpt(cluster.runs, 0)[0]) : -1;
    const row = film.previewRows[preview];
    const own = preview >= 0 && film.clusterAt(cluster.level, row) === cluster;
    const panoramas = cluster.parts.map((part) => this.panoramas.get(part.scene));
    const loading = Promise.all([own && this.previews.get(preview), ...panoramas]);
    return this.paint(canvas, size, [cluster.width, cluster.height], loading, (context, [key, ...pictures]) => {
      const drawParts = () => {
        cluster.parts.forEach(({ scene, left, top, x, y }, place) => {
          context.drawImage(pictures[place], x - left, y - top, ...film.panoramas[scene]);
        });
      };
      if (isPart) {
        context.globalAlpha = 0.3;
        drawParts();
        context.globalAlpha = 1;
        context.clip(this.coverage(cluster));
      }
      drawParts();
      if (!key) return;
      context.setTransform(context.getTransform().multiply(film.poseOn(cluster, row)));
      context.drawImage(key, ...film.box(row));
    });
  }

  /** The area of a cluster's panorama that its frames saw, from a sample of them. */
  coverage(cluster) {
    const area = new Path2D();
    const step = Math.ceil(sum(cluster.runs.map(([start, stop]) => stop - start)) / 60);
    for (const [start, stop] of cluster.runs) {
      for (let next = start; next < stop + step - 1; next += step) {
        const [row, frame] = [Math.min(next, stop - 1), new Path2D()];
        frame.rect(...this.film.box(row));
        area.addPath(frame, this.film.poseOn(cluster, row));
      }
    }
    return area;
  }
}

// ---------------------------------------------------------------------------------------------- Gallery

const GAP = 12;
const CAPTION = 32;

/** Pictures of these shapes, in order, in rows that fill `width` and are about `target` high. */
function justify(aspects, width, target) {
  const height = (shapes) => (width - GAP * (shapes.length - 1)) / sum(shapes);
  const rows = [];
  for (const aspect of aspects) {
    const row = rows.at(-1);
    if (row && height(row) * height([...row, aspect]) > target ** 2) row.push(aspect);
    else rows.push([aspect]);
  }
  const tallest = (shapes) => (shapes === rows.at(-1) ? 1.15 : 1.5) * target; // the last row may be short
  return rows.map((shapes) => ({ shapes, height: Math.min(height(shapes), tallest(shapes)) }));
}

/** The tallest rows that fit in the room; if those would be too small, rows to scroll. */
function arrange(aspects, width, room) {
  for (let target = Math.min(room, Math.sqrt((width * room) / sum(aspects))); target > 84; target *= 0.98) {
    const rows = justify(aspects, width, target);
    if (sum(rows.map((row) => row.height + CAPTION + GAP)) <= room + GAP) return rows;
  }
  return justify(aspects, width, clamp(width / 7, 84, 112));
}

/** A card is { cluster, place, left, top, width, height }. Of many, only those near the view have elements. */
class Gallery {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, cards: new Map(), built: new Set(), size: null });
    this.sheet = make("div", "vm-sheet", { role: "listbox", "aria-label": "Scenes" });
    this.element = make("div", "vm-gallery", { tabindex: -1, onscroll: () => this.build() }, this.sheet);
    if (!this.film.views) this.element.prepend(make("p", "vm-empty", {}, "No scenes: every frame is blank."));
    this.outline = svg("g", {}, svg("rect", { class: "vm-halo" }), svg("rect", { class: "vm-outline" }));
    this.spot = svg("g", {}, svg("path", { class: "vm-spot-halo" }), svg("path", { class: "vm-spot" }));
    this.overlay = svg("svg", { class: "vm-overlay" }, this.outline, this.spot);
    onResize(this.element, browser.signal, (size) => {
      this.size = size;
      this.layOut();
    });
  }

  show(clusters) {
    const hadFocus = this.element.matches(":focus-within");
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
    this.built.forEach((card) => this.paint(card));
    this.build();
  }

  /** Gives elements to the cards near the view, in their order, and takes them from the rest. */
  build() {
    if (!this.size?.[0]) return;
    const [from, to] = [this.element.scrollTop - 100, this.element.scrollTop + this.size[1] + 100];
    const near = (card) => this.list.length <= 30 || (card.top + card.height + CAPTION > from && card.top < to);
    const wanted = new Set(this.list.filter((card) => card === this.stop || near(card)));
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
    this.rename();
    this.browser.refresh();
  }

  create(card) {
    const { browser, film } = this;
    const { cluster } = card;
    Object.assign(card, { canvas: make("canvas"), name: make("span", "vm-name") });
    const pointed = (event) => {
      const box = card.picture.getBoundingClientRect();
      const { scale, x, y } = fit(cluster.width, cluster.height, box.width, box.height);
      return [(event.clientX - box.left - x) / scale, (event.clientY - box.top - y) / scale];
    };
    card.picture = make("div", "vm-picture", {
      onpointermove: (event) => browser.point(browser.marksAt(cluster, pointed(event))),
      onpointerleave: () => browser.point(null),
      onclick: (event) => event.detail < 2 && browser.choose(browser.marksAt(cluster, pointed(event)), 250),
      ondblclick: () => browser.open(cluster),
    }, card.canvas);
    const title = make("span", "vm-label", {
      onpointerenter: () => browser.point(browser.marksOf(cluster)),
      onpointerleave: () => browser.point(null),
      onclick: (event) => event.detail < 2 && browser.choose(browser.marksOf(cluster), 250),
      ondblclick: () => this.edit(card),
    }, make("span", "vm-chip"), card.name, make("span", "vm-length", {}, length(cluster.seconds)));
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
      onfocus: () => card.element.matches(":focus-visible") && browser.point(browser.marksOf(cluster)),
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
    const pointed = () => (browser.pointed?.cluster === cluster ? browser.pointed : browser.marksOf(cluster));
    const arrow = (across, down) => (event) => {
      if (!event.shiftKey) return this.rove(this.neighbour(card, across, down), true);
      const [x, y] = pointed().spot ?? [cluster.width / 2, cluster.height / 2];
      const step = pointed().spot ? Math.max(cluster.width, cluster.height) / 25 : 0;
      const spot = [clamp(x + across * step, 0, cluster.width), clamp(y + down * step, 0, cluster.height)];
      browser.point(browser.marksAt(cluster, spot));
    };
    onKeys(card.element, {
      ArrowLeft: arrow(-1, 0),
      ArrowRight: arrow(1, 0),
      ArrowUp: arrow(0, -1),
      ArrowDown: arrow(0, 1),
      Home: () => this.rove(this.list[0], true),
      End: () => this.rove(this.list.at(-1), true),
      Enter: () => browser.open(cluster),
      F2: () => this.edit(card),
      " ": () => (browser.player.playing ? browser.player.pause() : browser.choose(pointed())),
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
    const before = this.film.name(card.cluster);
    const input = make("input", "vm-rename", { "aria-label": "Name", maxlength: 200, value: before });
    input.addEventListener("blur", () => {
      input.remove();
      if (input.value !== before) this.browser.rename(card.cluster, input.value.trim());
    });
    input.addEventListener("keydown", (event) => {
      event.stopPropagation();
      if (event.key === "Escape") input.value = before;
      if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) this.rove(card, true);
    });
    card.element.lastChild.append(input);
    input.focus();
    input.select();
  }

  rename() {
    for (const { cluster, name, element } of this.built) {
      if (name.title === this.film.name(cluster)) continue;
      name.textContent = name.title = this.film.name(cluster);
      element.ariaLabel = `${name.title}, ${length(cluster.seconds)}, ${count(cluster.runs.length, "visit")}`;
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
      const box = this.film.box(row);
      this.outline.setAttribute("transform", this.film.poseOn(holder, row));
      for (const rect of this.outline.children) {
        ["x", "y", "width", "height"].forEach((name, place) => rect.setAttribute(name, box[place]));
      }
    }
    for (const dot of this.spot.children) dot.setAttribute("d", spot && cluster === holder ? `M${spot}h0` : "");
  }
}

// --------------------------------------------------------------------------------------------- Timeline

const LANE = 12; // the height of the marks, which lie above the band of scenes
const BAND_TOP = 16;
const BAND = 32;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

class Timeline {
  constructor(browser) {
    const { film } = browser;
    Object.assign(this, { browser, film, width: 0, from: 0, to: film.seconds, drag: null });
    this.canvas = make("canvas");
    this.band = make("canvas");
    this.needle = make("div", "vm-needle");
    this.axis = make("div", "vm-axis", { "aria-hidden": true });
    this.whole = textButton("Show all", () => this.zoom(0, 0), "vm-button vm-whole");
    this.track = make("div", "vm-track", {
      role: "slider",
      tabindex: 0,
      "aria-label": "Timeline",
      "aria-valuemin": 0,
      "aria-valuemax": film.rows - 1,
      "aria-valuenow": 0,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => (this.drag = null),
      onpointerleave: () => browser.point(null),
      onblur: () => browser.point(null),
    }, this.canvas, this.needle);
    this.track.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.element = make("div", "vm-timeline", {}, this.track, this.axis, this.whole);
    onResize(this.track, browser.signal, ([width]) => {
      this.width = width;
      this.redraw();
      browser.refresh();
    });

    const here = () => browser.row ?? 0;
    const step = (sign) => (event) => {
      const stride = Math.round(((this.to - this.from) / 100) * film.videoAt(here()).fps);
      this.goTo(here() + sign * (event.shiftKey ? 1 : Math.max(1, stride)));
    };
    const zoom = (factor) => () => this.zoom(factor, film.clock[here()]);
    const play = () => (browser.player.playing ? browser.player.pause() : browser.playFrom(here()));
    onKeys(this.track, {
      ArrowLeft: step(-1),
      ArrowRight: step(1),
      Home: () => this.goTo(0),
      End: () => this.goTo(film.rows),
      Enter: play,
      " ": play,
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(0.5),
      0: zoom(0),
    });
  }

  place = (row) => ((this.film.clock[row] - this.from) / (this.to - this.from)) * this.width;
  secondsAt = (x) => this.from + (x / this.width) * (this.to - this.from);
  under = (event) => this.secondsAt(event.clientX - this.track.getBoundingClientRect().left);

  goTo(wanted) {
    const row = clamp(wanted, 0, this.film.rows - 1);
    const seconds = this.film.clock[row];
    if (seconds < this.from || seconds > this.to) this.window(seconds - (this.to - this.from) / 2, this.to - this.from);
    this.browser.pointAtTime(row);
  }

  press(event) {
    if (event.button) return;
    this.track.setPointerCapture(event.pointerId);
    this.drag = { x: event.clientX, row: this.film.rowAt(this.under(event)) };
  }

  move(event) {
    const { drag, film } = this;
    const row = film.rowAt(this.under(event));
    if (drag && (drag.runs || Math.abs(event.clientX - drag.x) > 4)) {
      drag.runs = film.split(Math.min(row, drag.row), Math.max(row, drag.row) + 1);
    }
    this.browser.pointAtTime(row, drag?.runs);
  }

  release() {
    const { drag, browser } = this;
    this.drag = null;
    if (drag?.runs) browser.select(browser.marksOver(drag.runs));
    else if (drag) browser.playFrom(drag.row);
  }

  wheel(event) {
    const span = this.to - this.from;
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : event.shiftKey && event.deltaY;
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), this.under(event));
    else if (sideways) this.window(this.from + (sideways / this.width) * span, span);
    else return; // the page scrolls as usual
    event.preventDefault();
    this.move(event);
  }

  /** Magnifies about a moment. A factor of 0 shows everything. */
  zoom(factor, seconds) {
    const span = Math.min(Math.max((this.to - this.from) / factor, 1), this.film.seconds);
    this.window(seconds - ((seconds - this.from) * span) / (this.to - this.from), span);
  }

  window(from, span) {
    this.from = clamp(from, 0, this.film.seconds - span);
    this.to = this.from + span;
    this.redraw();
    this.browser.refresh();
  }

  /** Draws what changes only with the level or the zoom: the band of scenes, and the axis. */
  redraw() {
    const { film, browser, width } = this;
    if (!width) return;
    const context = surface(this.band, width, BAND);
    const columns = this.band.width;
    const pixel = width / columns;
    const at = (column) => film.clusterAt(browser.level, film.rowAt(this.secondsAt((column + 0.5) * pixel)));
    for (let start = 0, stop = 1; start < columns; start = stop++) {
      const cluster = at(start);
      while (stop < columns && at(stop) === cluster) stop++;
      if (cluster) this.block(context, cluster, start * pixel, stop * pixel, 0);
    }
    this.whole.hidden = this.to - this.from >= film.seconds;
    this.axis.replaceChildren(...this.ticks());
    this.drawn = null;
  }

  /** One stretch of a cluster, with its number where there is room: colour is never the only cue. */
  block(context, cluster, left, right, top) {
    const colour = this.browser.colours.get(cluster);
    const width = right - left > 5 ? right - left - 1 : right - left;
    context.fillStyle = colour ?? GREY;
    context.beginPath();
    context.roundRect(left, top, width, BAND, width > 8 ? 3 : 0);
    context.fill();
    const text = colour && width > 12 && String(this.film.number(cluster));
    if (!text || width < 7 * text.length + 6) return;
    const [red, green, blue] = colour.match(/\w\w/g).map((hex) => parseInt(hex, 16));
    context.fillStyle = 0.3 * red + 0.6 * green + 0.1 * blue > 140 ? "#1b1f24" : "#fff";
    Object.assign(context, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    context.fillText(text, left + width / 2, top + BAND / 2 + 0.5);
  }

  /** Each video's own clock, and its name where there are several. */
  ticks() {
    const { film, width } = this;
    const perSecond = width / (this.to - this.from);
    const step = TICK_SECONDS.find((seconds) => seconds * perSecond > 70) ?? 86400;
    const labels = [];
    const add = (x, text, room) => {
      labels.push(make("span", "", { title: text }, text));
      labels.at(-1).style.cssText = `left: ${x}px; max-width: ${room}px`;
    };
    for (const { rows, name } of film.videos) {
      const [left, right] = [Math.max(this.place(rows[0]), 0), Math.min(this.place(rows[1]), width)];
      if (right - left < 3) continue;
      const named = film.videos.length > 1 ? Math.min(right - left, 7 * name.length + 12) : 0;
      if (named) add(left, name, named - 2);
      const offset = film.clock[rows[0]] - film.time[rows[0]];
      for (let tick = Math.ceil((this.secondsAt(left + named) - offset) / step - 1e-6); ; tick++) {
        const x = (tick * step + offset - this.from) * perSecond;
        if (x > right - 44) break;
        add(x, clock(Math.max(0, tick * step), step < 1 ? 1 : 0), 64);
      }
    }
    return labels;
  }

  /** Marks some runs in green, brings a cluster forward and puts the needle on a row. */
  mark(row, { runs, cluster }) {
    const { film, width } = this;
    if (!width) return;
    const x = row === null ? -1 : this.place(row);
    this.needle.hidden = x < 0 || x > width;
    this.needle.style.translate = `${x}px`;
    if (row !== null) Object.assign(this.track, { ariaValueNow: row, ariaValueText: clock(film.time[row], 1) });
    if (this.drawn?.runs === runs && this.drawn.cluster === cluster) return;
    this.drawn = { runs, cluster };

    const context = surface(this.canvas, width, BAND_TOP + BAND);
    context.fillStyle = GREY;
    context.fillRect(0, LANE / 2 - 1, width, 2);
    context.globalAlpha = cluster ? 0.45 : 1;
    context.drawImage(this.band, 0, BAND_TOP, width, BAND);
    context.globalAlpha = 1;
    for (const [left, right] of this.spans(cluster?.runs ?? [])) this.block(context, cluster, left, right, BAND_TOP);
    context.fillStyle = GREEN;
    context.beginPath();
    for (const [left, right] of this.spans(runs)) context.roundRect(left, 0, right - left, LANE, 2);
    context.fill();
  }

  /** Where runs lie across the track: at least two pixels wide, and merged where they touch. */
  spans(runs) {
    const spans = [];
    for (const [start, stop] of runs) {
      const [left, right] = [Math.max(this.place(start), 0), Math.min(this.place(stop), this.width)];
      if (right <= left) continue;
      const span = [Math.min(left, this.width - 2), Math.max(right, left + 2)];
      if (span[0] <= spans.at(-1)?.[1]) spans.at(-1)[1] = span[1];
      else spans.push(span);
    }
    return spans;
  }
}

// ---------------------------------------------------------------------------------- Moments and Monitor

const MOST_MOMENTS = 12;

/** The marked stretches as a list of thumbnails, or else how to mark some. */
class Moments {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, runs: null, stretches: [] });
    this.heading = make("div", "vm-found", { role: "status" });
    this.more = make("p", "vm-more");
    this.items = Array.from({ length: MOST_MOMENTS }, (_, place) => {
      const onclick = () => browser.player.play(this.stretches, this.stretches[place][0]);
      const caption = make("span", "", {}, make("b"), make("span"));
      return make("button", "vm-moment", { type: "button", onclick }, make("canvas"), caption);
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
    const found = `${length(film.total(runs))} in ${count(stretches.length, "clip")}`;
    setText(this.heading, runs.length ? `${spot ? "This spot" : "Marked"}: ${found}` : "No frame shows this spot");
    setText(this.more, stretches.length > MOST_MOMENTS ? `and ${stretches.length - MOST_MOMENTS} more` : "");
    this.items.forEach((item, place) => {
      const stretch = stretches[place];
      item.hidden = !stretch;
      if (!stretch) return;
      const [canvas, caption] = item.children;
      const middle = (stretch[0] + stretch[1]) >> 1;
      const row = film.previewRows[film.previewNear(middle)] ?? middle;
      if (item.row !== row) this.browser.pictures.frame(canvas, [176, 99], (item.row = row));
      setText(caption.firstChild, clock(film.time[stretch[0]]));
      setText(caption.lastChild, length(film.span(stretch)));
    });
  }
}

/** The screen and its controls. While something plays, the frame pointed at shows in a corner. */
class Monitor {
  constructor(browser) {
    const { player, footage } = browser;
    Object.assign(this, { browser, film: browser.film, size: null, stillRow: null });
    this.still = make("canvas", "vm-still");
    this.moving = make("canvas", "vm-moving");
    this.screen = make("div", "vm-screen", { onclick: () => browser.toggle() }, this.moving, this.still);
    this.playButton = button("play", "Play (Space)", () => browser.toggle());
    this.playButton.classList.add("vm-primary");
    this.back = button("back", "Previous clip (,)", () => player.skip(-1));
    this.forward = button("forward", "Next clip (.)", () => player.skip(1));
    const sound = button("mute", "Turn sound on", () => {
      footage.setMuted(!footage.muted);
      relabel(sound, ...(footage.muted ? ["mute", "Turn sound on"] : ["sound", "Turn sound off"]));
    });
    sound.hidden = !footage.setMuted;
    const enlarge = button("expand", "Full screen", () => this.screen.requestFullscreen());
    enlarge.hidden = !document.fullscreenEnabled;
    [this.time, this.place] = [make("b"), make("span")];
    const readout = make("span", "vm-readout", {}, this.time, this.place);
    const controls = make("div", "vm-controls", {}, this.back, this.playButton, this.forward, readout, sound, enlarge);
    this.element = make("div", "vm-monitor", {}, this.screen, controls);
    const [width, height] = this.film.videos[0].size;
    this.screen.style.aspectRatio = clamp(width / height, 1.1, 2);
    browser.signal.addEventListener("abort", () => clearTimeout(this.rest));
    onResize(this.screen, browser.signal, (size) => {
      Object.assign(this, { size, stillRow: null });
      browser.refresh();
    });
  }

  /** Called by the player: a frame of real footage if there is a `reel`, and else a preview. */
  present(row, reel) {
    const { pictures } = this.browser;
    if (reel) pictures.footage(this.moving, this.size, reel.element, reel.crop);
    else pictures.frame(this.moving, this.size, row);
  }

  mark(pointedRow, restingRow) {
    const { film, browser } = this;
    const { player } = browser;
    const stillRow = pointedRow ?? (player.row === null ? restingRow : null);
    this.screen.dataset.show = stillRow === null ? "moving" : player.playing && player.row !== null ? "both" : "still";
    this.screen.classList.toggle("vm-waiting", player.waiting);
    if (stillRow !== null && stillRow !== this.stillRow && this.size?.[0]) this.showStill(stillRow);
    relabel(this.playButton, ...(player.playing ? ["pause", "Pause (Space)"] : ["play", "Play (Space)"]));
    this.back.disabled = this.forward.disabled = player.queue.length < 2;

    const row = (player.playing ? player.row : null) ?? stillRow ?? player.row;
    const [video, cluster] = [film.videoAt(row), film.clusterAt(browser.level, row)];
    const where = film.videos.length > 1 ? video.name : `frame ${video.firstFrame + row - video.rows[0]}`;
    setText(this.time, `${clock(film.time[row], 1)} · ${cluster ? film.name(cluster) : "No scene"}`);
    setText(this.place, where);
  }

  /** The preview at once and, where the file is to hand, the frame itself when the pointer rests. */
  showStill(row) {
    const { pictures, footage, player } = this.browser;
    pictures.frame(this.still, this.size, (this.stillRow = row));
    clearTimeout(this.rest);
    this.rest = setTimeout(async () => {
      const wanted = () => row === this.stillRow && !player.playing;
      const reel = await footage.peek?.(row, wanted);
      if (reel && wanted()) pictures.footage(this.still, this.size, reel.element, reel.crop);
    }, 150);
  }
}

// ----------------------------------------------------------------------------------- Toolbar and Notice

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

class Toolbar {
  constructor(browser) {
    const { film } = (this.browser = browser);
    const oninput = () => browser.setLevel(film.levels - 1 - this.slider.value);
    this.slider = make("input", "", { type: "range", min: 0, max: film.levels - 1, "aria-label": "Level", oninput });
    this.slider.disabled = film.levels < 2;
    this.tally = make("output");
    this.crumbs = make("nav", "vm-crumbs", { "aria-label": "Breadcrumb" });
    this.facts = make("span", "vm-facts", {}, `${length(film.seconds)} · ${count(film.rows, "frame")}`);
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
    this.tally.value = this.slider.ariaValueText = count(shown.length, noun);
    this.facts.hidden = path.length > 0;
    const crumb = (name, depth) => depth === path.length
      ? make("span", "", { title: name, "aria-current": "location" }, name)
      : furnish(textButton(name, () => this.browser.climb(depth), ""), { title: name });
    this.crumbs.replaceChildren(...[film.title, ...path.map((cluster) => film.name(cluster))].map(crumb));
  }
}

function exportVisits(film, level) {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (text) => `"${text.replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = film.clusters(level).flatMap((cluster) => cluster.runs.map((run) => {
    const [video, start] = [film.videoAt(run[0]), film.time[run[0]]];
    const times = [start, start + film.span(run)].map((seconds) => seconds.toFixed(3));
    return [cluster.index, cell(film.name(cluster)), cell(video.name), ...times].join();
  }));
  const text = ["\ufeffscene,name,video,start,end", ...lines, ""].join("\r\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", "", { href, download: "visits.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Says what went wrong, and offers a file picker if `locate(file)` can put it right. */
class Notice {
  element = make("div", "vm-notice", { role: "alert", hidden: "" });

  show(message, locate) {
    this.element.hidden = false;
    if (this.element.firstChild?.textContent === message) return;
    this.element.replaceChildren(make("span", "", {}, message));
    const onchange = () => picker.files[0] && locate(picker.files[0]);
    const picker = make("input", "", { type: "file", hidden: "", onchange });
    if (locate) this.element.append(picker, textButton("Locate it…", () => picker.click()));
  }

  /** Resolves to the reel being loaded, or to null with the reason on show. */
  async report(loading) {
    try {
      const reel = await loading;
      this.element.hidden = true;
      return reel;
    } catch ({ message, locate }) {
      this.show(`${message} Showing stored previews instead.`, locate);
      return null;
    }
  }
}

// --------------------------------------------------------------------------------------------- playback
// Footage turns a run into a *reel*: { element, offset, crop, release }, a video element in which a row
// starts at `film.clock[row] + offset`. If it cannot, it rejects with an error that says why.

/** Resolves with the first of some events, or with null when `signal` aborts. */
function next(element, names, signal) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const finish = (name) => {
      listening.abort();
      resolve(name);
    };
    if (signal?.aborted) return finish(null);
    for (const name of names) element.addEventListener(name, () => finish(name), listening);
    signal?.addEventListener("abort", () => finish(null), listening);
  });
}

/** A video element that holds the first frame at `url`, or null. Its `origin` is that frame's time: not always 0. */
async function loadVideo(url) {
  const element = Object.assign(make("video"), { muted: true, playsInline: true, preload: "auto", src: url });
  const first = new Promise((resolve) => element.requestVideoFrameCallback((_, frame) => resolve(frame.mediaTime)));
  if ((await next(element, ["loadeddata", "error"])) === "error" || !element.videoWidth) return null;
  const overdue = new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 2000, 0)));
  return Object.assign(element, { origin: await Promise.race([first, overdue]) });
}

function unloadVideo(element) {
  element.removeAttribute("src");
  element.load();
}

/** Seeks to the middle of a frame, where rounding cannot give its neighbour. */
function seek(film, { element, offset }, row, signal) {
  element.currentTime = (film.clock[row] + film.clock[row + 1]) / 2 + offset;
  return next(element, ["seeked", "error"], signal);
}

/** The source files themselves, looked for near the page or picked by the reader. */
class FileFootage {
  longestReel = Infinity;
  muted = true;

  constructor({ film, notice }) {
    Object.assign(this, { film, notice, elements: new Map() });
  }

  setMuted(muted) {
    this.muted = muted;
    for (const loading of this.elements.values()) loading.then((element) => element && (element.muted = muted));
  }

  async find(video) {
    const needed = this.film.time[video.rows[1] - 1];
    for (const url of video.urls) {
      const element = await loadVideo(url);
      if (element?.duration > needed * 0.98 - 1) return Object.assign(element, { muted: this.muted });
    }
    return null;
  }

  async reel([start]) {
    const { film, elements } = this;
    const video = film.videoAt(start);
    const loading = elements.get(video) ?? this.find(video);
    elements.delete(video);
    elements.set(video, loading);
    if (elements.size > 8) {
      const [oldest] = elements.keys(); // browsers allow a page only so many decoders
      elements.get(oldest).then((element) => element && unloadVideo(element));
      elements.delete(oldest);
    }
    const element = await loading;
    if (!element || element.error) throw this.missing(video);
    return { element, crop: video.crop, offset: element.origin + film.time[start] - film.clock[start], release() {} };
  }

  missing(video) {
    const { name, urls } = video;
    if (!urls.length) return new Error(`Cannot play ${name}: it was not read from a video file.`);
    const where = video.picked ? "the file chosen is another video" : "it is not beside this page";
    const elsewhere = urls.length > 1 && !video.picked ? ` or at ${unescapeUrl(urls[0])}` : "";
    const error = new Error(`Cannot play ${name}: ${where}${elsewhere}, or this browser lacks its codec.`);
    const locate = (file) => {
      Object.assign(video, { picked: true, urls: [URL.createObjectURL(file)] });
      this.elements.delete(video);
      this.peek(video.rows[0], () => false);
    };
    return Object.assign(error, { locate });
  }

  /** A reel that stands at a row, if that is still `wanted()` once the file is open. */
  async peek(row, wanted) {
    const reel = await this.notice.report(this.reel([row]));
    return reel && wanted() && (await seek(this.film, reel, row)) === "seeked" ? reel : null;
  }
}

const unescapeUrl = (url) => new URLSearchParams(`path=${url}`).get("path");

/** Short clips that the kernel converts from any codec, each fetched while the one before plays. */
class KernelFootage {
  longestReel = 3;
  static PATIENCE = 20000; // milliseconds

  constructor({ film, signal }, model) {
    Object.assign(this, { film, model, waiting: new Map() });
    this.kind = make("video").canPlayType('video/mp4; codecs="avc1.64001f"') ? "mp4" : "webm";
    const receive = (message, buffers) => this.waiting.get(message.id)?.({ ...message, clip: buffers?.[0] });
    model.on("msg:custom", receive);
    signal.addEventListener("abort", () => model.off("msg:custom", receive));
  }

  async reel(rows) {
    const id = Math.random().toString(36).slice(2);
    const { clip, error } = await new Promise((resolve) => {
      this.waiting.set(id, resolve);
      setTimeout(resolve, KernelFootage.PATIENCE, { error: "The kernel is busy or gone, so it sent no video." });
      this.model.send({ id, rows, kind: this.kind });
    }).finally(() => this.waiting.delete(id));
    if (error) throw new Error(error);
    const url = URL.createObjectURL(new Blob([clip], { type: `video/${this.kind}` }));
    const element = await loadVideo(url);
    const release = () => {
      if (element) unloadVideo(element);
      URL.revokeObjectURL(url);
    };
    if (element) return { element, crop: null, offset: element.origin - this.film.clock[rows[0]], release };
    release();
    throw new Error("This browser cannot play the video that the kernel sent.");
  }
}

/** Plays runs one after another: from footage where there is any, and else from the previews. */
class Player {
  constructor(browser) {
    Object.assign(this, { browser, film: browser.film, queue: [], place: 0, row: null, waiting: false, session: null });
    document.addEventListener("visibilitychange", () => document.hidden && this.pause(), browser);
    browser.signal.addEventListener("abort", () => this.pause());
  }

  get playing() {
    return this.session !== null;
  }

  pause() {
    this.session?.abort();
    Object.assign(this, { session: null, waiting: false });
    this.browser.refresh();
  }

  stop() {
    Object.assign(this, { queue: [], row: null });
    this.pause();
  }

  skip(step) {
    const run = this.queue[clamp(this.place + step, 0, this.queue.length - 1)];
    if (run) this.play(this.queue, run[0]);
  }

  /** Carries on from where it paused, or starts again if it had finished. */
  resume() {
    const finished = this.row === null || this.row + 1 === this.queue.at(-1)[1];
    this.play(this.queue, finished ? undefined : this.row);
  }

  async play(queue, from = queue[0]?.[0]) {
    this.pause();
    if (!queue.length) return;
    const { signal } = (this.session = new AbortController());
    const { footage, notice } = this.browser;
    const pieces = this.pieces((this.queue = queue), from);
    const failed = new Set(); // videos not worth asking for again in this sitting
    const load = async (run) => {
      if (!run || failed.has(this.film.videoAt(run[0]))) return null;
      const reel = await notice.report(footage.reel(run));
      if (!reel) failed.add(this.film.videoAt(run[0]));
      return reel;
    };
    let coming = load(pieces[0].run);
    for (const [index, { run, place }] of pieces.entries()) {
      this.waiting = true;
      this.browser.refresh();
      const reel = await coming;
      if (signal.aborted) break;
      Object.assign(this, { place, waiting: false });
      coming = load(pieces[index + 1]?.run);
      const reached = reel ? await this.roll(reel, run, signal) : run[0];
      reel?.release();
      if (reached < run[1] && !signal.aborted) await this.flip([reached, run[1]], signal);
      if (signal.aborted) break;
    }
    coming.then((reel) => reel?.release());
    if (!signal.aborted) this.pause();
  }

  /** The queue from a row onwards, cut into runs that each fit on a reel. */
  pieces(queue, from) {
    const { film } = this;
    const first = queue.findIndex((run) => holds(run, from));
    const pieces = [];
    for (let place = first; place < queue.length; place++) {
      for (let start = place === first ? from : queue[place][0], stop; start < queue[place][1]; start = stop) {
        const seconds = this.browser.footage.longestReel / (pieces.length ? 1 : 2); // the first comes sooner
        stop = Math.min(film.rowAt(film.clock[start] + seconds) + 1, queue[place][1]);
        pieces.push({ run: [start, stop], place });
      }
    }
    return pieces;
  }

  present(row, reel) {
    this.row = row;
    this.browser.monitor.present(row, reel);
    this.browser.follow(row);
  }

  /** Shows a run's frames from a reel, and no others. Returns the row it got to, if the reel failed. */
  async roll(reel, [start, stop], signal) {
    const { film } = this;
    const { element, offset } = reel;
    if ((await seek(film, reel, start, signal)) !== "seeked") return start;
    this.present(start, reel);
    const done = new AbortController();
    const onFrame = (_, { mediaTime }) => {
      const row = film.rowAt(mediaTime - offset + 0.004);
      if (holds([start, stop], row)) this.present(row, reel);
      if (row >= stop - 1 && element.currentTime >= mediaTime - 0.2) done.abort();
      else request = element.requestVideoFrameCallback(onFrame);
    };
    let request = element.requestVideoFrameCallback(onFrame);
    element.play().catch(() => element.dispatchEvent(new Event("error")));
    const ending = await next(element, ["ended", "error"], AbortSignal.any([signal, done.signal]));
    element.cancelVideoFrameCallback(request);
    element.pause();
    if (ending === "error") return this.row;
    if (!signal.aborted) this.row = stop - 1;
    return stop;
  }

  /** Shows a run's previews at the video's own pace. */
  async flip([start, stop], signal) {
    const { film } = this;
    const origin = performance.now() / 1000 - film.clock[start];
    while (!signal.aborted) {
      const seconds = performance.now() / 1000 - origin;
      const row = clamp(film.rowAt(seconds), start, stop - 1);
      if (row !== this.row) this.present(row, null);
      if (seconds >= film.clock[stop]) return;
      await new Promise(requestAnimationFrame);
    }
  }
}

// ---------------------------------------------------------------------------------------------- Browser

const NOTHING = Object.freeze({ cluster: null, spot: null, runs: [], row: null });

/**
 * *Marks* are { cluster, spot, runs, row }: what is pointed at or selected, its frames and the one to preview.
 * `host` supplies `footage(browser)`, `onSelect(state)` and `onRename(names)`, and may add `tools`.
 */
class Browser {
  constructor(root, header, buffers, host) {
    const film = new Film(header, buffers);
    const life = new AbortController();
    Object.assign(this, { root, film, host, signal: life.signal, close: () => life.abort() });
    Object.assign(this, { level: film.defaultLevel, path: [], pointed: null, selection: NOTHING, row: null });
    this.pictures = new Pictures(film, buffers);
    this.notice = new Notice();
    this.footage = host.footage(this);
    this.player = new Player(this);
    this.toolbar = new Toolbar(this);
    this.gallery = new Gallery(this);
    this.timeline = new Timeline(this);
    this.moments = new Moments(this);
    this.monitor = new Monitor(this);
    root.append(make("div", "vm-layout", {},
      this.toolbar.element,
      make("div", "vm-notices", {}, ...film.problems.map((line) => make("div", "vm-notice", {}, `Not read: ${line}`))),
      this.gallery.element,
      make("div", "vm-side", {}, this.monitor.element, this.notice.element, this.moments.element),
      this.timeline.element,
    ));
    root.classList.add("vm-browser");
    Object.assign(root, { tabIndex: -1, browser: this });
    root.dataset.lmSuppressShortcuts = true; // or JupyterLab would act on the same keys
    onKeys(root, {
      " ": (event) => !event.target.matches("button") && this.toggle(),
      Backspace: () => this.climb(this.path.length - 1),
      Escape: () => (this.toolbar.help.hidden ? this.select(NOTHING) : this.toolbar.toggleHelp()),
      "[": () => this.setLevel(this.level + 1),
      "]": () => this.setLevel(this.level - 1),
      ",": () => this.player.skip(-1),
      ".": () => this.player.skip(1),
      s: () => this.skim(),
      S: () => this.skim(),
      "?": () => this.toolbar.toggleHelp(),
    });
    this.signal.addEventListener("abort", () => clearTimeout(this.delay));
    this.show();
  }

  // ---- what is open

  /** Fills the gallery with the clusters of this level, or with those inside the cluster that is open. */
  show() {
    const { film, level, path } = this;
    this.shown = path.length ? film.relatives(path.at(-1), level) : film.clusters(level);
    this.colours = new Map(this.shown.map((cluster, place) => [cluster, film.colours[place % film.colours.length]]));
    this.pointed = null;
    this.poster = this.shown.length ? this.marksOf(this.shown[0]).row : 0;
    this.gallery.show(this.shown);
    this.timeline.redraw();
    this.toolbar.update();
    this.refresh();
  }

  go(level, path, selection) {
    const hadFocus = this.toolbar.crumbs.matches(":focus-within");
    Object.assign(this, { level, path, selection });
    this.show();
    this.select(selection);
    if (hadFocus) this.gallery.rove(this.gallery.stop, true);
  }

  /** The marked frames stay marked, at whatever level they are looked at. */
  setLevel(wanted) {
    const level = clamp(wanted, 0, this.film.levels - 1);
    if (level !== this.level || this.path.length) this.go(level, [], this.marksOver(this.selection.runs, level));
  }

  open(cluster) {
    const level = this.film.splitLevel(cluster);
    if (level >= 0) this.go(level, [...this.path, cluster], NOTHING);
  }

  climb(depth) {
    const left = this.path[depth];
    if (left) this.go(left.level, this.path.slice(0, depth), this.marksOf(left));
  }

  // ---- what is pointed at and selected

  marksAt = (cluster, spot) => ({ cluster, spot, ...this.film.showing(cluster, ...spot) });
  marksOf = (cluster) => ({ cluster, spot: null, runs: cluster.runs, row: this.keyRow(cluster.runs) });

  /** Marks for any frames. They have a cluster if they all lie in one. */
  marksOver(runs, level = this.level) {
    if (!runs.length) return NOTHING;
    const cluster = this.film.clusterAt(level, runs[0][0]);
    const within = ([start, stop]) => cluster.runs.some((run) => run[0] <= start && stop <= run[1]);
    return { cluster: cluster && runs.every(within) ? cluster : null, spot: null, runs, row: this.keyRow(runs) };
  }

  keyRow(runs) {
    const [middle] = this.film.excerpt(runs, 0);
    const stored = this.film.previewRows[this.film.previewNear(middle)];
    return runs.some((run) => holds(run, stored)) ? stored : middle;
  }

  point(marks) {
    this.pointed = marks;
    this.refresh();
  }

  pointAtTime(row, runs = this.selection.runs) {
    const cluster = this.film.clusterAt(this.level, row);
    clearTimeout(this.rest); // scrolling waits until the pointer rests
    this.rest = setTimeout(() => this.pointed?.row === row && this.gallery.reveal(cluster), 120);
    this.point({ cluster: this.colours.has(cluster) ? cluster : null, spot: null, runs, row });
  }

  select(marks) {
    clearTimeout(this.delay);
    Object.assign(this, { selection: marks, pointed: null });
    this.player.stop();
    this.host.onSelect(this.state);
  }

  /** The selection as Python sees it. */
  get state() {
    const { cluster, runs } = this.selection;
    return { level: this.level, scene: cluster?.index ?? null, frames: this.film.joined(runs, 0) };
  }

  /** Selects some marks and plays them, after long enough to tell a click from a double-click. */
  choose(marks, delay = 0) {
    this.select(marks.runs.length ? marks : this.marksOf(marks.cluster));
    this.gallery.rove(this.gallery.cards.get(marks.cluster), false);
    this.delay = setTimeout(() => this.player.play(this.film.joined(this.selection.runs)), delay);
  }

  /** Takes a selection made elsewhere, and leaves the open cluster only if it lies outside. */
  adopt(level, scene, frames) {
    const { film } = this;
    const runs = frames.flatMap(([start, stop]) => film.split(start, stop));
    if (JSON.stringify({ level, scene, frames: runs }) === JSON.stringify(this.state)) return;
    const cluster = film.clusters(level)[scene] ?? null;
    this.selection = { cluster, spot: null, runs, row: runs.length ? this.keyRow(runs) : null };
    clearTimeout(this.delay);
    if (level !== this.level || (cluster && !this.colours.has(cluster))) {
      Object.assign(this, { level, path: [] });
      this.show();
    }
    this.gallery.reveal(cluster);
    this.player.stop();
  }

  rename(cluster, name) {
    const names = { ...this.film.names, [cluster.key]: name };
    if (!name) delete names[cluster.key];
    this.setNames(names);
    this.host.onRename(names);
  }

  setNames(names) {
    this.film.names = names;
    this.gallery.rename();
    this.toolbar.update();
    this.refresh();
  }

  // ---- playing

  toggle() {
    const { player, film, selection } = this;
    if (player.playing) player.pause();
    else if (player.queue.length) player.resume();
    else if (selection.runs.length) player.play(film.joined(selection.runs));
    else player.play(this.path.at(-1)?.runs ?? film.split(0, film.rows));
  }

  /** Plays on through the marked frames if the row is one of them, and else through everything. */
  playFrom(row) {
    const marked = this.film.joined(this.selection.runs);
    this.pointed = null;
    this.player.play(marked.some((run) => holds(run, row)) ? marked : this.film.split(0, this.film.rows), row);
  }

  skim() {
    const runs = this.shown.map((cluster) => this.film.excerpt(cluster.runs, SKIM_SECONDS)).sort((a, b) => a[0] - b[0]);
    this.select(this.marksOver(runs));
    this.player.play(runs);
  }

  /** Keeps the playing frame's panorama in view, unless the reader is busy with the gallery. */
  follow(row) {
    const cluster = this.film.clusterAt(this.level, row);
    if (cluster !== this.followed && !this.gallery.element.matches(":hover")) this.gallery.reveal(cluster);
    this.followed = cluster;
    this.refresh();
  }

  refresh() {
    const { pointed, selection, player } = this;
    const marks = pointed ?? selection;
    const row = (this.row = pointed ? pointed.row : (player.row ?? selection.row));
    this.gallery.mark(row, marks, selection.cluster);
    this.timeline.mark(row, marks);
    this.moments.mark(row, marks.runs === selection.runs ? selection : marks);
    this.monitor.mark(pointed?.row ?? null, selection.row ?? this.poster);
  }
}

// ------------------------------------------------------------------------------------- the two settings

function render({ model, el }) {
  const { header, buffers: views } = model.get("_payload");
  const bytes = ([name, view]) => [name, new Uint8Array(view.buffer, view.byteOffset, view.byteLength)];
  let publishing = false;
  const publish = (state) => {
    publishing = true;
    for (const [name, value] of Object.entries(state)) model.set(name, value);
    publishing = false;
    model.save_changes();
  };
  const buffers = Object.fromEntries(Object.entries(views).map(bytes));
  const browser = new Browser(el.appendChild(make("div")), header, buffers, {
    footage: (owner) => new KernelFootage(owner, model),
    onSelect: publish,
    onRename: (names) => publish({ _names: names }),
  });
  // Another view of this widget sets the three one by one: read them once it has finished.
  const adopt = () => browser.adopt(model.get("level"), model.get("scene"), model.get("frames"));
  const adoptSoon = () => publishing || queueMicrotask(adopt);
  const listeners = {
    "change:level": adoptSoon,
    "change:scene": adoptSoon,
    "change:frames": adoptSoon,
    "change:_names": () => browser.setNames(model.get("_names")),
    "change:height": () => (browser.root.style.height = `${model.get("height")}px`),
  };
  for (const [event, listener] of Object.entries(listeners)) {
    model.on(event, listener);
    listener();
  }
  return () => {
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
    browser.close();
  };
}

export default { render };

/** Bytes held as base64, and decoded only as they are sliced: most pictures are never looked at. */
function lazyBytes(text) {
  const slice = (start = 0, stop = text.length) => {
    const binary = atob(text.slice(Math.floor(start / 3) * 4, Math.ceil(stop / 3) * 4));
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
    return bytes.subarray(start % 3, (start % 3) + stop - start);
  };
  return { slice };
}

export function mountPage(page) {
  const header = JSON.parse(page.getElementById("header").textContent);
  const buffers = {};
  for (const holder of page.querySelectorAll("[data-buffer]")) {
    buffers[holder.dataset.buffer] = lazyBytes(holder.textContent);
    holder.remove();
  }
  const root = page.body.appendChild(make("main"));
  const switchTheme = () => {
    const { style } = page.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  };
  const key = `vidmixlib:names:1:${header.id}`;
  const browser = new Browser(root, header, buffers, {
    footage: (owner) => new FileFootage(owner),
    tools: [button("theme", "Light or dark", switchTheme)],
    onSelect() {},
    onRename(names) {
      try {
        localStorage.setItem(key, JSON.stringify(names));
      } catch {
        browser.notice.show("This browser will not store the name. Export the scenes to keep it.");
      }
    },
  });
  const recall = () => {
    try {
      browser.setNames(JSON.parse(localStorage.getItem(key)) ?? header.names);
    } catch {
      browser.setNames(header.names); // storage is switched off
    }
  };
  recall();
  addEventListener("storage", recall); // renamed in another tab
  page.title = `${browser.film.title} · scenes`;
  root.focus();
}

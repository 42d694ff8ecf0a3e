// Decoding and drawing panoramas, previews and footage.

import { floorIndex, sum } from "../../shared/numbers.js";
import { fit, surface } from "./canvas.js";
import { holds } from "./film.js";

const MOST_WORN = 8;

/** Packed JPEGs, decoded when asked for. Only the most recently used stay decoded. */
class JpegPack {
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

export class Pictures {
  constructor(film, buffers) {
    this.film = film;
    this.panoramas = new JpegPack(buffers.panorama_bytes, buffers.panorama_ends, 40);
    this.previews = new JpegPack(buffers.preview_bytes, buffers.preview_ends, 300);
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
    const scene = film.foundLabels[row];
    const loading = preview >= 0 ? this.previews.get(preview) : scene >= 0 && this.panoramas.get(scene);
    return this.paint(canvas, size, content, loading, (context, picture) => {
      if (preview >= 0) return context.drawImage(picture, 0, 0, ...content);
      if (!picture) return;
      context.translate(content[0] / 2, content[1] / 2);
      context.setTransform(context.getTransform().multiply(film.pose(row).inverse()));
      context.drawImage(picture, 0, 0, ...film.panoramas[scene]);
    });
  }

  /** The frame that a video element holds, or the `crop` of it. */
  footage(canvas, size, element, crop) {
    const area = crop ?? [0, 0, element.videoWidth, element.videoHeight];
    const content = area.slice(2);
    return this.paint(canvas, size, content, null, (context) => context.drawImage(element, ...area, 0, 0, ...content));
  }

  /** A cluster's panorama. A part of a scene is lit only where it looked. */
  cluster(canvas, size, cluster) {
    const { film } = this;
    const isPart = film.isPart(cluster);
    const worn = cluster.patches.flatMap((patch) => this.worn(patch, isPart));
    const panoramas = cluster.patches.map((patch) => this.panoramas.get(patch.scene));
    const loading = Promise.all([...panoramas, ...worn.map((preview) => this.previews.get(preview))]);
    return this.paint(canvas, size, [cluster.width, cluster.height], loading, (context, pictures) => {
      const drawParts = () => {
        cluster.patches.forEach(({ scene, left, top, width, height, x, y }, place) => {
          const [across, down] = ["width", "height"].map((side, axis) => pictures[place][side] / film.panoramas[scene][axis]);
          context.drawImage(pictures[place], left * across, top * down, width * across, height * down, x, y, width, height);
        });
      };
      if (isPart) {
        context.globalAlpha = 0.3;
        drawParts();
        context.globalAlpha = 1;
        context.clip(this.coverage(cluster));
      }
      drawParts();
      const upright = context.getTransform();
      worn.forEach((preview, place) => {
        const row = film.previewRows[preview];
        context.setTransform(upright.multiply(film.poseOn(cluster, row)));
        context.drawImage(pictures[panoramas.length + place], ...film.frameRect(row));
      });
    });
  }

  /** The previews to lay over a patch whose panorama other frames helped to paint, and may show another place. */
  worn({ runs, portion }, isPart) {
    if (portion === 1) return [];
    const { previewRows } = this.film;
    const own = runs.flatMap((run) => {
      const [from, to] = run.map((row) => floorIndex(previewRows, row));
      return Array.from({ length: to - from + 1 }, (_, step) => from + step).filter((at) => holds(run, previewRows[at]));
    });
    const key = this.film.previewNear(this.film.middle(runs));
    const others = isPart || portion > 0.5 ? [] : own.filter((_, place) => place % Math.ceil(own.length / MOST_WORN) === 0);
    return own.includes(key) ? [...others, key] : others;
  }

  /** The area of a cluster's panorama that its frames saw, from a sample of them. */
  coverage(cluster) {
    const area = new Path2D();
    const step = Math.ceil(sum(cluster.runs.map(([start, stop]) => stop - start)) / 60);
    for (const [start, stop] of cluster.runs) {
      for (let next = start; next < stop + step - 1; next += step) {
        const [row, frame] = [Math.min(next, stop - 1), new Path2D()];
        frame.rect(...this.film.frameRect(row));
        area.addPath(frame, this.film.poseOn(cluster, row));
      }
    }
    return area;
  }
}

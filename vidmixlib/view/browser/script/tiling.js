// Fitting pictures of any shapes into the gallery, in rows.

import { clamp, sum } from "../../shared/numbers.js";

export const GAP = 12;
export const CAPTION = 32;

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
export function arrange(aspects, width, room) {
  for (let target = Math.min(room, Math.sqrt((width * room) / sum(aspects))); target > 84; target *= 0.98) {
    const rows = justify(aspects, width, target);
    if (sum(rows.map((row) => row.height + CAPTION + GAP)) <= room + GAP) return rows;
  }
  return justify(aspects, width, clamp(width / 7, 84, 112));
}

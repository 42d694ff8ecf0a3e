// Where the patches of a cluster's picture lie. As `side_by_side` in panoramas/layout.py.

import { sum } from "../../shared/numbers.js";

/** Copies of some patches with an x and a y: in rows, tallest first, about twice as wide as high in all. */
export function sideBySide(patches) {
  const area = sum(patches.map(({ width, height }) => width * height));
  const limit = Math.max(Math.sqrt(2.4 * area), ...patches.map(({ width }) => width));
  const gap = 0.015 * limit;
  let [x, y, bottom] = [0, 0, 0];
  return patches.toSorted((a, b) => b.height - a.height).map((patch) => {
    if (x && x + patch.width / 2 > limit) [x, y] = [0, bottom + gap];
    const placed = { ...patch, x, y };
    [x, bottom] = [x + patch.width + gap, Math.max(bottom, y + patch.height)];
    return placed;
  });
}

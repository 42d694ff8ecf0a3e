// Arithmetic on numbers and sorted arrays.

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The last index from `low` up to `high` whose value is at most `value`, or else `low`. */
export function floorIndex(sorted, value, low = 0, high = sorted.length) {
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

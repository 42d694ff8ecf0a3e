// The plot of one pixel's history.

export const COMPONENT_COLOURS = ["#2a8fd4", "#e69f00", "#cc79a7"];
export const PLOT = { height: 170, left: 36, right: 8, top: 8, bottom: 22 };

/** Round numbers from `low` to `high`, at most about `most` of them. */
function ticks(low, high, most) {
  const rough = (high - low) / most || 1;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(8));
}

/** A pixel's values as dots, over each component's mean and two deviations, as opaque as it is heavy. */
export function plotMarkup({ times, values, foreground, weights, means, deviations }, across, width) {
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

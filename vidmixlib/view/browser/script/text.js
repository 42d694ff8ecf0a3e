// Counts, lengths and times as people read them.

export const countText = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function lengthText(seconds) {
  return seconds < 59.95 ? `${seconds.toFixed(seconds < 0.095 ? 2 : 1)} s` : clockText(Math.round(seconds));
}

export function clockText(seconds, decimals = 0) {
  const ticks = Math.floor(seconds * 10 ** decimals + 1e-3) / 10 ** decimals;
  const minutes = Math.floor(ticks / 60);
  const rest = (ticks % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

// Making elements and buttons, and listening to them.

/** Attributes named "on..." are listeners. Children that are strings become text, never markup. */
export function furnish(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const svg = (tag, ...rest) => furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
export const make = (tag, kind = "", more, ...rest) => furnish(document.createElement(tag), { class: kind, ...more }, ...rest);
export const textButton = (text, onclick, kind = "vm-button") => make("button", kind, { type: "button", onclick }, text);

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
  correct: "M5.5 10.5 12.5 2.5M10.5 10.5 3.5 2.5M6 12a1.8 1.8 0 1 0-.1.5M10 12a1.8 1.8 0 1 1 .1.5",
  earlier: "M10 3.5 5.5 8l4.5 4.5",
  later: "M6 3.5 10.5 8 6 12.5",
  folder: "M2 3.5h4.2L7.7 5H14v7.5H2z",
  close: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2.3 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  expand: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  sound: "M2.5 6v4H5l3.5 3V3L5 6zM11.3 5.5a3.6 3.6 0 0 1 0 5",
  mute: "M2.5 6v4H5l3.5 3V3L5 6zM11 6.3l3.4 3.4M14.4 6.3 11 9.7",
};

export function button(icon, label, onclick, ...text) {
  const picture = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", {}));
  return relabel(furnish(textButton("", onclick), {}, picture, ...text), icon, label);
}

export function relabel(element, icon, label) {
  if (element.title === label) return element;
  element.querySelector("path").setAttribute("d", ICONS[icon]);
  element.title = element.ariaLabel = label;
  element.dataset.icon = icon;
  return element;
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", "", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Calls `resized([width, height])` at first and on every change, until `signal` aborts. */
export function onResize(element, signal, resized) {
  const observer = new ResizeObserver(([{ contentRect }]) => resized([contentRect.width, contentRect.height]));
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/** Whether a key belongs to whatever surrounds a widget, as Ctrl+S and Shift+Enter do in a notebook. */
export const isChord = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");

/** Keeps plain keys from the notebook round a widget, where D, D would delete the cell. */
export function keepKeys(root) {
  root.addEventListener("keydown", (event) => isChord(event) || event.stopPropagation());
}

/** Calls the handler named by a key's value, which returns false to leave the key to others. */
export function onKeys(element, handlers) {
  element.addEventListener("keydown", (event) => {
    const handler = handlers[event.key];
    if (!handler || isChord(event) || event.isComposing || handler(event) === false) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

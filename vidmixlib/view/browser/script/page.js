// The browser in index.html.

import { button, make } from "../../shared/dom.js";
import { Browser } from "./browser.js";
import { EditStorage } from "./edit-storage.js";
import { FileFootage } from "./file-footage.js";
import { saveButton } from "./saving.js";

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

function mountPage(page) {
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
  const storage = new EditStorage(header);
  const save = saveButton(() => browser);
  const home = { level: header.defaultLevel, path: [] };
  const placeNow = () => (history.state?.id === header.id ? history.state : home); // the file may have been rewritten
  const browser = new Browser(root, header, buffers, {
    footage: (owner) => new FileFootage(owner),
    keep: (edit) => storage.write(edit),
    onEdits: save.update,
    tools: [save.element, button("theme", "Light or dark", switchTheme)],
    onMove(place) {
      const isNew = String(place.path) !== String(placeNow().path); // opening a scene is like following a link
      history[isNew ? "pushState" : "replaceState"]({ ...place, id: header.id }, "");
    },
  });
  const recall = () => browser.edits.update(header.edits, storage.read());
  recall();
  addEventListener("storage", recall); // edited in another tab
  addEventListener("beforeunload", (event) => browser.edits.atRisk.size && event.preventDefault());
  addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "z" && (ctrlKey || metaKey) && browser.edits.undo());
  addEventListener("popstate", () => browser.revisit(placeNow()));
  if (placeNow() !== home) browser.revisit(placeNow()); // reloaded
  page.title = `${browser.film.title} · scenes`;
  root.focus();
}

mountPage(document);

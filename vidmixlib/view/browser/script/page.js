// The browser in index.html.

import { button, make } from "../../shared/dom.js";
import { Browser } from "./browser.js";
import { FileFootage } from "./file-footage.js";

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

mountPage(document);

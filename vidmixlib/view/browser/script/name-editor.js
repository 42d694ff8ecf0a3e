// The box in which a name is typed.

import { isChord, make } from "../../shared/dom.js";

/**
 * Edits `name` inside `holder`, and calls `finished(new name or null, whether a key ended it)` once. Only Escape
 * discards: the name is kept however else the box goes from sight. Returns a function that ends the editing.
 */
export function editName(holder, name, finished) {
  const input = make("input", "vm-rename", { "aria-label": "Name", maxlength: 200, value: name });
  const editing = new AbortController();
  const finish = (byKey = false) => {
    if (editing.signal.aborted) return;
    editing.abort();
    sight.disconnect();
    if (byKey) setTimeout(() => input.remove()); // the notebook ignores a key whose target has left it
    else input.remove();
    finished(input.value === name ? null : input.value.trim(), byKey);
  };
  const sight = new IntersectionObserver((changes) => changes.at(-1).isIntersecting || finish());
  input.addEventListener("blur", () => finish(), editing);
  document.addEventListener("visibilitychange", () => finish(), editing);
  window.addEventListener("pagehide", () => finish(), editing);
  input.addEventListener("keydown", (event) => {
    const forNotebook = isChord(event) && ["s", "Enter"].includes(event.key); // save, or run the cell
    if (!forNotebook) event.stopPropagation();
    if (event.isComposing) return;
    if (event.key === "Escape") input.value = name;
    if (forNotebook || ["Enter", "Escape"].includes(event.key)) finish(true);
  });
  holder.append(input);
  input.focus();
  input.select();
  sight.observe(input);
  return finish;
}

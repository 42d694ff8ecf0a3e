// What has gone wrong, in words.

import { make, textButton } from "../../shared/dom.js";

/** Says what went wrong, and offers a file picker if `locate(file)` can put it right. */
export class Notice {
  element = make("div", "vm-notice", { role: "alert", hidden: "" });

  show(message, locate) {
    this.element.hidden = false;
    if (this.element.firstChild?.textContent === message) return;
    this.element.replaceChildren(make("span", "", {}, message));
    const onchange = () => picker.files[0] && locate(picker.files[0]);
    const picker = make("input", "", { type: "file", hidden: "", onchange });
    if (locate) this.element.append(picker, textButton("Locate it…", () => picker.click()));
  }

  /** Resolves to the reel being loaded, or to null with the reason on show. */
  async report(loading) {
    try {
      const reel = await loading;
      this.element.hidden = true;
      return reel;
    } catch ({ message, locate }) {
      this.show(`${message} Showing stored previews instead.`, locate);
      return null;
    }
  }
}

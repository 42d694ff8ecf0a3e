// What has gone wrong, in words.

import { button, make, textButton } from "../../shared/dom.js";

/** One notice for each subject, which stays until that subject is put right or the reader dismisses it. */
export class Notices {
  bySubject = new Map();
  element = make("div", "vm-notices", { role: "alert" });
  recall = button("warning", "Show the dismissed notices", () => this.hide(this.bySubject.values(), false));

  constructor(root) {
    this.root = root;
    this.hide([]);
  }

  /** Offers a file picker if `locate(file)` can put it right. */
  show(subject, message, locate) {
    if (this.bySubject.get(subject)?.firstChild.textContent === message) return;
    this.clear(subject);
    const notice = make("div", "vm-notice", {}, make("span", "", {}, message));
    notice.append(button("close", "Dismiss", () => this.hide([notice], true)));
    if (locate) {
      const onchange = () => picker.files[0] && locate(picker.files[0]);
      const picker = make("input", "", { type: "file", hidden: "", onchange });
      notice.append(picker, textButton("Locate it…", () => picker.click(), "vm-button vm-locate"));
    }
    this.bySubject.set(subject, notice);
    this.element.prepend(notice);
  }

  clear(subject) {
    const notice = this.bySubject.get(subject);
    if (!notice) return;
    this.bySubject.delete(subject);
    this.hide([notice], true);
    notice.remove();
  }

  hide(notices, hidden) {
    for (const notice of notices) {
      if (notice.matches(":focus-within")) this.root.focus({ preventScroll: true });
      notice.hidden = hidden;
    }
    this.recall.hidden = ![...this.bySubject.values()].some((notice) => notice.hidden);
  }

  /** Resolves to the reel of `video` that is being loaded, or to null with the reason on show. */
  async report(video, loading) {
    try {
      const reel = await loading;
      this.clear(video);
      return reel;
    } catch ({ message, locate }) {
      this.show(video, `${message} Showing stored previews instead.`, locate);
      return null;
    }
  }
}

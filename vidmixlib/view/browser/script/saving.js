// How the page's edits reach its folder.

import { button, download, setText } from "../../shared/dom.js";
import { countText } from "./text.js";

const NEXT_STEP = "Put the downloaded edits.json in this page's folder, and run: vidmix update FOLDER. "
  + "Until this page has been written again, it counts these edits as unsaved.";

/** A button that shows while the page has edits that its folder has not. It downloads the whole log. */
export function saveButton(browserNow) {
  const label = document.createTextNode("");
  const element = button("folder", "These edits are only in this web browser. Save them as a file.", () => {
    const { edits, notices } = browserNow();
    const lines = edits.all.map((edit) => JSON.stringify(edit)).join(",\n");
    download("edits.json", "application/json", `{"format": "vidmixlib edits", "version": 1, "edits": [\n${lines}\n]}\n`);
    edits.atRisk.clear();
    for (const subject of ["unsaved", "next step"]) notices.clear(subject);
    notices.show("next step", NEXT_STEP);
  }, label);
  Object.assign(element, { hidden: true, className: "vm-button vm-save" });
  element.removeAttribute("aria-label"); // its own words say more
  const update = () => {
    const count = browserNow().edits.unsaved.length;
    element.hidden = !count;
    setText(label, `Save ${countText(count, "edit")}`);
  };
  return { element, update };
}

// The table of what can be done, with a mouse, with a finger and with keys.

import { make } from "../../shared/dom.js";

const ACTIONS = [
  ["Mark the frames that show a spot", "Point at a panorama", "Slide across a panorama", "Shift + arrows"],
  ["Mark a whole scene", "Point at its name", "Tap its name", "← ↑ → ↓"],
  ["Play or pause", "Click", "Tap", "Space"],
  ["Previous and next clip", "The buttons beside Play", "The buttons beside Play", ", and ."],
  ["Select a stretch of time", "Drag along the timeline", "Slide along the timeline", ""],
  ["Open a scene into its parts", "Double-click", "Double-tap", "Enter"],
  ["Go back up", "The title", "Tap the title", "Backspace"],
  ["Fewer or more clusters", "The slider", "The slider", "[ and ]"],
  ["Play a little of every scene", "Skim", "Skim", "S"],
  ["Rename", "Double-click the name", "Double-tap the name", "F2"],
  ["Merge scenes, move a visit out, add or remove a cut", "Correct", "Correct", "E, then M, O or C"],
  ["Undo a name or a correction", "Correct, then Undo", "Correct, then Undo", "E, then U"],
  ["Zoom the timeline", "Ctrl + wheel", "", "+ − 0"],
  ["Stop, and clear the selection", "", "", "Esc"],
];

/** The style sheet shows the columns that suit the device. */
export function helpTable() {
  const rows = ACTIONS.map(([action, mouse, finger, keys]) =>
    make("tr", finger ? "" : "vm-mouse", {},
      make("th", "", { scope: "row" }, action),
      make("td", "vm-mouse", {}, mouse),
      make("td", "vm-finger", {}, finger),
      make("td", "vm-mouse", {}, keys),
    ));
  const table = make("table", "", {}, ...rows);
  const help = make("div", "vm-help", { hidden: "", onclick: () => (help.hidden = true) }, table);
  return help;
}

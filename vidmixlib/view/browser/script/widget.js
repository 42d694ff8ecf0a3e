// The browser in a notebook, as an anywidget.

import { make } from "../../shared/dom.js";
import { Browser } from "./browser.js";
import { KernelFootage } from "./kernel-footage.js";

function render({ model, el }) {
  const { header, buffers: received } = model.get("_payload");
  const bytes = ([name, data]) => [name, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)];
  let publishing = false;
  const publish = (state) => {
    publishing = true;
    for (const [name, value] of Object.entries(state)) model.set(name, value);
    publishing = false;
    model.save_changes();
  };
  const buffers = Object.fromEntries(Object.entries(received).map(bytes));
  const browser = new Browser(el.appendChild(make("div")), header, buffers, {
    footage: (owner) => new KernelFootage(owner, model),
    onSelect: publish,
    onRename: (names) => publish({ _names: names }),
  });
  // Another view of this widget sets the three one by one: read them once it has finished.
  const adopt = () => browser.adopt(model.get("level"), model.get("scene"), model.get("frames"));
  const adoptSoon = () => publishing || queueMicrotask(adopt);
  const listeners = {
    "change:level": adoptSoon,
    "change:scene": adoptSoon,
    "change:frames": adoptSoon,
    "change:_names": () => browser.setNames(model.get("_names")),
    "change:height": () => (browser.root.style.height = `${model.get("height")}px`),
  };
  for (const [event, listener] of Object.entries(listeners)) {
    model.on(event, listener);
    listener();
  }
  return () => {
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
    browser.close();
  };
}

export default { render };

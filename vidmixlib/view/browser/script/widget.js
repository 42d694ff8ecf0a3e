// The browser in a notebook, as an anywidget.

import { make } from "../../shared/dom.js";
import { Kernel } from "../../shared/kernel.js";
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
  const life = new AbortController();
  const kernel = new Kernel(model, el, life.signal);
  const browser = new Browser(el.appendChild(make("div")), header, buffers, {
    footage: (owner) => new KernelFootage(owner, kernel),
    keep: (edit) => kernel.ask({ edit }),
    onSelect: publish,
  });
  kernel.onGone((reason) => browser.freeze(reason));
  // Another view of this widget sets the three one by one: read them once it has finished.
  const adopt = () => browser.adopt(model.get("level"), model.get("scene"), model.get("frames"));
  const adoptSoon = () => publishing || queueMicrotask(adopt);
  const listeners = {
    "change:_edits": () => browser.edits.update(model.get("_edits")),
    "change:level": adoptSoon,
    "change:scene": adoptSoon,
    "change:frames": adoptSoon,
    "change:height": () => (browser.root.style.height = `${model.get("height")}px`),
  };
  for (const [event, listener] of Object.entries(listeners)) {
    kernel.listen(event, listener);
    listener();
  }
  return () => {
    browser.close();
    life.abort();
  };
}

export default { render };

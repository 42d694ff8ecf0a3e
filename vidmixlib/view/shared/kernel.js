// A widget's line to its kernel, which may be busy, or gone for good after a restart.

const GONE = "The kernel that made this view has gone. Run the cell again.";

export class Kernel {
  /** `el` is the element that anywidget gave the view. Listening ends when `signal` aborts. */
  constructor(model, el, signal) {
    Object.assign(this, { model, signal, waiting: new Map() });
    this.gone = el.matches(".jupyter-widgets-disconnected"); // as when shown from a notebook's saved state
    this.listen("comm_live_update", () => (this.gone = true)); // a line never comes back to life
    this.listen("msg:custom", (reply, buffers) => this.waiting.get(reply.id)?.({ ...reply, buffers }));
    this.onGone((error) => this.waiting.forEach((answer) => answer({ error })));
  }

  listen(event, listener) {
    this.model.on(event, listener);
    this.signal.addEventListener("abort", () => this.model.off(event, listener));
  }

  /** Calls `callback(message)` when the kernel has gone, or soon if it has already. */
  onGone(callback) {
    const check = () => queueMicrotask(() => this.gone && callback(GONE));
    this.listen("comm_live_update", check);
    check();
  }

  /** Resolves to the reply that bears the request's `id`, with its `buffers`; rejects with the reply's `error`. */
  async ask(request) {
    if (this.gone) throw new Error(GONE);
    const id = Math.random().toString(36).slice(2);
    const reply = await new Promise((resolve) => {
      this.waiting.set(id, resolve);
      this.model.send({ ...request, id });
    }).finally(() => this.waiting.delete(id));
    if (reply.error) throw new Error(reply.error);
    return reply;
  }
}

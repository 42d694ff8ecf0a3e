// Canvases that are sharp on any screen.

/** A cleared canvas's context, in which the canvas measures `width` by `height` CSS pixels. */
export function surface(canvas, width, height) {
  const [across, down] = [width, height].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(across / width, down / height);
  return context;
}

/** The scale and offset that centre something `width` by `height` in a box, as large as fits. */
export function fit(width, height, boxWidth, boxHeight) {
  const scale = Math.min(boxWidth / width, boxHeight / height);
  return { scale, x: (boxWidth - width * scale) / 2, y: (boxHeight - height * scale) / 2 };
}

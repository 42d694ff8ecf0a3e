// Reaching a file that the page links to, whether the page lies on a disk or comes from a server.

export const SERVED = location.protocol !== "file:";

/** A file that the page holds, as a *link*: { url to play, file to read }. */
export const linkTo = (file) => ({ url: URL.createObjectURL(file), file });

/** The link for a relative address, or null if nothing is there. Its `file` is null if the page may not read it. */
export async function follow(url) {
  const get = (start, stop) => fetch(url, { headers: { Range: `bytes=${start}-${stop - 1}` }, cache: "no-store" });
  const response = SERVED && (await get(0, 1).catch(() => null));
  if (!response) return { url, file: null };
  if (!response.ok) return null;
  // A browser cannot seek in a video whose server sends only whole files, as Python's http.server does.
  if (response.status !== 206) return linkTo(await response.blob());
  return { url, file: { size: Number(response.headers.get("Content-Range").split("/")[1]), slice: get } };
}

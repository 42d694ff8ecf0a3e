// Telling the video that was summarised from another of the same name.

const BLOCKS = 16;
const BLOCK_BYTES = 65536;
const LENGTH_SLACK = 0.25; // seconds; programs differ on whether the padding of a sound track counts

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** As `storage.fingerprint` in Python, of anything with a Blob's `size` and `slice`. */
export async function fingerprint(file) {
  const blocks = Array.from({ length: BLOCKS }, async (_, block) => {
    const start = Math.floor((block * Math.max(file.size - BLOCK_BYTES, 0)) / (BLOCKS - 1));
    return new Uint8Array(await (await file.slice(start, start + BLOCK_BYTES)).arrayBuffer());
  });
  let crc = -1;
  for (const bytes of await Promise.all(blocks)) {
    for (const byte of bytes) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ byte) & 255];
  }
  return `${file.size}-${(~crc >>> 0).toString(16).padStart(8, "0")}`;
}

/** All that can be checked without reading a file: its length and its frames' size. `end` is the last time needed. */
export function resembles({ duration, origin, videoWidth, videoHeight }, source, end) {
  // Browsers differ on whether a clock that starts late adds to the length.
  const isRight = (seconds) => Math.abs(seconds - source.duration) <= LENGTH_SLACK;
  const known = source.duration && Number.isFinite(duration);
  if (known ? ![duration, duration - (source.start ?? origin)].some(isRight) : duration < end - LENGTH_SLACK) return false;
  if (!source.size) return true;
  // To make pixels square, a browser stretches one side or the other.
  const [across, down] = [videoWidth / source.size[0], videoHeight / source.size[1]];
  return Math.abs(across / down - 1) < 0.01 && (source.anamorphic || videoHeight === source.size[1]);
}

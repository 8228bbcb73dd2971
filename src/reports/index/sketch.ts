// Ids are most of the index's bytes. A sketch, a seventh of their size, shows that most parts of an id are not there.

/** One bit stands for each run of this many characters. */
const RUN = 5;
const BITS = 17;

function bitAt(text: string, start: number): number {
  let hash = 0;
  for (let i = start; i < start + RUN; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return hash >>> (32 - BITS);
}

export function sketchOf(text: string): string {
  const bytes = new Uint8Array(2 ** BITS / 8);
  for (let start = 0; start + RUN <= text.length; start++) {
    const bit = bitAt(text, start);
    bytes[bit >> 3] |= 1 << (bit & 7);
  }
  return bytes.toBase64();
}

/** `false` only if `needle` is not in the text that was sketched. */
export function mayHold(sketch: string, needle: string): boolean {
  const bytes = Uint8Array.fromBase64(sketch);
  for (let start = 0; start + RUN <= needle.length; start++) {
    const bit = bitAt(needle, start);
    if (!(bytes[bit >> 3] & 1 << (bit & 7))) return false;
  }
  return true;
}

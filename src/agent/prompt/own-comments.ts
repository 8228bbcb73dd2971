// Recognises the comments that postern posts. Anyone can imitate one, which only costs their words trust.

const MARKER = /<!-- [\da-f]{20} -->\s*$/;
/** postern's own words are quoted, but for whom they are. What an agent answered stands outside the quote. */
const STATUS_LINE = /^(?:>|For @\S+\s*$|\s*$)/;

export function commentKindOf(body: string): "status" | "answer" | "person" {
  if (!MARKER.test(body.slice(-100))) return "person";
  const lines = body.slice(0, body.lastIndexOf("<!--")).split("\n");
  return lines.every((line) => STATUS_LINE.test(line)) ? "status" : "answer";
}

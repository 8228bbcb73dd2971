// Recognises the comments that postern posts. Anyone can imitate one, which only costs their words trust.

const MARKER = /<!-- [\da-f]{20} -->\s*$/;

/** A status is all quotation. What an agent answered stands outside it. */
export function originOf(body: string): "status" | "answer" | "person" {
  if (!MARKER.test(body.slice(-100))) return "person";
  const lines = body.slice(0, body.lastIndexOf("<!--")).split("\n");
  return lines.every((line) => line.startsWith(">") || !line.trim()) ? "status" : "answer";
}

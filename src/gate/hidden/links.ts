// The parts of Markdown's links that a page does not show. Each pattern stops at the character that its next
// start would need, so no stretch of text is read again from many starts.

const TITLE = /"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|\((?:[^()\\]|\\[^])*\)/.source;
const IN_ANGLES = /<(?:[^<>\\\n]|\\.)*>/.source;
const LABEL = /\[((?:[^[\]\\]|\\[^])*)\]/.source;

const DEFINITION = new RegExp(
  `${LABEL}:[ \\n]*(?:${IN_ANGLES}|[^ \\n]+)(?:[ \\n]+(?:${TITLE}))? *(?:\\n|$)`,
  "y",
);
const TARGET_START = new RegExp(`\\([ \\n]*(${IN_ANGLES})?`, "y");
const TARGET_END = new RegExp(`(?:[ \\n]+(?:${TITLE}))?[ \\n]*\\)`, "y");
export const REFERENCE = new RegExp(LABEL, "y");

/** Forges disagree on deeper parentheses, and no real address has them. */
const DEEPEST = 32;

export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Labels match whatever their letter case and spacing. */
export const labelKey = (label: string): string =>
  label.trim().replace(/\s+/g, " ").toLowerCase().toUpperCase();

/** The link reference definitions that open a paragraph, such as `[//]: # (a comment)`. */
export function definitionsIn(paragraph: string): { labels: string[]; end: number } {
  const labels: string[] = [];
  let end = 0;
  for (let found; (found = matchAt(DEFINITION, paragraph, end)); end += found[0].length) {
    labels.push(labelKey(found[1]));
  }
  return { labels, end };
}

export interface Target {
  address: string;
  end: number;
}

/** Reads the `(address "title")` at `start`, if there is one. It is `disputed` if only some forges see one. */
export function readTarget(text: string, start: number): Target | "disputed" | undefined {
  const opening = matchAt(TARGET_START, text, start);
  if (!opening) return undefined;
  const from = start + opening[0].length;
  let at = from;
  let depth = 0;
  for (; !opening[1] && at < text.length && !" \n".includes(text[at]); at++) {
    if (text[at] === "\\" && /[()\\]/.test(text[at + 1] ?? "")) at++;
    else if (text[at] === "(" && ++depth > DEEPEST) return "disputed";
    else if (text[at] === ")" && --depth < 0) break;
  }
  const closing = matchAt(TARGET_END, text, at);
  if (!closing) return undefined;
  if (depth > 0) return "disputed";
  return { address: opening[1]?.slice(1, -1) ?? text.slice(from, at), end: at + closing[0].length };
}

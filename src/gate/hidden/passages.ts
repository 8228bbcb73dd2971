// Cuts a text into the passages that are read one at a time, and finds which of them are footnotes.
import { type Block, blocksOf, expandTabs, HTML_BLOCKS, type HtmlRules } from "../prose/blocks.ts";
import { TAG } from "./html.ts";
import { labelKey } from "./links.ts";

const RARE_TAGS = "base|basefont|col|colgroup|dialog|dir|fieldset|frame|frameset|iframe|legend|link|menu|" +
  "menuitem|noframes|optgroup|option|param|search|source|title|track";
/** All of CommonMark's, as what is code depends on them. */
const HTML_RULES: HtmlRules = {
  blocks: [
    ...HTML_BLOCKS,
    [/^<\?/, /\?>/],
    [/^<!\[CDATA\[/, /\]\]>/],
    [/^<![a-z]/i, />/],
    [new RegExp(`^</?(?:${RARE_TAGS})(?:[ >]|/>|$)`, "i"), /^$/],
  ],
  loneTag: new RegExp(`^(?:${TAG.source})$`, "i"),
};

/** To Markdown these are letters, though JavaScript trims them. */
const ODD_SPACE = /[^\S \t\n]/g;
const INDENTED = /^(?: {4}| *\t)/;
const FENCE = /^(?:```|~~~)/;
/** A fence's line up to the end of its language. The page shows nothing of the rest. */
const FENCE_AND_LANGUAGE = /^.*?(?:`{3,}|~{3,})\s*[\w+#.-]{0,20}/s;
export const FOOTNOTE_START = /^\[\^([^\]\s]+)\]: */;
/** Every later line of a passage gets its indent, which must not multiply its size. */
const MOST_INDENT = 12;

/** Some consecutive lines that are read together. */
export interface Passage {
  type: Block["type"];
  start: number;
  /** Without the markers of quotes and lists. Code keeps them. */
  lines: string[];
  /** Those markers, on its first line and on the later ones. */
  markers: { first: string; later: string };
  /** The footnote that it is part of. Only the first definition of a label shows. */
  footnote?: { label: string; isFirst: boolean };
  isTooDeep: boolean;
}

export function passagesOf(text: string): Passage[] {
  const source = text.split("\n");
  // This keeps every length, so the blocks' lines can be found again in the source.
  const plain = text.replace(ODD_SPACE, "x");
  const plainLines = plain.split("\n");
  const passages: Passage[] = [];
  const defined = new Set<string>();
  let footnote: Passage["footnote"];

  for (const block of blocksOf(plain, HTML_RULES)) {
    const { start, isTooDeep } = block;
    if (!INDENTED.test(source[start])) footnote = undefined;
    // What is indented under a footnote is its next paragraph, not code.
    if (block.type === "code" && !footnote) {
      passages.push(codePassage(block, source));
      continue;
    }
    const type = block.type === "code" ? "html" : block.type;
    for (const [i, { length }] of block.lines.entries()) {
      const { marker, line } = splitMarker(source[start + i], plainLines[start + i], length);
      const label = block.type === "html" ? undefined : FOOTNOTE_START.exec(line)?.[1];
      if (label) {
        footnote = { label: labelKey(label), isFirst: !defined.has(labelKey(label)) };
        defined.add(footnote.label);
      }
      if (label || i === 0) {
        const markers = { first: marker, later: marker.replace(/[^>]/g, " ").slice(0, MOST_INDENT) };
        passages.push({ type, start: start + i, lines: [], markers, footnote, isTooDeep });
      }
      passages[passages.length - 1].lines.push(line);
    }
  }
  return passages;
}

function codePassage(block: Block, source: string[]): Passage {
  const { start, isTooDeep } = block;
  const lines = source.slice(start, start + block.lines.length);
  if (FENCE.test(block.lines[0])) lines[0] = FENCE_AND_LANGUAGE.exec(lines[0])?.[0] ?? "";
  return { type: "code", start, lines, markers: { first: "", later: "" }, isTooDeep };
}

/** A block has the last `length` characters of the `plain` line. What comes before them marks its quotes and lists. */
function splitMarker(source: string, plain: string, length: number): { marker: string; line: string } {
  const end = expandTabs(plain).trimEnd().length;
  const whole = expandTabs(source);
  return { marker: whole.slice(0, end - length), line: whole.slice(end - length, end) };
}

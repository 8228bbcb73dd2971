// Markdown without what its rendered page does not show, in linear time. Where forges may differ on whether
// something shows, it is removed.
import { type Block, blocksOf, expandTabs, HTML_BLOCKS, type HtmlRules } from "../prose/blocks.ts";
import { withoutInvisible } from "./characters.ts";
import { HtmlState, TAG } from "./html.ts";
import { InlineReader, type Page } from "./inline.ts";
import { definitionsIn, labelKey } from "./links.ts";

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
const FOOTNOTE = /^\[\^([^\]\s]+)\]:/;
const FENCE_INFO = /^(.*?(?:`{3,}|~{3,})\s*[\w+#.-]{0,20}).*/s;
const DELIMITER_CELL = /^ *:?-+:? *$/;
const HEADING_ATTRIBUTES = / \{(?=[^{}]*[#.=])[^{}]*\}$/;
const HIDDEN_IN_DIAGRAM = /(?:%%|\bacc(?:Title|Descr)\b)[^\n]*/g;
const HIDDEN_IN_FORMULA = /(?:(?<!\\)%|\\[hv]?phantom)[^\n]*/g;
/** Every later line of a passage gets its indent, which must not multiply its size. */
const MOST_INDENT = 12;

/** Some consecutive lines that are read together. */
interface Passage {
  type: Block["type"];
  start: number;
  /** Without the markers of quotes and lists. Code keeps them. */
  lines: string[];
  /** Those markers, on its first line and on the later ones. */
  markers: [first: string, later: string];
  /** The footnote that it is part of. Only the first definition of a label shows. */
  footnote?: { label: string; isFirst: boolean };
  isUnread?: boolean;
}

/** `forge` is the name of the one that shows the text. */
export function visibleMarkdown(markdown: string, forge: string): string {
  const text = markdown.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const lines: (string | undefined)[] = text.split("\n");
  const passages = passagesOf(text);
  const labels = passages.flatMap(({ type, lines }) =>
    type === "text" ? definitionsIn(lines.join("\n")).labels : []
  );
  const page: Page = {
    html: new HtmlState(text, forge === "github"),
    labels: new Set(labels.filter(Boolean)),
    footnotes: new Set(),
  };

  function rewrite(passage: Passage, isShown: boolean): void {
    const shown = isShown && !passage.isUnread ? visiblePassage(passage, page) : "";
    lines.fill(undefined, passage.start, passage.start + passage.lines.length);
    if (shown.trim()) {
      lines[passage.start] = passage.markers[0] + shown.replaceAll("\n", `\n${passage.markers[1]}`);
    }
  }
  // Footnotes come last on the page, and only if the text refers to them.
  for (const passage of passages) if (!passage.footnote) rewrite(passage, true);
  const referred = new Set(page.footnotes);
  for (const passage of passages) {
    if (passage.footnote) rewrite(passage, passage.footnote.isFirst && referred.has(passage.footnote.label));
  }
  if (page.html.isHiding) lines.push("[The rest is hidden by HTML that is never closed.]");
  return withoutInvisible(lines.filter((line) => line !== undefined).join("\n")).replace(/^\n+/, "")
    .trimEnd();
}

function passagesOf(text: string): Passage[] {
  const source = text.split("\n");
  // This keeps every length, so the blocks' lines can be found again in the source.
  const plain = text.replace(ODD_SPACE, "x");
  const plainLines = plain.split("\n");
  const passages: Passage[] = [];
  const defined = new Set<string>();
  let footnote: Passage["footnote"];

  for (const { type, start, lines, isTooDeep: isUnread } of blocksOf(plain, HTML_RULES)) {
    if (!/^(?: {4}| *\t)/.test(source[start])) footnote = undefined;
    // What is indented under a footnote is its next paragraph, not code.
    if (type === "code" && !footnote) {
      passages.push({
        type,
        start,
        lines: source.slice(start, start + lines.length),
        markers: ["", ""],
        isUnread,
      });
      const passage = passages[passages.length - 1];
      if (/^(?:```|~~~)/.test(lines[0])) passage.lines[0] = passage.lines[0].replace(FENCE_INFO, "$1");
      continue;
    }
    lines.forEach(({ length }, i) => {
      const end = expandTabs(plainLines[start + i]).trimEnd().length;
      const whole = expandTabs(source[start + i]);
      const [marker, line] = [whole.slice(0, end - length), whole.slice(end - length, end)];
      const label = type === "html" ? undefined : FOOTNOTE.exec(line)?.[1];
      if (label) {
        footnote = { label: labelKey(label), isFirst: !defined.has(labelKey(label)) };
        defined.add(footnote.label);
      }
      if (label || !i) {
        const later = marker.replace(/[^>]/g, " ").slice(0, MOST_INDENT);
        const kind = type === "code" ? "html" : type;
        passages.push({
          type: kind,
          start: start + i,
          lines: [],
          markers: [marker, later],
          footnote,
          isUnread,
        });
      }
      passages[passages.length - 1].lines.push(line);
    });
  }
  return passages;
}

function visiblePassage({ type, lines, markers, footnote }: Passage, page: Page): string {
  if (type === "code") return page.html.isHiding ? "" : visibleCode(lines);
  const inline = (text: string): string => new InlineReader(text, page, type === "html").read();
  const text = lines.join("\n");
  if (type === "html") return inline(text);
  if (markers[0].includes("#")) return inline(text.replace(HEADING_ATTRIBUTES, ""));

  const label = footnote && /^\[\^[^\]]+\]: */.exec(text)?.[0] || "";
  const content = text.slice(label.length);
  const rest = content.slice(definitionsIn(content).end).split("\n");
  const header = rest.findIndex((line, i) => isTableHeader(line, rest[i + 1]));
  if (header < 0) return label + inline(rest.join("\n"));
  // A table shows no more cells in a row than its header has, and nothing reaches from one cell into the next.
  const width = cellsOf(rest[header]).length;
  const before = inline(rest.slice(0, header).join("\n"));
  const rows = rest.slice(header).map((row) => `|${cellsOf(row).slice(0, width).map(inline).join("|")}|`);
  return label + [before, ...rows].filter(Boolean).join("\n");
}

/** Diagrams and formulas are drawn, so their source can hide text too. */
function visibleCode(lines: string[]): string {
  const code = lines.join("\n");
  const language = /(?:```|~~~)\s*(\w+)$/.exec(lines[0])?.[1].toLowerCase();
  if (language === "mermaid") return code.replace(HIDDEN_IN_DIAGRAM, "");
  return language === "math" ? code.replace(HIDDEN_IN_FORMULA, "") : code;
}

const cellsOf = (row: string): string[] => row.replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);

function isTableHeader(line: string, next: string = ""): boolean {
  if (!/^[|:-]/.test(next) || !/[|:]/.test(next)) return false;
  const cells = cellsOf(next);
  return cells.every((cell) => DELIMITER_CELL.test(cell)) && cells.length === cellsOf(line).length;
}

// Markdown without what its rendered page does not show, in linear time. Where forges may differ on whether
// something shows, it is removed.
import { withoutInvisible } from "./characters.ts";
import { HtmlState } from "./html.ts";
import { InlineReader, type Page } from "./inline.ts";
import { definitionsIn } from "./links.ts";
import { FOOTNOTE_START, type Passage, passagesOf } from "./passages.ts";

const DELIMITER_CELL = /^ *:?-+:? *$/;
const HEADING_ATTRIBUTES = / \{(?=[^{}]*[#.=])[^{}]*\}$/;
const HIDDEN_IN_DIAGRAM = /(?:%%|\bacc(?:Title|Descr)\b)[^\n]*/g;
const HIDDEN_IN_FORMULA = /(?:(?<!\\)%|\\[hv]?phantom)[^\n]*/g;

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
    const shown = isShown && !passage.isTooDeep ? visiblePassage(passage, page) : "";
    lines.fill(undefined, passage.start, passage.start + passage.lines.length);
    if (shown.trim()) {
      lines[passage.start] = passage.markers.first + shown.replaceAll("\n", `\n${passage.markers.later}`);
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

function visiblePassage({ type, lines, markers, footnote }: Passage, page: Page): string {
  if (type === "code") return page.html.isHiding ? "" : visibleCode(lines);
  const inline = (text: string): string => new InlineReader(text, page, type === "html").read();
  const text = lines.join("\n");
  if (type === "html") return inline(text);
  if (markers.first.includes("#")) return inline(text.replace(HEADING_ATTRIBUTES, ""));

  const label = footnote && FOOTNOTE_START.exec(text)?.[0] || "";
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

// Finds the code in a stranger's Markdown. Each forge has its own parser, so text counts as code only where
// all of them must agree. That holds once the prose around it has no HTML and opens no fence of its own.

export interface Piece {
  type: "prose" | "span" | "fence";
  text: string;
}

/** Each line of a block may get its margin, so the margin is bounded. */
const OPENING_FENCE = /^( {0,16}(?:[-+*] |\d{1,9}[.)] )?)(`{3,}(?!`)(?=[^`]*$)|~{3,})/;
const CODE_INDENT = 4;
const TABLE_RULE = /^[\s>|:]*-[\s|:-]*$/;
/** Maths, a wiki link and a link's title: begun in prose and ended in a span, each swallows its first backtick. */
const BRACKETS: [opening: RegExp, closing: string][] = [[/\$/, "$"], [/\[\[/, "]"], [
  /\]\((?![^\s()<]*\))/,
  ")",
]];
const URL_START = /:\/\/|www\./i;

/** Joined, the pieces are `markdown` with each fenced block closed and evenly indented. */
export function piecesOf(markdown: string): Piece[] {
  const lines = markdown.split("\n");
  const blocks: Piece[][] = [];
  for (let at = 0; at < lines.length;) {
    const start = at++;
    const opening = OPENING_FENCE.exec(lines[start]);
    if (opening) {
      const [, { length: indent }, fence] = opening;
      while (at < lines.length && !closes(lines[at], fence, indent)) at++;
      // Without a blank line before it, such a fence may only continue a paragraph.
      const needsGap = (indent >= CODE_INDENT || opening[1].trim()) && lines[start - 1]?.trim();
      if (needsGap) blocks.push([]);
      blocks.push([fenced(lines[start], lines.slice(start + 1, at++), fence, indent)]);
    } else {
      while (at < lines.length && !/^[ \t]*$/.test(lines[at]) && !OPENING_FENCE.test(lines[at])) at++;
      blocks.push(paragraph(lines.slice(start, at)));
    }
  }
  return blocks.flatMap((pieces, i) => i ? [prose("\n"), ...pieces] : pieces);
}

const prose = (text: string): Piece => ({ type: "prose", text });

function closes(line: string, fence: string, indent: number): boolean {
  const [, margin = "", marks = ""] = /^([ \t]*)(`+|~+)[ \t]*$/.exec(line) ?? [];
  const column = [...margin].reduce((at, char) => char === "\t" ? at + 4 - at % 4 : at + 1, 0);
  return marks.startsWith(fence) && column < indent + CODE_INDENT;
}

/** A line with less indentation would end the list item that holds the block, and the block with it. */
function fenced(opening: string, code: string[], fence: string, indent: number): Piece {
  const margin = " ".repeat(indent);
  const indented = code.map((line) =>
    !line || line.startsWith(margin) ? line : margin + line.replace(/^ +/, "")
  );
  return { type: "fence", text: [opening, ...indented, margin + fence].join("\n") };
}

/** Where parsers could pair the backticks differently, the whole paragraph is prose. */
function paragraph(lines: string[]): Piece[] {
  const pieces = lines.flatMap((line, i) => i ? [prose("\n"), ...spansOf(line)] : spansOf(line));
  const inTable = lines.some((line) => TABLE_RULE.test(line));
  const isSwallowed = BRACKETS.some(([opening, closing]) =>
    pieces.some(({ type, text }) => type === "prose" && opening.test(text)) &&
    pieces.some(({ type, text }) => type === "span" && text.includes(closing))
  );
  const unclear = isSwallowed || pieces.some(({ type, text }, i) => {
    if (type === "span") return inTable && text.includes("|");
    const touchesSpan = pieces[i + 1]?.type === "span" && URL_START.test(text.split(/[ \t]/).at(-1) ?? "");
    return touchesSpan || text.includes("`");
  });
  return unclear ? [prose(lines.join("\n"))] : pieces;
}

function spansOf(line: string): Piece[] {
  const pieces: Piece[] = [];
  let from = 0;
  let opener: RegExpExecArray | undefined;
  for (const run of line.matchAll(/`+/g)) {
    if (!opener && line[run.index - 1] === "\\") break;
    if (!opener) opener = run;
    else if (run[0] === opener[0]) {
      const end = run.index + run[0].length;
      pieces.push(prose(line.slice(from, opener.index)), {
        type: "span",
        text: line.slice(opener.index, end),
      });
      [from, opener] = [end, undefined];
    }
  }
  return [...pieces, prose(line.slice(from))];
}

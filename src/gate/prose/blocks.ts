// CommonMark's block structure, in one pass over the lines.

export interface Block {
  type: "text" | "html" | "code";
  quoted: boolean;
  /** The index of its first line in the text. The others follow without a gap. */
  start: number;
  /** It is nested so deeply that its structure was not read. */
  isTooDeep: boolean;
  lines: string[];
}

/** A quote, or a list item whose content is indented by `width`. */
type Container = "quote" | { width: number; empty: boolean };

/** Each line is compared with every open container, so their number must be bounded. */
const DEEPEST = 20;
const CODE_INDENT = 4;

const LIST_MARKER = /^(?:[-+*]|(\d{1,9})[.)])(?= |$)/;
const RULER = /^(?:- *- *-[- ]*|\* *\* *\*[* ]*|_ *_ *_[_ ]*)$/;
const UNDERLINE = /^(?:=+|-+)$/;
const HEADING = /^#{1,6}(?: |$)/;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const BLANK = /^$/;

export const BLOCK_TAGS = "address|article|aside|blockquote|body|caption|center|dd|details|div|dl|dt|" +
  "figcaption|figure|footer|form|h[1-6]|head|header|hr|html|li|main|nav|ol|p|section|summary|table|tbody|" +
  "td|tfoot|th|thead|tr|ul";

/** What opens a block of HTML. */
export interface HtmlRules {
  /** How each kind of block starts, and the line that ends it. */
  blocks: [start: RegExp, end: RegExp][];
  /** A line that opens one unless it follows a paragraph. */
  loneTag: RegExp;
}

export const HTML_BLOCKS: HtmlRules["blocks"] = [
  [/^<(?:pre|script|style|textarea)(?:[ >]|$)/i, /<\/(?:pre|script|style|textarea)>/i],
  [/^<!--/, /-->/],
  [new RegExp(`^</?(?:${BLOCK_TAGS})(?:[ >]|/>|$)`, "i"), BLANK],
];
const COMMON_HTML: HtmlRules = { blocks: HTML_BLOCKS, loneTag: /^<\/?[a-z][a-z\d-]*(?: [^<>]*)?\/?>$/i };

/** What is left of a line, once the markers of its containers have been taken off. */
class Line {
  indent = 0;
  text = "";

  constructor(source: string) {
    const untabbed = source.includes("\t") ? expandTabs(source) : source;
    this.text = untabbed.trimEnd();
    this.skip(0);
  }

  /** Takes off a marker of `length` characters, and measures the indent behind it. */
  skip(length: number): void {
    let end = length;
    while (this.text[end] === " ") end++;
    this.indent = end - length;
    this.text = this.text.slice(end);
  }

  takeQuoteMarker(): boolean {
    if (this.indent >= CODE_INDENT || this.text[0] !== ">") return false;
    this.skip(1);
    if (this.indent) this.indent--;
    return true;
  }

  takeListMarker(inParagraph: boolean): Container | undefined {
    const marker = this.indent < CODE_INDENT && LIST_MARKER.exec(this.text);
    if (!marker || RULER.test(this.text)) return undefined;
    const empty = marker[0] === this.text;
    if (inParagraph && (empty || Number(marker[1] ?? 1) !== 1)) return undefined;
    const markerEnd = this.indent + marker[0].length;
    this.skip(marker[0].length);
    const padding = empty || this.indent > CODE_INDENT ? 1 : this.indent;
    this.indent -= padding;
    return { width: markerEnd + padding, empty };
  }

  continues(container: Container): boolean {
    if (container === "quote") return this.takeQuoteMarker();
    if (!this.text) return !container.empty;
    if (this.indent < container.width) return false;
    this.indent -= container.width;
    container.empty = false;
    return true;
  }
}

export function expandTabs(line: string): string {
  let added = 0;
  return line.replaceAll("\t", (_, index) => {
    const width = 4 - (index + added) % 4;
    added += width - 1;
    return " ".repeat(width);
  });
}

class BlockReader {
  readonly blocks: Block[] = [];
  #containers: Container[] = [];
  /** The block that the next line may join. A paragraph has no `endsAt`. */
  #open?: { block: Block; endsAt?: (line: Line) => boolean };
  /** GitLab quotes all that stands between two lines of `>>>`. */
  #inFencedQuote = false;
  #html: HtmlRules;
  #lineIndex = -1;

  constructor(html: HtmlRules) {
    this.#html = html;
  }

  read(line: Line): void {
    this.#lineIndex++;
    let kept = 0;
    while (kept < this.#containers.length && line.continues(this.#containers[kept])) kept++;
    const keptAll = kept === this.#containers.length;
    const open = this.#open;
    if (keptAll && open?.endsAt) {
      open.block.lines.push(line.text);
      if (open.endsAt(line)) this.#open = undefined;
      return;
    }

    this.#open = undefined;
    if (line.text === ">>>" && !this.#containers.includes("quote")) {
      this.#inFencedQuote = !this.#inFencedQuote;
      return;
    }
    const added = newContainers(line, DEEPEST - kept, keptAll && !!open);
    const paragraph = open && !open.endsAt && !added.length ? open : undefined;
    if (paragraph && keptAll && line.indent < CODE_INDENT && UNDERLINE.test(line.text)) return;
    if (paragraph && !interruptsParagraph(line, this.#html)) {
      paragraph.block.lines.push(line.text);
      this.#open = paragraph;
      return;
    }
    if (!keptAll || added.length) this.#containers = this.#containers.slice(0, kept).concat(added);
    if (line.text) this.#begin(line);
  }

  #begin(line: Line): void {
    const { text } = line;
    if (line.indent >= CODE_INDENT) return void this.#add("code", text);
    if (RULER.test(text)) return;
    if (HEADING.test(text)) return void this.#add("text", text.replace(HEADING, ""));

    const fence = FENCE.exec(text)?.[0];
    const htmlEnd = htmlBlockEnd(text, this.#html) ?? (this.#html.loneTag.test(text) ? BLANK : undefined);
    if (fence) {
      this.#open = { block: this.#add("code", text), endsAt: (next) => closesFence(next, fence) };
    } else if (htmlEnd) {
      const block = this.#add("html", text);
      if (!htmlEnd.test(text)) this.#open = { block, endsAt: (next) => htmlEnd.test(next.text) };
    } else {
      this.#open = { block: this.#add("text", text) };
    }
  }

  #add(type: Block["type"], line: string): Block {
    const isTooDeep = this.#containers.length >= DEEPEST;
    const quoted = this.#inFencedQuote || isTooDeep || this.#containers.includes("quote");
    const block = { type, quoted, start: this.#lineIndex, isTooDeep, lines: [line] };
    this.blocks.push(block);
    return block;
  }
}

function newContainers(line: Line, room: number, inParagraph: boolean): Container[] {
  const added: Container[] = [];
  while (added.length < room) {
    const container = line.takeQuoteMarker() ? "quote" : line.takeListMarker(inParagraph && !added.length);
    if (!container) break;
    added.push(container);
  }
  return added;
}

const htmlBlockEnd = (text: string, html: HtmlRules): RegExp | undefined =>
  text[0] === "<" ? html.blocks.find(([start]) => start.test(text))?.[1] : undefined;

function interruptsParagraph({ indent, text }: Line, html: HtmlRules): boolean {
  if (!text) return true;
  if (indent >= CODE_INDENT) return false;
  return HEADING.test(text) || FENCE.test(text) || RULER.test(text) || !!htmlBlockEnd(text, html);
}

const closesFence = ({ indent, text }: Line, fence: string): boolean =>
  indent < CODE_INDENT && text.startsWith(fence) && !text.replaceAll(fence[0], "");

export function blocksOf(text: string, html: HtmlRules = COMMON_HTML): Block[] {
  const reader = new BlockReader(html);
  for (const line of text.split("\n")) reader.read(new Line(line));
  return reader.blocks;
}

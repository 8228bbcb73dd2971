// The inside of one block: code spans, links, emphasis, escapes and HTML.
import type { Block } from "./blocks.ts";

export type Span =
  | { type: "text" | "code"; text: string }
  | { type: "tag"; name: string; closing: boolean };

// No pattern here can read the same stretch again from many starts: each stops at its own first character, or
// at the quotation mark that the next start would need. White space is collapsed before they run.
const ATTRIBUTE = /\s+[a-z_:][\w:.-]*(?:\s*=\s*(?:[^\s"'=<>`]+|'[^']*'|"[^"]*"))?/.source;
const TAG = new RegExp(`<(/?)([a-z][a-z\\d-]*)(?:${ATTRIBUTE})*\\s*/?>`, "iy");
const TITLE = /(?:"[^"]*"|'[^']*'|\([^()]*\))/.source;
const DESTINATION = /(?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*)/.source;
const LINK_TARGET = new RegExp(`\\(\\s?${DESTINATION}(?:\\s${TITLE})?\\s?\\)`, "y");
const LINK_DEFINITIONS = new RegExp(`^(?:\\[[^^[\\]][^[\\]]*\\]:\\s?\\S+(?:\\s${TITLE})?(?:\\n|$))+`);

const MARKDOWN = /\\[!-/:-@[-`{-~\n]|`+|\*+|_+|~~+|!?\[|\]|<!--|<(?=[a-z/])|&#?\w{2,6};/gi;
const HTML = /<!--|<(?=[a-z/])|&#?\w{2,6};/gi;
const LETTER = /[\p{L}\p{N}]/u;

/** What rich-text editors write. The rest stay as they are, since `&#64;name` is how one avoids a mention. */
const ENTITIES = new Map(Object.entries({
  "&nbsp;": " ",
  "&#160;": " ",
  "&#xa0;": " ",
  "&#32;": " ",
  "&#x20;": " ",
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&#39;": "'",
}));

class SpanReader {
  readonly #spans: Span[] = [];
  readonly #source: string;
  readonly #isHtml: boolean;
  #at = 0;
  /** Where in `#spans` the brackets and the emphasis that are still open stand. */
  #brackets: { index: number; image: boolean }[] = [];
  #emphasis: Record<string, Span[]> = {};
  /** Knowing the last closer saves a search to the end from each opener that has none. */
  #lastTicks?: Map<number, number>;
  #lastCommentEnd?: number;

  constructor(source: string, isHtml: boolean) {
    this.#source = source;
    this.#isHtml = isHtml;
  }

  read(): Span[] {
    const marks = this.#isHtml ? HTML : MARKDOWN;
    for (let mark = this.#find(marks); mark; mark = this.#find(marks)) {
      if (mark.index > this.#at) this.#say(this.#source.slice(this.#at, mark.index));
      this.#at = mark.index + mark[0].length;
      this.#readMark(mark[0]);
    }
    this.#say(this.#source.slice(this.#at));
    return this.#spans;
  }

  #readMark(mark: string): void {
    switch (mark[0]) {
      case "\\":
        return this.#say(mark[1]);
      case "&":
        return this.#say(ENTITIES.get(mark.toLowerCase()) ?? mark);
      case "`":
        return this.#readCode(mark);
      case "<":
        return mark === "<" ? this.#readTag() : this.#readComment();
      case "!":
      case "[":
        this.#brackets.push({ index: this.#spans.length, image: mark === "![" });
        return this.#say(mark);
      case "]":
        return this.#readLinkEnd();
      default:
        return this.#readEmphasis(mark);
    }
  }

  #readCode(ticks: string): void {
    if (!this.#lastTicks) {
      this.#lastTicks = new Map();
      for (const run of this.#source.matchAll(/`+/g)) this.#lastTicks.set(run[0].length, run.index);
    }
    if ((this.#lastTicks.get(ticks.length) ?? -1) < this.#at) return this.#say(ticks);
    const start = this.#at;
    for (let run = this.#find(/`+/g); run; run = this.#find(/`+/g)) {
      this.#at = run.index + run[0].length;
      if (run[0] !== ticks) continue;
      this.#spans.push({ type: "code", text: this.#source.slice(start, run.index) });
      return;
    }
  }

  #readTag(): void {
    const tag = this.#find(TAG, this.#at - 1);
    if (!tag) return this.#say("<");
    this.#at = tag.index + tag[0].length;
    this.#spans.push({ type: "tag", name: tag[2], closing: !!tag[1] });
  }

  #readComment(): void {
    this.#lastCommentEnd ??= this.#source.lastIndexOf("-->");
    // The dashes that open a comment may also close it.
    const from = this.#at - 2;
    if (this.#lastCommentEnd >= from) this.#at = this.#source.indexOf("-->", from) + 3;
    else if (this.#isHtml) this.#at = this.#source.length;
    else return this.#say("<!--");
    this.#say(" ");
  }

  #readLinkEnd(): void {
    const opener = this.#brackets.pop();
    const target = opener && this.#find(LINK_TARGET);
    if (!target) return this.#say("]");
    this.#at += target[0].length;
    if (opener.image) this.#spans.length = opener.index;
    this.#spans[opener.index] = { type: opener.image ? "code" : "text", text: "" };
  }

  /** Marks that pair up vanish. Others stay, as they may be part of a name or a glob. */
  #readEmphasis(mark: string): void {
    const before = this.#source[this.#at - mark.length - 1] ?? " ";
    const after = this.#source[this.#at] ?? " ";
    const joins = (neighbour: string): boolean => mark[0] === "_" && LETTER.test(neighbour);
    const openers = this.#emphasis[mark[0]] ??= [];
    const opener = before.trim() && !joins(after) ? openers.pop() : undefined;
    if (opener?.type === "text") {
      opener.text = "";
      return;
    }
    const span: Span = { type: "text", text: mark };
    this.#spans.push(span);
    if (after.trim() && !joins(before)) openers.push(span);
  }

  #find(pattern: RegExp, from: number = this.#at): RegExpExecArray | null {
    pattern.lastIndex = from;
    return pattern.exec(this.#source);
  }

  #say(text: string): void {
    this.#spans.push({ type: "text", text });
  }
}

export function spansOf({ type, lines }: Block): Span[] {
  const text = lines.join("\n");
  if (type === "code") return [{ type, text }];
  const source = oneSpace(text);
  const isHtml = type === "html";
  return new SpanReader(isHtml ? source : source.replace(LINK_DEFINITIONS, ""), isHtml).read();
}

/** Makes each run of spaces, of whatever kind, one plain space. Line breaks stay. */
export const oneSpace = (text: string): string => text.replace(/[^\S\n]{2,}|[^\S\n ]/g, " ");

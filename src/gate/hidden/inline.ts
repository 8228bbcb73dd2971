// Removes what is hidden inside one paragraph, table cell or block of HTML.
import { hasInvisible, withoutInvisible } from "./characters.ts";
import { endOfTag, type HtmlState, TAG } from "./html.ts";
import { labelKey, matchAt, readTarget, REFERENCE, type Target } from "./links.ts";

/** What the blocks of one text share. */
export interface Page {
  html: HtmlState;
  /** The labels of its link reference definitions. */
  labels: Set<string>;
  /** The footnotes that its visible text refers to. */
  footnotes: Set<string>;
}

const HTML_MARKS = /<[a-z/!?]|&#(?:x[\da-f]{1,6}|\d{1,7});/.source;
const IN_HTML = new RegExp(HTML_MARKS, "gi");
const IN_MARKDOWN = new RegExp(
  String.raw`\\[hv]?phantom *\{|\\[!-/:-@[-\x60{-~]|\x60+|!?\[|\]|:\/\/|www\.|${HTML_MARKS}|<`,
  "gi",
);

const AUTOLINK = /<(?:[a-z][a-z\d+.-]{1,31}:[^ \n<>]*|[\w.!#$%&'*+/=?^`{|}~-]+@[a-z\d.-]+)>/iy;
const WORD = /[^ \n<]*/y;
/** What a reader sees by pointing at a link. */
const PLAIN_ADDRESS = /^[^\s<>`"]{1,300}$/;
/** GitLab's, after an image. */
const IMAGE_ATTRIBUTES = /\{[^{}\n]*\}/y;
const LONGEST_CODE_MARK = 80;

/** How comments, and the other things that a browser skips, start and end in Markdown. */
const SKIPPED = [
  { opener: /<!--/y, closer: "-->" },
  { opener: /<\?/y, closer: "?>" },
  { opener: /<!\[CDATA\[/y, closer: "]]>" },
  { opener: /<![a-z]/iy, closer: ">" },
];
const COMMENT_END = /--!?>/g;
/** Where an open attribute ends depends on the HTML that the forge writes, so it hides all the rest. */
const NEVER = /(?!)/g;

interface Bracket {
  /** Where its text starts in the source, and where the bracket is among the pieces. */
  from: number;
  piece: number;
  isImage: boolean;
}

export class InlineReader {
  #source: string;
  #page: Page;
  #isHtml: boolean;
  #pieces: string[] = [];
  #at = 0;
  #brackets: Bracket[] = [];
  /** Where the text of the latest bracket starts. A label holds no other bracket. */
  #lastBracket = 0;
  /** A link holds no other, so brackets before this open none. */
  #lastLink = 0;
  #lastVisiblePiece = -1;
  /** Where the latest bare address, such as `https://a.b/c`, ends. */
  #addressEnd = 0;
  /** False once forges may disagree on what is code. Nothing is then spared for being code. */
  #trustsCode = true;
  /** Knowing the last closer saves a search to the end from each opener that has none. */
  #lastClosers = new Map<string, number>();

  constructor(source: string, page: Page, isHtml: boolean) {
    this.#source = source;
    this.#page = page;
    this.#isHtml = isHtml;
    for (const run of source.matchAll(/`+/g)) this.#lastClosers.set(run[0], run.index);
  }

  read(): string {
    const { html } = this.#page;
    // Outside a block of HTML, the `>` of a closer is escaped and closes nothing.
    if (html.awaitedCloser && !this.#isHtml) return "";
    if (html.awaitedCloser) this.#skipPast(html.awaitedCloser, 0);
    const marks = this.#isHtml ? IN_HTML : IN_MARKDOWN;
    for (let mark; (mark = matchAt(marks, this.#source, this.#at));) {
      this.#keepUpTo(mark.index);
      this.#readMark(mark[0]);
    }
    this.#keepUpTo(this.#source.length);
    return this.#pieces.join("");
  }

  #readMark(mark: string): void {
    const end = this.#at + mark.length;
    if (mark[0] === "<") return this.#isHtml ? this.#readHtml() : this.#readAngle();
    if (mark[0] === "`") return this.#readCode(mark);
    if (mark === "]") return this.#readLinkEnd();
    if (mark[0] === "&") return this.#replace(end, isInvisibleEntity(mark) ? "" : mark);
    if (mark.includes("phantom")) return this.#skipBraces(end);
    if (mark === "[" || mark === "![") {
      this.#brackets.push({ from: end, piece: this.#pieces.length, isImage: mark === "![" });
      this.#lastBracket = end;
    } else if (mark[0] !== "\\" && end > this.#addressEnd) {
      this.#addressEnd = end + (matchAt(WORD, this.#source, end)?.[0].length ?? 0);
    }
    this.#keepUpTo(end);
  }

  #readCode(ticks: string): void {
    // GitHub takes a backtick in a bare address as part of it.
    if (this.#at < this.#addressEnd || ticks.length > LONGEST_CODE_MARK) this.#trustsCode = false;
    let end = this.#at + ticks.length;
    if (this.#trustsCode && (this.#lastClosers.get(ticks) ?? -1) >= end) {
      for (let run; (run = matchAt(/`+/g, this.#source, end));) {
        end = run.index + run[0].length;
        if (run[0] === ticks) break;
      }
    }
    this.#keepUpTo(end);
  }

  /** What starts with `<` in HTML, as a browser reads it. */
  #readHtml(): void {
    const [source, at, { html }] = [this.#source, this.#at, this.#page];
    if (source.startsWith("<!--", at)) return this.#skipPast(COMMENT_END, at + 2);
    if (!matchAt(/<\/?[a-z]/iy, source, at)) return this.#skipPast(/>/g, at + 2);
    const { end, isInQuotes } = endOfTag(source, at);
    this.#replace(end, html.readTag(source.slice(at, end)));
    if (isInQuotes) html.awaitedCloser = NEVER;
  }

  /** What starts with `<` in Markdown, which takes it for HTML only if it is whole. */
  #readAngle(): void {
    const [source, at, { html }] = [this.#source, this.#at, this.#page];
    const closer = SKIPPED.find(({ opener }) => matchAt(opener, source, at))?.closer;
    if (closer && this.#lastClosers.getOrInsertComputed(closer, () => source.lastIndexOf(closer)) >= at + 2) {
      const end = source.indexOf(closer, at + 2) + closer.length;
      // A browser may end it sooner, and find in the rest something that hides what follows.
      new InlineReader(source.slice(at, end), this.#page, true).read();
      this.#at = html.awaitedCloser ? source.length : end;
      return;
    }
    const tag = matchAt(TAG, source, at)?.[0];
    if (tag) this.#replace(at + tag.length, html.readTag(tag));
    else this.#keepUpTo(at + (matchAt(AUTOLINK, source, at)?.[0].length ?? 1));
  }

  #readLinkEnd(): void {
    const opener = this.#brackets.pop();
    const mayLink = opener && (opener.isImage || opener.from > this.#lastLink);
    const target = mayLink && (readTarget(this.#source, this.#at + 1) ?? this.#readReference(opener));
    if (!target) return this.#keepUpTo(this.#at + 1);
    if (target === "disputed") {
      this.#dropFrom((this.#brackets[0] ?? opener).piece);
      this.#at = this.#source.length;
      return;
    }
    if (opener.isImage) {
      this.#dropFrom(opener.piece);
      const attributes = matchAt(IMAGE_ATTRIBUTES, this.#source, target.end)?.[0] ?? "";
      return this.#replace(target.end + (/[`<]/.test(attributes) ? 0 : attributes.length), "[image]");
    }
    this.#lastLink = opener.from;
    if (this.#lastVisiblePiece <= opener.piece) {
      this.#dropFrom(opener.piece);
      this.#at = target.end;
    } else {
      this.#replace(target.end, PLAIN_ADDRESS.test(target.address) ? `](${target.address})` : "]");
    }
  }

  /** As in `[text][label]`, `[label][]` and `[label]`. */
  #readReference({ from }: Bracket): Target | undefined {
    const { labels, footnotes, html } = this.#page;
    const text = from === this.#lastBracket ? this.#source.slice(from, this.#at) : "";
    const second = matchAt(REFERENCE, this.#source, this.#at + 1);
    if (labels.has(labelKey(second?.[1] || text))) {
      return { address: "", end: this.#at + 1 + (second?.[0].length ?? 0) };
    }
    const isShown = !html.isHiding && !this.#brackets.length;
    if (text[0] === "^" && isShown) footnotes.add(labelKey(text.slice(1)));
  }

  /** A formula leaves room for a `\phantom{…}`, and shows nothing of it. */
  #skipBraces(from: number): void {
    this.#at = from;
    for (let depth = 1; depth && this.#at < this.#source.length; this.#at++) {
      if (this.#source[this.#at] === "{") depth++;
      if (this.#source[this.#at] === "}") depth--;
    }
    this.#trustsCode = false;
  }

  #skipPast(closer: RegExp, from: number): void {
    const found = matchAt(closer, this.#source, from);
    this.#page.html.awaitedCloser = found ? undefined : closer;
    this.#at = found ? found.index + found[0].length : this.#source.length;
  }

  #dropFrom(piece: number): void {
    this.#pieces.length = Math.min(piece, this.#pieces.length);
    this.#lastVisiblePiece = Math.min(this.#lastVisiblePiece, piece - 1);
  }

  #keepUpTo(end: number): void {
    this.#replace(end, this.#source.slice(this.#at, end));
  }

  /** Puts `text` in place of the source up to `end`. */
  #replace(end: number, text: string): void {
    this.#at = end;
    if (!text || this.#page.html.isHiding) return;
    if (!/^<\/?\w+>$/.test(text) && withoutInvisible(text).trim()) {
      this.#lastVisiblePiece = this.#pieces.length;
    }
    this.#pieces.push(text);
  }
}

function isInvisibleEntity(entity: string): boolean {
  const code = Number(`0${entity.slice(2, -1)}`);
  return code <= 0x10FFFF && hasInvisible(String.fromCodePoint(code));
}

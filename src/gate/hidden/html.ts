// What HTML hides. A comment or an element that one block opens may hide the blocks after it.
import { BLOCK_TAGS } from "../prose/blocks.ts";

/** No character may be both a `space` and part of a value, or an unfinished tag would take exponential time. */
function openingTag(space: string): string {
  const value = `[^${space}"'=<>\`]+|'[^']*'|"[^"]*"`;
  const attribute = `[${space}]+[a-z_:][\\w:.-]*(?:[${space}]*=[${space}]*(?:${value}))?`;
  return `<[a-z][a-z\\d-]*(?:${attribute})*[${space}]*/?>`;
}
const CLOSING_TAG = /<\/[a-z][a-z\d-]*[ \t\n]*>/.source;

/**
 * A tag as Markdown takes it. Some forges know only ASCII's spaces in it, and others all of Unicode's. So an
 * opening tag counts if any forge sees it, and a closing tag only if all do.
 */
export const TAG = new RegExp([openingTag(" \\t\\n\\v\\f"), openingTag("\\s"), CLOSING_TAG].join("|"), "iy");
/** As a browser reads it. */
const TAG_NAME = /(?<=^<\/?)[^ \t\n\f/>]+/;

const names = (list: string): RegExp => new RegExp(`^(?:${list})$`);

/** A forge drops any other tag, and its name could be a word. */
const SHOWN = names(
  `${BLOCK_TAGS}|pre|code|tt|kbd|samp|var|q|br|a|b|i|u|s|em|strong|strike|span|ins|del|mark|small|sub|sup`,
);
const VOID = names("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr");
/** GitHub shows these tags as text. Other forges drop them with all that they hold. */
const RAW = "script|style|title|textarea|iframe|xmp|noembed|noframes|plaintext";
const IS_RAW = names(RAW);
const HIDES_CONTENT = names(
  `${RAW}|template|noscript|nostyle|object|svg|math|video|audio|frameset|rp`,
);
const HIDING_ATTRIBUTE =
  /[\s"'/]hidden(?![\w-])|display\s*:\s*none|visibility\s*:|(?:opacity|font-size)\s*:\s*0(?!\.\d*[1-9])|color\s*:\s*transparent/i;
/** The value of any attribute but `style`. Its words hide nothing. */
const QUOTED_VALUE = /=(?<!style\s*=)\s*(?:"[^"]*"|'[^']*')/gi;

/** Follows the HTML of one text from block to block. */
export class HtmlState {
  /** What ends the comment or the attribute that an earlier block left open. */
  awaitedCloser?: RegExp;
  #element?: { name: string; depth: number };
  #closedRawTags: Set<string>;
  #showsRawTags: boolean;

  constructor(text: string, showsRawTags: boolean) {
    const closers = text.matchAll(new RegExp(`</(${RAW})`, "gi"));
    this.#closedRawTags = new Set(closers.map(([, name]) => name.toLowerCase()));
    this.#showsRawTags = showsRawTags;
  }

  get isHiding(): boolean {
    return this.awaitedCloser !== undefined || this.#element !== undefined;
  }

  /** Takes in a whole tag, and gives what is left of it: never its attributes. */
  readTag(tag: string): string {
    const isClosing = tag[1] === "/";
    const name = TAG_NAME.exec(tag)?.[0].toLowerCase() ?? "";
    if (this.#element) {
      if (name === this.#element.name) this.#element.depth += isClosing ? -1 : 1;
      if (!this.#element.depth) this.#element = undefined;
      return "";
    }
    // As in "the <title> is wrong".
    if (this.#showsRawTags && IS_RAW.test(name) && !this.#closedRawTags.has(name)) return `<${name}>`;
    const hides = HIDES_CONTENT.test(name) || HIDING_ATTRIBUTE.test(tag.replace(QUOTED_VALUE, " "));
    if (hides && !isClosing && !VOID.test(name)) {
      this.#element = { name, depth: 1 };
      return "";
    }
    if (name === "img") return "[image]";
    return SHOWN.test(name) ? `<${isClosing ? "/" : ""}${name}>` : "";
  }
}

/** Where the tag at `start` ends as a browser reads it, which is more lenient than Markdown. */
export function endOfTag(html: string, start: number): { end: number; isInQuotes?: boolean } {
  const marks = />|=[ \n\f]*(?:(["'])|[^ \n\f>]*)/g;
  marks.lastIndex = start;
  for (let mark = marks.exec(html); mark; mark = marks.exec(html)) {
    if (mark[0] === ">") return { end: marks.lastIndex };
    if (!mark[1]) continue;
    const closer = html.indexOf(mark[1], marks.lastIndex);
    if (closer < 0) return { end: html.length, isInQuotes: true };
    marks.lastIndex = closer + 1;
  }
  return { end: html.length };
}

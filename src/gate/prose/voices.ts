// Tells a writer's own prose from what they only show. Strangers' text gets here before any access check, and
// both markdown-it and commonmark take seconds on some shapes of it, so this reads Markdown itself, in linear
// time. The tests compare it with commonmark, and scripts/bench/phrase.ts searches for slow shapes.
import { type Block, BLOCK_TAGS, blocksOf } from "./blocks.ts";
import { splitEmail } from "./email.ts";
import { oneSpace, type Span, spansOf } from "./spans.ts";

/** A text as it is rendered, sorted by who speaks. Hidden text, such as an HTML comment, is in none. */
export interface Voices {
  own: string;
  quoted: string;
  code: string;
  email: string;
}

type Shown = "quoted" | "code";

/** Stands for left-out text, so that its neighbours neither join nor read as a phrase and its next word. */
const GAP = "\0";
const QUOTE_GAP = "\x01";
/** GitHub hides each address in an email reply behind this, which Markdown would take for emphasis. */
const HIDDEN_ADDRESS = "***@***.***";
const MARKUP = /[\\`*_~<>&[\t]| {4}|^ *[-+#=\d]/m;

const SHOWING_TAGS = new Map<string, Shown>([
  ["blockquote", "quoted"],
  ["q", "quoted"],
  ...["pre", "code", "tt", "kbd", "samp", "script", "style"].map((name): [string, Shown] => [name, "code"]),
]);
const BLOCK_TAG = new RegExp(`^(?:pre|${BLOCK_TAGS})$`);
/** Without a partner, a forge shows these as text. */
const RAW_TAG = /^(?:script|style)$/;
const STYLE_TAG = /^(?:a|b|i|u|s|em|strong|span|font|ins|del|mark|small|sub|sup)$/;

interface Passage {
  block: Block;
  spans: Span[];
}

export function voicesOf(source: string): Voices {
  const text = source.replace(/\r\n?/g, "\n").replace(/^\uFEFF/, "").replaceAll(HIDDEN_ADDRESS, "a@b.c");
  const { own, quoted, code } = MARKUP.test(text) ? render(text) : { own: text, quoted: "", code: "" };
  const { reply, history } = splitEmail(oneSpace(own), QUOTE_GAP);
  return { own: reply, quoted: oneSpace(quoted), code: oneSpace(code), email: history };
}

class Transcript {
  readonly voices = { own: "", quoted: "", code: "" };
  #speaking: Shown | "own" = "own";

  add(voice: Shown | "own", words: string): void {
    if (voice !== this.#speaking) {
      const gap = voice === "quoted" ? QUOTE_GAP : GAP;
      // In a writer's own prose, what follows code at once may go on with it, as in `pwd`/agent.
      this.voices[this.#speaking] += this.#speaking === "own" ? ` ${gap}` : ` ${gap} `;
    }
    this.voices[voice] += words;
    this.#speaking = voice;
  }

  endBlock(): void {
    this.voices[this.#speaking] += "\n\n";
    if (this.#speaking !== "own") this.voices.own += "\n\n";
  }
}

function render(text: string): Omit<Voices, "email"> {
  const passages = blocksOf(text).map((block) => ({ block, spans: spansOf(block) }));
  const paired = pairedTags(passages);
  const transcript = new Transcript();
  const depth = { quoted: 0, code: 0 };

  for (const { block: { type, quoted }, spans } of passages) {
    // A tag in a paragraph that is never closed holds to the end of that paragraph.
    let unclosed: Shown | undefined;
    const voice = (): Shown | "own" => {
      if (quoted || depth.quoted) return "quoted";
      return depth.code ? "code" : unclosed ?? "own";
    };
    for (const span of spans) {
      if (span.type !== "tag") {
        transcript.add(span.type === "code" && !quoted ? "code" : voice(), span.text);
        continue;
      }
      const name = span.name.toLowerCase();
      const shown = SHOWING_TAGS.get(name);
      // With a capital and no partner it is a type, as in `Query<Q>`.
      const opens = !span.closing && name === span.name && !RAW_TAG.test(name);
      if (shown && paired.has(span)) depth[shown] += span.closing ? -1 : 1;
      else if (shown && opens && type === "html" && BLOCK_TAG.test(name)) depth[shown]++;
      else if (shown && opens) unclosed = shown;
      else transcript.add(voice(), textOfTag(name, span.closing));
    }
    transcript.endBlock();
  }
  return transcript.voices;
}

/** The tags of quotes and code that have a partner. */
function pairedTags(passages: Passage[]): Set<Span> {
  const paired = new Set<Span>();
  const open = new Map<string, Span[]>();
  for (const { spans } of passages) {
    for (const span of spans) {
      if (span.type !== "tag" || !SHOWING_TAGS.has(span.name.toLowerCase())) continue;
      const openers = open.getOrInsertComputed(span.name.toLowerCase(), () => []);
      if (!span.closing) openers.push(span);
      const opener = span.closing && openers.pop();
      if (opener) paired.add(opener).add(span);
    }
  }
  return paired;
}

function textOfTag(name: string, closing: boolean): string {
  if (STYLE_TAG.test(name)) return "";
  // Rich-text editors make each line a `div`.
  if (name === "br" || name === "div") return name === "br" || closing ? "\n" : " ";
  if (BLOCK_TAG.test(name)) return "\n\n";
  // Any other may be a placeholder in a path, as in `<root>/agent`.
  return name === "img" ? ` ${GAP} ` : "<>";
}

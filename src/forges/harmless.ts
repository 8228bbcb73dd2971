// Makes an agent's words safe to publish on any forge. Whatever a forge or a rule would act on gets an
// invisible character, so the text reads as before.
import { hear } from "../gate/phrase.ts";
import { type Piece, piecesOf } from "./harmless-code.ts";

const WORD_JOINER = "\u2060";
const AFTER = `$&${WORD_JOINER}`;
const BEFORE = `${WORD_JOINER}$&`;

/** Control characters, which a forge may drop so that their neighbours join. */
const CONTROL = /[^\P{Cc}\n\t]/gu;

/** Any `@` but one inside an address or a version, as in `me@example.com` and `deno@2`. */
const MENTION = /@(?<!(?:^|[\s(<])[a-z](?:[\w.+-]{0,62}[a-z\d])?@)(?=\S)/gi;
/** A word such as `/agent`, but not a path such as `/usr/bin` or `./run`. */
const SLASH_WORD = /(?<![\p{L}\p{N}./])\/(?=[^\s/])(?![\w.-]{1,64}\/)/gu;
const QUICK_ACTION = /^\/[a-z_]+(?!\S)/gim;

const KEYWORD = /clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|(?:implement|reopen)(?:s|ed|ing)?/;
const GAP = /[*_~`\]]{0,8}[\s:][\s:*_~`[(<\\]*(?:issues?[\s:]+)?(?:[^\]\n]{0,200}\]\()?/;
/** Such as `#7`, `acme/web!7`, `GH-7`, a tracker's `WEB-7`, or an item's address. */
const ITEM = [
  String.raw`[\w./-]{0,255}\\?[#!]\d`,
  String.raw`(?:gh|(?-i:[A-Z][A-Z\d_]{1,30}))-\d`,
  String.raw`\S{0,300}/(?:issues|pulls?|work_items|merge_requests)/\S`,
].join("|");
/** The first letter of a keyword. GitLab, and any squashed merge, reads these in code too. */
const CLOSING = new RegExp(
  `(?<![a-z\\d])(?=(?:${KEYWORD.source})${GAP.source}(?:${ITEM}))[a-z]`,
  "gi",
);

const MARKER = /<(?=!--\s*[\da-f]{16})/gi;
/** HTML can hide what follows it, or turn code into prose. A link in angle brackets is not HTML. */
const HTML = /<(?=[a-z/!?])(?!https?:\/\/[^\s<>`]*>)/gi;
const ENTITY = /&(?!amp;|lt;|gt;|quot;)(?=#?\w{1,32};)/gi;
/** A link's definition is hidden text. */
const DEFINITION = /\](?=:)/g;
/** What comes before a quick action, GitLab's fenced quote, or a fence that `piecesOf` did not take for one. */
const LINE_START = /^[ \t]*(?=\/)|^[ \t\d.)*+-]*(?=```|~~~|>>>)/;
const FRONT_MATTER = /^\s*(?:---|\+\+\+|;;;)/;
const URL = /((?<![^\s(<])https?:\/\/[a-z\d][\w.:-]*\/[\w.~:/?#@=%+,&-]*)/i;

/**
 * Markdown that mentions nobody, closes nothing, runs no quick action, says none of `phrases`, and leaves
 * what is written after it alone. Without `phrases`, it says none that begins with `@` or `/`.
 * Takes time in proportion to the length of `text`.
 */
export function harmless(text: string, phrases?: string[]): string {
  const pieces = piecesOf(plainLines(text).replace(FRONT_MATTER, BEFORE));
  const safe = pieces.map((piece, i) => harmlessPiece(piece, pieces[i - 1]?.type === "span", phrases)).join(
    "",
  )
    .replace(CLOSING, AFTER).replace(MARKER, AFTER);
  // Markup can still spell a phrase, as in `hey **ag**ent`, and one character cannot be broken up.
  return hear(safe, phrases ?? []).mentions.length ? asCode(safe) : safe;
}

/** A commit message is not Markdown, so a forge acts on its code too. */
export function harmlessCommitMessage(text: string): string {
  return plainLines(text).replace(MENTION, AFTER).replace(ENTITY, AFTER).replace(CLOSING, AFTER)
    .replace(QUICK_ACTION, BEFORE);
}

/** Puts an invisible character into each of `phrases`, wherever it stands. */
export function breakUpPhrases(text: string, phrases: string[]): string {
  return phrases.reduce((broken, phrase) => {
    const [first = "", ...rest] = phrase.trim().split(/\s+/).join(" ");
    const tail = rest.join("").split(" ").map(RegExp.escape).join("\\s+");
    return tail ? broken.replace(new RegExp(`${RegExp.escape(first)}(?=${tail})`, "giu"), AFTER) : broken;
  }, text);
}

const plainLines = (text: string): string => text.toWellFormed().replace(/\r\n?/g, "\n").replace(CONTROL, "");

function harmlessPiece({ type, text }: Piece, followsSpan: boolean, phrases?: string[]): string {
  if (type === "span") return text;
  if (type === "fence") return isPlainFence(text) ? text : text.replace(QUICK_ACTION, BEFORE);
  const inert = text.replace(HTML, AFTER).replace(ENTITY, AFTER).split(URL).map((part, i) =>
    i % 2 ? harmlessUrl(part) : harmlessWords(part, phrases)
  ).join("");
  return inert.split("\n").map((line, i) => followsSpan && !i ? line : harmlessLineStart(line)).join("\n");
}

/** Before it read Markdown for quick actions, GitLab knew only this kind of fence. */
const isPlainFence = (block: string): boolean => /^```(?!`)/.test(block) && block.split("\n```").length === 2;

/** An invisible character would break the link. */
const harmlessUrl = (url: string): string => url.replaceAll("@", "%40");

function harmlessWords(words: string, phrases?: string[]): string {
  const inert = [MENTION, DEFINITION].reduce((text, mark) => text.replace(mark, AFTER), words);
  return phrases ? breakUpPhrases(inert, phrases) : inert.replace(SLASH_WORD, AFTER);
}

const harmlessLineStart = (line: string): string => line.replace(LINE_START, AFTER);

function asCode(text: string): string {
  const longest = text.match(/`+/g)?.reduce((most, run) => Math.max(most, run.length), 2) ?? 2;
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text.replace(QUICK_ACTION, BEFORE)}\n${fence}`;
}

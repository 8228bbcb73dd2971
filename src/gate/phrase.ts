// Hears the rules' phrases in a text: as whole words, in any letter case, in its writer's own prose.
import { LRUCache } from "lru-cache";
import { type Patterns, patternsFor } from "./prose/patterns.ts";
import { voicesOf } from "./prose/voices.ts";

export interface Mention {
  /** As it was given. */
  phrase: string;
  /** Nothing but white space comes before it in the text. */
  opens: boolean;
  /** The word that follows, which may name a flow: in lower case, without the punctuation around it. */
  nextWord?: string;
}

export type NearMiss = "quoted" | "in-code" | "in-email" | "in-longer-name" | "misspelt";

export interface Hearing {
  /** In order of appearance. Where one phrase contains another, only the longer is mentioned there. */
  mentions: Mention[];
  /** Why there is no mention, if the text comes close to one. */
  nearMiss?: NearMiss;
}

/** Stays within the sentence and the paragraph, and takes no `@name`, `/command` or `#4` for a word. */
const PUNCTUATION = /[\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}:,;!"'*：，、 ]{0,8}/u.source;
const WORD = /[\p{L}\p{N}](?:[-_./'’]{0,2}[\p{L}\p{N}\p{M}]){0,99}/u.source;
const NEXT_WORD = new RegExp(`${PUNCTUATION}(?:\\n ?)?(${WORD})`, "uy");

/** A rich-text editor wraps even a plain line in these. */
const LEADING_SPACE = /^(?:\s|&nbsp;|<(?:div|p|span|br)\b[^<>]*>)*/i;

const compiled = new LRUCache<string, Patterns>({
  max: 256,
  memoMethod: (key) => patternsFor(key.split("\0")),
});

/** Takes time in proportion to the length of `text`, whatever its shape. */
export function hear(text: string, phrases: string[]): Hearing {
  if (!phrases.length) return { mentions: [] };
  const patterns = compiled.memo(phrases.join("\0"));
  if (!patterns.trace.test(text)) return { mentions: [] };

  const { own, quoted, code, email } = voicesOf(text);
  const mentions = mentionsIn(own, text, patterns);
  if (mentions.length) return { mentions };

  const has = (voice: string): boolean => !wholeWords(voice, patterns).next().done;
  if (has(email)) return { mentions, nearMiss: "in-email" };
  if (has(quoted)) return { mentions, nearMiss: "quoted" };
  if (has(code)) return { mentions, nearMiss: "in-code" };
  if (patterns.anywhere.test(own)) return { mentions, nearMiss: "in-longer-name" };
  return patterns.misspelt.test(own) ? { mentions, nearMiss: "misspelt" } : { mentions };
}

/** Each place where a phrase stands as a whole word, with every spelling in which that phrase was given. */
function* wholeWords(prose: string, { whole, spellings }: Patterns): Generator<[RegExpExecArray, string[]]> {
  for (const found of prose.matchAll(whole)) {
    const given = spellings.find((_, i) => found[i + 1] !== undefined);
    if (given) yield [found, given];
  }
}

function mentionsIn(own: string, text: string, patterns: Patterns): Mention[] {
  const mentions: Mention[] = [];
  for (const [{ 0: words, index }, given] of wholeWords(own, patterns)) {
    const opens = !mentions.length && !own.slice(0, index).trim() &&
      text.replace(LEADING_SPACE, "").startsWith(words[0]);
    NEXT_WORD.lastIndex = index + words.length;
    const nextWord = NEXT_WORD.exec(own)?.[1].toLowerCase();
    for (const phrase of given) mentions.push(nextWord ? { phrase, opens, nextWord } : { phrase, opens });
  }
  return mentions;
}

// The regular expressions that find a set of phrases. All but `trace` expect single spaces.

export interface Patterns {
  /** Fails on a text, as written, that can hold neither a phrase nor a near miss. */
  trace: RegExp;
  /** A phrase as a whole word. It has a group for each of `spellings`, and sets none when it skips a URL. */
  whole: RegExp;
  /** The phrases, longest first. Those that differ only in case or spacing are together. */
  spellings: string[][];
  anywhere: RegExp;
  misspelt: RegExp;
}

/** These scripts put no space around a word, so their letters continue no name. */
const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}]`;
/** These marks end an emoji. */
const EMOJI_MARK = String.raw`[\uFE0F\u20E3]`;
const NAME = String.raw`[[\p{L}\p{N}\p{M}_\-]--${UNSPACED}--${EMOJI_MARK}]`;

/** As in `./agent`, `~/agent`, `$(pwd)/agent`, `C:/agent` and `"$DIR"/agent`. `\0` stands for code. */
const IN_PATH = String.raw`(?<=[.~*+:%#>\)\]\}\0]|[\w\}]["'])\/`;
/** Commands that take a path, and are no English word. In capitals they may be one, as in "CI/CD". */
const PATH_COMMAND = "(?-i:cd|pushd|ls|mkdir|rmdir|rm|cp|mv|chmod|chown|WORKDIR)";
/** As in `cd /agent` and `rm -rf /agent`. */
const AFTER_COMMAND = String.raw`\/(?<=(?<![\w\/\-])${PATH_COMMAND}(?: -[\w\-]{1,20}){0,3} \/)`;
const AFTER_DOTTED_NAME = String.raw`(?<=\w\.)\w`;
const START = String.raw`(?<!${NAME}|[\/\\@=])(?!${IN_PATH}|${AFTER_COMMAND}|${AFTER_DOTTED_NAME})`;
/** What follows makes no longer name, path, address or team, such as `@agent/reviewers`. */
const END = String.raw`(?:(?<!${NAME})|(?!${NAME}|\/|[.@\\][\p{L}\p{N}]|\?\w{1,30}=))`;
const URL_REST = String.raw`(?::\/\/|\bwww\.)[!-\{\}~]+`;
const SPACE = String.raw`(?: ?\n ?| )`;
const SIGIL = String.raw`[\/@!\\]`;

/** A slip in a shorter name is too often another word. */
const SHORTEST_MISSPELT = 4;

const plain = (phrase: string): string => phrase.trim().split(/\s+/).join(" ");
/** Phones type a curly apostrophe. */
const escape = (text: string): string => text.split(/['’]/).map(RegExp.escape).join("['’]");
const literal = (text: string): string => text.split(" ").map(escape).join(SPACE);
const anyOf = (sources: string[]): string => sources.length ? `(?:${sources.join("|")})` : "(?!)";

/** `phrase` under another sigil, or with one slip in its name. A phrase without a sigil is ordinary words. */
function misspellings(phrase: string): string[] {
  if (!/^[^\p{L}\p{N}][\p{L}\p{N}]/u.test(phrase)) return [];
  const [sigil, ...name] = phrase;
  const part = (from: number, to?: number): string => literal(name.slice(from, to).join(""));
  const slips = name.flatMap((_, i) => {
    const swapped = part(0, i) + part(i + 1, i + 2) + part(i, i + 1) + part(i + 2);
    if (name.length < SHORTEST_MISSPELT) return [swapped];
    const wrongOrMissing = `${part(0, i)}\\w?${part(i + 1)}`;
    const extra = `${part(0, i)}\\w${part(i)}`;
    return [swapped, wrongOrMissing, extra];
  });
  return [SIGIL + part(0), literal(sigil) + anyOf(slips)];
}

/** The first word of `phrase` as it may be written, since editors put a backslash before punctuation. */
function asWritten(phrase: string): string {
  const [first, ...rest] = phrase.split(" ")[0];
  return escape(first) +
    rest.map((char) => (/[a-z\d]/i.test(char) ? "" : "\\\\?") + escape(char)).join("");
}

export function patternsFor(given: string[]): Patterns {
  const longestFirst = [...new Set(given)].filter(plain).sort((a, b) => plain(b).length - plain(a).length);
  const spellings = [...Map.groupBy(longestFirst, (phrase) => plain(phrase).toLowerCase()).values()];
  const phrases = spellings.map(([first]) => plain(first));
  const misspelt = phrases.flatMap(misspellings);
  const groups = phrases.map((phrase) => `(${literal(phrase)})`);
  return {
    trace: new RegExp(anyOf([...phrases.map(asWritten), ...misspelt]), "iv"),
    whole: new RegExp(`${START}${anyOf(groups)}${END}|${URL_REST}`, "giv"),
    spellings,
    anywhere: new RegExp(anyOf(phrases.map(literal)), "iv"),
    misspelt: new RegExp(START + anyOf(misspelt) + END, "iv"),
  };
}

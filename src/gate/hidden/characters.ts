// Characters that take up no room on a page, and so can carry words that nobody sees.

const JOINING_SCRIPTS =
  ("Arabic Syriac Nko Mongolian Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu " +
    "Kannada Malayalam Sinhala Myanmar Khmer Tibetan").split(" ").map((name) => `\\p{sc=${name}}`).join("");

/** Each of these changes how its neighbours look. Only one in a row is kept, so a run of them spells nothing. */
const NEEDED = [
  String.raw`\p{RGI_Emoji_Tag_Sequence}`,
  String.raw`(?<=\p{Emoji})[\uFE0E\uFE0F]`,
  String.raw`(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})`,
  String.raw`(?<=[[${JOINING_SCRIPTS}\u064B-\u0655]--\p{DI}])[\u200C\u200D\u180B-\u180F]`,
].join("|");

const INVISIBLE = String.raw`[[\p{DI}\p{Cc}\p{Cs}\uFFF9-\uFFFB]--[\n\t]]`;
const ANY_INVISIBLE = new RegExp(INVISIBLE, "v");
const NEEDED_OR_INVISIBLE = new RegExp(`(${NEEDED})|${INVISIBLE}`, "gv");

export const hasInvisible = (text: string): boolean => ANY_INVISIBLE.test(text);

/** Joined emoji, flags and the joiners that some scripts need are kept. */
export const withoutInvisible = (text: string): string =>
  hasInvisible(text) ? text.replace(NEEDED_OR_INVISIBLE, "$1") : text;

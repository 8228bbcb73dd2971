import { createHash } from "node:crypto";

/** Shows control and direction characters as escapes, so that outside text cannot drive a terminal. */
export const printable = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** postern matches labels, logins and repository names in any letter case. */
export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const hasName = (names: readonly string[], name: string): boolean =>
  names.some((other) => sameName(other, name));

export const plural = (count: number, one: string, many: string = `${one}s`): string =>
  `${count} ${count === 1 ? one : many}`;

/** A short stable name for `text`, safe in keys and job ids. */
export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 20);

const MOST_NAMED = 5;

export const quoted = (text: string): string => JSON.stringify(text);

/** "a, b and c". A long list ends with how many more there are. */
export function listed(items: Iterable<string>, joint: "and" | "or" = "and"): string {
  const all = [...items];
  const shown = all.length > MOST_NAMED + 1
    ? [...all.slice(0, MOST_NAMED), `${all.length - MOST_NAMED} more`]
    : all;
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(` ${joint} `);
}

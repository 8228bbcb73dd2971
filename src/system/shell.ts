/** `word` as one argument of a shell command, whatever it holds. */
export const shellQuoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

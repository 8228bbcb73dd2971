import { shellQuoted } from "../system/shell.ts";

/** `word` as one argument of a shell command that a person may paste. */
export const shellWord = (word: string): string => /^\w[\w./#:@-]*$/.test(word) ? word : shellQuoted(word);

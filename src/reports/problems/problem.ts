import { printable } from "../../system/text.ts";

/** Something that is broken, or not yet shown to work. */
export interface Problem {
  /** Stable, for scripts. */
  code: string;
  text: string;
  advice: string;
  /** Set when it concerns one forge alone. */
  forge?: string;
  /** Its advice is only to run `postern doctor`, which `doctor` itself should not repeat. */
  seeDoctor?: true;
}

export const ASK_DOCTOR = { advice: "postern doctor finds the cause.", seeDoctor: true } as const;

/** Evidence that is still to come, and is not late. */
export const starting = (forge: string, text: string): Problem => (
  { code: "starting", forge, text, advice: "This should pass in a moment." }
);

/** A failure's own words, fit to end a sentence with. */
export const quoted = (reason: string): string =>
  printable(reason.trim().replace(/\s*\n\s*/g, "; ").replace(/\.$/, ""));

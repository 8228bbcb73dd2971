import { printable } from "../../system/text.ts";

/** Something that is broken, or not yet shown to work. */
export interface Problem {
  /** Stable, for scripts. */
  code: string;
  text: string;
  advice: string;
  /** Set when it concerns one forge alone. */
  forge?: string;
  /** Set when it concerns one connection of that forge alone. */
  connection?: string;
  /** Its advice is only to run `postern doctor`, which `doctor` itself should not repeat. */
  seeDoctor?: true;
}

export const ASK_DOCTOR = { advice: "postern doctor finds the cause.", seeDoctor: true } as const;

export const KEEPS_TRYING =
  "postern keeps trying. Check that the forge is up, its address, and the network between.";

/** Whether `problem` is in the way of what comes from `forge`, by `connection` if that is known. */
export const concerns = (problem: Problem, forge: string, connection?: string): boolean =>
  (!problem.forge || problem.forge === forge) &&
  (!problem.connection || !connection || problem.connection === connection);

/** Evidence that is still to come, and is not late. */
export const starting = (forge: string, text: string): Problem => (
  { code: "starting", forge, text, advice: "This should pass in a moment." }
);

/** A failure's own words, fit to end a sentence with. */
export const asClause = (reason: string): string =>
  printable(reason.trim().replace(/\s*\n\s*/g, "; ").replace(/\.$/, ""));

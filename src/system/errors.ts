/** Something wrong with what the user gave, and what to do about it if that is not plain. */
export interface Mistake {
  problem: string;
  /** Without a capital or a full stop, as it follows the problem after a colon. */
  fix?: string;
}

const sentence = ({ problem, fix }: Mistake): string => fix ? `${problem}: ${fix}` : problem;

/** Settings, usage or credentials that a restart cannot fix: exit code 2. */
export class UsageError extends Error {
  readonly mistakes: Mistake[];
  /** Each mistake as a sentence. */
  readonly faults: string[];

  constructor(...given: (Mistake | string)[]) {
    const mistakes = given.map((mistake) => typeof mistake === "string" ? { problem: mistake } : mistake);
    const faults = mistakes.map(sentence);
    super(faults.join("\n"));
    this.mistakes = mistakes;
    this.faults = faults;
  }
}

export const messageOf = (error: unknown): string => error instanceof Error ? error.message : String(error);

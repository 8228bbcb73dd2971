import { printable } from "../../system/text.ts";

export type FailureKind = "branch-moved" | "refused" | "secret" | "unusable-work" | "missing" | "unreachable";

/** Its message names the cause, and holds no secret. */
export class GitFailure extends Error {
  constructor(readonly kind: FailureKind, message: string) {
    super(printable(message));
  }
}

export const unusable = (message: string): GitFailure => new GitFailure("unusable-work", message);

export const tooLarge = (what: string, mostBytes: number): GitFailure =>
  unusable(`${what} take more than ${mostBytes / 2 ** 20} MiB`);

const MOST_SHOWN = 600;

/** What git and the forge said, on one line and without git's hints. */
export function reasonIn(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/)
    .filter((line) => !line.startsWith("hint:"))
    .map((line) => line.replace(/^((remote|fatal|error):\s*)+/, "").trim());
  return printable([...new Set(lines)].filter(Boolean).join(" ").slice(0, MOST_SHOWN));
}

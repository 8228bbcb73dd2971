// What the checks on a commit come to, for `run.untilGreen`.

/** One that is `stopped` was cancelled or awaits somebody's approval, so it says nothing about the commit. */
export type CheckState = "running" | "passed" | "failed" | "skipped" | "stopped";

export interface Check {
  name: string;
  state: CheckState;
}

export interface ChecksVerdict<C extends Check> {
  state: Exclude<CheckState, "skipped"> | "none";
  /** The checks that are in that state. */
  checks: C[];
}

/** The first of these that any check is in decides. */
const PRECEDENCE = ["running", "failed", "stopped", "passed"] as const;

export function judgeChecks<C extends Check>(all: C[]): ChecksVerdict<C> {
  const state = PRECEDENCE.find((state) => all.some((check) => check.state === state)) ?? "none";
  return { state, checks: all.filter((check) => check.state === state) };
}

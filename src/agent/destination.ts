// Where a job's work starts, and where it goes. Pure.
import type { PullRequest } from "../forges/code-host.ts";

export interface Destination {
  /** The commit that was approved. Without it the work starts at the tip of `base`. */
  head?: { sha: string; fetchRef: string };
  /** The branch to compare with. */
  base: string;
  /** The pull request's own branch, if the work is to be added to it. */
  onto?: string;
  /** Where a new pull request goes: into the first of these branches that exists by then. */
  into: string[];
  /** The work has a fork's commits in it. */
  hasForkCode?: boolean;
}

export const forIssue = (defaultBranch: string): Destination => ({
  base: defaultBranch,
  into: [defaultBranch],
});

/** `wasAsked` unless an opening or a push started the job, as nobody has then invited the agent onto the branch. */
export function forPullRequest(
  { state, head, base, fetchRef }: PullRequest,
  { sha, wasAsked, defaultBranch }: { sha: string; wasAsked: boolean; defaultBranch: string },
): Destination {
  const intoBase = [base.ref, defaultBranch];
  // A merge may have squashed its commits, so only the base has them as they are now.
  if (state === "merged") return { base: base.ref, into: intoBase };
  const approved = { head: { sha, fetchRef }, base: base.ref };
  if (head.isFork || state === "closed") return { ...approved, into: intoBase, hasForkCode: head.isFork };
  const onto = wasAsked && head.ref !== defaultBranch ? head.ref : undefined;
  return { ...approved, onto, into: [head.ref, ...intoBase] };
}

// Makes the agent's commits anew, so that only their files and their cleaned messages are the agent's.
import type { Checkout } from "./checkout.ts";
import { type Git, linesOf } from "./git.ts";

/** More than these are published as one. */
const MOST_COMMITS = 250;

export interface Wording {
  /** For what the agent left uncommitted. */
  message: string;
  cleanMessage(text: string): string;
}

export interface Rewritten {
  commit: string;
  /** The commits of the remote that it builds on. */
  needs: string[];
}

/** Gives a commit with the files of `snapshot` that descends from the start, or nothing if there is no change. */
export async function rewrite(
  scratch: Git,
  snapshot: string,
  { start, baseCommit, plan: { committer } }: Checkout,
  { message, cleanMessage }: Wording,
): Promise<Rewritten | undefined> {
  const git = scratch.with({ config: { "user.name": committer.name, "user.email": committer.email } });
  const treeOf = (commit: string): Promise<string> => git.run(["rev-parse", `${commit}^{tree}`]);
  const isAncestor = (ancestor: string, commit: string): Promise<boolean> =>
    git.succeeds(["merge-base", "--is-ancestor", ancestor, commit]);
  const commitTree = (tree: string, parents: string[], text: string): Promise<string> => {
    const cleaned = cleanMessage(text).trim() || cleanMessage(message).trim();
    return git.run(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], `${cleaned}\n`);
  };

  // What the agent merged or rebased onto stays a parent, or the pull request would show it as the agent's change.
  const needs = [start];
  for (const shared of linesOf((await git.attempt(["merge-base", "--all", snapshot, baseCommit])).stdout)) {
    if (!await isAncestor(shared, start)) needs.push(shared);
  }
  const tree = await treeOf(snapshot);
  if (needs.length === 1 && tree === await treeOf(start)) return undefined;

  const range = [snapshot, "--not", start, baseCommit];
  const count = Number(await git.run(["rev-list", "--count", ...range]));
  if (count === 0 || count > MOST_COMMITS || !await isAncestor(start, snapshot)) {
    return { commit: await commitTree(tree, needs, message), needs };
  }
  const log = await git.run(["log", "--topo-order", "--reverse", "-z", "--format=%H%n%T%n%P%n%B", ...range]);
  const copies = new Map<string, string>();
  for (const entry of linesOf(log, "\0")) {
    const [commit, tree, oldParents, ...lines] = entry.split("\n");
    const parents = linesOf(oldParents, " ").map((parent) => copies.get(parent) ?? parent);
    if (commit !== snapshot) copies.set(commit, await commitTree(tree, parents, lines.join("\n")));
    else if (parents.length === 1 && tree === await treeOf(parents[0])) copies.set(commit, parents[0]);
    else copies.set(commit, await commitTree(tree, parents, message));
  }
  return { commit: copies.get(snapshot)!, needs };
}

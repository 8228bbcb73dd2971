// Checks the submodules that the agent added or moved on.
import { quoted } from "../../system/text.ts";
import type { Checkout, Source } from "./checkout.ts";
import { GitFailure, unusable } from "./failure.ts";
import type { Git } from "./git.ts";
import type { AgentCheckout } from "./snapshot.ts";
import { GITLINK_MODE, hasAddress, linksIn, Submodules } from "./submodules.ts";

/** A commit that exists only in the checkout would leave everyone else with a submodule that they cannot fetch. */
export async function requirePublishedSubmodules(
  source: Source,
  git: Git,
  { start, baseCommit }: Checkout,
  { commit, agentCheckout }: { commit: string; agentCheckout: AgentCheckout },
): Promise<void> {
  const changes = await git.run(["diff-tree", "-r", "-z", "--no-renames", start, commit]);
  const moves = [...changes.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].filter(([, mode]) =>
    mode === GITLINK_MODE
  );
  if (moves.length === 0) return;
  const [now, atStart, atBase] = await Promise.all(
    [commit, start, baseCommit].map((commit) => linksIn(git, commit, source.url, source.url)),
  );
  for (const [, , target, path] of moves) {
    if ([...atStart.values(), ...atBase.values()].some((link) => link.commit === target)) continue;
    const url = now.get(path)?.url;
    if (!url) {
      throw unusable(`${quoted(path)} is a git repository of its own, with no address in .gitmodules`);
    }
    const problem = `the submodule ${quoted(path)} is at ${
      target.slice(0, 7)
    }, a commit that only the agent has`;
    // Asking at an address of the agent's choosing would let it send data past the sandbox.
    if (!hasAddress(atStart, url) && !hasAddress(atBase, url)) {
      if (!await agentCheckout.hasFetched(path, target)) throw unusable(problem);
      continue;
    }
    const submodules = new Submodules(source, await source.credential("read"));
    await submodules.fetch(url, { commit: target, isTrusted: hasAddress(atBase, url) }).catch(
      async (error) => {
        if (!(error instanceof GitFailure)) throw error;
        if (!await agentCheckout.hasFetched(path, target)) throw unusable(`${problem} (${error.message})`);
      },
    );
  }
}

// Each repository that postern polls or has lately heard from, and whether it is known to be heard now.
import type { Recorded } from "../history/decision.ts";
import { type PolledStatus, type Presence, repoKey } from "./presence.ts";
import { concerns, type Problem } from "./problems/problem.ts";

export interface RepoStatus extends Partial<Omit<PolledStatus, "cycle">> {
  name: string;
  forge: string;
  /** `unknown` while something keeps postern from its forge, or from every forge. */
  state: "ok" | "failing" | "unknown";
  lastEventAt?: number;
}

/** These leave polling as it was. */
const ABOUT_WEBHOOKS = ["signature-rejected", "webhooks-silent", "forge-warning"];

/** Failing ones first, then those with recent events. */
export function repoStatuses(presence: Presence, obstacles: Problem[], recent: Recorded[]): RepoStatus[] {
  const against = (forge: string, connection?: string): Problem[] =>
    obstacles.filter((problem) => concerns(problem, forge, connection));
  const repos = new Map<string, RepoStatus>();
  for (const { cycle, ...repo } of presence.repos) {
    const works = !cycle.overdue &&
      against(repo.forge, cycle.connection).every(({ code }) => ABOUT_WEBHOOKS.includes(code));
    const state = repo.failing ? "failing" : works && repo.polledAt ? "ok" : "unknown";
    repos.set(repoKey(repo.forge, repo.renamedTo ?? repo.name), { ...repo, state });
  }
  for (const { forge, repo: name, connection, at, again } of recent) {
    if (!name || again) continue;
    const works = presence.doors.some((door) => door.forge === forge) && !against(forge, connection).length;
    repos.getOrInsert(repoKey(forge, name), { forge, name, state: works ? "ok" : "unknown" }).lastEventAt ??=
      at;
  }
  const rank = ({ failing, lastEventAt }: RepoStatus): number => failing ? 0 : lastEventAt ? 1 : 2;
  return [...repos.values()].sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
}

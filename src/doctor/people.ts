// The accounts and teams that the settings and the rules name.
import type { Session } from "../forges/access.ts";
import { fail, failures, type Finding, ok, warn } from "../forges/doctor/finding.ts";
import type { Account } from "../forges/setup.ts";
import type { Policy, Rule } from "../gate/rule.ts";
import { UsageError } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/** Whose events count as the agent's own. With `alone`, this is the only forge, so every login must be its. */
export async function* checkSelf(
  { account, login }: Session,
  forge: string,
  self: Policy["self"],
  alone: boolean,
): AsyncGenerator<Finding> {
  if (self === "none") return yield ok("self", `POSTERN_SELF is none, so ${login} can start jobs too`);
  if (self === "credential") {
    const hint = account.hooks.onApp ? "" : "; if that is you, set POSTERN_SELF=none";
    return yield ok("self", `what ${login} does starts nothing${hint}`);
  }
  const found = await Promise.all(self.map((name) => account.findLogin(name)));
  const known = found.filter((name) => name !== undefined);
  const unknown = self.filter((_, i) => !found[i]);
  if (known.length) yield ok("self", `what ${listed(known, "or")} does starts nothing`);
  if (!unknown.length || (known.length && !alone)) return;
  yield (alone ? fail : warn)(
    "self",
    `POSTERN_SELF names ${listed(unknown)}, which is no account on ${forge}`,
    "Give the login that the agent works under, without an @. An App's login ends in [bot].",
  );
}

export async function* checkTeams(account: Account, rules: Rule[]): AsyncGenerator<Finding> {
  if (!account.findTeam) return;
  const teams = rules.flatMap(({ on }) => on.actors ?? []).filter((name) => name.includes("/"));
  for (const team of new Set(teams)) {
    try {
      await account.findTeam(team);
      yield ok("teams", `postern can see who is in ${team}`);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      yield* failures("teams", error, "Correct on.actors.");
    }
  }
}

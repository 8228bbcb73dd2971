import type { Session } from "../forges/access.ts";
import { type Finding, ok, warn } from "../forges/doctor/finding.ts";
import { type Coverage, isMissing, listPolled } from "../forges/polling/listing.ts";
import { standsFor, wildcardOwner } from "../forges/polling/settings.ts";
import type { Listed, Polling } from "../forges/polling/source.ts";
import type { Repository } from "../forges/setup.ts";
import { type Policy, type Rule, wantedTopics } from "../gate/rule.ts";
import { inScope } from "../gate/scope.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { hasName, listed, quoted, sameName } from "../system/text.ts";

/** Each repository costs about seven requests. */
export const MOST_REPOS = 50;

/** A repository, the name that it is configured under, and the credential that answers for it. */
export interface CheckedRepo {
  name: string;
  repo: Repository;
  session: Session;
}

/** What a connection polls, with each `owner/*` written out. */
export async function coverageOf(polling: Polling): Promise<Coverage> {
  try {
    return await listPolled(polling);
  } catch (error) {
    if (!isMissing(error)) throw error;
    const owners = polling.repos?.filter(wildcardOwner) ?? [];
    const problem = `cannot list ${listed(owners, "or") || "the repositories"} (${messageOf(error)})`;
    throw new UsageError({ problem, fix: "check the owner's name" });
  }
}

export const polledNames = async (polling: Polling): Promise<string[]> =>
  (await coverageOf(polling)).polled.map(({ name }) => name);

export function* checkLeftOut(repos: Listed[]): Generator<Finding> {
  const fix = "If people should be able to ask there, give the token's account write access.";
  for (const { name, leftOut } of repos) yield warn(name, `is not polled: ${leftOut}`, fix);
}

/** The rules of `forge` for the repository that is called `name` now, and is configured as `alias`. */
export const rulesFor = ({ rules }: Policy, forge: string, name: string, alias?: string): Rule[] =>
  rules.filter(({ dialect, on }) =>
    dialect.name === forge && inScope(on.repos, { host: "", id: "", name, alias })
  );

/** Tries what postern will ask of the repository. */
export async function* checkRepository(policy: Policy, examined: CheckedRepo): AsyncGenerator<Finding> {
  const { name: subject, repo, session: { connection, login } } = examined;
  const rules = rulesFor(policy, connection.forge, repo.name, subject);
  const topics = wantedTopics(rules, connection.forge);
  const findings = await Array.fromAsync(repo.check({ subject, login, rules, topics }));
  if (!sameName(subject, repo.name)) {
    findings.push(
      warn(subject, `is now called ${repo.name}`, "Use the new name: webhooks carry only that one."),
    );
  }
  if (!rules.length) {
    findings.push(warn(subject, "no rule applies to it", "Add a rule, or add it to a rule's on.repos."));
  }
  if (policy.self === "credential" && standsFor(`${login}/*`, repo.name)) {
    findings.push(warn(
      subject,
      `its owner's labels and comments start nothing, because the token is ${login}'s own`,
      "Set POSTERN_SELF=none, or to the login that the agent works under.",
    ));
  }
  yield* findings;
  if (findings.some(({ level }) => level === "fail")) return;
  if (!findings.length) yield ok(subject, "postern can read it, and can look up who has write access");
  yield* checkLabels(examined, rules);
}

async function* checkLabels({ name, repo }: CheckedRepo, rules: Rule[]): AsyncGenerator<Finding> {
  const wanted = [
    ...new Set(rules.flatMap(({ on: { any = [], all = [], none = [] } }) => [...any, ...all, ...none])),
  ];
  const existing = wanted.length ? await repo.labels() : undefined;
  if (!existing) return;
  const missing = wanted.filter((label) => !hasName(existing, label));
  if (!missing.length) {
    return yield ok(name, `has the ${wanted.length > 1 ? "labels" : "label"} ${listed(wanted.map(quoted))}`);
  }
  const fix = `Create ${missing.length > 1 ? "them" : "it"} at ${repo.labelsPage}`;
  yield warn(name, `has no label ${listed(missing.map(quoted), "or")}`, fix);
}

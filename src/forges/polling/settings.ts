import type { ForgeContext } from "../forge.ts";
import type { Wanted } from "./source.ts";

const OWNER = String.raw`[\w-][\w.-]*`;
const NAME = String.raw`(?!\.\.?$)[\w.-]+`;
const FLAT = new RegExp(`^${OWNER}/(${NAME}|\\*)$`);
const NESTED = new RegExp(`^(${OWNER}/)+(${NAME}|\\*)$`);

/** `acme` for `acme/*`, and nothing for the name of one repository. */
export const wildcardOwner = (entry: string): string | undefined =>
  entry.endsWith("/*") ? entry.slice(0, -"/*".length) : undefined;

/** Whether `entry`, a name or `owner/*`, stands for the repository `name`. */
export function standsFor(entry: string, name: string): boolean {
  const [wanted, found] = [entry.toLowerCase(), name.toLowerCase()];
  const owner = wildcardOwner(wanted);
  return owner === undefined ? wanted === found : found.startsWith(`${owner}/`);
}

/** Tells which of `entries` stand for a name, without going through thousands of them each time. */
export function entriesFor(entries: string[]): (name: string) => string[] {
  const wildcards = entries.filter((entry) => wildcardOwner(entry) !== undefined);
  const byName = Map.groupBy(entries, (entry) => entry.toLowerCase());
  return (name) => {
    const exact = byName.get(name.toLowerCase()) ?? [];
    return [...exact, ...wildcards.filter((entry) => standsFor(entry, name))];
  };
}

export interface PollSetting {
  forge: string;
  /** Such as `POLL_REPOS`. */
  setting: string;
  /** Owners contain others, as in `group/subgroup/name`. */
  nested?: boolean;
}

/** The repositories that `--repo` names, or else the forge's own setting. `undefined` if neither has any for it. */
export function readWanted(
  context: ForgeContext,
  { forge, setting, nested }: PollSetting,
): Wanted | undefined {
  const { settings, rulebook: { policy } } = context;
  const form = nested ? NESTED : FLAT;
  const check = (source: string, entries: string[], form: RegExp): void => {
    for (const entry of entries.filter((entry) => !form.test(entry))) {
      settings.expected(source, "owner/name or owner/*", entry);
    }
  };

  if (!policy.repos) {
    const repos = settings.list(setting);
    if (!repos) return undefined;
    if (!repos.length) settings.fault(`${setting}: expected owner/name[,owner/name...], got an empty list`);
    check(setting, repos, form);
    return { repos };
  }

  // `--repo` does not say where a repository is, so it is looked for on each forge that has rules.
  const ruled = new Set(policy.rules.map((rule) => rule.dialect.name));
  if (ruled.size && !ruled.has(forge)) return undefined;
  const shared = ruled.size > 1;
  check("--repo", policy.repos, shared ? NESTED : form);
  return { repos: shared ? policy.repos.filter((entry) => form.test(entry)) : policy.repos, shared };
}

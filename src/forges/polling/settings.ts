import type { ForgeContext } from "../forge.ts";

export const isRepoName = (name: string): boolean => /^[\w-][\w.-]*\/(?!\.\.?$)[\w.-]+$/.test(name);

/** The repositories that `--repo` names, or else the forge's own `setting`. */
export function readPolledRepos({ settings, rulebook }: ForgeContext, setting: string): string[] | undefined {
  const fromFlags = rulebook.policy.repos;
  const repos = fromFlags ?? settings.list(setting);
  for (const name of repos?.filter((name) => !isRepoName(name)) ?? []) {
    settings.expected(fromFlags ? "--repo" : setting, "owner/name", name);
  }
  if (repos?.length === 0) {
    settings.fault(`${setting}: expected owner/name[,owner/name...], got an empty list`);
  }
  return repos;
}

import type { Settings } from "../../config/settings.ts";
import type { Credential } from "../../forges/github/settings.ts";
import { SECOND } from "../../system/clock.ts";

export interface PollSettings {
  /** Absent when the App's installation lists them. */
  repos?: string[];
  interval: number;
}

const SHORTEST_INTERVAL_SECONDS = 30;

export const isRepoName = (name: string): boolean => /^[\w-][\w.-]*\/(?!\.\.?$)[\w.-]+$/.test(name);

export function readPollSettings(
  settings: Settings,
  { source }: Credential,
  fromFlags?: string[],
): PollSettings {
  const repos = fromFlags ?? settings.list("POLL_REPOS");
  for (const name of repos?.filter((name) => !isRepoName(name)) ?? []) {
    settings.expected(fromFlags ? "--repo" : "POLL_REPOS", "owner/name", name);
  }
  if (repos?.length === 0) {
    settings.fault("POLL_REPOS: expected owner/name[,owner/name...], got an empty list");
  }
  if (!repos && source !== "app") {
    settings.fault(
      "nothing to poll: set POLL_REPOS=owner/name[,owner/name...] or pass --repo, or use GITHUB_AUTH_SOURCE=app " +
        "so the poller can list the App installation's repositories",
    );
  }
  const seconds = settings.integer("POLL_INTERVAL_SECONDS", 60);
  return { repos, interval: Math.max(seconds, SHORTEST_INTERVAL_SECONDS) * SECOND };
}

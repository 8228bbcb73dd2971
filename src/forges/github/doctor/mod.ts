import type { Rulebook } from "../../../config/rulebook.ts";
import { type Examination, type Finding, gather } from "../../doctor/finding.ts";
import { nameOf } from "../../forge.ts";
import type { GitHubConnection } from "../connection.ts";
import { checkInstallation, checkToken } from "./credential.ts";
import { checkQuota } from "./quota.ts";

export async function* checkGitHub(
  connection: GitHubConnection,
  rulebook: Rulebook,
  examination: Examination,
): AsyncGenerator<Finding> {
  const { api, api: { credential } } = connection;
  const subject = nameOf(connection);
  const checks = credential.source === "app"
    ? checkInstallation(api, String(credential.installationId), subject, examination)
    : checkToken(api, examination);
  yield* await gather(subject, checks);

  const { polled: repos, pollInterval: interval } = examination;
  const load = { repos, interval, topics: rulebook.topics("github"), asApp: credential.source === "app" };
  yield* await gather("quota", checkQuota(api, load));
}

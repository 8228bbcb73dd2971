import pLimit from "p-limit";
import { hookEvents } from "../webhook.ts";
import { wantedTopics } from "../../../gate/rule.ts";
import { installedRepos } from "../poll/source.ts";
import { isRepoName } from "../../polling/settings.ts";
import type { Rulebook } from "../../../config/rulebook.ts";
import type { GitHubConnection } from "../connection.ts";
import { adminApi, findRepository, type Repository, siteOf } from "../setup/site.ts";
import { hasName } from "../../../system/text.ts";
import { gather, type Result } from "../../../doctor/findings.ts";
import { type Examination, fail, ok, warn } from "../../doctor/finding.ts";
import { listed } from "../../../doctor/words.ts";
import { checkCredential, checkSelf } from "./credential.ts";
import { checkQuota } from "./quota.ts";
import { checkRepository, type Inquiry, notFound, rulesFor } from "./repository.ts";
import { HookChecks } from "./webhook.ts";

/** Each repository costs about seven requests. */
export const MOST_REPOS = 50;
const REPOS_AT_ONCE = 8;

export async function* checkGitHub(
  { api, polling: poll }: GitHubConnection,
  rulebook: Rulebook,
  { settings, system, login, all, alone, receives, pollInterval }: Examination,
): AsyncGenerator<Result> {
  const { policy } = rulebook;
  const asApp = api.credential.source === "app";
  yield* await gather("github", checkCredential(api));
  yield* await gather("self", checkSelf(api, login, policy.self, alone));

  const polled = poll ? poll.repos ?? (await installedRepos(api)).map(({ name }) => name) : [];
  if (poll && !polled.length) {
    const fix = `Choose some under Applications in the account's settings on ${siteOf(api.url)}`;
    yield fail("github", "the App is installed on no repository", fix);
  }
  const scoped = policy.repos ??
    policy.rules.flatMap(({ dialect, on }) => dialect.name === "github" && on.repos || []);
  const unpolled = [...new Set(scoped)].filter((name) => !hasName(polled, name));
  if (!poll) {
    const message = "nothing is polled, so an event whose webhook is lost starts no job";
    yield warn("polling", message, "Set POLL_REPOS=owner/name, and use postern run.");
  } else if (unpolled.length) {
    const fix = poll.repos
      ? "Add to POLL_REPOS, or correct on.repos."
      : "Install the App there, or correct on.repos.";
    yield warn("polling", `the rules name ${listed(unpolled)}, which postern does not poll`, fix);
  }

  const names = [...polled, ...unpolled].filter(isRepoName);
  const checked = all ? names : names.slice(0, MOST_REPOS);
  const repos = new Map<string, Repository>();
  const inquiry: Inquiry = { api, login, policy };
  async function* visit(name: string): AsyncGenerator<Result> {
    const repo = await findRepository(api, name);
    if (typeof repo === "string") return yield notFound(api, name, repo);
    repos.set(name, repo);
    yield* checkRepository(inquiry, name, repo);
  }
  yield* (await pLimit(REPOS_AT_ONCE).map(checked, (name) => gather(name, visit(name)))).flat();
  if (checked.length < names.length) {
    const message = `checked the first ${checked.length} of ${names.length} repositories, to save quota`;
    yield warn("github", message, "Run postern doctor --all, or choose some with --repo.");
  }

  const topics = rulebook.topics("github");
  const needs = new Map(
    checked.filter((name) => repos.has(name)).map((name) => {
      const repo = repos.get(name)!;
      return [repo, hookEvents(wantedTopics(rulesFor(policy, name, repo.full_name), "github"))];
    }),
  );
  const hooks = asApp
    ? new HookChecks(api).ofApp(hookEvents(topics))
    : new HookChecks(adminApi(settings, system) ?? api, settings.url("POSTERN_WEBHOOK_URL")).ofRepositories(
      needs,
    );
  if (receives) yield* await gather("webhook", hooks);
  else yield ok("webhook", "off, as there is no WEBHOOK_SECRET; polling finds every event");

  const polling = poll && { repos: polled.length, interval: pollInterval, topics, asApp };
  yield* await gather("quota", checkQuota(api, polling));
}

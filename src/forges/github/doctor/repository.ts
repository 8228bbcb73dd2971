import * as v from "valibot";
import type { Topic } from "../../../gate/rule.ts";
import { fail, type Finding, warn } from "../../doctor/finding.ts";
import { isDenied } from "../../hooks.ts";
import { Id } from "../../payload.ts";
import type { RepositoryUse } from "../../setup.ts";
import type { GitHubApi } from "../api.ts";
import { PERMISSIONS, siteOf } from "../setup/site.ts";

export const RepositoryRow = v.object({
  id: Id,
  full_name: v.string(),
  private: v.optional(v.boolean(), true),
  default_branch: v.optional(v.string(), "HEAD"),
  archived: v.optional(v.boolean(), false),
  has_issues: v.optional(v.boolean(), true),
  has_pull_requests: v.optional(v.boolean(), true),
  owner: v.object({ login: v.string(), type: v.string() }),
});

const hasTopic = (topics: Set<Topic>, start: string): boolean =>
  topics.values().some((topic) => topic.startsWith(start));

export async function* checkRepository(
  api: GitHubApi,
  repo: v.InferOutput<typeof RepositoryRow>,
  { subject, login, topics }: RepositoryUse,
): AsyncGenerator<Finding> {
  const isApp = api.credential.source === "app";
  const denies = async (path: string): Promise<boolean> => {
    const answer = await api.send(`/repositories/${repo.id}/${path}`);
    if (answer.status >= 500) throw answer.failure();
    return isDenied(answer) && !/is not a user/.test(answer.message);
  };
  const grant = (permission: string): string =>
    `Give the ${isApp ? "App" : "token"} read access to ${permission} on this repository.`;

  const page = `${siteOf(api.url)}/${repo.full_name}/settings`;
  if (repo.archived) yield warn(subject, "is archived, so nothing happens there", `Unarchive it at ${page}`);
  if (!repo.has_issues && hasTopic(topics, "issue.")) {
    yield warn(subject, "has issues turned off", `Turn them on at ${page}`);
  }
  if (await denies(`collaborators/${encodeURIComponent(login)}/permission`)) {
    const fix = isApp
      ? "Install the App on this repository."
      : `Give ${login} write access to it, and include it in the token's repositories.`;
    yield fail(subject, "postern cannot look up who has write access, so no event can become a job", fix);
  }
  if (repo.has_issues && await denies("issues/events?per_page=1")) {
    yield fail(subject, "postern cannot read its issues", grant(PERMISSIONS.issues));
  }
  if (!repo.has_pull_requests || !hasTopic(topics, "pull_request.")) return;
  if (await denies("pulls?per_page=1")) {
    yield fail(subject, "postern cannot read its pull requests", grant(PERMISSIONS.pull_requests));
  }
  if (await denies("activity?per_page=1")) {
    const message = "postern cannot see who pushed, so polled pull request events will be held";
    yield warn(subject, message, grant(PERMISSIONS.contents));
  }
}

import * as v from "valibot";
import type { GitHubApi } from "../api.ts";
import { type Policy, type Rule, type Topic, wantedTopics } from "../../../gate/rule.ts";
import { isDenied, PERMISSIONS, type Repository, siteOf } from "../setup/site.ts";
import { hasName, sameName } from "../../../system/text.ts";
import type { Problem, Result } from "../../../doctor/findings.ts";
import { fail, ok, warn } from "../../doctor/finding.ts";
import { listed, quoted } from "../../../doctor/words.ts";

/** Who is asking, and under which rules. */
export interface Inquiry {
  api: GitHubApi;
  login: string;
  policy: Policy;
}

export function notFound(api: GitHubApi, name: string, refusal: string): Problem {
  const access = api.credential.source === "app"
    ? "the App is installed on it"
    : "the token has access to it";
  return fail(name, `cannot be read (${refusal})`, `Check the name, and that ${access}.`);
}

/** The GitHub rules that apply to a repository known by any of `names`. */
export const rulesFor = ({ rules }: Policy, ...names: string[]): Rule[] =>
  rules.filter(({ dialect, on: { repos } }) =>
    dialect.name === "github" && (!repos || names.some((name) => hasName(repos, name)))
  );

/** Tries what postern will ask of the repository that was configured as `name`. */
export async function* checkRepository(
  inquiry: Inquiry,
  name: string,
  repo: Repository,
): AsyncGenerator<Result> {
  const rules = rulesFor(inquiry.policy, name, repo.full_name);
  const topics = wantedTopics(rules, "github");
  const problems = [
    ...checkSetUp(inquiry, name, repo, topics),
    ...await Array.fromAsync(checkAccess(inquiry, name, repo, topics)),
  ];
  yield* problems;
  if (problems.some(({ level }) => level === "fail")) return;
  if (!problems.length) yield ok(name, "postern can read it, and can look up who has write access");
  yield* checkLabels(inquiry.api, name, repo, rules);
}

const hasTopic = (topics: Set<Topic>, start: string): boolean =>
  topics.values().some((t) => t.startsWith(start));

function* checkSetUp(
  { api, login, policy }: Inquiry,
  name: string,
  repo: Repository,
  topics: Set<Topic>,
): Generator<Result> {
  const settings = `${siteOf(api.url)}/${repo.full_name}/settings`;
  if (!sameName(name, repo.full_name)) {
    yield warn(name, `is now called ${repo.full_name}`, "Use the new name: webhooks carry only that one.");
  }
  if (repo.archived) yield warn(name, "is archived, so nothing happens there", `Unarchive it at ${settings}`);
  if (!topics.size) yield warn(name, "no rule applies to it", "Add a rule, or add it to a rule's on.repos.");
  if (!repo.has_issues && hasTopic(topics, "issue.")) {
    yield warn(name, "has issues turned off", `Turn them on at ${settings}`);
  }
  if (policy.self === "credential" && sameName(login, repo.owner.login)) {
    yield warn(
      name,
      `its owner's labels and comments start nothing, because the token is ${login}'s own`,
      "Set POSTERN_SELF=none, or to the login that the agent works under.",
    );
  }
}

async function* checkAccess(
  { api, login }: Inquiry,
  name: string,
  repo: Repository,
  topics: Set<Topic>,
): AsyncGenerator<Result> {
  const isApp = api.credential.source === "app";
  const denies = async (path: string): Promise<boolean> => {
    const answer = await api.send(`/repositories/${repo.id}/${path}`);
    if (answer.status >= 500) throw answer.failure();
    return isDenied(answer) && !/is not a user/.test(answer.message);
  };
  const grant = (permission: string): string =>
    `Give the ${isApp ? "App" : "token"} read access to ${permission} on this repository.`;

  if (await denies(`collaborators/${encodeURIComponent(login)}/permission`)) {
    yield fail(
      name,
      "postern cannot look up who has write access, so no event can become a job",
      isApp
        ? "Install the App on this repository."
        : `Give ${login} write access to it, and include it in the token's repositories.`,
    );
  }
  if (repo.has_issues && await denies("issues/events?per_page=1")) {
    yield fail(name, "postern cannot read its issues", grant(PERMISSIONS.issues));
  }
  if (!repo.has_pull_requests || !hasTopic(topics, "pull_request.")) return;
  if (await denies("pulls?per_page=1")) {
    yield fail(name, "postern cannot read its pull requests", grant(PERMISSIONS.pull_requests));
  }
  if (await denies("activity?per_page=1")) {
    yield warn(
      name,
      "postern cannot see who pushed, so polled pull request events will be held",
      grant(PERMISSIONS.contents),
    );
  }
}

async function* checkLabels(
  api: GitHubApi,
  name: string,
  repo: Repository,
  rules: Rule[],
): AsyncGenerator<Result> {
  const named = rules.flatMap(({ on }) => [on.any, on.all, on.none].flatMap((labels) => labels ?? []));
  if (!named.length) return;
  const rows = await api.list(
    `/repositories/${repo.id}/labels?per_page=100`,
    v.array(v.object({ name: v.string() })),
  );
  const existing = rows.map((label) => label.name);
  const wanted = [...new Set(named)];
  const missing = wanted.filter((label) => !hasName(existing, label));
  yield missing.length
    ? warn(
      name,
      `has no label ${listed(missing.map(quoted), "or")}`,
      `Create ${missing.length > 1 ? "them" : "it"} at ${siteOf(api.url)}/${repo.full_name}/labels`,
    )
    : ok(name, `has the ${wanted.length > 1 ? "labels" : "label"} ${listed(wanted.map(quoted))}`);
}

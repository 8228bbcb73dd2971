import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Topic } from "../../gate/rule.ts";
import { checkHooks, namedRepos, SAMPLE } from "../doctor/hooks.ts";
import { fail, type Finding, warn } from "../doctor/finding.ts";
import type { Rest } from "../rest.ts";
import { Account, repoPath } from "./lookups.ts";

const Repo = v.object({ full_name: v.string(), permissions: v.object({ admin: v.boolean() }) });
const Hooks = v.array(v.object({
  active: v.boolean(),
  events: v.nullish(v.array(v.string()), []),
  config: v.object({ url: v.string() }),
}));

const HOOK_EVENTS: Partial<Record<Topic, string>> = {
  "issue.labeled": "issue_label",
  "issue.comment": "issue_comment",
  "issue.closed": "issues",
  "pull_request.labeled": "pull_request_label",
  "pull_request.comment": "pull_request_comment",
  "pull_request.pushed": "pull_request_sync",
};

export async function* diagnose(api: Rest, rulebook: Rulebook, botId: number): AsyncGenerator<Finding> {
  const subject = "forgejo";
  if (botId) {
    const answer = await api.get("/user");
    // FORGEJO_BOT_ID spares the sign-in, so this is the token's first use. A missing scope is a 403.
    if (answer.status === 401) {
      const fix = "Put a working token in FORGEJO_TOKEN.";
      return yield fail(subject, "the token is rejected", fix);
    }
    const own = answer.status === 200 && answer.json(Account);
    if (own && own.id !== botId) {
      const message = `FORGEJO_BOT_ID is ${botId}, but the token is that of ${own.login}, user ${own.id}`;
      const fix =
        "It should be the id of the account that the agent works under, whose events start nothing.";
      yield warn(subject, message, fix);
    }
  }

  let repos = namedRepos(rulebook.policy, "forgejo");
  if (!repos) {
    const answer = await api.get(`/user/repos?limit=${SAMPLE}`);
    repos = [401, 403].includes(answer.status)
      ? []
      : answer.json(v.array(Repo)).map((repo) => repo.full_name);
  }
  if (!repos.length) {
    const fix =
      "Make its account an administrator of each one, and name them in --repo or the rules' on.repos.";
    yield warn(subject, "the token lists no repository, so none was examined", fix);
  }
  for (const repo of repos) yield* checkRepo(api, repo, rulebook.topics("forgejo"));
}

async function* checkRepo(api: Rest, subject: string, topics: Set<Topic>): AsyncGenerator<Finding> {
  const path = repoPath(subject);
  const answer = await api.get(path);
  if (answer.status > 300 && answer.status <= 404) {
    const fix = "Check its name and FORGEJO_TOKEN, which needs the scope read:repository and access to it.";
    return yield fail(subject, answer.failure().message, fix);
  }
  if (!answer.json(Repo).permissions.admin) {
    const fix = "Make the token's account an administrator of the repository: only those may ask.";
    return yield fail(subject, "the token cannot ask who has write access", fix);
  }
  const readsLabels = topics.has("issue.labeled") || topics.has("pull_request.labeled");
  if (readsLabels && (await api.get(`${path}/labels?limit=1`)).status === 403) {
    const fix = "Make a token that has the scope read:issue too, and put it in FORGEJO_TOKEN.";
    yield fail(subject, "the token cannot read which label was added", fix);
  }
  const hooks = (await api.json(`${path}/hooks?limit=50`, Hooks)).map((hook) => ({
    ...hook,
    ...hook.config,
  }));
  yield checkHooks(subject, "/forgejo", hooks, topics, (topic) => [HOOK_EVENTS[topic] ?? "pull_request"]);
}

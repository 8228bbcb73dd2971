import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Topic } from "../../gate/rule.ts";
import { DAY } from "../../system/clock.ts";
import { checkHooks, leadsTo, namedRepos, SAMPLE } from "../doctor/hooks.ts";
import { fail, type Finding, ok, warn } from "../doctor/finding.ts";
import type { Rest } from "../rest.ts";
import type { Mode } from "./verify.ts";

const EXPIRY_WARNING = 14 * DAY;

const Token = v.object({ scopes: v.array(v.string()), expires_at: v.nullish(v.string()) });
const Projects = v.array(v.object({ path_with_namespace: v.string() }));
const Hooks = v.array(v.looseObject({ url: v.string(), alert_status: v.nullish(v.string(), "executable") }));

const eventsOf = (topic: Topic): string[] => [
  topic.endsWith(".comment")
    ? "note_events"
    : topic.startsWith("issue")
    ? "issues_events"
    : "merge_requests_events",
];

export async function* diagnose(
  api: Rest,
  rulebook: Rulebook,
  now: number,
  mode?: Mode,
): AsyncGenerator<Finding> {
  const subject = "gitlab";
  const answer = await api.get("/personal_access_tokens/self");
  // Other kinds of token cannot describe themselves.
  if (answer.status === 200) {
    const { scopes, expires_at: expiry } = answer.json(Token);
    if (!scopes.includes("read_api") && !scopes.includes("api")) {
      const fix = "Make a token with the scope read_api, and put it in GITLAB_TOKEN.";
      return yield fail(subject, "the token cannot read who is a member", fix);
    }
    if (expiry && Date.parse(expiry) - now < EXPIRY_WARNING) {
      const fix = "Rotate it, and put the new one in GITLAB_TOKEN.";
      yield warn(subject, `the token expires on ${expiry}`, fix);
    }
  }
  if (mode === "token") {
    const fix =
      "On GitLab 19.0 or later, give the webhook a signing token and set GITLAB_WEBHOOK_MODE=signature.";
    yield warn(subject, "deliveries carry the secret itself, and are not signed", fix);
  }

  const projects = namedRepos(rulebook.policy, "gitlab") ??
    (await api.json(`/projects?membership=true&simple=true&archived=false&per_page=${SAMPLE}`, Projects))
      .map((project) => project.path_with_namespace);
  if (!projects.length) {
    const fix = "Add it to each project, or to their group, as a Reporter or above.";
    yield warn(subject, "the token's account is a member of no project", fix);
  }
  for (const project of projects) yield* checkProject(api, project, rulebook.topics("gitlab"), mode);
}

/** What the token cannot read in one project. */
export async function* checkRepository(api: Rest, name: string, topics: Set<Topic>): AsyncGenerator<Finding> {
  const path = `/projects/${encodeURIComponent(name)}`;
  const wantsPulls = [...topics].some((topic) => topic.startsWith("pull_request."));
  const lists = { "its members": "members/all", ...wantsPulls && { "its merge requests": "merge_requests" } };
  for (const [what, list] of Object.entries(lists)) {
    const answer = await api.get(`${path}/${list}?per_page=1`);
    if (answer.status === 403 || answer.status === 404) {
      const fix = "Add the token's account to the project as a Reporter or above.";
      return yield (list === "merge_requests" ? warn : fail)(name, `the token cannot see ${what}`, fix);
    }
    // Throws for any other failure.
    answer.json(v.array(v.unknown()));
  }
}

async function* checkProject(
  api: Rest,
  subject: string,
  topics: Set<Topic>,
  mode?: Mode,
): AsyncGenerator<Finding> {
  const path = `/projects/${encodeURIComponent(subject)}`;
  const members = await api.get(`${path}/members/all?per_page=1`);
  if (members.status === 403 || members.status === 404) {
    const fix = "Check the name, and add the token's account to the project as a Reporter or above.";
    return yield fail(subject, "the token cannot see its members", fix);
  }
  // Throws for any other failure.
  members.json(v.array(v.unknown()));

  const answer = await api.get(`${path}/hooks?per_page=100`);
  if (answer.status === 403) {
    return yield ok(subject, "members can be read; only a Maintainer can see its webhooks");
  }
  const listed = answer.json(Hooks);
  const hooks = listed.map((hook) => ({
    url: hook.url,
    active: hook.alert_status === "executable",
    events: Object.keys(hook).filter((key) => hook[key] === true),
  }));
  yield checkHooks(subject, "/gitlab", hooks, topics, eventsOf);

  const [flag, name] = mode === "token" ? ["token_present", "secret"] : ["signing_token_present", "signing"];
  if (mode && listed.some((hook) => leadsTo("/gitlab", hook.url) && hook[flag] === false)) {
    const fix = `Give it GITLAB_WEBHOOK_SECRET as its ${name} token, or change GITLAB_WEBHOOK_MODE.`;
    yield fail(subject, `its webhook has no ${name} token`, fix);
  }
}

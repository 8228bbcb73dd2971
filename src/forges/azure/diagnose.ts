import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import { hasName, sameName } from "../../system/text.ts";
import { checkHooks, leadsTo, namedRepos } from "../doctor/hooks.ts";
import { fail, type Finding, ok, warn } from "../doctor/finding.ts";
import { hasStatus } from "../http.ts";
import { type AzureApi, versioned } from "./api.ts";
import { eventTypesOf, listSubscriptions, stoppedHooks } from "./hooks.ts";
import { listOf, Repository } from "./rows.ts";

const subject = "azure";

/** `undefined` when Azure turns the token away. */
const unlessDenied = <T>(lookup: Promise<T>): Promise<T | undefined> =>
  lookup.catch((error) => {
    if (!hasStatus(error, 401, 403)) throw error;
    return undefined;
  });

const denied = (what: string, scopes: string): Finding => (
  fail(subject, `the token cannot read ${what}`, `Give AZURE_TOKEN ${scopes}.`)
);

export async function* diagnose(api: AzureApi, rulebook: Rulebook): AsyncGenerator<Finding> {
  const topics = rulebook.topics("azure");
  yield* checkRepositories(api, rulebook);
  if ([...topics].some((topic) => topic.startsWith("issue."))) {
    const field = api.org.json(versioned("/_apis/wit/fields/System.Tags"), v.object({}));
    if (!await unlessDenied(field)) yield denied("work items", "the scope Work Items (Read)");
  }

  const listed = await listSubscriptions(api);
  if (!listed.length) {
    const fix = "Check in the project's settings that they exist, or give the account View subscriptions.";
    return yield warn(subject, "the token sees no service hooks", fix);
  }
  const hooks = listed.map(({ eventType, status, consumerInputs }) => (
    { ...consumerInputs, active: !status.startsWith("disabled"), events: [eventType] }
  ));
  yield checkHooks(subject, "/azure", hooks, topics, eventTypesOf);
  yield* stoppedHooks(listed);
  for (const { url, events, resourceDetailsToSend: details } of hooks) {
    if (!leadsTo("/azure", url) || sameName(details, "all")) continue;
    const fix = 'Set its "Resource details to send" to All.';
    yield fail(subject, `the service hook for ${events} leaves out the details`, fix);
  }
}

async function* checkRepositories(api: AzureApi, { policy }: Rulebook): AsyncGenerator<Finding> {
  const repos = await unlessDenied(api.org.json(versioned("/_apis/git/repositories"), listOf(Repository)));
  if (!repos) return yield denied("repositories", "the scope Code (Read)");
  const known = repos.flatMap(({ name, project }) => [name, `${project.name}/${name}`]);
  const named = [
    ...policy.rules.flatMap(({ run }) => run.repository ?? []),
    ...namedRepos(policy, "azure") ?? [],
  ];
  for (const name of new Set(named.filter((name) => !hasName(known, name)))) {
    const fix = "Check the name in the rules, and that the token's account can read the repository.";
    yield fail(subject, `the token sees no repository ${JSON.stringify(name)}`, fix);
  }
  if (!repos.length) return;

  const { ids: [self] } = await api.identify();
  const { id, project } = repos.find((repo) => hasName(named, repo.name)) ?? repos[0];
  yield await unlessDenied(api.mayContribute(String(self), project.id, id)) === undefined
    ? denied("who has write access", "the scopes Identity (Read) and Security (Manage)")
    : ok(subject, "the token can read who has write access");
}

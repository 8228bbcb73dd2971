import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import { covers } from "../../gate/scope.ts";
import { hasName, sameName } from "../../system/text.ts";
import { judgeHooks, leadsTo, soundHook } from "../doctor/hooks.ts";
import { type Examination, fail, type Finding, ok, warn } from "../doctor/finding.ts";
import { type AzureApi, unlessRefused, versioned } from "./api.ts";
import { eventTypesOf, listSubscriptions, stoppedHooks, type Subscription } from "./hooks.ts";
import { listOf, Repository } from "./rows.ts";

const subject = "azure";

const denied = (what: string, scopes: string): Finding => (
  fail(subject, `the token cannot read ${what}`, `Give AZURE_TOKEN ${scopes}.`)
);

const FEEDBACK_SCOPES = "Work Items (Read & write) and Pull Request Threads (Read & write)";

export async function* diagnose(
  api: AzureApi,
  rulebook: Rulebook,
  { settings }: Examination,
): AsyncGenerator<Finding> {
  yield* checkRepositories(api, rulebook);
  if ([...rulebook.topics("azure")].some((topic) => topic.startsWith("issue."))) {
    const field = api.org.json(versioned("/_apis/wit/fields/System.Tags"), v.object({}));
    if (!await unlessRefused(field)) yield denied("work items", "the scope Work Items (Read)");
  }
  if (settings.text("POSTERN_FEEDBACK")?.toLowerCase() !== "off") {
    yield ok(
      "feedback",
      `it needs the scopes ${FEEDBACK_SCOPES}; Azure does not show whether the token has them`,
    );
  }
  yield* checkHooks(await listSubscriptions(api), rulebook);
}

function* checkHooks(listed: Subscription[], rulebook: Rulebook): Generator<Finding> {
  const ours = listed.filter(({ consumerInputs: { url } }) => leadsTo("/azure", url));
  if (!ours.length) {
    const fix = "Add them in the project's settings, or give the account View subscriptions.";
    return yield warn(subject, "the token sees no service hook that goes to /azure", fix);
  }
  const hooks = ours.map(({ eventType, status, consumerInputs }) => (
    { ...consumerInputs, active: !status.startsWith("disabled"), events: [eventType] }
  ));
  const byHand = "Add or enable it under Project settings, Service hooks.";
  const owner = { name: "the organisation", byHand: { active: byHand, events: byHand } };
  const rules = rulebook.policy.rules.filter(({ dialect }) => dialect.name === "azure");
  const needed = new Set(rules.flatMap(({ topics }) => topics).flatMap(eventTypesOf));
  const faults = [...judgeHooks(owner, hooks, needed), ...stoppedHooks(ours)];
  for (const { events, resourceDetailsToSend: details } of hooks) {
    if (sameName(details, "all")) continue;
    const fix = 'Set its "Resource details to send" to All.';
    faults.push(fail(subject, `the service hook for ${events} leaves out the details`, fix));
  }
  yield* faults.length ? faults : [soundHook(owner.name)];

  for (const type of new Set([...rulebook.topics("azure")].flatMap(eventTypesOf)).difference(needed)) {
    if (ours.some(({ eventType }) => eventType === type)) continue;
    yield warn(subject, `no service hook sends ${type}, so closing an item withdraws no job`, byHand);
  }
}

async function* checkRepositories(api: AzureApi, { policy }: Rulebook): AsyncGenerator<Finding> {
  const repos = await unlessRefused(api.org.json(versioned("/_apis/git/repositories"), listOf(Repository)));
  if (!repos) return yield denied("repositories", "the scope Code (Read)");
  const known = repos.flatMap(({ name, project }) => [name, `${project.name}/${name}`]);
  const named = policy.rules.filter(({ dialect }) => dialect.name === "azure")
    .flatMap(({ on, run }) => [run.repository ?? [], on.repos ?? []].flat());
  for (const name of new Set(named.filter((name) => !known.some((other) => covers([name], other))))) {
    const fix = "Check the name in the rules, and that the token's account can read the repository.";
    yield fail(subject, `the token sees no repository ${JSON.stringify(name)}`, fix);
  }
  if (!repos.length) return;

  const { ids: [self] } = await api.identify();
  const { id, project } = repos.find((repo) => hasName(named, repo.name)) ?? repos[0];
  yield await unlessRefused(api.mayContribute(String(self), project.id, id)) === undefined
    ? denied("who has write access", "the scopes Identity (Read) and Security (Manage)")
    : ok(subject, "the token can read who has write access");
}

// What makes a hook postern's, and a sound one, on any forge.
import type { Policy, Topic } from "../../gate/rule.ts";
import { listed } from "../../system/text.ts";
import type { Hook, HookOwner } from "../setup.ts";
import { fail, type Finding, ok, warn } from "./finding.ts";

/** With no repository named, this many of those that the token lists are examined. */
export const SAMPLE = 20;

/** The repositories that `--repo` or the forge's rules name, unless some rule applies everywhere. */
export function namedRepos({ rules, repos }: Policy, forge: string): string[] | undefined {
  const scopes = rules.filter(({ dialect }) => dialect.name === forge).map(({ on }) => on.repos ?? repos);
  return scopes.length && scopes.every(Boolean) ? [...new Set(scopes.flat() as string[])] : undefined;
}

/** Whether `url` ends in the forge's route, which is all that marks a webhook as postern's. */
export const leadsTo = (route: string, url: string): boolean =>
  !!URL.parse(url)?.pathname.replace(/\/$/, "").endsWith(route);

/** A repository's webhooks against what the rules listen for. `eventsOf` has the forge's names for that. */
export function checkHooks(
  subject: string,
  route: string,
  hooks: Omit<Hook, "id">[],
  topics: Set<Topic>,
  eventsOf: (topic: Topic) => string[],
): Finding {
  const ours = hooks.filter(({ url }) => leadsTo(route, url));
  if (!ours.length) {
    const fix = `Add one that does, unless a webhook of its group or organisation covers it.`;
    return warn(subject, `none of its webhooks goes to ${route}`, fix);
  }
  const active = ours.filter((hook) => hook.active);
  if (!active.length) {
    const fix = "See in its recent deliveries whether it was failing, then switch it on again.";
    return fail(subject, `its webhook to ${route} is switched off`, fix);
  }
  const sent = new Set(active.flatMap((hook) => hook.events));
  const missing = [...new Set([...topics].flatMap(eventsOf)).difference(sent)].join(", ");
  return missing
    ? fail(subject, `no webhook sends ${missing}`, `Have ${missing} sent to ${route}.`)
    : ok(subject, "its webhooks send every event that the rules need");
}

export const deliversTo = (hook: Hook, url?: string): boolean => hook.url.replace(/\/+$/, "") === url;

export const REPAIR = "Run postern init --webhook";

/** What is wrong with the hooks that `owner` has for postern. Together they must send the `needed` events. */
export function* judgeHooks(
  { name, byHand, dispensable = [] }: Pick<HookOwner, "name" | "byHand" | "dispensable">,
  hooks: Omit<Hook, "id">[],
  needed: Set<string>,
): Generator<Finding> {
  const subject = "webhook";
  const active = hooks.filter((hook) => hook.active);
  if (!active.length) return yield fail(subject, `${name}'s hook is switched off`, byHand?.active ?? REPAIR);
  const sent = new Set([...active.flatMap((hook) => hook.events), ...dispensable]);
  const missing = sent.has("*") ? [] : [...needed.difference(sent)];
  if (missing.length) {
    yield fail(subject, `${name}'s hook does not send ${listed(missing)}`, byHand?.events ?? REPAIR);
  }
  if (active.some((hook) => hook.lacksSecret)) {
    yield fail(subject, `${name}'s hook has no secret, so postern refuses it`, REPAIR);
  }
  if (active.some((hook) => hook.skipsCertificates)) {
    yield warn(subject, `${name}'s hook does not verify certificates`, REPAIR);
  }
}

export const soundHook = (owner: string): Finding =>
  ok("webhook", `${owner}'s hook is set to send every event that the rules need`);

// What makes a hook postern's, and a sound one, on any forge.
import { listed } from "../../system/text.ts";
import type { Hook, HookOwner } from "../setup.ts";
import { fail, type Finding, ok, warn } from "./finding.ts";

/** Whether `url` ends in the forge's route, which is all that marks a webhook as postern's. */
export const leadsTo = (route: string, url: string): boolean =>
  !!URL.parse(url)?.pathname.replace(/\/$/, "").endsWith(route);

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

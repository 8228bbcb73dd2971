// What the wording of a report takes from the postern that runs, or that ran last.
import { kindNamed } from "../forges/registry.ts";
import type { ForgeEvidence, RulesEvidence } from "../health/evidence.ts";
import { type Instance, lastInstance, liveInstances } from "../health/heartbeat.ts";
import type { Store } from "../store/store.ts";
import type { OnItem } from "./subject.ts";

/** `scope` is the `--repo` of the postern that has it. */
export type RuleInForce = RulesEvidence["inForce"][number] & { scope?: string[] };

export interface RunningConfig {
  forges: ForgeEvidence[];
  /** Those of one postern, for their limits. */
  rules?: RulesEvidence;
  /** Those of every postern. */
  inForce: RuleInForce[];
  /** In a report on one repository, the names by which a rule may know it. */
  otherNames?: string[];
}

export const NO_CONFIG: RunningConfig = { forges: [], inForce: [] };

export async function runningConfigOf(store: Store, live: Instance[]): Promise<RunningConfig> {
  const instances = live.length ? live : [await lastInstance(store)].filter((last) => last !== undefined);
  return {
    forges: instances.flatMap(({ forges }) => forges),
    rules: instances[0]?.rules,
    inForce: instances.flatMap(({ rules }) =>
      rules?.inForce.map((rule) => ({ ...rule, scope: rules.repos })) ?? []
    ),
  };
}

export const readRunningConfig = async (store: Store, now: number): Promise<RunningConfig> =>
  await runningConfigOf(store, await liveInstances(store, now));

/** The item's page on its forge. */
export function itemUrl(
  { forge, repo, type, number }: OnItem,
  { forges }: Pick<RunningConfig, "forges">,
): string | undefined {
  const webUrl = forges.find(({ name }) => name === forge)?.webUrl;
  if (!webUrl || !repo || !type || !number) return undefined;
  return `${webUrl}/${kindNamed(forge).addresses.itemPath(repo, type, number)}`;
}

// What the wording of a report takes from the postern that runs, or that ran last.
import { kindNamed } from "../forges/registry.ts";
import type { ForgeEvidence, RulesEvidence } from "../health/evidence.ts";
import { type Instance, lastInstance, liveInstances } from "../health/heartbeat.ts";
import type { Store } from "../store/store.ts";
import type { OnItem } from "./subject.ts";

export interface Background {
  forges: ForgeEvidence[];
  rules?: RulesEvidence;
}

export const NO_BACKGROUND: Background = { forges: [] };

export async function backgroundOf(store: Store, live: Instance[]): Promise<Background> {
  const instances = live.length ? live : [await lastInstance(store)].filter((last) => last !== undefined);
  return { forges: instances.flatMap(({ forges }) => forges), rules: instances[0]?.rules };
}

export const readBackground = async (store: Store, now: number): Promise<Background> =>
  await backgroundOf(store, await liveInstances(store, now));

/** The item's page on its forge. */
export function itemUrl({ forge, repo, type, number }: OnItem, { forges }: Background): string | undefined {
  const webUrl = forges.find(({ name }) => name === forge)?.webUrl;
  if (!webUrl || !repo || !type || !number) return undefined;
  return `${webUrl}/${kindNamed(forge).addresses.itemPath(repo, type, number)}`;
}

// What is left of each rule's `on.maxPerDay`.
import { jobsToday } from "../jobs/daily-limit.ts";
import type { Store } from "../store/store.ts";
import type { Presence } from "./presence.ts";

export interface Allowance {
  /** Its place in the rules file. */
  rule: number;
  flow?: string;
  maxPerDay: number;
  left: number;
}

export async function readAllowances(store: Store, { now, config }: Presence): Promise<Allowance[]> {
  const rules = config.rules?.inForce ?? [];
  const allowances = await Promise.all(rules.map(async ({ id, index, flow, on: { maxPerDay } }) => {
    if (maxPerDay === undefined) return [];
    return { rule: index, flow, maxPerDay, left: Math.max(0, maxPerDay - await jobsToday(store, id, now)) };
  }));
  return allowances.flat();
}

// What counts against a rule's `on.maxPerDay`: the jobs that it queued, less those that were cancelled unstarted.
import { REMEMBERED, type Use } from "../gate/facts.ts";
import { busiest } from "../gate/spending.ts";
import type { Append, Store } from "../store/store.ts";
import { DAY, MINUTE } from "../system/clock.ts";

/** Beyond this many, the oldest cancelled jobs count as if they had run. */
const MOST_REFUNDS = 10_000;

/** The rules whose limits count a job, and the time of its request. */
export interface Counted {
  rules: string[];
  at: number;
}

export const dailyKey = (rule: string): string => `daily:${rule}`;
const refundList = (rule: string): string => `refunds:${rule}`;

const minuteOf = (time: number): number => Math.ceil(time / MINUTE) * MINUTE;

/** One entry for a minute, so that the row's size does not follow the limit's. */
export function withJobs(uses: Use[], time: number, count: number): Use[] {
  const at = minuteOf(time);
  const before = uses.find((use) => use.at === at)?.count ?? 0;
  return [...uses.filter((use) => use.at !== at), { at, count: before + count }];
}

/** Gives a job's share back. It joins a list, so that any number of cancellations can be made at once. */
export const refunds = ({ rules, at }: Counted, now: number): Append[] =>
  rules.map((rule) => ({ list: refundList(rule), member: `${minuteOf(at)}`, expires: now + REMEMBERED }));

export async function lessRefunds(store: Store, rule: string, uses: Use[]): Promise<Use[]> {
  if (!uses.length) return uses;
  const listed = await store.list(refundList(rule), { limit: MOST_REFUNDS });
  const byMinute = Map.groupBy(listed, ({ member }) => Number(member));
  return uses.map(({ at, count = 1 }) => ({ at, count: count - (byMinute.get(at)?.length ?? 0) }));
}

/** The jobs that count against a rule's `maxPerDay` now. */
export async function jobsToday(store: Store, rule: string, now: number): Promise<number> {
  const uses = (await store.read<Use[]>(dailyKey(rule)))?.value ?? [];
  return busiest(await lessRefunds(store, rule, uses), now, DAY);
}

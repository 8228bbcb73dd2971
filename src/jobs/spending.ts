// What jobs have cost, by day, repository and flow. The sums are counters, which join a commit without a conflict.
import type { Store } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import { liveWorkers } from "./consumers.ts";
import { isUnfinished, type JobRecord } from "./record.ts";

/** How many days are reported, today included. */
export const SPENDING_DAYS = 30;
const PREFIX = "spending ";
/** Counters hold whole numbers, so they count millionths of a dollar. */
const PER_DOLLAR = 1_000_000;

export interface Spent {
  usd: number;
  /** Jobs that ended with no cost reported, and so are missing from `usd`. */
  jobsWithoutCost: number;
}

/** From the running workers that have a `POSTERN_MAX_USD_PER_DAY`. */
export interface Budget {
  /** The lowest, if they differ. */
  maxUsdPerDay: number;
  /** Given only while the budget stops a worker: the next midnight, UTC. */
  stoppedUntil?: number;
  stoppedWorkers: number;
  /** Every running worker, with or without a budget. */
  workers: number;
}

export interface Spending {
  today: Spent;
  /** Over the last `SPENDING_DAYS`, as are the lists. */
  total: Spent;
  /** Newest first. A day is UTC, written as `2026-01-31`. */
  days: (Spent & { day: string })[];
  /** Dearest first. */
  repos: (Spent & { forge: string; repo: string })[];
  flows: (Spent & { flow: string })[];
  budget?: Budget;
}

/** What one counter counts. */
interface Counter {
  day: string;
  forge: string;
  repo: string;
  flow: string;
  unit: "microUsd" | "jobsWithoutCost";
}

type Count = Counter & { sum: number };

const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);
const firstDay = (now: number): string => dayOf(now - (SPENDING_DAYS - 1) * DAY);
export const nextDayAt = (now: number): number => (Math.floor(now / DAY) + 1) * DAY;
const microUsd = ({ result }: JobRecord): number => Math.round((result?.costUsd ?? 0) * PER_DOLLAR);

const nameOf = ({ day, forge, repo, flow, unit }: Counter): string =>
  PREFIX + JSON.stringify([day, forge, repo, flow, unit]);

function counterNamed(name: string): Counter {
  const [day, forge, repo, flow, unit] = JSON.parse(name.slice(PREFIX.length));
  return { day, forge, repo, flow, unit };
}

/** What a job's change from `before` to `after` adds to the counters, and the record to write with that. */
export function countSpending(
  before: JobRecord,
  after: JobRecord,
  now: number,
): { job: JobRecord; count: Record<string, number> } {
  const { forge, repo = "", flow = "" } = after.origin;
  const counter = (unit: Counter["unit"], time: number): string =>
    nameOf({ day: dayOf(time), forge, repo, flow, unit });
  const count: Record<string, number> = {};
  const increase = microUsd(after) - microUsd(before);
  if (increase > 0) count[counter("microUsd", now)] = increase;

  const hasCost = after.result?.costUsd !== undefined;
  const hasRun = after.attempts > 0 || after.state === "taken";
  let { withoutCostAt } = before;
  if (hasCost && withoutCostAt !== undefined) {
    count[counter("jobsWithoutCost", withoutCostAt)] = -1;
    withoutCostAt = undefined;
  } else if (!hasCost && withoutCostAt === undefined && hasRun && !isUnfinished(after)) {
    count[counter("jobsWithoutCost", now)] = 1;
    withoutCostAt = now;
  }
  return { job: { ...after, withoutCostAt }, count };
}

async function readCounts(store: Store): Promise<Count[]> {
  const counters = Object.entries(await store.history.counters());
  return counters.flatMap(([name, sum]) => name.startsWith(PREFIX) ? { ...counterNamed(name), sum } : []);
}

function totalOf(counts: Count[]): Spent {
  const sumOf = (unit: Counter["unit"]): number =>
    counts.reduce((total, count) => total + (count.unit === unit ? count.sum : 0), 0);
  return { usd: sumOf("microUsd") / PER_DOLLAR, jobsWithoutCost: Math.max(0, sumOf("jobsWithoutCost")) };
}

const totalOn = (day: string, counts: Count[]): Spent => totalOf(counts.filter((count) => count.day === day));

/** Dearest first, and named after the first count in each group. */
function totalsBy<Name>(counts: Count[], name: (count: Count) => Name): (Name & Spent)[] {
  const groups = Map.groupBy(counts, (count) => JSON.stringify(name(count)).toLowerCase());
  return [...groups.values()].map((group) => ({ ...name(group[0]), ...totalOf(group) }))
    .sort((a, b) => b.usd - a.usd);
}

export async function readSpending(store: Store, now: number): Promise<Spending> {
  const [all, workers] = await Promise.all([readCounts(store), liveWorkers(store, now)]);
  const counts = all.filter(({ day, sum }) => sum > 0 && day >= firstDay(now));
  const today = totalOn(dayOf(now), counts);
  const limits = workers.flatMap(({ maxUsdPerDay }) => maxUsdPerDay ?? []);
  const stoppedWorkers = limits.filter((limit) => today.usd >= limit).length;
  const stoppedUntil = stoppedWorkers ? nextDayAt(now) : undefined;
  return {
    today,
    total: totalOf(counts),
    days: totalsBy(counts, ({ day }) => ({ day })).sort((a, b) => b.day.localeCompare(a.day)),
    repos: totalsBy(counts, ({ forge, repo }) => ({ forge, repo })),
    flows: totalsBy(counts, ({ flow }) => ({ flow })),
    budget: limits.length
      ? { maxUsdPerDay: Math.min(...limits), stoppedUntil, stoppedWorkers, workers: workers.length }
      : undefined,
  };
}

export const usdToday = async (store: Store, now: number): Promise<number> =>
  totalOn(dayOf(now), await readCounts(store)).usd;

/** Deletes the counters of days that are no longer reported. */
export async function pruneSpending(store: Store, now: number): Promise<void> {
  const old = (await readCounts(store)).filter(({ day }) => day < firstDay(now));
  if (old.length) await store.history.dropCounters(old.map(nameOf));
}

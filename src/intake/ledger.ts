// What the store remembers of settled events: how each ended, what was spent, and which `once` rules fired.
import { CLOCK_TOLERANCE } from "../forges/budget.ts";
import type { Event } from "../gate/event.ts";
import { type Ending, type Ledger, type Meter, REMEMBERED, type Use } from "../gate/facts.ts";
import { rulesOf } from "../gate/match.ts";
import type { Policy, Rule } from "../gate/rule.ts";
import { FUSE_WINDOW } from "../gate/spending.ts";
import type { Accept } from "../gate/verdict.ts";
import { type AgentBranch, agentBranchKey, agentCommitKey } from "../jobs/agents-work.ts";
import { dailyKey, lessRefunds, withJobs } from "../jobs/daily-limit.ts";
import type { Put, Store } from "../store/store.ts";
import { DAY, SECOND } from "../system/clock.ts";
import { endingKey } from "./entry.ts";
import type { ItemRecord } from "./item.ts";
import type { Snapshot } from "./snapshot.ts";

/** An item keeps its latest requests however old, as their jobs may still be waiting, and never more than the most. */
const PER_ITEM = { least: 20, most: 500 };
const WITH_OPENING = 20 * SECOND;

const meterKey = ({ forge, repo }: Event, meter: Meter): string =>
  meter === "self" ? `spent:${forge}:${repo.host}:self` : dailyKey(meter.rule);
const onceKey = (rule: Rule): string => `once:${rule.id}`;

export const endingRow = (event: Event, now: number, jobs?: string[]): Put => (
  { key: endingKey(event), value: { door: event.door, jobs } satisfies Ending, expires: now + REMEMBERED }
);

export async function readLedger(snapshot: Snapshot, event: Event, { rules, self }: Policy): Promise<Ledger> {
  const once = rules.filter(({ on }) => on.once && on.number === event.item.number);
  const [ending, { requests, withdrawals }, ...fired] = await Promise.all([
    snapshot.read<Ending>(endingKey(event)),
    snapshot.item(event),
    ...once.map((rule) => snapshot.read(onceKey(rule))),
  ]);
  const spent = once.filter((_, i) => fired[i]).map((rule) => rule.id);
  // Otherwise nothing that the credential's account does is a request anyway.
  const isAgentsWork = self !== "credential" && await reportsAgentsWork(snapshot, event);
  return { ending, onItem: requests, withdrawals, spent, isAgentsWork };
}

export async function readMeter(
  store: Store,
  snapshot: Snapshot,
  event: Event,
  meter: Meter,
): Promise<Use[]> {
  const uses = await snapshot.read<Use[]>(meterKey(event, meter)) ?? [];
  return meter === "self" ? uses : await lessRefunds(store, meter.rule, uses);
}

async function reportsAgentsWork(
  snapshot: Snapshot,
  { forge, repo, kind, at, item: { head } }: Event,
): Promise<boolean> {
  if (!head) return false;
  const place = { forge, repo: repo.name };
  if (kind === "pushed") return !!head.sha && !!await snapshot.read(agentCommitKey(place, head.sha));
  if (kind !== "opened" && kind !== "reviewRequested") return false;
  const branch = await snapshot.read<AgentBranch>(agentBranchKey(place, head.ref));
  // A forge asks a new pull request's code owners for a review, in the name of whoever opened it.
  return !!branch && (kind === "opened" || Math.abs(at - branch.madeAt) < WITH_OPENING);
}

/** Anything older is held as stale, unless an operator is releasing old events right now. */
const horizon = ({ at }: Event, { maxAge }: Policy, forgeNow: number): number =>
  Math.min(at, forgeNow - maxAge);

/** `item` once it has an accepted request more, and has forgotten those that no longer matter. */
export function withRequest(item: ItemRecord, verdict: Accept, policy: Policy, forgeNow: number): ItemRecord {
  const { event, request } = verdict;
  const oldest = horizon(event, policy, forgeNow) - FUSE_WINDOW;
  const firstOfLatest = item.requests.length - PER_ITEM.least;
  const kept = item.requests
    .filter(({ at }, i) => at > oldest || i >= firstOfLatest)
    .slice(-Math.max(PER_ITEM.most, policy.maxJobsPerItem));
  // A push that is dated by its arrival may have met a wrong clock. No close could withdraw one in the future.
  return { ...item, requests: [...kept, { ...request, at: Math.min(event.at, forgeNow + CLOCK_TOLERANCE) }] };
}

/** The other rows that enter an accepted event. `forgeNow` is `now` on the forge's clock. */
export async function acceptanceRows(
  snapshot: Snapshot,
  { event, match, jobs, meters }: Accept,
  policy: Policy,
  now: number,
  forgeNow: number,
): Promise<Put[]> {
  const ids = jobs.map((job) => job.id);
  const rows = [endingRow(event, now, ids)];
  for (const id of [event.covers ?? []].flat()) rows.push(endingRow({ ...event, id }, now, ids));
  for (const rule of rulesOf(match)) if (rule.on.once) rows.push({ key: onceKey(rule), value: ids[0] });

  const oldest = horizon(event, policy, forgeNow);
  for (const meter of meters) {
    const key = meterKey(event, meter);
    const uses = await snapshot.read<Use[]>(key) ?? [];
    const value = meter === "self"
      ? [...uses.filter(({ at }) => at > oldest - FUSE_WINDOW), { at: event.at }]
      : withJobs(uses.filter(({ at }) => at > oldest - DAY), event.at, jobs.length);
    rows.push({ key, value, expires: now + policy.maxAge + 2 * DAY });
  }
  return rows;
}

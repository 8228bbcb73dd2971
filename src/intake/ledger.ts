// What the store remembers of settled events: how each ended, what was spent, and which `once` rules fired.
import { LRUCache } from "lru-cache";
import { CLOCK_TOLERANCE } from "../forges/budget.ts";
import { type Event, itemKey } from "../gate/event.ts";
import { type Accepted, type Ending, type Ledger, type Meter, REMEMBERED, type Use } from "../gate/facts.ts";
import { rulesOf } from "../gate/match.ts";
import type { Policy, Rule } from "../gate/rule.ts";
import { busiest, FUSE_WINDOW, remembered } from "../gate/spending.ts";
import type { Accept } from "../gate/verdict.ts";
import type { Put, Row, Store, Version } from "../store/store.ts";
import { DAY, MINUTE } from "../system/clock.ts";
import { endingKey } from "./entry.ts";

/** An item keeps its latest requests however old, as their jobs may still be waiting, and never more than the most. */
const PER_ITEM = { least: 20, most: 500 };
const RECALLED_REQUESTS = 20_000;

export const requestsKey = (event: Event): string => `spent:${itemKey(event)}`;
const dailyKey = (rule: string): string => `daily:${rule}`;
const meterKey = ({ forge, repo }: Event, meter: Meter): string =>
  meter === "self" ? `spent:${forge}:${repo.host}:self` : dailyKey(meter.rule);
const onceKey = (rule: Rule): string => `once:${rule.id}`;

export const ending = (event: Event, now: number, jobs?: string[], refusedBy?: string): Put => (
  {
    key: endingKey(event),
    value: { door: event.door, jobs, refusedBy } satisfies Ending,
    expires: now + REMEMBERED,
  }
);

export const itemRequests = (event: Event, requests: Accepted[], now: number): Put => (
  { key: requestsKey(event), value: requests, expires: now + REMEMBERED }
);

/** The jobs that count against a rule's `maxPerDay` now. */
export async function jobsToday(store: Store, rule: string, now: number): Promise<number> {
  return busiest((await store.read<Use[]>(dailyKey(rule)))?.value ?? [], now, DAY);
}

/** Opens readings of the ledger, and recalls the lists that this process last saw. */
export class Ledgers {
  #store: Store;
  #recalled = new LRUCache<string, Row<unknown[]>>({
    maxSize: RECALLED_REQUESTS,
    sizeCalculation: ({ value }) => value.length + 1,
  });

  constructor(store: Store) {
    this.#store = store;
  }

  read(): LedgerReading {
    return new LedgerReading(async (key) => this.#recall(key, await this.#store.read(key)));
  }

  /** Makes no request: a row is as last seen, or absent. A commit that expects it so proves the guess. */
  guess(): LedgerReading {
    return new LedgerReading((key) => this.#recalled.get(key));
  }

  /** Notes the rows that a commit has put. */
  wrote(put: Put[], version: Version): void {
    for (const { key, value } of put) this.#recall(key, { value, version });
  }

  #recall(key: string, row?: Row<unknown>): Row<unknown> | undefined {
    if (Array.isArray(row?.value)) this.#recalled.set(key, { value: row.value, version: row.version });
    else this.#recalled.delete(key);
    return row;
  }
}

type RowSource = (key: string) => Row<unknown> | undefined | Promise<Row<unknown> | undefined>;

/** The ledger as one decision saw it, with the versions that a change based on it must expect. */
export class LedgerReading {
  #source: RowSource;
  #rows = new Map<string, Row<unknown> | undefined>();

  constructor(source: RowSource) {
    this.#source = source;
  }

  async #row<T>(key: string): Promise<T | undefined> {
    this.#rows.set(key, await this.#source(key));
    return this.#value<T>(key);
  }

  async of(event: Event, { rules }: Policy): Promise<Ledger> {
    const once = rules.filter(({ on }) => on.once && on.number === event.item.number);
    const [ending, onItem = [], ...fired] = await Promise.all([
      this.#row<Ending>(endingKey(event)),
      this.#row<Accepted[]>(requestsKey(event)),
      ...once.map((rule) => this.#row(onceKey(rule))),
    ]);
    return { ending, onItem, spent: once.filter((_, i) => fired[i]).map((rule) => rule.id) };
  }

  async meter(event: Event, meter: Meter): Promise<Use[]> {
    return await this.#row<Use[]>(meterKey(event, meter)) ?? [];
  }

  /** That these rows are still as they were read, or absent if they were not. */
  expecting(rows: { key: string }[]): [string, Version | undefined][] {
    return rows.map(({ key }) => [key, this.#rows.get(key)?.version]);
  }

  /** The rows that enter an accepted event. `forgeNow` is `now` on the forge's clock. */
  acceptance(verdict: Accept, { maxAge, maxJobsPerItem }: Policy, now: number, forgeNow: number): Put[] {
    const { event, match, jobs, meters } = verdict;
    const ids = jobs.map((job) => job.id);
    // Anything older is held as stale, unless an operator is releasing old events right now.
    const horizon = Math.min(event.at, forgeNow - maxAge);

    const before = this.#value<Accepted[]>(requestsKey(event)) ?? [];
    const firstOfLatest = before.length - PER_ITEM.least;
    const kept = before
      .filter(({ at }, i) => at > horizon - FUSE_WINDOW || i >= firstOfLatest)
      .slice(-Math.max(PER_ITEM.most, maxJobsPerItem));
    // A push that is dated by its arrival may have met a wrong clock. No close could withdraw one in the future.
    const request = { ...remembered(verdict), at: Math.min(event.at, forgeNow + CLOCK_TOLERANCE) };
    const put = [ending(event, now, ids), itemRequests(event, [...kept, request], now)];

    for (const meter of meters) {
      const key = meterKey(event, meter);
      const uses = this.#value<Use[]>(key) ?? [];
      const value = meter === "self"
        ? [...uses.filter(({ at }) => at > horizon - FUSE_WINDOW), { at: event.at }]
        : addByMinute(uses.filter(({ at }) => at > horizon - DAY), event.at, jobs.length);
      put.push({ key, value, expires: now + maxAge + 2 * DAY });
    }
    for (const rule of rulesOf(match)) if (rule.on.once) put.push({ key: onceKey(rule), value: ids[0] });
    return put;
  }

  #value<T>(key: string): T | undefined {
    return this.#rows.get(key)?.value as T | undefined;
  }
}

/** One entry for a minute, so that the row's size does not follow the limit's. */
function addByMinute(uses: Use[], time: number, count: number): Use[] {
  const at = Math.ceil(time / MINUTE) * MINUTE;
  const before = uses.find((use) => use.at === at)?.count ?? 0;
  return [...uses.filter((use) => use.at !== at), { at, count: before + count }];
}

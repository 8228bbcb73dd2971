// The requests on one connection that may be owed an answer. It holds only a few: the rest of a backlog stays
// in the history, behind the cursor. Times are on the forge's clock.
import type { Recorded, Request } from "../history/decision.ts";
import { DAY, MINUTE, SECOND } from "../system/clock.ts";
import { type Channel, itemKey } from "./steps.ts";

const MOST_FRESH = 50;
const MOST_FAILING = 200;
const FIRST_BACKOFF = 5 * SECOND;
const LONGEST_BACKOFF = 30 * MINUTE;
/** Longer than any call takes. After it, another instance goes on. */
const CLAIM = MINUTE;
export const TOO_OLD = DAY;

export interface OutboxEntry {
  key: string;
  delivery: string;
  item: string;
  since: number;
  /** While an instance is making a call for it. */
  claimedUntil?: number;
  failures?: number;
  retryAt?: number;
  /** What the forge will not take for it. */
  denied?: Channel[];
}

export interface StoredOutbox {
  /** The last line of history that has been taken in. */
  cursor: number;
  entries: OutboxEntry[];
}

/** A time further off than any wait was set by a wrong clock. */
const isAhead = (time: number | undefined, now: number): boolean =>
  time !== undefined && time > now && time <= now + 2 * LONGEST_BACKOFF;

export class Outbox {
  cursor: number;
  changed = false;
  #entries: Map<string, OutboxEntry>;

  constructor({ cursor, entries }: StoredOutbox) {
    this.cursor = cursor;
    this.#entries = new Map(entries.map((entry) => [entry.key, entry]));
  }

  get stored(): StoredOutbox {
    return { cursor: this.cursor, entries: [...this.#entries.values()] };
  }

  get isEmpty(): boolean {
    return !this.#entries.size;
  }

  /** Entries that keep failing take no room from new ones. */
  get hasRoom(): boolean {
    return this.#entries.size - this.#failing().length < MOST_FRESH;
  }

  add({ delivery, outcome }: Recorded, request: Request, now: number): void {
    const { key } = request;
    const known = this.#entries.get(key);
    // A second delivery of the request knows nothing of what the first is owed.
    if (known && known.delivery !== delivery && outcome === "duplicate") return;
    this.#set({ ...known, key, delivery, item: itemKey(request), since: now, denied: [] });
  }

  /** Those that can be worked on, fresh ones first. An item has one call at a time. */
  due(now: number): OutboxEntry[] {
    const entries = [...this.#entries.values()];
    const busy = new Set(entries.filter((entry) => isAhead(entry.claimedUntil, now)).map(({ item }) => item));
    return entries.filter(({ item, retryAt }) => !busy.has(item) && !isAhead(retryAt, now))
      .sort((a, b) => (a.failures ?? 0) - (b.failures ?? 0));
  }

  remove({ key }: OutboxEntry): void {
    this.#entries.delete(key);
    this.changed = true;
  }

  claim(entry: OutboxEntry, now: number): void {
    this.#set({ ...entry, claimedUntil: now + CLAIM });
  }

  /** Ends a claim. The entry stays until a look at it finds nothing left to do. */
  release(entry: OutboxEntry, denied?: Channel): void {
    const { key, delivery, item, since, denied: before = [] } = this.#entries.get(entry.key) ?? entry;
    this.#set({ key, delivery, item, since, denied: denied ? [...before, denied] : before });
  }

  postpone(entry: OutboxEntry, now: number): void {
    const current = this.#entries.get(entry.key) ?? entry;
    const { failures = 0, since } = current;
    if (now - since > TOO_OLD) return this.remove(entry);
    const retryAt = now + Math.min(FIRST_BACKOFF * 2 ** failures, LONGEST_BACKOFF);
    this.#set({ ...current, claimedUntil: undefined, failures: failures + 1, retryAt });
    for (const oldest of this.#failing().slice(0, -MOST_FAILING)) this.remove(oldest);
  }

  #failing(): OutboxEntry[] {
    return [...this.#entries.values()].filter((entry) => entry.failures);
  }

  #set(entry: OutboxEntry): void {
    this.#entries.set(entry.key, entry);
    this.changed = true;
  }
}

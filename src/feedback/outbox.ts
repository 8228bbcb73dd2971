// The requests on one connection that may be owed an answer. It holds the most urgent, and the rest wait in its
// overflow. Times are on the forge's clock.
import type { Recorded, Request } from "../history/decision.ts";
import { DAY, MINUTE, SECOND } from "../system/clock.ts";
import { itemKey } from "./steps.ts";

const MOST_ENTRIES = 200;
const PAGE = 50;
const FIRST_BACKOFF = 5 * SECOND;
const LONGEST_BACKOFF = 30 * MINUTE;
/** Longer than any call takes. After it, another instance goes on. */
const CLAIM = MINUTE;
const FAILURES_BY_CHANCE = 2;

/** Progress is soon old news, but a message may be what a job was paid for. */
export const worthTellingFor = (hasMessage?: boolean): number => hasMessage ? 7 * DAY : DAY;

export interface OutboxEntry {
  key: string;
  delivery: string;
  item: string;
  /** When it was last taken in. */
  since: number;
  /** Of the line that it was last taken in for. */
  seq?: number;
  /** When the request was made, or its message came, on postern's clock. The newest goes first. */
  newsAt?: number;
  hasMessage?: boolean;
  /** While an instance is making a call for it. */
  claimedUntil?: number;
  failures?: number;
  retryAt?: number;
  /** The rows of what the forge will not take for it. */
  denied?: string[];
}

export interface StoredOutbox {
  /** The last line of history that has been taken in. */
  cursor: number;
  entries: OutboxEntry[];
  /** How many pages its overflow has. */
  pages?: number;
}

/** A second delivery of a request knows nothing of what the first is owed. */
const idOf = ({ key, delivery }: Pick<OutboxEntry, "key" | "delivery">): string => `${key} ${delivery}`;

export const keepsFailing = ({ failures = 0 }: OutboxEntry): boolean => failures > FAILURES_BY_CHANCE;

const isTooOld = ({ since, hasMessage }: OutboxEntry, now: number): boolean =>
  now - since > worthTellingFor(hasMessage);

/** A time further off than any wait was set by a wrong clock. */
const isAhead = (time: number | undefined, now: number): boolean =>
  time !== undefined && time > now && time <= now + 2 * LONGEST_BACKOFF;

const oldestFirst = (a: OutboxEntry, b: OutboxEntry): number =>
  (a.newsAt ?? 0) - (b.newsAt ?? 0) || (a.seq ?? 0) - (b.seq ?? 0);

const byUrgency = (a: OutboxEntry, b: OutboxEntry): number =>
  Number(keepsFailing(a)) - Number(keepsFailing(b)) || oldestFirst(b, a);

export class Outbox {
  changed = false;
  #cursor: number;
  #pages: number;
  #entries: Map<string, OutboxEntry>;

  constructor({ cursor, entries, pages = 0 }: StoredOutbox) {
    this.#cursor = cursor;
    this.#pages = pages;
    this.#entries = new Map(entries.map((entry) => [idOf(entry), entry]));
  }

  get stored(): StoredOutbox {
    return { cursor: this.#cursor, entries: [...this.#entries.values()], pages: this.#pages };
  }

  get cursor(): number {
    return this.#cursor;
  }

  get pages(): number {
    return this.#pages;
  }

  /** With its overflow, where one request may stand more than once. */
  get size(): number {
    return this.#entries.size + this.#pages * PAGE;
  }

  moveCursor(seq: number): void {
    this.#cursor = seq;
    this.changed = true;
  }

  add(
    { delivery, seq, at, ms }: Recorded,
    request: Request,
    hasMessage: boolean,
    now: number,
  ): void {
    const { key } = request;
    const known = this.#entries.get(idOf({ key, delivery }));
    const news = {
      seq,
      newsAt: Math.max(known?.newsAt ?? 0, hasMessage ? at : at - ms),
      hasMessage: hasMessage || known?.hasMessage,
    };
    this.#set({ ...known, ...news, key, delivery, item: itemKey(request), since: now, denied: [] });
  }

  /** Those that can be worked on, the most urgent item first. An item has one call at a time, in order. */
  due(now: number): OutboxEntry[] {
    const entries = [...this.#entries.values()];
    const busy = new Set(entries.filter((entry) => isAhead(entry.claimedUntil, now)).map(({ item }) => item));
    const free = entries.filter(({ item, retryAt }) => !busy.has(item) && !isAhead(retryAt, now));
    const items = Map.groupBy(free.sort(byUrgency), (entry) => `${keepsFailing(entry)} ${entry.item}`);
    return [...items.values()].flatMap((ofItem) => ofItem.sort(oldestFirst));
  }

  /** The time until a claim or a backoff ends, or `Infinity`. */
  nextDueIn(now: number): number {
    const times = [...this.#entries.values()].flatMap((
      { claimedUntil = 0, retryAt = 0 },
    ) => [claimedUntil, retryAt]);
    return Math.min(...times.filter((time) => isAhead(time, now))) - now;
  }

  remove(entry: OutboxEntry): void {
    this.#entries.delete(idOf(entry));
    this.changed = true;
  }

  claim(entry: OutboxEntry, now: number): void {
    this.#set({ ...entry, claimedUntil: now + CLAIM });
  }

  /** Ends a claim. The entry stays until a look at it finds nothing left to do. */
  release(entry: OutboxEntry, denied?: string): void {
    const { claimedUntil: _claim, failures: _failures, retryAt: _retry, ...current } = this.#current(entry);
    this.#set(denied ? { ...current, denied: [...current.denied ?? [], denied] } : current);
  }

  postpone(entry: OutboxEntry, now: number): void {
    const current = this.#current(entry);
    if (isTooOld(current, now)) return this.remove(entry);
    const { failures = 0 } = current;
    const retryAt = now + Math.min(FIRST_BACKOFF * 2 ** failures, LONGEST_BACKOFF);
    this.#set({ ...current, claimedUntil: undefined, failures: failures + 1, retryAt });
  }

  get isOverfull(): boolean {
    return this.#entries.size > MOST_ENTRIES;
  }

  /** Takes out the least urgent entries, as the new top page of the overflow. */
  giveUpPage(): OutboxEntry[] {
    const page = [...this.#entries.values()].sort(byUrgency).slice(-PAGE);
    for (const entry of page) this.remove(entry);
    this.#pages++;
    return page;
  }

  wantsPage(now: number): boolean {
    return this.#pages > 0 && this.#entries.size + PAGE <= MOST_ENTRIES && this.due(now).every(keepsFailing);
  }

  takeBackPage(page: OutboxEntry[], now: number): void {
    for (const entry of page) if (!isTooOld(entry, now) && !this.#entries.has(idOf(entry))) this.#set(entry);
    this.#pages--;
    this.changed = true;
  }

  #current(entry: OutboxEntry): OutboxEntry {
    return this.#entries.get(idOf(entry)) ?? entry;
  }

  #set(entry: OutboxEntry): void {
    this.#entries.set(idOf(entry), entry);
    this.changed = true;
  }
}

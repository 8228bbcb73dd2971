import type { Journal } from "../history/journal.ts";
import { shelved, type Store, type Version } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import { baseOf, describe, type Entry, entryRow, type Held, type InboxRow } from "./entry.ts";
import { type ItemRecord, itemRow, withHeld, withoutEntries, withPlace } from "./item.ts";
import { endingRow } from "./ledger.ts";
import { type Snapshot, Snapshots } from "./snapshot.ts";
import type { Transition } from "./transition.ts";
import { upgradeEntry } from "./upgrade.ts";
import { LEASE } from "./waits.ts";

const PAGE = 50;
const HOLDS_LISTED_KEY = "holds-listed";

/** Where a transition starts. An entry that has yet to be stored has no version. */
export type Start = Omit<InboxRow, "version"> & { version?: Version };

export async function readEntry(store: Store, key: string): Promise<InboxRow | undefined> {
  const row = await store.read<Entry>(key);
  return row && { key, value: upgradeEntry(row.value), version: row.version };
}

export async function shelvedEntries(
  store: Store,
  shelf: "waiting" | "held",
  limit: number,
): Promise<InboxRow[]> {
  const rows = await shelved<Entry>(store, shelf, limit);
  return rows.map((row) => ({ ...row, value: upgradeEntry(row.value) }));
}

/** The durable place where an event waits. It has at most one entry for an event that has not ended. */
export class Inbox {
  readonly snapshots: Snapshots;
  #store: Store;
  #journal: Journal;
  #clock: Clock;
  #areHoldsListed = false;

  constructor(store: Store, journal: Journal, clock: Clock) {
    this.snapshots = new Snapshots(store);
    this.#store = store;
    this.#journal = journal;
    this.#clock = clock;
  }

  read(key: string): Promise<InboxRow | undefined> {
    return readEntry(this.#store, key);
  }

  /** The entries under `keys`, a few in memory at a time, as each may be large. */
  async *each(keys: string[]): AsyncGenerator<InboxRow> {
    for (let from = 0; from < keys.length; from += PAGE) {
      const rows = await Promise.all(keys.slice(from, from + PAGE).map((key) => this.read(key)));
      yield* rows.filter((row) => row !== undefined);
    }
  }

  /**
   * The one way in which an entry changes. It does nothing, and gives `undefined`, if the entry or any row of
   * `snapshot` has changed. So any number of instances may work on an entry, or die at any point.
   */
  async commit(
    from: Start,
    transition: Transition,
    snapshot: Snapshot,
  ): Promise<{ row?: InboxRow } | undefined> {
    const { to, item, change = {}, history } = transition;
    const { event } = from.value;
    const now = this.#clock.now();
    const put = [...change.put ?? []];
    if (to) put.push(entryRow(to.key, to.entry, now + (to.delay ?? LEASE)));
    if (item && item !== await snapshot.item(event)) put.push(itemRow(event, item, now));
    const hasLeft = from.version && to?.key !== from.key;

    const version = await this.#journal.commit({
      ...change,
      expect: [[from.key, from.version], ...snapshot.expectationsBesides(from.key), ...change.expect ?? []],
      remove: hasLeft ? [from.key, ...change.remove ?? []] : change.remove,
      put,
    }, ...history);
    if (!version) return undefined;
    this.snapshots.wrote(put, version);
    return { row: to && { key: to.key, value: to.entry, version } };
  }

  /**
   * Waives the hold that `row` is under, and puts it back in line. `undefined` if it has changed since. With a
   * `delay` it is left for whichever instance comes to it then.
   */
  async release(row: InboxRow, delay?: number): Promise<InboxRow | undefined> {
    const done = await this.#changeHeld(row, (before, item, now) => {
      const { key } = row;
      const { reason } = before.held;
      const released = { ...before.released, holds: { ...before.released?.holds, [reason]: now } };
      const base = { ...baseOf(before), received: now, released };
      const { watch } = before;
      const entry: Entry = watch ? { ...base, state: "watching", watch } : { ...base, state: "undecided" };
      const history = [describe(before, now, { outcome: "released", reason, inbox: key })];
      return {
        to: { key, entry, delay },
        item: withPlace(withoutEntries(item, key), key, entry.event),
        history,
      };
    });
    return done?.row;
  }

  /** Ends a held event without a job. False if it has changed since. */
  async discard(row: InboxRow): Promise<boolean> {
    return !!await this.#changeHeld(row, (entry, item, now) => {
      const history = [describe(entry, now, { outcome: "discarded", reason: entry.held.reason })];
      return { item: withoutEntries(item, row.key), change: { put: [endingRow(entry.event, now)] }, history };
    });
  }

  /** Lists the held entries of an older format on their items, where a withdrawal finds them. */
  async listOldHolds(): Promise<void> {
    this.#areHoldsListed ||= !!await this.#store.read(HOLDS_LISTED_KEY);
    if (this.#areHoldsListed) return;
    for await (const row of this.each(await this.#store.keys("held"))) {
      const { key, value } = row;
      if (value.policy) continue;
      await this.#changeHeld(row, (entry, item) => (
        { to: { key, entry }, item: withHeld(withoutEntries(item, key), key), history: [] }
      ));
    }
    await this.#store.commit({ put: [{ key: HOLDS_LISTED_KEY, value: true }] });
  }

  /** Tries again for as long as only the item's record has changed. */
  async #changeHeld(
    row: InboxRow,
    transitionOf: (held: Held, item: ItemRecord, now: number) => Transition,
  ): Promise<{ row?: InboxRow } | undefined> {
    const held = upgradeEntry(row.value);
    if (held.state !== "held") return undefined;
    do {
      const snapshot = this.snapshots.read();
      const transition = transitionOf(held, await snapshot.item(held.event), this.#clock.now());
      const done = await this.commit(row, transition, snapshot);
      if (done) return done;
    } while ((await this.read(row.key))?.version === row.version);
  }
}

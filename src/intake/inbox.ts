import { type Door, type Event, itemKey } from "../gate/event.ts";
import { type Ending, REMEMBERED } from "../gate/facts.ts";
import type { Decision } from "../history/decision.ts";
import type { Append, Store, Version } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import {
  describe,
  endingKey,
  type Entry,
  inboxKey,
  type InboxRow,
  keptFromHolds,
  LEASE,
  takersOf,
  waiting,
  withdrawalKey,
} from "./entry.ts";
import type { Journal } from "../history/journal.ts";
import { ending } from "./ledger.ts";

/** Somebody else wrote the row first; what was decided from it no longer holds. */
export class Conflict extends Error {
  constructor() {
    super("another instance changed the event meanwhile");
  }
}

/** Present while some entry may be held for want of a postern that it suits. */
export const UNSUITED_KEY = "unsuited";
const PAGE = 50;
const MOST_ON_ITEM = 100;

const itemList = (event: Event): string => `inbox:${itemKey(event)}`;

/** Lets a withdrawal find an entry that stays in the inbox. */
export const listingOnItem = (key: string, event: Event, now: number): Append => (
  { list: itemList(event), member: key, expires: now + REMEMBERED }
);

/** The new entry, or else the door through which its event came first. */
export interface Addition {
  row?: InboxRow;
  firstDoor?: Door;
}

/** A webhook carries the approved state, so it takes the place of a copy whose state is read later. */
const supersedes = ({ partial, door }: Event, { event }: Entry): boolean =>
  !!event.partial && (!partial || (door === "webhook" && event.door === "poll"));

/** The durable place where an event waits. It has at most one entry for an event that has not ended. */
export class Inbox {
  #store: Store;
  #journal: Journal;
  #clock: Clock;

  constructor(store: Store, journal: Journal, clock: Clock) {
    this.#store = store;
    this.#journal = journal;
    this.#clock = clock;
  }

  async read(key: string): Promise<InboxRow | undefined> {
    const row = await this.#store.read<Entry>(key);
    return row && { ...row, key };
  }

  /** The entries under `keys`, a few in memory at a time, as each may be large. */
  async *each(keys: string[]): AsyncGenerator<InboxRow> {
    for (let from = 0; from < keys.length; from += PAGE) {
      const rows = await Promise.all(keys.slice(from, from + PAGE).map((key) => this.read(key)));
      yield* rows.filter((row) => row !== undefined);
    }
  }

  /** The latest of the item's entries that are held, or have had to wait. */
  async onItem(event: Event): Promise<InboxRow[]> {
    const listed = await this.#store.list(itemList(event), { limit: MOST_ON_ITEM });
    return await Array.fromAsync(this.each([...new Set(listed.map(({ member }) => member))]));
  }

  /**
   * Stores `entry`, unless its event is known already. Either way `unnamed`, the row that stood for the event
   * until the forge named it, is removed in the same step.
   */
  async add(entry: Entry, unnamed?: InboxRow): Promise<Addition> {
    const { event } = entry;
    const key = inboxKey(event);
    const remove = unnamed ? [unnamed.key] : [];
    const stillThere: [string, string][] = unnamed ? [[unnamed.key, unnamed.version]] : [];
    let superseded: InboxRow | undefined;
    let othersRefusal: Version | undefined;
    for (;;) {
      const value = superseded
        ? { ...entry, ...keptFromHolds(superseded.value), alsoTakenBy: takersOf(superseded.value) }
        : entry;
      const version = await this.#store.commit({
        expect: [...stillThere, [key, superseded?.version], [endingKey(event), othersRefusal]],
        put: [waiting(key, value, this.#clock.now() + LEASE)],
        remove: othersRefusal ? [...remove, endingKey(event)] : remove,
        append: unnamed && [listingOnItem(key, event, this.#clock.now())],
      });
      if (version) return { row: { key, value, version } };
      if (unnamed && (await this.read(unnamed.key))?.version !== unnamed.version) throw new Conflict();

      const [stored, found] = await Promise.all([this.read(key), this.#store.read<Ending>(endingKey(event))]);
      const { refusedBy = entry.takenBy } = found?.value ?? {};
      othersRefusal = refusedBy === entry.takenBy ? undefined : found?.version;
      superseded = stored && supersedes(event, stored.value) ? stored : undefined;
      const ended = othersRefusal ? undefined : found;
      const firstDoor = ended?.value.door ?? (superseded ? undefined : stored?.value.event.door);
      if (!firstDoor) continue;
      if (stored && !ended && !await this.#addTaker(stored, entry)) continue;

      const decision = describe(entry, this.#clock.now(), {
        outcome: "duplicate",
        firstDoor,
        jobs: ended?.value.jobs,
        // Only a requester who was told of a hold needs to hear how it ended.
        ...!(unnamed && entry.heldAs) && { request: undefined },
      });
      if (unnamed) await this.#journal.commit({ expect: stillThere, remove }, decision);
      else if (!event.presumed) this.#journal.note(decision);
      return { firstDoor };
    }
  }

  /** Keeps a postern with other rules from refusing what this one has taken in too. False if `row` has changed. */
  async #addTaker({ key, value, version }: InboxRow, { takenBy }: Entry): Promise<boolean> {
    if (!takenBy || value.held || takersOf(value).includes(takenBy)) return true;
    const alsoTakenBy = [...value.alsoTakenBy ?? [], takenBy];
    const put = [waiting(key, { ...value, alsoTakenBy }, this.#clock.now())];
    return !!await this.#store.commit({ expect: [[key, version]], put });
  }

  /** Stores an event that takes requests back. It has no ending, as doing so twice changes nothing. */
  async addWithdrawal(entry: Entry): Promise<Addition> {
    const key = withdrawalKey(entry.event);
    const value: Entry = { ...entry, withdrawal: {} };
    const put = [waiting(key, value, this.#clock.now() + LEASE)];
    const version = await this.#store.commit({ expect: [[key, undefined]], put });
    return { row: version ? { key, value, version } : undefined };
  }

  /** Waives the hold that `row` is under, and puts it back in line. `undefined` if it has changed since. */
  release(row: InboxRow): Promise<InboxRow | undefined> {
    const now = this.#clock.now();
    const { held, waived } = row.value;
    const reason = held?.reason;
    const released = describe(row.value, now, { outcome: "released", reason, inbox: row.key });
    return this.#putBack(
      row,
      { received: now, waived: { ...waived, ...reason && { [reason]: now } } },
      released,
    );
  }

  /** Puts a held entry back in line, and waives nothing. */
  resume(row: InboxRow): Promise<InboxRow | undefined> {
    return this.#putBack(row, { declinedBy: row.value.declinedBy });
  }

  async #putBack(
    { key, value: entry, version }: InboxRow,
    fields: Partial<Entry>,
    ...decisions: Decision[]
  ): Promise<InboxRow | undefined> {
    const { event, received, takenBy, alsoTakenBy, byWriter } = entry;
    const value: Entry = {
      event,
      received,
      takenBy,
      alsoTakenBy,
      byWriter,
      recorded: true,
      ...keptFromHolds(entry),
      ...fields,
    };
    const put = [waiting(key, value, this.#clock.now() + LEASE)];
    const written = await this.#journal.commit({ expect: [[key, version]], put }, ...decisions);
    return written ? { key, value, version: written } : undefined;
  }

  /** Ends a held event without a job. False if it has changed since. */
  async discard({ key, value: entry, version }: InboxRow): Promise<boolean> {
    const now = this.#clock.now();
    return !!await this.#journal.commit({
      expect: [[key, version]],
      remove: [key],
      put: [ending(entry.event, now)],
    }, describe(entry, now, { outcome: "discarded", reason: entry.held?.reason }));
  }
}

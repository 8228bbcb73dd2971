import type { Ending } from "../gate/facts.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import { describe, endingKey, type Entry, inboxKey, type InboxRow, LEASE, waiting } from "./entry.ts";
import type { Journal } from "../history/journal.ts";
import { ending } from "./ledger.ts";

/** Somebody else wrote the row first; what was decided from it no longer holds. */
export class Conflict extends Error {
  constructor() {
    super("another instance changed the event meanwhile");
  }
}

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

  /**
   * Stores `entry`, or gives `undefined` if its event is known already. Either way `unnamed`, the row that
   * stood for the event until the forge named it, is removed in the same step.
   */
  async add(entry: Entry, unnamed?: InboxRow): Promise<InboxRow | undefined> {
    const { event } = entry;
    const key = inboxKey(event);
    const remove = unnamed ? [unnamed.key] : [];
    const stillThere: [string, string][] = unnamed ? [[unnamed.key, unnamed.version]] : [];
    let known: InboxRow | undefined;
    for (;;) {
      const value = known ? { ...entry, waived: known.value.waived } : entry;
      const version = await this.#store.commit({
        expect: [...stillThere, [key, known?.version], [endingKey(event), undefined]],
        put: [waiting(key, value, this.#clock.now() + LEASE)],
        remove,
      });
      if (version) return { key, value, version };
      if (unnamed && (await this.read(unnamed.key))?.version !== unnamed.version) throw new Conflict();

      let ended;
      [known, ended] = await Promise.all([this.read(key), this.#store.read<Ending>(endingKey(event))]);
      // A webhook carries the approved state, so it takes the place of a copy whose state is read later.
      if (!ended && (!known || (known.value.event.partial && !event.partial))) continue;

      const firstDoor = ended?.value.door ?? known!.value.event.door;
      const decision = describe(entry, this.#clock.now(), {
        outcome: "duplicate",
        firstDoor,
        jobs: ended?.value.jobs,
      });
      if (unnamed) await this.#journal.commit({ expect: stillThere, remove }, decision);
      else if (!event.presumed) this.#journal.note(decision);
      return undefined;
    }
  }

  /** Waives the hold that `row` is under, and puts it back in line. `undefined` if it has changed since. */
  async release({ key, value: entry, version }: InboxRow): Promise<InboxRow | undefined> {
    const now = this.#clock.now();
    const { reason } = entry.held!;
    const value: Entry = {
      event: entry.event,
      received: now,
      recorded: true,
      waived: { ...entry.waived, [reason]: now },
    };
    const written = await this.#journal.commit({
      expect: [[key, version]],
      put: [waiting(key, value, now + LEASE)],
    }, describe(entry, now, { outcome: "released", reason, inbox: key }));
    return written ? { key, value, version: written } : undefined;
  }

  /** Ends a held event without a job. False if it has changed since. */
  async discard({ key, value: entry, version }: InboxRow): Promise<boolean> {
    const now = this.#clock.now();
    return !!await this.#journal.commit({
      expect: [[key, version]],
      remove: [key],
      put: [ending(entry.event, now)],
    }, describe(entry, now, { outcome: "discarded", reason: entry.held!.reason }));
  }
}

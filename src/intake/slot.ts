import { ForgeError } from "../forges/forge.ts";
import type { Event } from "../gate/event.ts";
import type { Pause } from "../gate/judge.ts";
import type { Hold, Wait } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import type { Change, Version } from "../store/store.ts";
import { DAY, MINUTE, SECOND } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import { describe, type Entry, type Finish, type InboxRow, LEASE, waiting } from "./entry.ts";
import { Conflict, listingOnItem } from "./inbox.ts";
import { keepsPlace, takePlace } from "./order.ts";
import type { IntakeParts } from "./parts.ts";

export const LONGEST_BACKOFF = 5 * MINUTE;
/** How long a lookup may keep failing with one outlook before postern gives up. None is tried beyond a day. */
const PATIENCE = { transient: Infinity, missing: 10 * MINUTE, never: -Infinity };
/** Giving up a withdrawal loses it, so the time that postern was down must not stand in for trying. */
const LEAST_TRIES_TO_WITHDRAW = 12;

/**
 * One inbox entry in hand, and the ways to put it down. Every write expects the entry unchanged, so any number
 * of instances may work on it, or die at any point.
 */
export class Slot {
  row: InboxRow;
  /** The event with what the forge has confirmed. The entry keeps it as it came, to be read afresh. */
  event: Event;
  #parts: IntakeParts;

  constructor(parts: IntakeParts, row: InboxRow) {
    this.#parts = parts;
    this.row = row;
    this.event = row.value.event;
  }

  get entry(): Entry {
    return this.row.value;
  }

  /** How often it has been put back in line with a backoff. */
  get tries(): number {
    return this.entry.wait?.tries ?? 0;
  }

  /** Changes the entry in hand. The next write stores that too. */
  amend(fields: Partial<Entry>): void {
    this.row = { ...this.row, value: { ...this.entry, ...fields } };
  }

  describe(finish: Finish): Decision {
    return describe({ ...this.entry, event: this.event }, this.#parts.clock.now(), finish);
  }

  /** Throws a `Conflict` if the entry has changed, or another expectation fails. */
  async commit(change: Change, ...decisions: Decision[]): Promise<Version> {
    const expect: Change["expect"] = [[this.row.key, this.row.version], ...change.expect ?? []];
    const version = await this.#parts.journal.commit({ ...change, expect }, ...decisions);
    if (!version) throw new Conflict();
    return version;
  }

  /** Stores the entry with `fields`, and keeps it in hand. */
  async save(fields: Partial<Entry>, change: Change): Promise<void> {
    const { key } = this.row;
    const value = { ...this.entry, ...fields };
    const put = [...change.put ?? [], waiting(key, value, this.#parts.clock.now() + LEASE)];
    this.row = { key, value, version: await this.commit({ ...change, put }) };
  }

  /** For how long it has been waiting for this reason. A clock that is set back starts that anew. */
  waited(reason: Wait): number {
    const { wait } = this.entry;
    return wait?.reason === reason ? Math.max(0, this.#parts.clock.now() - wait.since) : 0;
  }

  /** Puts it back in line. Only its first wait can enter the history. */
  async wait(reason: Wait, { delay, atMost = LONGEST_BACKOFF, detail }: Pause = {}): Promise<Decision> {
    const { store, clock } = this.#parts;
    const now = clock.now();
    const { key, value: { event, wait: last, recorded, failure, withdrawal } } = this.row;
    const tries = this.tries + (delay === undefined ? 1 : 0);
    const due = now + (delay ?? Math.min(SECOND * 2 ** (tries - 1), atMost, LONGEST_BACKOFF));
    const decision = this.describe({ outcome: "waiting", reason, detail, inbox: key });
    const isNews = detail !== undefined && tries === 1 && !this.event.presumed;
    const value: Entry = {
      ...this.entry,
      wait: { reason, since: now - this.waited(reason), tries },
      recorded: isNews || recorded,
      failure: reason === "lookup_failed" || reason === "enqueue_failed" ? failure : undefined,
    };

    // A stranger's flood must not push the item's requests off its list.
    const isListed = !withdrawal && reason !== last?.reason && reason !== "asked_recently";
    const append = isListed ? [listingOnItem(key, event, now)] : [];
    const { expect, put = [] } = keepsPlace(value) ? await takePlace(store, this.row, now) : {};
    await this.commit(
      { expect, append, put: [...put, waiting(key, value, due)] },
      ...isNews ? [decision] : [],
    );
    return decision;
  }

  /** Notes `error` in the entry, and says whether it is worth another try. */
  failed(error: unknown): "retry" | "give up" {
    const { clock, lookups } = this.#parts;
    // The forge's clock does not step.
    const now = lookups.connection(this.event)?.budget.now() ?? clock.now();
    const outlook = error instanceof ForgeError ? error.outlook : undefined;
    const { failure, received, withdrawal } = this.entry;
    const since = failure?.outlook === outlook ? Math.min(failure?.since ?? now, now) : now;
    this.amend({ failure: { message: messageOf(error), outlook, since } });
    const deservesMore = withdrawal && this.tries < LEAST_TRIES_TO_WITHDRAW;
    const isTooOld = clock.now() - received > DAY && !deservesMore;
    return outlook && (now - since > PATIENCE[outlook] || isTooOld) ? "give up" : "retry";
  }

  /** `fields` are stored with the hold or not at all: the entry in hand may yet be put back in line. */
  async hold(
    { reason, rule, detail }: { reason: Hold; rule?: number; detail?: string },
    fields: Partial<Entry> = {},
    { put = [] }: Pick<Change, "put"> = {},
  ): Promise<Decision> {
    const { key } = this.row;
    const decision = this.describe({ outcome: "held", reason, inbox: key, rule, detail });
    const value: Entry = {
      ...this.entry,
      ...fields,
      recorded: true,
      wait: undefined,
      failure: detail === undefined ? undefined : this.entry.failure,
      held: { reason, at: decision.at, rule },
      heldAs: decision.request?.key,
    };
    await this.commit({
      put: [...put, { key, value, place: { shelf: "held", rank: decision.at } }],
      append: [listingOnItem(key, value.event, decision.at)],
    }, decision);
    return decision;
  }

  /** Takes it out of the inbox. An event that was only presumed leaves no history, unless it has some. */
  async end(finish: Finish, change: Change = {}): Promise<Decision> {
    const decision = this.describe(finish);
    const isNews = !this.event.presumed || this.entry.recorded;
    await this.commit({ ...change, remove: [this.row.key] }, ...isNews ? [decision] : []);
    return decision;
  }
}

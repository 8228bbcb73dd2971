import { ForgeError } from "../forges/forge.ts";
import type { Event } from "../gate/event.ts";
import type { Hold, Wait } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import type { Change, Version } from "../store/store.ts";
import { DAY, MINUTE, SECOND } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import { describe, type Entry, type Finish, type InboxRow, LEASE, waiting } from "./entry.ts";
import { Conflict } from "./inbox.ts";
import { keepsPlace, listAsWaiting } from "./order.ts";
import type { IntakeParts } from "./parts.ts";

const LONGEST_BACKOFF = 5 * MINUTE;
/** How long a lookup may keep failing with one outlook before postern gives up. None is tried beyond a day. */
const PATIENCE = { transient: Infinity, missing: 10 * MINUTE, never: -Infinity };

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

  /** Changes the entry in hand. The next write stores that too. */
  amend(fields: Partial<Entry>): void {
    this.row = { ...this.row, value: { ...this.entry, ...fields } };
  }

  describe(finish: Finish): Decision {
    return describe({ ...this.entry, event: this.event }, this.#parts.clock.now(), finish);
  }

  /** `undefined` if an expectation failed. */
  tryCommit(change: Change, ...decisions: Decision[]): Promise<Version | undefined> {
    const expect: Change["expect"] = [[this.row.key, this.row.version], ...change.expect ?? []];
    return this.#parts.journal.commit({ ...change, expect }, ...decisions);
  }

  async commit(change: Change, ...decisions: Decision[]): Promise<Version> {
    const version = await this.tryCommit(change, ...decisions);
    if (!version) throw new Conflict();
    return version;
  }

  /** Stores the entry with `change`, and keeps it in hand. */
  async save(change: Change): Promise<void> {
    const { key, value } = this.row;
    const put = [...change.put ?? [], waiting(key, value, this.#parts.clock.now() + LEASE)];
    this.row = { key, value, version: await this.commit({ ...change, put }) };
  }

  /** For how long it has been waiting for this reason. */
  waited(reason: Wait): number {
    const { wait } = this.entry;
    return wait?.reason === reason ? this.#parts.clock.now() - wait.since : 0;
  }

  /** Puts it back, for `delay` or else with backoff. With a `detail`, its first wait enters the history. */
  async wait(reason: Wait, { delay, detail }: { delay?: number; detail?: string } = {}): Promise<Decision> {
    const { store, clock } = this.#parts;
    const now = clock.now();
    const { key } = this.row;
    const tries = (this.entry.wait?.tries ?? 0) + (delay === undefined ? 1 : 0);
    const decision = this.describe({ outcome: "waiting", reason, detail, inbox: key });
    const isNews = detail !== undefined && tries === 1 && !this.event.presumed;
    this.amend({
      wait: { reason, since: now - this.waited(reason), tries },
      ...isNews && { recorded: true },
    });

    const { expect, put = [] } = keepsPlace(reason) ? await listAsWaiting(store, this.row, now) : {};
    const due = now + (delay ?? Math.min(SECOND * 2 ** (tries - 1), LONGEST_BACKOFF));
    await this.commit({ expect, put: [...put, waiting(key, this.entry, due)] }, ...isNews ? [decision] : []);
    return decision;
  }

  /** Notes `error` in the entry, and says whether it is worth another try. */
  failed(error: unknown): "retry" | "give up" {
    const now = this.#parts.clock.now();
    const outlook = error instanceof ForgeError ? error.outlook : undefined;
    const { failure, received } = this.entry;
    const since = failure?.outlook === outlook ? failure?.since ?? now : now;
    this.amend({ failure: { message: messageOf(error), outlook, since } });
    return outlook && (now - since > PATIENCE[outlook] || now - received > DAY) ? "give up" : "retry";
  }

  async hold(reason: Hold, more: Pick<Decision, "rule" | "detail">, change: Change = {}): Promise<Decision> {
    const { key } = this.row;
    const decision = this.describe({ outcome: "held", reason, inbox: key, ...more });
    this.amend({
      recorded: true,
      wait: undefined,
      failure: more.detail === undefined ? undefined : this.entry.failure,
      held: { reason, at: decision.at, rule: more.rule },
    });
    const place = { shelf: "held", rank: decision.at } as const;
    await this.commit({ ...change, put: [...change.put ?? [], { key, value: this.entry, place }] }, decision);
    return decision;
  }

  /** Takes it out of the inbox. An event that was only presumed leaves no history. */
  async end(finish: Finish, change: Change = {}): Promise<Decision> {
    const decision = this.describe(finish);
    await this.commit({ ...change, remove: [this.row.key] }, ...this.event.presumed ? [] : [decision]);
    return decision;
  }
}

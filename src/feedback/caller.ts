// Makes the calls that have been claimed, side by side, and stores how each went.
import type { Feedback } from "../forges/feedback.ts";
import { type Connection, ForgeError, nameOf, Unavailable } from "../forges/forge.ts";
import type { FeedbackEvidence } from "../health/evidence.ts";
import type { Request } from "../history/decision.ts";
import type { Put, Store, Version } from "../store/store.ts";
import { type Clock, DAY } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { type Channel, type Entry, Outbox, type StoredOutbox } from "./outbox.ts";
import { afterRest, type Pace, paceAt } from "./pace.ts";
import { Refusals } from "./refusals.ts";
import type { Step } from "./steps.ts";

export interface Call {
  entry: Entry;
  request: Request;
  channel: Channel;
  /** The row that says what the forge shows. */
  key: string;
  step: Step<object>;
}

/** `refused` is the credential's lack of access, and `gone` a deleted item or comment. Neither is tried again. */
type Ending = "done" | "refused" | "gone" | "rest" | "failed";

/** Longer than a job can be retried, so that its comment is still known then. */
const SHOWN_KEPT = 90 * DAY;
/** What is missing at first may only be trailing its webhook. */
const TRIES_WHEN_MISSING = 3;

export const keep = (key: string, value: object, clock: Clock): Put => (
  { key, value, expires: clock.now() + SHOWN_KEPT }
);

function endingOf(error: unknown, { failures = 0 }: Entry): Ending {
  if (error instanceof Unavailable) return "rest";
  if (!(error instanceof ForgeError)) return "failed";
  if (error.outlook === "never") return "refused";
  return error.outlook === "missing" && failures + 1 >= TRIES_WHEN_MISSING ? "gone" : "failed";
}

export class Caller {
  readonly refusals: Refusals;
  /** Set while every call since has failed. */
  failure?: FeedbackEvidence["failures"][number];
  #connection: Connection;
  #keys: { outbox: string; pace: string };
  #store: Store;
  #system: System;
  #forge?: Feedback;
  #underWay = new Set<Promise<void>>();

  constructor(connection: Connection, keys: { outbox: string; pace: string }, store: Store, system: System) {
    this.#connection = connection;
    this.#keys = keys;
    this.#store = store;
    this.#system = system;
    this.refusals = new Refusals(system.clock);
  }

  get underWay(): Promise<void>[] {
    return [...this.#underWay];
  }

  /** `claim` is the version of the commit that claimed it. If the store fails, the claim runs out. */
  start(call: Call, claim: Version): void {
    const work = this.#make(call, claim)
      .catch((error) => this.#noteFailure(error, false))
      .finally(() => this.#underWay.delete(work));
    this.#underWay.add(work);
  }

  async #make(call: Call, claim: Version): Promise<void> {
    const { entry, request, channel, step } = call;
    let ending: Ending = "done";
    let shown: object | undefined;
    try {
      this.#forge ??= await this.#connection.feedback?.();
      shown = this.#forge && await step.take(this.#forge);
      this.refusals.clear(request, channel);
      this.failure = undefined;
    } catch (error) {
      ending = endingOf(error, entry);
      shown = step.after?.(error);
      if (ending === "refused") this.refusals.note(request, channel);
      if (ending === "gone") this.failure = undefined;
      else this.#noteFailure(error, ending === "refused");
    }
    while (!await this.#record(call, claim, ending, shown));
  }

  /** False if another commit came between. */
  async #record(
    { entry, channel, key }: Call,
    claim: Version,
    ending: Ending,
    shown?: object,
  ): Promise<boolean> {
    const [outboxRow, paceRow, shownRow] = await Promise.all([
      this.#store.read<StoredOutbox>(this.#keys.outbox),
      this.#store.read<Pace>(this.#keys.pace),
      this.#store.read(key),
    ]);
    if (!outboxRow) return true;
    const now = this.#connection.budget.now();
    const outbox = new Outbox(outboxRow.value);
    if (ending === "rest" || ending === "failed") outbox.postpone(entry, now);
    else outbox.release(entry, ending === "done" ? undefined : channel);

    const put: Put[] = [{ key: this.#keys.outbox, value: outbox.stored }];
    if (ending === "rest") {
      put.push({ key: this.#keys.pace, value: afterRest(paceAt(now, paceRow?.value), now) });
    }
    // If the claim ran out and another instance went on, what that one stored is newer.
    if (shown && shownRow?.version === claim) put.push(keep(key, shown, this.#system.clock));
    return !!await this.#store.commit({
      expect: [[this.#keys.outbox, outboxRow.version], [this.#keys.pace, paceRow?.version], [
        key,
        shownRow?.version,
      ]],
      put,
    });
  }

  #noteFailure(error: unknown, forbidden: boolean): void {
    const { clock, log } = this.#system;
    const forge = nameOf(this.#connection);
    const reason = messageOf(error);
    const before = this.failure?.forbidden === forbidden ? this.failure : undefined;
    this.failure = { forge, reason, forbidden, since: before?.since ?? clock.now() };
    if (before) return;
    if (forbidden) log.info("feedback_not_allowed", { forge, reason });
    else log.warn("feedback_failed", { forge, reason });
  }
}

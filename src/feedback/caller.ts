// Makes the calls that have been claimed, side by side, and stores how each went.
import type { Feedback } from "../forges/feedback.ts";
import { type Connection, ForgeError, nameOf, Unavailable } from "../forges/forge.ts";
import type { FeedbackEvidence } from "../health/evidence.ts";
import type { Request } from "../history/decision.ts";
import type { Change, Put, Store, Version } from "../store/store.ts";
import { type Clock, DAY } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { Outbox, type StoredOutbox } from "./outbox.ts";
import { afterRest, paceAt, type WritePace } from "./pace.ts";
import { Denials } from "./denials.ts";
import type { Call } from "./next-call.ts";

export type RowKeys = Record<"outbox" | "pace", string>;

/** `denied` is the credential's lack of access, and `gone` an item that is deleted or locked. Neither is tried again. */
type CallResult = "done" | "denied" | "gone" | "rest" | "failed";

/** Longer than a job can be retried, so that its comment is still known then. */
const SHOWN_KEPT = 90 * DAY;
/** What is missing at first may only be trailing its webhook. */
const TRIES_WHEN_MISSING = 3;
/** It was moved or deleted, or takes no more comments. */
const ABOUT_THE_ITEM = [301, 404, 410, 422];

export const putShown = (key: string, value: object, clock: Clock): Put => (
  { key, value, expires: clock.now() + SHOWN_KEPT }
);

export class Caller {
  readonly denials: Denials;
  /** Set while every call since has failed. */
  failure?: FeedbackEvidence["failures"][number];
  /** How many calls have ended. */
  ended = 0;
  #connection: Connection;
  #keys: RowKeys;
  #store: Store;
  #system: System;
  #forge?: Feedback;
  #underWay = new Set<Promise<void>>();

  constructor(connection: Connection, keys: RowKeys, store: Store, system: System) {
    this.#connection = connection;
    this.#keys = keys;
    this.#store = store;
    this.#system = system;
    this.denials = new Denials(system.clock);
  }

  get underWay(): Promise<void>[] {
    return [...this.#underWay];
  }

  /** `claim` is the version of the commit that claimed it. If the store fails, the claim runs out. */
  start(call: Call, claim: Version): void {
    const work = this.#make(call, claim)
      .catch((error) => this.#noteFailure(error, false))
      .finally(() => {
        this.#underWay.delete(work);
        this.ended++;
      });
    this.#underWay.add(work);
  }

  async #make(call: Call, claim: Version): Promise<void> {
    const { request, channel, step } = call;
    let result: CallResult = "done";
    let shown: object | undefined;
    try {
      this.#forge ??= await this.#connection.feedback?.();
      shown = this.#forge && await step.take(this.#forge);
      this.denials.clear(request, channel);
      this.failure = undefined;
    } catch (error) {
      result = await this.#resultOf(error, call);
      shown = step.ifFails?.(error);
      if (result === "denied") this.denials.note(request, channel);
      if (result === "gone") this.failure = undefined;
      else this.#noteFailure(error, result === "denied");
    }
    let isRecorded = false;
    while (!isRecorded) isRecorded = await this.#record(call, claim, result, shown);
  }

  async #resultOf(error: unknown, { entry, request, channel }: Call): Promise<CallResult> {
    if (error instanceof Unavailable) return "rest";
    if (!(error instanceof ForgeError) || error.outlook === "transient") return "failed";
    if (error.outlook === "missing") {
      return (entry.failures ?? 0) + 1 >= TRIES_WHEN_MISSING ? "gone" : "failed";
    }
    if (await this.#isOnlyThisItem(error, request)) return "gone";
    // A message is kept until the credential is mended.
    return channel === "message" ? "failed" : "denied";
  }

  /** A locked item is refused with the same status as a credential that may only read. */
  async #isOnlyThisItem({ status = 0 }: ForgeError, request: Request): Promise<boolean> {
    return ABOUT_THE_ITEM.includes(status) || !!await this.#forge?.isLocked(request).catch(() => false);
  }

  /** False if another commit came between. */
  async #record(call: Call, claim: Version, result: CallResult, shown?: object): Promise<boolean> {
    const { entry, key } = call;
    const keys = this.#keys;
    const [outboxRow, paceRow, shownRow] = await Promise.all([
      this.#store.read<StoredOutbox>(keys.outbox),
      this.#store.read<WritePace>(keys.pace),
      this.#store.read(key),
    ]);
    if (!outboxRow) return true;
    const now = this.#connection.budget.now();
    const outbox = new Outbox(outboxRow.value);
    if (result === "rest" || result === "failed") outbox.postpone(entry, now);
    else outbox.release(entry, result === "done" ? undefined : key);

    const put: Put[] = [{ key: keys.outbox, value: outbox.stored }];
    if (result === "rest") {
      put.push({ key: keys.pace, value: afterRest(paceAt(now, paceRow?.value), now) });
    }
    // If the claim ran out and another instance went on, what that one stored is newer.
    if (shown && shownRow?.version === claim) put.push(putShown(key, shown, this.#system.clock));
    const expect: Change["expect"] = [[keys.outbox, outboxRow.version], [keys.pace, paceRow?.version]];
    return !!await this.#store.commit({ expect: [...expect, [key, shownRow?.version]], put });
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

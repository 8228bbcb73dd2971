// Answers the requests on one connection. Any number of instances may: each call is claimed in the store first.
import { type Connection, connectionFor, type Forge, nameOf } from "../forges/forge.ts";
import type { Policy } from "../gate/rule.ts";
import { inScope } from "../gate/scope.ts";
import type { Recorded, Request } from "../history/decision.ts";
import type { Change, Store, Version } from "../store/store.ts";
import type { System } from "../system/system.ts";
import { digest } from "../system/text.ts";
import { Caller, type ClaimedCall, putShown, type RowKeys } from "./caller.ts";
import { commentFor } from "./comment.ts";
import type { FeedbackMode } from "./mode.ts";
import type { HistorySnapshot } from "./history-snapshot.ts";
import { Outbox, type OutboxEntry, type StoredOutbox, TOO_OLD } from "./outbox.ts";
import { afterWrite, paceAt, writableAt, type WritePace } from "./pace.ts";
import { affectsStatus, readRequestStatus } from "./request-status.ts";
import {
  type Channel,
  commentStep,
  reactionStep,
  type ShownComment,
  shownKey,
  type ShownReactions,
} from "./steps.ts";

export interface FeedbackParts {
  mode: FeedbackMode;
  forges: Forge[];
  rulebook: { readonly policy: Policy };
  store: Store;
  system: System;
}

/** Lines that affect no status are read again after a restart, up to this many, which saves a write for each. */
const MOST_UNSAVED = 1000;

export class FeedbackSender {
  readonly caller: Caller;
  #connection: Connection;
  #parts: FeedbackParts;
  #startedAt: number;
  #keys: RowKeys;
  /** How far this instance has read, which may be past the stored cursor. */
  #read = 0;
  #isIdle = false;

  constructor(connection: Connection, host: string | undefined, parts: FeedbackParts) {
    this.#connection = connection;
    this.#parts = parts;
    this.#startedAt = parts.system.clock.now();
    // Instances with other scopes may have other credentials, so each scope has its own cursor.
    const scope = digest(parts.rulebook.policy.repos?.toSorted().join().toLowerCase() ?? "");
    const name = `${host ?? ""}:${nameOf(connection)}`;
    this.#keys = { outbox: `feedback:outbox:${name}:${scope}`, pace: `feedback:pace:${name}` };
    this.caller = new Caller(connection, this.#keys, parts.store, parts.system);
  }

  /** Reads new lines, and starts at most one call. Gives the time until it could do more, or `Infinity`. */
  async advance(snapshot: HistorySnapshot): Promise<number> {
    if (this.#isIdle && this.#read >= snapshot.end) return Infinity;
    const { store } = this.#parts;
    const row = await store.read<StoredOutbox>(this.#keys.outbox);
    const saved = row?.value ?? { cursor: await snapshot.lastBefore(this.#startedAt), entries: [] };
    const outbox = new Outbox({ ...saved, cursor: Math.max(saved.cursor, this.#read) });
    await this.#takeIn(snapshot, outbox);
    const { call, change = {}, wait = Infinity } = await this.#claimCall(outbox);

    if (!row || outbox.changed || outbox.cursor - saved.cursor >= MOST_UNSAVED) {
      const committed = await store.commit({
        expect: [[this.#keys.outbox, row?.version], ...change.expect ?? []],
        put: [{ key: this.#keys.outbox, value: outbox.stored }, ...change.put ?? []],
      });
      if (!committed) return 0;
      if (call) this.caller.start(call, committed);
    }
    this.#read = outbox.cursor;
    this.#isIdle = outbox.isEmpty;
    // Another instance may have made the call that failed here.
    if (outbox.isEmpty && !this.caller.failure?.forbidden) this.caller.failure = undefined;
    return outbox.hasRoom && outbox.cursor < snapshot.end ? 0 : wait;
  }

  async #takeIn(snapshot: HistorySnapshot, outbox: Outbox): Promise<void> {
    if (!outbox.hasRoom) return;
    const lines = await snapshot.after(outbox.cursor);
    if (!lines.length) outbox.cursor = Math.max(outbox.cursor, snapshot.end);
    for (const line of lines) {
      if (line.request && this.#concerns(line, line.request)) {
        if (!outbox.hasRoom) return;
        outbox.add(line, line.request, this.#connection.budget.now());
      }
      outbox.cursor = line.seq;
    }
  }

  #concerns(line: Recorded, request: Request): boolean {
    const { forges, rulebook, system } = this.#parts;
    return affectsStatus(line) && system.clock.now() - line.at < TOO_OLD &&
      connectionFor(forges, request) === this.#connection && inScope(rulebook.policy.repos, request.repo) &&
      this.#channels(request).length > 0;
  }

  #channels(request: Request): Channel[] {
    const wanted: Channel[] = this.#parts.mode === "comments" ? ["reactions", "comment"] : ["reactions"];
    return wanted.filter((channel) => !this.caller.denials.rulesOut(request, channel));
  }

  /** Drops the entries that need nothing, up to the first that needs a call, and claims that if it is time. */
  async #claimCall(outbox: Outbox): Promise<{ call?: ClaimedCall; change?: Change; wait?: number }> {
    const { budget } = this.#connection;
    // The gate's lookups come first.
    if (outbox.isEmpty || budget.paused || !budget.aboveReserve) return {};
    // A claim by postern's own clock may look run out to other instances, which would repeat its call.
    if (!budget.hasAnswered) return {};
    for (const entry of outbox.due(budget.now())) {
      const next = await this.#nextCall(entry);
      if (!next) {
        outbox.remove(entry);
        continue;
      }
      const paceRow = await this.#parts.store.read<WritePace>(this.#keys.pace);
      const now = budget.now();
      const pace = paceAt(now, paceRow?.value);
      const wait = writableAt(pace, !!entry.failures) - now;
      if (wait > 0) return { wait };

      const { call, version } = next;
      outbox.claim(entry, now);
      const change: Change = {
        expect: [[this.#keys.pace, paceRow?.version], [call.key, version]],
        put: [
          { key: this.#keys.pace, value: afterWrite(pace, now) },
          putShown(call.key, call.step.during, this.#parts.system.clock),
        ],
      };
      return { call, change, wait: 0 };
    }
    return {};
  }

  /** Goes by where the request stands now, so states that have passed meanwhile cost nothing. */
  async #nextCall(entry: OutboxEntry): Promise<{ call: ClaimedCall; version?: Version } | undefined> {
    const { store, rulebook } = this.#parts;
    const status = await readRequestStatus(store, entry, rulebook.policy.rules);
    if (!status) return undefined;
    const { request } = status;
    const phrases = rulebook.policy.rules.flatMap(({ on }) => on.phrase ?? []);
    const now = (): number => this.#connection.budget.now();
    for (const channel of this.#channels(request)) {
      if (entry.denied?.includes(channel)) continue;
      const key = shownKey(channel, request);
      const row = await store.read<ShownComment & ShownReactions>(key);
      const step = channel === "comment"
        ? commentStep(status, commentFor(status, phrases), now, row?.value)
        : reactionStep(status, row?.value);
      if (step) return { call: { entry, request, channel, key, step }, version: row?.version };
    }
    return undefined;
  }
}

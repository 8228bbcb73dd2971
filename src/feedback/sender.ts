// Answers the requests on one connection. Any number of instances may: each call is claimed in the store first.
// How far it has read is in the store alone, so a store that goes back in time takes that position with it.
import { type Connection, connectionFor, type Forge, nameOf } from "../forges/forge.ts";
import type { Policy } from "../gate/rule.ts";
import { inScope } from "../gate/scope.ts";
import type { Recorded, Request } from "../history/decision.ts";
import type { Journal } from "../history/journal.ts";
import type { Change, Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { digest } from "../system/text.ts";
import { balanceOverflow } from "./overflow.ts";
import { Caller, putShown, type RowKeys } from "./caller.ts";
import { isToldOfChecks } from "./checks.ts";
import { HistorySnapshot } from "./history-snapshot.ts";
import { readMessages } from "./messages.ts";
import type { FeedbackMode } from "./mode.ts";
import { type Call, nextCall } from "./next-call.ts";
import { keepsFailing, Outbox, type StoredOutbox, worthTellingFor } from "./outbox.ts";
import { afterWrite, paceAt, writableAt, type WritePace } from "./pace.ts";
import { affectsStatus, hasEnded } from "./request-status.ts";
import type { Channel } from "./steps.ts";

export interface FeedbackParts {
  mode: FeedbackMode;
  forges: Forge[];
  rulebook: { readonly policy: Policy };
  store: Store;
  /** This process's own. */
  journal?: Pick<Journal, "linesAboutRequests">;
  system: System;
}

/** While answers are owed, it looks this often at least, as another instance may have given them. */
const LONGEST_REST = 10 * SECOND;

/** What the latest look at the outbox rested on, and when the next is due even if none of that changes. */
interface Look {
  basis: string;
  /** Both on the monotonic clock. */
  callAt: number;
  againAt: number;
}

export class FeedbackSender {
  readonly caller: Caller;
  /** How many requests may be owed an answer. */
  owed = 0;
  /** Of the one that has been owed longest, on the forge's clock. */
  #owedSince = Infinity;
  #connection: Connection;
  #parts: FeedbackParts;
  #startedAt: number;
  #keys: RowKeys;
  /** Its row says when feedback began on this connection. A store of format 2 has an outbox without it. */
  #beganKey: string;
  #hasCommitted = false;
  #lastLook?: Look;

  constructor(connection: Connection, host: string | undefined, parts: FeedbackParts) {
    this.#connection = connection;
    this.#parts = parts;
    this.#startedAt = parts.system.clock.now();
    // Instances with other scopes may have other credentials, so each scope has its own cursor.
    const scope = digest(parts.rulebook.policy.repos?.toSorted().join().toLowerCase() ?? "");
    const name = `${host ?? ""}:${nameOf(connection)}`;
    this.#keys = { outbox: `feedback:outbox:${name}:${scope}`, pace: `feedback:pace:${name}` };
    this.#beganKey = `feedback:began:${name}`;
    this.caller = new Caller(connection, this.#keys, parts.store, parts.system);
  }

  get forge(): string {
    return this.#connection.forge;
  }

  /** How long the oldest answer has been owed. */
  get longestWait(): number {
    return Math.max(0, this.#connection.budget.now() - this.#owedSince);
  }

  /** Reads new lines, and starts at most one call. Gives the time until it could do more, or `Infinity`. */
  async advance(snapshot: HistorySnapshot): Promise<number> {
    const now = this.#parts.system.clock.monotonic();
    const basis = `${snapshot.fingerprint} ${this.caller.ended} ${this.owed > 0 && this.#mayCall()}`;
    const last = this.#lastLook;
    if (last?.basis === basis && now < last.againAt) return last.callAt - now;

    const wait = await this.#look(snapshot);
    const rest = Math.min(wait, this.owed ? LONGEST_REST : Infinity);
    this.#lastLook = { basis, callAt: now + wait, againAt: now + rest };
    return wait;
  }

  async #look(snapshot: HistorySnapshot): Promise<number> {
    const { store } = this.#parts;
    const { budget } = this.#connection;
    const row = await store.read<StoredOutbox>(this.#keys.outbox);
    const outbox = new Outbox(row?.value ?? { cursor: await this.#firstCursor(snapshot), entries: [] });
    const hasReadAll = await this.#takeIn(snapshot, outbox);
    const overflow = await balanceOverflow(store, this.#keys.outbox, outbox, budget.now());
    const { call, change = {}, wait } = await this.#claimCall(outbox);

    if (!row || outbox.changed) {
      const began = { key: this.#beganKey, value: this.#startedAt, ifAbsent: true };
      const committed = await store.commit({
        expect: [[this.#keys.outbox, row?.version], ...change.expect ?? []],
        put: [
          { key: this.#keys.outbox, value: outbox.stored },
          ...row && this.#hasCommitted ? [] : [began],
          ...overflow.put,
          ...change.put ?? [],
        ],
        remove: overflow.remove,
      });
      if (!committed) return 0;
      this.#hasCommitted = true;
      if (call) this.caller.start(call, committed);
    }
    this.owed = outbox.size;
    this.#owedSince = Math.min(...outbox.stored.entries.map(({ since }) => since));
    // Another instance may have made the call that failed here.
    if (!this.owed && !this.caller.failure?.forbidden) this.caller.failure = undefined;
    return hasReadAll && !outbox.wantsPage(budget.now()) ? wait : 0;
  }

  /** A new scope goes back over what an earlier one may have left unsent. What was sent is not sent again. */
  async #firstCursor(snapshot: HistorySnapshot): Promise<number> {
    const began = (await this.#parts.store.read<number>(this.#beganKey))?.value ?? this.#startedAt;
    return await snapshot.lastBefore(Math.max(began, this.#startedAt - worthTellingFor(true)));
  }

  /** Whether that was the last of the new lines. */
  async #takeIn(snapshot: HistorySnapshot, outbox: Outbox): Promise<boolean> {
    const { store, system } = this.#parts;
    // Either another instance has read further, or the store lost lines while this cursor was being written.
    if (outbox.cursor > snapshot.end && outbox.cursor > (await HistorySnapshot.read(store)).end) {
      outbox.moveCursor(await snapshot.lastBefore(this.#startedAt));
    }
    const { lines, isLast } = await snapshot.after(outbox.cursor);
    for (const line of lines) {
      outbox.moveCursor(line.seq);
      if (!line.request || !this.#concerns(line, line.request)) continue;
      const mayHaveMessage = hasEnded(line.outcome) || isToldOfChecks(line.reason);
      const hasMessage = mayHaveMessage && (await readMessages(store, line.jobs ?? [])).length > 0;
      if (system.clock.now() - line.at >= worthTellingFor(hasMessage)) continue;
      outbox.add(line, line.request, hasMessage, this.#connection.budget.now());
    }
    return isLast;
  }

  #concerns(line: Recorded, request: Request): boolean {
    const { forges, rulebook } = this.#parts;
    return affectsStatus(line) && connectionFor(forges, request) === this.#connection &&
      inScope(rulebook.policy.repos, request.repo);
  }

  #isOpen(request: Request, channel: Channel): boolean {
    if (channel === "comment" && this.#parts.mode !== "comments") return false;
    return channel === "message" || !this.caller.denials.rulesOut(request, channel);
  }

  #mayCall(): boolean {
    const { budget } = this.#connection;
    // The gate's lookups come first. And a claim by postern's own clock may look run out to other instances,
    // which would repeat its call.
    return !budget.paused && budget.aboveReserve && budget.hasAnswered;
  }

  /** Drops the entries that need nothing, up to the first that needs a call, and claims that if it is time. */
  async #claimCall(outbox: Outbox): Promise<{ call?: Call; change?: Change; wait: number }> {
    if (!this.#mayCall()) return { wait: Infinity };
    const { store, rulebook, system } = this.#parts;
    const { budget } = this.#connection;
    for (const entry of outbox.due(budget.now())) {
      const call = await nextCall(entry, {
        store,
        rules: rulebook.policy.rules,
        isOpen: (request, channel) => this.#isOpen(request, channel),
        now: () => budget.now(),
      });
      if (!call) {
        outbox.remove(entry);
        continue;
      }
      const paceRow = await store.read<WritePace>(this.#keys.pace);
      const now = budget.now();
      const pace = paceAt(now, paceRow?.value);
      const wait = writableAt(pace, keepsFailing(entry)) - now;
      if (wait > 0) return { wait };

      outbox.claim(entry, now);
      const change: Change = {
        expect: [[this.#keys.pace, paceRow?.version], [call.key, call.version]],
        put: [
          { key: this.#keys.pace, value: afterWrite(pace, now) },
          putShown(call.key, call.step.during, system.clock),
        ],
      };
      return { call, change, wait: 0 };
    }
    return { wait: outbox.nextDueIn(budget.now()) };
  }
}

import type { Rulebook } from "../config/rulebook.ts";
import { ForgeError, READ_LAG } from "../forges/forge.ts";
import { decide, type Verdict } from "../gate/decide.ts";
import type { Event } from "../gate/event.ts";
import type { Facts } from "../gate/facts.ts";
import { match } from "../gate/match.ts";
import type { Hold } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import type { Change, Store } from "../store/store.ts";
import { type Clock, DAY, MINUTE, SECOND } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import {
  describe,
  endingKey,
  type Entry,
  inboxKey,
  type InboxRow,
  LEASE,
  type Result,
  waiting,
} from "./entry.ts";
import { Conflict, type Inbox } from "./inbox.ts";
import type { Journal } from "../history/journal.ts";
import { acceptance, ending, type ReadLedger, readLedger } from "./ledger.ts";
import type { Lookups } from "./lookups.ts";

export interface Tools {
  store: Store;
  inbox: Inbox;
  journal: Journal;
  lookups: Lookups;
  rulebook: Rulebook;
  clock: Clock;
}

const LONGEST_BACKOFF = 5 * MINUTE;
/** How long a lookup may keep failing in one way before the event is held. None is tried beyond a day. */
const PATIENCE = { transient: Infinity, missing: 10 * MINUTE, never: -Infinity };

/**
 * One try at settling one inbox entry. Every write expects the rows it rests on, so any number of instances
 * may try the same entry, or die at any point.
 */
export class Attempt {
  #tools: Tools;
  #row: InboxRow;
  /** The event with what the forge has confirmed. The entry keeps it as it came, to be read afresh. */
  #event: Event;

  /** The entry's key, which changes when the forge names the event. */
  get key(): string {
    return this.#row.key;
  }

  constructor(tools: Tools, row: InboxRow) {
    this.#tools = tools;
    this.#row = row;
    this.#event = row.value.event;
  }

  /** What came of it, if this attempt decided that. Throws a `Conflict`, or when the store is away. */
  async run(): Promise<Decision | undefined> {
    try {
      return this.#row.value.accepted ? await this.#handOver(true) : await this.#judge();
    } catch (error) {
      if (error instanceof Conflict) throw error;
      return await this.#fail(error);
    }
  }

  async #judge(): Promise<Decision | undefined> {
    const { store, inbox, lookups, clock, rulebook: { policy } } = this.#tools;
    const { matched, value: { received, waived = {} } } = this.#row;
    const facts: Facts & { ledger?: ReadLedger } = { now: clock.now(), waived, writers: new Map() };
    let matches = matched?.policy === policy ? matched.matches : match(this.#event, policy);
    for (;;) {
      const event = this.#event;
      const step = decide(event, matches, policy, facts);
      if (step.kind !== "need") return await this.#conclude(step, facts.ledger!);
      if (step.fact === "ledger") facts.ledger = await readLedger(store, event, policy);
      else if (step.fact === "ownIds") facts.ownIds = (await lookups.identity(lookups.connection(event))).ids;
      else if (step.fact === "writer") {
        facts.writers.set(step.actor.id, await lookups.hasWrite(event, step.actor, received));
      } else {
        const confirmation = facts.confirmation = await lookups.confirm(event, received);
        // Once released, waiting would only leave time for a change that nobody can see.
        const released = confirmation.unverifiable && waived.unverifiable;
        const doubt = !released && confirmation.doubt;
        if (doubt && facts.now - this.#failingSince(doubt) <= READ_LAG) throw new ForgeError(doubt);
        this.#event = confirmation.event;
        matches = match(this.#event, policy);
        if (confirmation.lapsed || inboxKey(this.#event) === this.#row.key) continue;
        const named = await inbox.add({ ...this.#row.value, event: this.#event }, this.#row);
        if (!named) return undefined;
        this.#row = named;
      }
    }
  }

  async #conclude(verdict: Verdict, ledger: ReadLedger): Promise<Decision | undefined> {
    switch (verdict.kind) {
      case "accept": {
        const { clock, rulebook } = this.#tools;
        const { jobs, match: { rule, flow } } = verdict;
        const entry = { ...this.#row.value, event: this.#event, accepted: { jobs, rule: rule.index, flow } };
        const { expect, put } = acceptance(this.#event, verdict, ledger, rulebook.policy, clock.now());
        put.push(waiting(this.#row.key, entry, clock.now() + LEASE));
        this.#row = { key: this.#row.key, value: entry, version: await this.#commit({ expect, put }) };
        return await this.#handOver(false);
      }
      case "hold":
        return await this.#hold(verdict.reason, { rule: verdict.rule?.index });
      case "refuse":
        return await this.#end({ outcome: "refused", reason: verdict.reason, rule: verdict.rule?.index });
      case "coalesce":
        return await this.#end({ outcome: "coalesced", jobs: [verdict.into], rule: verdict.rule.index });
      case "duplicate":
        return await this.#end({ outcome: "duplicate", jobs: verdict.of.jobs, firstDoor: verdict.of.door });
    }
  }

  async #handOver(resend: boolean): Promise<Decision> {
    const { jobs, rule, flow } = this.#row.value.accepted!;
    const decision = this.#describe({ outcome: "queued", rule, flow, jobs: jobs.map((job) => job.id) });
    await this.#commit({ enqueue: jobs, resend, remove: [this.#row.key] }, decision);
    return decision;
  }

  async #end(result: Result): Promise<Decision> {
    const { event } = this.#row.value;
    const decision = this.#describe(result);
    // A push from before polling began is not polling's to judge, and its webhook may be on the way.
    const final = result.outcome !== "duplicate" && result.reason !== "no-push";
    await this.#commit({
      expect: final ? [[endingKey(event), undefined]] : [],
      put: final ? [ending(event, decision.at, result.jobs)] : [],
      remove: [this.#row.key],
    }, ...this.#event.presumed ? [] : [decision]);
    return decision;
  }

  async #hold(reason: Hold, more: Pick<Decision, "rule" | "detail">): Promise<Decision> {
    const { key, value: entry } = this.#row;
    const decision = this.#describe({ outcome: "held", reason, inbox: key, ...more });
    const failure = more.detail === undefined ? undefined : { tries: 0, message: more.detail };
    const value: Entry = {
      ...entry,
      recorded: true,
      failure,
      held: { reason, at: decision.at, rule: more.rule },
    };
    await this.#commit({
      put: [{ key, value, place: { shelf: "held", rank: decision.at } }],
    }, decision);
    return decision;
  }

  async #fail(error: unknown): Promise<Decision> {
    const { key, value: entry } = this.#row;
    const now = this.#tools.clock.now();
    const message = messageOf(error);
    const since = this.#failingSince(message);
    if (
      error instanceof ForgeError && (now - since > PATIENCE[error.outlook] || now - entry.received > DAY)
    ) {
      return await this.#hold("lookup-failed", { detail: message });
    }
    const tries = (entry.failure?.tries ?? 0) + 1;
    const reason = entry.accepted ? "enqueue_failed" : "lookup_failed";
    const decision = this.#describe({ outcome: "waiting", reason, detail: message, inbox: key });
    const due = now + Math.min(SECOND * 2 ** (tries - 1), LONGEST_BACKOFF);
    const put = [waiting(key, { ...entry, recorded: true, failure: { tries, message, since } }, due)];
    await this.#commit({ put }, ...tries === 1 ? [decision] : []);
    return decision;
  }

  #failingSince(message: string): number {
    const { failure } = this.#row.value;
    return failure?.message === message && failure.since || this.#tools.clock.now();
  }

  #describe(result: Result): Decision {
    return describe({ ...this.#row.value, event: this.#event }, this.#tools.clock.now(), result);
  }

  async #commit(change: Change, ...decisions: Decision[]): Promise<string> {
    const expect: Change["expect"] = [[this.#row.key, this.#row.version], ...change.expect ?? []];
    const version = await this.#tools.journal.commit({ ...change, expect }, ...decisions);
    if (!version) throw new Conflict();
    return version;
  }
}

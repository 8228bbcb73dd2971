import { fingerprintOf, type Rulebook } from "../config/rulebook.ts";
import type { Forge } from "../forges/forge.ts";
import type { Door, Event } from "../gate/event.ts";
import { KINDS } from "../gate/kinds.ts";
import { type Match, match } from "../gate/match.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import { Journal } from "../history/journal.ts";
import type { Store } from "../store/store.ts";
import type { System } from "../system/system.ts";
import { Arrivals, type StoredEvent } from "./arrivals.ts";
import { describe, type EntryBase, type Reported } from "./entry.ts";
import { Inbox } from "./inbox.ts";
import { Lookups } from "./lookups.ts";
import type { IntakeParts } from "./parts.ts";
import { Policies } from "./policies.ts";
import { RepoNames } from "./repo-names.ts";
import { Scheduler } from "./scheduler.ts";

export type Admission =
  | { stored: false; reason: Refusal }
  /** Durable, now or from before through `firstDoor`. `settled` tells what the first try made of it. */
  | { stored: true; settled?: Promise<Decision | undefined>; firstDoor?: Door };

/** What storing one event has left to settle. A close can be both a withdrawal and a request. */
interface StoredEntries {
  matches: Match[] | Refusal;
  withdrawal?: StoredEvent;
  request?: StoredEvent;
}

/** Everything behind the doors: match, store, settle. */
export class Intake {
  readonly journal: Journal;
  readonly inbox: Inbox;
  readonly lookups: Lookups;
  readonly scheduler: Scheduler;
  readonly arrivals: Arrivals;
  #parts: IntakeParts;
  #rulebook: Rulebook;
  #names: RepoNames;

  constructor(store: Store, rulebook: Rulebook, forges: Forge[], { clock, log }: System) {
    const journal = this.journal = new Journal(store, log);
    const inbox = this.inbox = new Inbox(store, journal, clock);
    const lookups = this.lookups = new Lookups(forges, clock);
    this.#parts = { store, inbox, journal, lookups, policies: new Policies(store, rulebook), clock, log };
    this.#rulebook = rulebook;
    this.scheduler = new Scheduler(this.#parts);
    this.arrivals = new Arrivals(this.#parts);
    this.#names = new RepoNames(store);
  }

  /** Resolves once an event that matters is durable, and rejects if it could not be stored. */
  async admit(observed: Event, received: number = this.#parts.clock.now()): Promise<Admission> {
    return this.#settle(await this.#store(observed, received));
  }

  /** Like `admit`, for events whose jobs are to be queued in this order. */
  async admitAll(events: Event[]): Promise<Admission[]> {
    const now = this.#parts.clock.now();
    const results = await Promise.allSettled(events.map((event) => this.#store(event, now)));
    const admissions = results.flatMap((result) =>
      result.status === "fulfilled" ? this.#settle(result.value) : []
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return admissions;
  }

  async #store(observed: Event, received: number): Promise<StoredEntries> {
    const { policy } = this.#rulebook;
    this.#names.note(observed, policy);
    const event = this.#names.mayBeRenamed(observed, policy)
      ? await this.#names.withFormerName(observed, policy)
      : observed;
    const reported: Reported = event.door === "command" ? { byWriter: true } : {};
    const base: EntryBase = { event, received, policy: fingerprintOf(policy), reported };
    const matches = match(event, policy);
    const withdrawal = KINDS[event.kind].withdraws
      ? await this.arrivals.addWithdrawal(base, policy)
      : undefined;
    if (typeof matches !== "string") {
      return { matches, withdrawal, request: await this.arrivals.addRequest(base, matches, policy) };
    }

    // Polling finds every label that is taken back, and most say nothing to anyone.
    const isNews = !event.presumed && !(event.kind === "unlabeled" && event.door === "poll");
    if (isNews) {
      this.journal.note(describe(base, this.#parts.clock.now(), { outcome: "ignored", reason: matches }));
    }
    return { matches, withdrawal };
  }

  #settle({ matches, withdrawal, request }: StoredEntries): Admission {
    const withdrawn = withdrawal?.row && this.scheduler.settle(withdrawal.row, {});
    if (typeof matches === "string") {
      return withdrawal ? { stored: true, settled: withdrawn } : { stored: false, reason: matches };
    }
    const { row, decision, firstDoor } = request ?? {};
    const settled = row && this.scheduler.settle(row, { matches });
    return { stored: true, firstDoor, settled: decision ? Promise.resolve(decision) : settled };
  }
}

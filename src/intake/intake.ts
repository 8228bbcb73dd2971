import type { Rulebook } from "../config/rulebook.ts";
import type { Forge } from "../forges/forge.ts";
import type { Event } from "../gate/event.ts";
import { match } from "../gate/match.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { describe } from "./entry.ts";
import { Inbox } from "./inbox.ts";
import { Journal } from "../history/journal.ts";
import { Lookups } from "./lookups.ts";
import { Settler } from "./settler.ts";

export type Admission =
  | { stored: false; reason: Refusal }
  /** Durable, now or from before. `settled` tells what the first try made of it. */
  | { stored: true; settled?: Promise<Decision | undefined> };

/** Everything behind the doors: match, store, settle. */
export class Intake {
  readonly journal: Journal;
  readonly inbox: Inbox;
  readonly lookups: Lookups;
  readonly settler: Settler;
  #rulebook: Rulebook;
  #clock: Clock;

  constructor(store: Store, rulebook: Rulebook, forges: Forge[], { clock, log }: System) {
    const journal = this.journal = new Journal(store, log);
    const inbox = this.inbox = new Inbox(store, journal, clock);
    const lookups = this.lookups = new Lookups(forges, clock);
    this.settler = new Settler({ store, inbox, journal, lookups, rulebook, clock }, log);
    this.#rulebook = rulebook;
    this.#clock = clock;
  }

  /** Resolves once a matching event is durable, and rejects if it could not be stored. */
  async admit(event: Event, received: number = this.#clock.now()): Promise<Admission> {
    const entry = { event, received };
    const { policy } = this.#rulebook;
    const matches = match(event, policy);
    if (typeof matches === "string") {
      if (!event.presumed) {
        this.journal.note(describe(entry, this.#clock.now(), { outcome: "ignored", reason: matches }));
      }
      return { stored: false, reason: matches };
    }
    const row = await this.inbox.add(entry);
    return { stored: true, settled: row && this.settler.settle({ ...row, matched: { policy, matches } }) };
  }
}

import type { Rulebook } from "../config/rulebook.ts";
import type { Forge } from "../forges/forge.ts";
import type { Door, Event } from "../gate/event.ts";
import { KINDS } from "../gate/kinds.ts";
import { type Match, match } from "../gate/match.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Policy } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import { Journal } from "../history/journal.ts";
import type { Store } from "../store/store.ts";
import type { System } from "../system/system.ts";
import { describe, type Entry, type InboxRow } from "./entry.ts";
import { Inbox, UNSUITED_KEY } from "./inbox.ts";
import { Ledgers } from "./ledger.ts";
import { Lookups } from "./lookups.ts";
import { RepoNames } from "./names.ts";
import type { IntakeParts } from "./parts.ts";
import { Peers } from "./peers.ts";
import { type FromDoor, Settler } from "./settler.ts";
import { acceptAtOnce } from "./shortcut.ts";
import type { Turn } from "./turns.ts";
import { mayWithdraw } from "./withdrawal.ts";

export type Admission =
  | { stored: false; reason: Refusal }
  /** Durable, now or from before through `firstDoor`. `settled` tells what the first try made of it. */
  | { stored: true; settled?: Promise<Decision | undefined>; firstDoor?: Door };

/** An event that is durable, or need not be, and the entries that it left to settle. */
interface Stored {
  admission: Admission;
  withdrawal?: InboxRow;
  request?: { row: InboxRow; known: FromDoor };
}

/** Everything behind the doors: match, store, settle. */
export class Intake {
  readonly journal: Journal;
  readonly inbox: Inbox;
  readonly lookups: Lookups;
  readonly peers: Peers;
  readonly settler: Settler;
  #parts: IntakeParts;
  #names: RepoNames;
  #resumed?: string;

  constructor(store: Store, rulebook: Rulebook, forges: Forge[], { clock, log }: System) {
    const journal = this.journal = new Journal(store, log);
    const inbox = this.inbox = new Inbox(store, journal, clock);
    const lookups = this.lookups = new Lookups(forges, clock);
    const peers = this.peers = new Peers(store, rulebook, forges, clock);
    const ledgers = new Ledgers(store);
    this.#parts = { store, inbox, journal, ledgers, lookups, peers, rulebook, clock, log };
    this.settler = new Settler(this.#parts);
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

  /** Takes up the entries that are held for want of a postern that they suit, if this one has not tried them. */
  async resumeUnsuited(): Promise<void> {
    const { store, inbox, peers: { fingerprint } } = this.#parts;
    const marker = await store.read(UNSUITED_KEY);
    if (!marker || this.#resumed === fingerprint + marker.version) return;
    let remains = false;
    for await (const row of inbox.each(await store.keys("held"))) {
      const { held, declinedBy = [] } = row.value;
      if (held?.reason !== "rules-changed") continue;
      const resumed = !declinedBy.includes(fingerprint) && this.#suits(row.value.event) &&
        await inbox.resume(row);
      if (resumed) this.settler.settle(resumed);
      else remains = true;
    }
    this.#resumed = fingerprint + marker.version;
    if (!remains) await store.commit({ expect: [[UNSUITED_KEY, marker.version]], remove: [UNSUITED_KEY] });
  }

  #suits(event: Event): boolean {
    return !!this.lookups.connection(event) && typeof match(event, this.#parts.rulebook.policy) !== "string";
  }

  async #store(observed: Event, received: number): Promise<Stored> {
    const { rulebook: { policy }, peers: { fingerprint: takenBy }, clock } = this.#parts;
    this.#names.note(observed, policy);
    const event = this.#names.mayBeRenamed(observed, policy)
      ? await this.#names.withFormerName(observed, policy)
      : observed;
    const entry: Entry = { event, received, takenBy };
    const matches = match(event, policy);
    const withdrawal = KINDS[event.kind].withdraws ? await this.#storeWithdrawal(entry) : undefined;

    if (typeof matches === "string") {
      // Polling finds every label that is taken back, and most say nothing to anyone.
      const isNews = !event.presumed && !(event.kind === "unlabeled" && event.door === "poll");
      if (isNews) this.journal.note(describe(entry, clock.now(), { outcome: "ignored", reason: matches }));
      return withdrawal ?? { admission: { stored: false, reason: matches } };
    }

    // A webhook takes its place on the item as it arrives. Polled events take theirs together, once all are stored.
    const turn = event.door === "webhook" ? this.settler.joinItem(event) : undefined;
    let stored: Stored | undefined;
    try {
      stored = await this.#storeRequest(entry, matches, policy, turn);
      return withdrawal ? { ...withdrawal, ...stored } : stored;
    } finally {
      if (!stored?.request) turn?.[Symbol.dispose]();
    }
  }

  #settle({ admission, withdrawal, request }: Stored): Admission {
    const withdrawn = withdrawal && this.settler.settle(withdrawal);
    if (request) return { stored: true, settled: this.settler.settle(request.row, request.known) };
    return withdrawn ? { settled: withdrawn, ...admission, stored: true } : admission;
  }

  async #storeWithdrawal(entry: Entry): Promise<Stored | undefined> {
    const { event } = entry;
    // A request in hand may be about to become a job.
    if (!this.settler.isBusy(event) && !await mayWithdraw(this.#parts, event)) return undefined;
    const { row } = await this.inbox.addWithdrawal(entry);
    return { admission: { stored: true }, withdrawal: row };
  }

  async #storeRequest(entry: Entry, matches: Match[], policy: Policy, turn?: Turn): Promise<Stored> {
    const isFirstOnItem = turn && !turn.comes;
    const acceptance = isFirstOnItem ? await acceptAtOnce(this.#parts, entry, matches, policy) : undefined;
    if (!acceptance) {
      const { row, firstDoor } = await this.inbox.add(entry);
      const request = row && { row, known: { turn, matched: { policy, matches } } };
      return { admission: { stored: true, firstDoor }, request };
    }
    if ("queued" in acceptance) {
      return { admission: { stored: true, settled: Promise.resolve(acceptance.queued) } };
    }
    const request = { row: acceptance.frozen, known: { turn, justAccepted: true } };
    return { admission: { stored: true }, request };
  }
}

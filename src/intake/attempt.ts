import type { Connection } from "../forges/forge.ts";
import { type Facts, noFacts } from "../gate/facts.ts";
import { judge, type Later } from "../gate/judge.ts";
import type { Match } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import type { Accept, Verdict } from "../gate/verdict.ts";
import type { Decision } from "../history/decision.ts";
import { accept, handOver } from "./acceptance.ts";
import { conclude } from "./conclusions.ts";
import { inboxKey } from "./entry.ts";
import { Conflict } from "./inbox.ts";
import { Inquiry } from "./inquiry.ts";
import { type Order, orderKey } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";
import type { Turn } from "./turns.ts";

/** Beyond this, the entry itself is read again. */
const MOST_READINGS = 20;

/** What the settler tells an attempt, and does for it. */
export interface Occasion {
  /** From `Answers.mark`, once the entry was in hand. */
  mark: number;
  /** What the door found, which spares a second reading of the text. */
  matched?: { policy: Policy; matches: Match[] };
  /** Resolves when it may be queued, as older events of its poll cycle have had their try. */
  inOrder?: Promise<unknown>;
  /** A place among those who count against a limit that many items share. */
  joinMeters(): Turn;
  /** Tries the entries in `order` that go before it, and says whether any is still waiting. */
  isBehind(slot: Slot, order?: Order): Promise<boolean>;
}

/** One try at deciding a request. */
export class Attempt {
  #parts: IntakeParts;
  #slot: Slot;
  #connection: Connection;
  #occasion: Occasion;
  #policy: Policy;
  #inquiry: Inquiry;
  #facts: Facts;

  constructor(parts: IntakeParts, slot: Slot, connection: Connection, occasion: Occasion) {
    this.#parts = parts;
    this.#slot = slot;
    this.#connection = connection;
    this.#occasion = occasion;
    this.#policy = parts.rulebook.policy;
    this.#inquiry = new Inquiry(parts, slot, connection, this.#policy, occasion.mark);
    this.#facts = { ...noFacts(0), rulesDiffer: slot.entry.takenBy !== parts.peers.fingerprint };
  }

  /** What came of it, if this attempt decided that. Throws a `Conflict`, or what a lookup or the store threw. */
  async run(): Promise<Decision | undefined> {
    const slot = this.#slot;
    // The first round guesses the ledger, which saves a request whenever the guess lets the event in.
    for (let round = 0; round < MOST_READINGS; round++) {
      const guessing = round === 0;
      let verdict = await this.#judge(guessing);
      if (verdict.kind === "later") {
        const detail = verdict.reason === "looking_again" ? slot.entry.doubted?.doubt : undefined;
        return await slot.wait(verdict.reason, { delay: verdict.delay, detail });
      }
      if (!guessing && !await this.#takeName()) return undefined;
      if (verdict.kind !== "accept") {
        if (!guessing) return await conclude(this.#parts, slot, verdict, this.#facts, this.#inquiry.reading);
        continue;
      }

      await this.#occasion.inOrder;
      const order = guessing ? undefined : await this.#inquiry.reading.row<Order>(orderKey(slot.event));
      if (order && await this.#occasion.isBehind(slot, order)) return await slot.wait("behind_another");
      using turn = verdict.meters.length ? this.#occasion.joinMeters() : undefined;
      if (order || turn?.comes) {
        await turn?.comes;
        verdict = await this.#judge(guessing, !!order);
      }
      const decision = verdict.kind === "accept" && await this.#accept(verdict);
      if (decision) return decision;
      if ((await this.#parts.inbox.read(slot.row.key))?.version !== slot.row.version) break;
    }
    throw new Conflict();
  }

  /** Decides on a fresh view of the ledger, and on whatever the forge has already said. */
  async #judge(guessing: boolean, withOrder: boolean = false): Promise<Verdict | Later> {
    const { ledgers, lookups } = this.#parts;
    const { matched } = this.#occasion;
    const facts = this.#facts;
    const { event, waived, changes } = this.#slot.entry;
    const reading = this.#inquiry.reading = guessing ? ledgers.guess() : ledgers.read();
    facts.ledger = undefined;
    facts.meters.clear();
    if (withOrder) await reading.row(orderKey(event));
    if (waived) {
      // Its answer tells the forge's time.
      await lookups.identity(this.#connection);
      const { budget } = this.#connection;
      facts.waived = {
        holds: { ...waived, changed: waived.changed && budget.onForge(waived.changed) },
        changes,
      };
    }
    try {
      const matches = matched?.policy === this.#policy ? matched.matches : undefined;
      return await judge(event, this.#policy, facts, this.#inquiry, matches);
    } finally {
      const { actor } = this.#slot.event;
      if (actor && facts.writers.get(actor.id)) this.#slot.amend({ byWriter: true });
    }
  }

  /** Moves the entry to the identity that the forge gave it. False if that event is known already. */
  async #takeName(): Promise<boolean> {
    const slot = this.#slot;
    const { named } = this.#inquiry;
    if (!named || this.#facts.confirmation?.lapsed || inboxKey(named) === slot.row.key) return true;
    const { row } = await this.#parts.inbox.add({ ...slot.entry, event: named }, slot.row);
    if (row) slot.row = row;
    return !!row;
  }

  async #accept(verdict: Accept): Promise<Decision | undefined> {
    const slot = this.#slot;
    const { entry, row: stored } = slot;
    const grounds = {
      entry,
      stored,
      ledger: this.#inquiry.reading,
      policy: this.#policy,
      now: this.#facts.now,
    };
    const freeze = (): ReturnType<typeof accept> => accept(this.#parts, verdict, grounds, false);
    // If the queue cannot be written, the verdict is still kept.
    const acceptance = this.#parts.store.queue.joinsCommit
      ? await accept(this.#parts, verdict, grounds, true).catch(freeze)
      : await freeze();
    if (!acceptance || "queued" in acceptance) return acceptance?.queued;
    slot.row = acceptance.frozen;
    return slot.entry.accepted && await handOver(slot, slot.entry.accepted, false);
  }
}

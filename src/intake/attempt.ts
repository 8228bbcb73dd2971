import type { Connection } from "../forges/forge.ts";
import { type Facts, noFacts, type Waivers } from "../gate/facts.ts";
import { judge, type Later } from "../gate/judge.ts";
import type { Policy } from "../gate/rule.ts";
import type { Accept, Verdict } from "../gate/verdict.ts";
import type { Decision } from "../history/decision.ts";
import type { Version } from "../store/store.ts";
import { accept, type Grounds, handOver } from "./acceptance.ts";
import { conclude } from "./conclusions.ts";
import { type Entry, inboxKey, takersOf } from "./entry.ts";
import { Conflict } from "./inbox.ts";
import { Inquiry } from "./inquiry.ts";
import { type Order, ORDER_PATIENCE, orderKey } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import type { Occasion } from "./settling.ts";
import type { Slot } from "./slot.ts";

/** Beyond this, the entry itself is read again. */
const MOST_READINGS = 20;

type LedgerView = "guess" | "read";

/** Whether a postern that it does not suit has merely put the entry back, which undoes nothing that a try has learnt. */
const wasOnlyPassedOn = (before: Entry, after: Entry): boolean =>
  after.wait?.reason === "left_to_another" && after.received === before.received &&
  JSON.stringify(after.event) === JSON.stringify(before.event);

/** One try at deciding a request. What the forge has said holds for the whole try; the ledger is viewed afresh. */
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
    const heard = [parts.peers.fingerprint, ...slot.entry.declinedBy ?? []];
    this.#facts = {
      ...noFacts(0),
      rulesDiffer: takersOf(slot.entry).some((taker) => !heard.includes(taker)),
    };
  }

  /**
   * What came of it, if this attempt decided that. Throws a `Conflict`, or what a lookup or the store threw.
   * `isBehind` says whether an entry that goes before this one is still waiting.
   */
  async run(isBehind: (order: Order) => Promise<boolean>): Promise<Decision | undefined> {
    const slot = this.#slot;
    if (slot.entry.waived) this.#facts.waived = await this.#waivers();

    // Most events are new, and alone on their item. The commit that accepts one proves that, which saves reading.
    const guessed = await this.#judge("guess");
    if (guessed.kind === "later") return await slot.wait(guessed.reason, guessed.pause);
    let queued = guessed.kind === "accept" ? await this.#queue(guessed, "guess") : undefined;

    for (let readings = 0; !queued; readings++) {
      if (readings === MOST_READINGS) throw new Conflict();
      const verdict = await this.#judge("read");
      if (verdict.kind === "later") return await slot.wait(verdict.reason, verdict.pause);
      const { key } = slot.row;
      if (!await this.#takeName()) return undefined;
      // Taking the name has set aside another postern's refusal.
      if (verdict.kind === "duplicate" && slot.row.key !== key) continue;
      if (verdict.kind !== "accept") {
        return await conclude(this.#parts, slot, verdict, this.#facts, this.#inquiry.reading);
      }

      const order = await this.#parts.store.read<Order>(orderKey(slot.event));
      const patience = ORDER_PATIENCE - slot.waited("behind_another");
      if (order && patience > 0 && await isBehind(order.value)) {
        return await slot.wait("behind_another", { atMost: patience });
      }
      queued = await this.#queue(verdict, "read", order?.version);
    }
    return queued;
  }

  /** Notes when the release was on the forge's clock. The earliest reckoning holds, as postern's clock may step. */
  async #waivers(): Promise<Waivers> {
    const slot = this.#slot;
    const { budget } = this.#connection;
    const { waived = {}, changes, releasedAt = Infinity } = slot.entry;
    if (!waived.changed) return { holds: waived };
    try {
      // Its answer tells the forge's time.
      await this.#parts.lookups.identity(this.#connection);
    } finally {
      slot.amend({ releasedAt: Math.min(releasedAt, budget.onForge(waived.changed), budget.now()) });
    }
    return { holds: { ...waived, changed: slot.entry.releasedAt }, changes };
  }

  async #judge(view: LedgerView): Promise<Verdict | Later> {
    const slot = this.#slot;
    const facts = this.#facts;
    const { matched } = this.#occasion;
    const matches = matched?.policy === this.#policy ? matched.matches : undefined;
    this.#inquiry.reading = this.#parts.ledgers[view]();
    facts.ledger = undefined;
    facts.meters.clear();
    try {
      return await judge(slot.entry.event, this.#policy, facts, this.#inquiry, matches);
    } finally {
      const { actor } = slot.event;
      if (actor && facts.writers.get(actor.id)) slot.amend({ byWriter: true });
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

  /** Accepts the event when its turn comes. `undefined` if the ledger or the `order` is not as it was viewed. */
  async #queue(verdict: Accept, view: LedgerView, order?: Version): Promise<Decision | undefined> {
    await this.#occasion.inOrder;
    if (!verdict.meters.length) return await this.#accept(verdict, order);

    // Many items share a meter. If all wrote it at once, all but one would have to start again.
    using turn = this.#occasion.joinMeters();
    await turn.comes;
    const current = await this.#judge(view);
    return current.kind === "accept" ? await this.#accept(current, order) : undefined;
  }

  async #accept(verdict: Accept, order?: Version): Promise<Decision | undefined> {
    const parts = this.#parts;
    const slot = this.#slot;
    const { entry, row: stored } = slot;
    const ledger = this.#inquiry.reading;
    const grounds: Grounds = { entry, stored, ledger, order, policy: this.#policy, now: this.#facts.now };
    const freeze = (): ReturnType<typeof accept> => accept(parts, verdict, grounds, "freeze");
    // If the queue cannot be written, the verdict is still kept.
    const acceptance = parts.store.queue.joinsCommit
      ? await accept(parts, verdict, grounds, "queue").catch(freeze)
      : await freeze();

    if (!acceptance) {
      const current = await parts.inbox.read(stored.key);
      if (current?.version === stored.version) return undefined;
      if (!current || !wasOnlyPassedOn(entry, current.value)) throw new Conflict();
      slot.row = { ...stored, version: current.version };
      return undefined;
    }
    if ("queued" in acceptance) return acceptance.queued;
    slot.row = acceptance.frozen;
    return slot.entry.accepted && await handOver(slot, slot.entry.accepted, { resend: false });
  }
}

import { type Connection, ForgeError, READ_LAG } from "../forges/forge.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Confirmation, Ledger, Meter, Use } from "../gate/facts.ts";
import { Later, type Sources } from "../gate/judge.ts";
import type { Policy } from "../gate/rule.ts";
import { isDead } from "../jobs/life.ts";
import { readJob } from "../jobs/read.ts";
import type { Arrival } from "./answers.ts";
import { endingKey, inboxKey } from "./entry.ts";
import type { LedgerReading } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";

const SAME_AS_EARLIER = "the forge shows only an earlier, equal event so far";

/** Answers the gate's questions about one entry, from the store and from its forge. */
export class Inquiry implements Sources {
  /** The attempt gives it a new one for each decision. */
  reading: LedgerReading;
  /** The event under the identity that the forge gave it, fit to be stored and confirmed afresh. */
  named?: Event;
  #parts: IntakeParts;
  #slot: Slot;
  #connection: Connection;
  #policy: Policy;
  #mark: number;

  /** `mark` was taken once the entry was in hand. */
  constructor(parts: IntakeParts, slot: Slot, connection: Connection, policy: Policy, mark: number) {
    this.#parts = parts;
    this.#slot = slot;
    this.#connection = connection;
    this.#policy = policy;
    this.#mark = mark;
    this.reading = parts.ledgers.guess();
  }

  now(): number {
    return this.#connection.budget.now();
  }

  ledger(event: Event): Promise<Ledger> {
    return this.reading.of(event, this.#policy);
  }

  meter(event: Event, meter: Meter): Promise<Use[]> {
    return this.reading.meter(event, meter);
  }

  async isLive(job: string): Promise<boolean> {
    const life = await readJob(this.#parts.store, job);
    // One that has no life yet is on its way to the queue.
    return !life || !isDead(life);
  }

  async ownIds(): Promise<Actor["id"][]> {
    return (await this.#parts.lookups.identity(this.#connection)).ids;
  }

  hasWrite(event: Event, actor: Actor): Promise<boolean | Later> {
    return this.#parts.lookups.hasWrite(this.#connection, event, actor, this.#arrival(event));
  }

  isInTeam(event: Event, actor: Actor, team: string): Promise<boolean | Later> {
    return this.#parts.lookups.isInTeam(this.#connection, event, actor, team, this.#arrival(event));
  }

  async confirm(event: Event): Promise<Confirmation | Later> {
    const slot = this.#slot;
    const confirmation = await this.#connection.confirm?.(event, slot.entry.received);
    if (!confirmation) throw new ForgeError(`${event.forge} cannot confirm an event`, "never");
    if (await this.#isInDoubt(confirmation)) return new Later("looking_again");

    const { event: confirmed, changes, unverifiable, lapsed } = confirmation;
    slot.event = confirmed;
    if (!lapsed && inboxKey(confirmed) !== inboxKey(event)) {
      // State that was read later is no good without the changes that came with it.
      this.named = changes || unverifiable ? { ...event, id: confirmed.id, at: confirmed.at } : confirmed;
    }
    return confirmation;
  }

  /** A doubtful answer stands once it has read the same for as long as a forge's reads may lag. */
  async #isInDoubt({ event, doubt: stated, mayBeEarlier, unverifiable }: Confirmation): Promise<boolean> {
    const { store, clock } = this.#parts;
    const { waived, doubted } = this.#slot.entry;
    // Once released, waiting would only leave time for a change that nobody can see.
    if (unverifiable && waived?.unverifiable) return false;
    const doubt = stated ??
      (mayBeEarlier && await store.read(endingKey(event)) ? SAME_AS_EARLIER : undefined);
    if (!doubt) return false;
    const since = doubted?.doubt === doubt ? doubted.since : clock.now();
    this.#slot.amend({ doubted: { doubt, since } });
    return clock.now() - since <= READ_LAG;
  }

  #arrival({ at }: Event): Arrival {
    return { mark: this.#mark, at: Math.max(at, this.#connection.budget.onForge(this.#slot.entry.received)) };
  }
}

import { type Connection, ForgeError, READ_LAG } from "../forges/forge.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Confirmation, NotYet } from "../gate/confirmation.ts";
import type { Ledger, Meter, Use } from "../gate/facts.ts";
import { Later, type Sources } from "../gate/judge.ts";
import { type Doubt, DOUBTS } from "../gate/confirmation.ts";
import type { Policy } from "../gate/rule.ts";
import { isDead } from "../jobs/record.ts";
import { readJob } from "../jobs/read.ts";
import { SECOND } from "../system/clock.ts";
import type { Arrival } from "./answers.ts";
import { endingKey, inboxKey } from "./entry.ts";
import type { LedgerReading } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";

/** About half an hour's worth. A stranger must not put a request off for ever, with one change after another. */
const MOST_LOOKS = 14;

type Doubted = Confirmation & { doubt?: Doubt; doubtSince?: number };

export function withDoubt(answer?: Confirmation | NotYet): Doubted | undefined {
  if (!answer || !("notYet" in answer)) return answer;
  if (!answer.provisional) throw new ForgeError(DOUBTS[answer.notYet], "missing");
  return { ...answer.provisional, doubt: answer.notYet, doubtSince: answer.since };
}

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
    const record = await readJob(this.#parts.store, job);
    // One that has no record yet is on its way to the queue.
    return !record || !isDead(record);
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
    const confirmation = withDoubt(
      await this.#connection.confirm?.(event, slot.entry.received, this.#policy),
    );
    if (!confirmation) throw new ForgeError(`${event.forge} cannot confirm an event`, "never");
    const later = await this.#secondLook(confirmation);
    if (later) return later;

    const { event: confirmed, changes, unverifiable, lapsed } = confirmation;
    slot.event = confirmed;
    if (!lapsed && inboxKey(confirmed) !== inboxKey(event)) {
      // State that was read later is no good without the changes that came with it.
      const mayBeWithdrawn = confirmation.later?.some(({ kind }) => /^(closed|merged|unlabeled)$/.test(kind));
      this.named = changes || unverifiable || mayBeWithdrawn
        ? { ...event, id: confirmed.id, at: confirmed.at }
        : confirmed;
    }
    return confirmation;
  }

  /** A doubtful answer stands once the doubt has lasted as long as a forge's reads may lag. */
  async #secondLook(confirmation: Doubted): Promise<Later | undefined> {
    const { waived, doubts } = this.#slot.entry;
    // Once released, waiting would only leave time for a change that nobody can see.
    if (confirmation.unverifiable && waived?.unverifiable) return undefined;
    const doubt = await this.#doubtIn(confirmation);
    if (!doubt) return undefined;
    const now = this.now();
    const first = Math.min(doubts?.[doubt] ?? now, now);
    this.#slot.amend({ doubts: { ...doubts, [doubt]: first } });
    const { doubtSince = first } = confirmation;
    const since = this.#slot.tries < MOST_LOOKS ? Math.max(first, doubtSince) : first;
    const left = since + READ_LAG - now;
    return left < 0
      ? undefined
      : new Later("looking_again", { atMost: left + SECOND, detail: DOUBTS[doubt] });
  }

  async #doubtIn({ event, doubt, mayBeEarlier }: Doubted): Promise<Doubt | undefined> {
    if (doubt || !mayBeEarlier) return doubt;
    return await this.#parts.store.read(endingKey(event)) ? "same-as-earlier" : undefined;
  }

  #arrival({ at }: Event): Arrival {
    return { mark: this.#mark, at: Math.max(at, this.#connection.budget.onForge(this.#slot.entry.received)) };
  }
}

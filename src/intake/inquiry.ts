import { type Connection, ForgeError } from "../forges/forge.ts";
import { bestSoFar, type Confirmation, DOUBTS, type NotYet } from "../gate/confirmation.ts";
import type { Actor, Event } from "../gate/event.ts";
import { type Facts, type Ledger, type Meter, type Progress, type Use } from "../gate/facts.ts";
import { isLater, judge, judgeWithdrawal, type Later, type Sources } from "../gate/judge.ts";
import type { Match } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import { wasUndone } from "../gate/timeline.ts";
import type { Verdict } from "../gate/verdict.ts";
import {
  asRequest,
  type ConfirmedWithdrawal,
  type HeardWithdrawal,
  withdrawalName,
} from "../gate/withdrawal.ts";
import { readJob } from "../jobs/read.ts";
import { isDead, isUnfinished } from "../jobs/record.ts";
import { SECOND, wholeSecond } from "../system/clock.ts";
import type { Arrival } from "./access-cache.ts";
import { endingKey, type Held, inboxKey, standInId, type Undecided, type Withdrawal } from "./entry.ts";
import type { ItemRecord } from "./item.ts";
import { readLedger, readMeter } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import { afterError, nextWait } from "./waits.ts";

export interface InquiryContext {
  /** From `AccessCache.mark`, once the entry was in hand. */
  mark: number;
  /** Resolves when the entry may read a limit that many items share. */
  turnAtMeters(): Promise<void>;
}

/**
 * Gathers the facts that the gate asks for about one entry. What the forge has said holds for the whole try. What
 * the store says is asked afresh for each decision.
 */
export class Inquiry {
  readonly policy: Policy;
  readonly facts: Facts;
  /** The event under the identity that the forge gave it, fit to be stored and confirmed afresh. */
  named?: Event;
  #parts: IntakeParts;
  #connection: Connection;
  #context: InquiryContext;
  /** The withdrawals that were known at the last decision. */
  #knownWithdrawals?: string;

  constructor(
    parts: IntakeParts,
    connection: Connection,
    policy: Policy,
    event: Event,
    context: InquiryContext,
  ) {
    this.facts = parts.lookups.knownFacts(connection, event);
    this.#parts = parts;
    this.#connection = connection;
    this.policy = policy;
    this.#context = context;
  }

  async judgeRequest(entry: Undecided, snapshot: Snapshot, matches?: Match[]): Promise<Verdict | Later> {
    const { facts } = this;
    const heard = laterWithdrawals(await snapshot.item(entry.event), entry.event).map(withdrawalName).join();
    // The timeline is read again after news of a withdrawal, as only it can order the acts of one second.
    if (heard !== this.#knownWithdrawals) facts.confirmation = this.named = undefined;
    this.#knownWithdrawals = heard;
    facts.ledger = undefined;
    facts.meters.clear();
    facts.progress.clear();
    if (entry.released) facts.waived = entry.released;
    return await judge(entry.event, this.policy, facts, this.#sources(entry, snapshot), matches);
  }

  judgeWithdrawal(entry: Withdrawal, snapshot: Snapshot): ReturnType<typeof judgeWithdrawal> {
    const heard = { event: entry.event, received: entry.received, latest: Infinity };
    return judgeWithdrawal(heard, this.policy, this.facts, this.#sources(entry, snapshot));
  }

  /** A held request's event with its labels, if the forge can tell those. */
  async withLabels({ event, received }: Held): Promise<Event> {
    if (!asRequest(event).labelsUnknown) return event;
    try {
      return bestSoFar(await this.#ask(event, received))?.event ?? event;
    } catch (error) {
      if (afterError(error) === "hopeless") return event;
      throw error;
    }
  }

  /** The entry and its event with what has been found out so far, which is kept whatever the verdict. */
  learntAbout(entry: Undecided): { entry: Undecided; event: Event } {
    const event = this.facts.confirmation?.event ?? entry.event;
    const byWriter = (event.actor && this.facts.writers.get(event.actor.id)) || entry.reported.byWriter;
    return { entry: { ...entry, reported: { ...entry.reported, byWriter } }, event };
  }

  #sources(entry: Undecided | Withdrawal, snapshot: Snapshot): Sources {
    const { store, lookups } = this.#parts;
    const connection = this.#connection;
    const arrival = ({ at }: Event): Arrival => (
      { mark: this.#context.mark, at: Math.max(at, connection.budget.onForge(entry.received)) }
    );
    return {
      now: (): number => connection.budget.now(),
      ledger: (event): Promise<Ledger> => readLedger(snapshot, event, this.policy),
      meter: async (event, meter: Meter): Promise<Use[]> => {
        await this.#context.turnAtMeters();
        return await readMeter(store, snapshot, event, meter);
      },
      progress: async (id): Promise<Progress> => {
        const job = await readJob(store, id);
        // One that has no record yet is on its way to the queue.
        if (!job || isUnfinished(job)) return "unfinished";
        return isDead(job) ? "dead" : "done";
      },
      ownIds: async (): Promise<Actor["id"][]> => (await lookups.identity(connection)).ids,
      hasWrite: async (event, actor): Promise<boolean | Later> => {
        const answer = await lookups.hasWrite(connection, event, actor, arrival(event));
        const isOthers = actor.id !== event.actor?.id;
        return isLater(answer) && isOthers ? { ...answer, cause: "others-access" } : answer;
      },
      isInTeam: (event, actor, team) => lookups.isInTeam(connection, event, actor, team, arrival(event)),
      confirm: (event) => this.#confirm(event, entry),
      confirmWithdrawal: (heard) => this.#confirmWithdrawal(heard, entry),
    };
  }

  async #confirm(event: Event, entry: Undecided | Withdrawal): Promise<Confirmation | Later> {
    const answer = await this.#doubtRepeat(await this.#ask(event, entry.received));
    const confirmation = "notYet" in answer ? this.#afterDoubt(answer, entry) : answer;
    if (isLater(confirmation) || confirmation.lapsed) return confirmation;
    const { event: confirmed, changes, unverifiable, later } = confirmation;
    if (inboxKey(confirmed) === inboxKey(event)) return confirmation;

    // The delivery's stand-in id ends with it too, so that a redelivery needs no lookup.
    const covers = [confirmed.covers ?? [], event.id ? [] : standInId(event)].flat();
    // A whole event is no good without the changes and the later steps that came with it.
    const needsMore = !confirmed.partial && (changes || unverifiable || later?.length);
    this.named = { ...needsMore ? event : confirmed, id: confirmed.id, at: confirmed.at, covers };
    return { ...confirmation, event: { ...confirmed, covers } };
  }

  /** A provisional answer stands once the time to wait for a better one is up. */
  #afterDoubt(answer: NotYet, entry: Undecided | Withdrawal): Confirmation | Later {
    const { provisional } = answer;
    const later = waitFor(answer);
    if (!provisional) return later;
    // Once released, waiting would only leave time for a change that nobody can see.
    const isWaived = provisional.unverifiable && this.facts.waived.holds.unverifiable;
    return isWaived || this.#isTimeUp(entry, later) ? provisional : later;
  }

  /** An event that the forge names after one that has ended may be a new one, which it does not show yet. */
  async #doubtRepeat(answer: Confirmation | NotYet): Promise<Confirmation | NotYet> {
    if ("notYet" in answer || !answer.mayBeEarlier) return answer;
    const hasEnded = await this.#parts.store.read(endingKey(answer.event));
    return hasEnded ? { notYet: "same-as-earlier", provisional: answer } : answer;
  }

  /** A payload's time may be off, so only the forge can say which came first. */
  async #confirmWithdrawal(
    { event, received }: HeardWithdrawal,
    entry: Undecided | Withdrawal,
  ): Promise<ConfirmedWithdrawal | null | Later> {
    if (!event.partial && event.kind !== "merged") return { event, stands: false };
    // Nothing can undo a merge, so it ends whatever was asked up to the end of its second.
    if (!event.partial) return { event: { ...event, at: wholeSecond(event.at) + SECOND - 1 }, stands: true };
    const answer = await this.#ask(event, received);
    const confirmation = bestSoFar(answer);
    if (!confirmation) {
      // If the forge never shows it, the payload's word counts.
      const later: Later = { ...waitFor(answer as NotYet), reason: "looking_again", cause: "withdrawal" };
      if (!this.#isTimeUp(entry, later)) return later;
      return event.presumed ? null : { event, stands: false };
    }
    // Polling only suspected it.
    if (event.presumed && confirmation.lapsed) return null;
    return { event: confirmation.event, stands: !wasUndone(confirmation) };
  }

  async #ask(event: Event, received: number): Promise<Confirmation | NotYet> {
    const answer = await this.#connection.confirm?.(event, received, this.policy);
    if (!answer) throw new ForgeError(`${event.forge} cannot confirm an event`, "never");
    return answer;
  }

  #isTimeUp({ wait }: Undecided | Withdrawal, later: Later): boolean {
    return !nextWait(wait, later, this.#connection.budget.now());
  }
}

/** Those that may have come after `event`. One delivery may report both a label and a removal. */
const laterWithdrawals = ({ withdrawals }: ItemRecord, { at, delivery }: Event): HeardWithdrawal[] =>
  withdrawals.filter(({ event, latest }) => latest >= at && event.delivery !== delivery);

function waitFor({ notYet, provisional, since }: NotYet): Later {
  const detail = DOUBTS[notYet];
  if (!provisional) return { kind: "later", reason: "not_shown", detail };
  return { kind: "later", reason: "looking_again", detail, cause: notYet, renewedAt: since };
}

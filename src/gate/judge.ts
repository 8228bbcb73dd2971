// The loop around the gate: decide, fetch the fact that it asks for, and decide again.
import type { Confirmation } from "./confirmation.ts";
import { decide } from "./decide.ts";
import type { Actor, Event } from "./event.ts";
import {
  type Facts,
  type Ledger,
  type Meter,
  meterName,
  type Need,
  type Progress,
  type Use,
} from "./facts.ts";
import { type Match, match } from "./match.ts";
import type { Refusal, Wait } from "./reasons.ts";
import type { Policy } from "./rule.ts";
import type { Verdict } from "./verdict.ts";
import {
  checkWithdrawal,
  type ConfirmedWithdrawal,
  type HeardWithdrawal,
  withdrawalName,
} from "./withdrawal.ts";

/** Not an answer: the question is to be asked again. */
export interface Later {
  kind: "later";
  reason: Wait;
  /** What the history says of it. Without this, the wait leaves no line. */
  detail?: string;
  /** What it waits for, where one reason has several causes. Each has a deadline of its own. */
  cause?: string;
  /** When the cause last arose, on the forge's clock, if that begins the wait anew. */
  renewedAt?: number;
  /** When to ask again, if not after the usual backoff. */
  delay?: number;
}

export const isLater = (answer: unknown): answer is Later => (answer as Later | null)?.kind === "later";

/** Where facts come from. Each throws when it gets no answer. */
export interface Sources {
  /** On the forge's clock. */
  now(): number;
  ledger(event: Event): Promise<Ledger>;
  meter(event: Event, meter: Meter): Promise<Use[]>;
  progress(job: string): Promise<Progress>;
  ownIds(): Promise<Actor["id"][]>;
  hasWrite(event: Event, actor: Actor): Promise<boolean | Later>;
  isInTeam(event: Event, actor: Actor, team: string): Promise<boolean | Later>;
  confirm(event: Event): Promise<Confirmation | Later>;
  /** `null` if it never happened. */
  confirmWithdrawal(heard: HeardWithdrawal): Promise<ConfirmedWithdrawal | null | Later>;
}

/** Decides `observed`, and adds what it learns to `facts`. `matched` spares a second reading of its text. */
export async function judge(
  observed: Event,
  policy: Policy,
  facts: Facts,
  sources: Sources,
  matched?: Match[],
): Promise<Verdict | Later> {
  let event = facts.confirmation?.event ?? observed;
  let matches: Match[] | Refusal = (!facts.confirmation && matched) || match(event, policy);
  for (;;) {
    facts.now = sources.now();
    const step = decide(event, matches, policy, facts);
    if (step.kind !== "need") return step;
    const later = await learn(step, event, facts, sources);
    if (later) return later;
    if (step.fact !== "confirmation" || !facts.confirmation) continue;
    // It may have another identity now, or a head.
    facts.ledger = undefined;
    event = facts.confirmation.event;
    matches = match(event, policy);
  }
}

/** Likewise decides whether a close or a label's removal counts. */
export async function judgeWithdrawal(
  heard: HeardWithdrawal,
  policy: Policy,
  facts: Facts,
  sources: Sources,
): Promise<Exclude<ReturnType<typeof checkWithdrawal>, Need> | Later> {
  for (;;) {
    const step = checkWithdrawal(heard, policy, facts);
    if (typeof step === "string" || !("kind" in step)) return step;
    const later = await learn(step, heard.event, facts, sources);
    if (later) return later;
  }
}

async function learn(need: Need, event: Event, facts: Facts, sources: Sources): Promise<Later | void> {
  switch (need.fact) {
    case "ledger":
      facts.ledger = await sources.ledger(event);
      return;
    case "ownIds":
      facts.ownIds = await sources.ownIds();
      return;
    case "meter":
      facts.meters.set(meterName(need.meter), await sources.meter(event, need.meter));
      return;
    case "progress":
      facts.progress.set(need.job, await sources.progress(need.job));
      return;
    case "team": {
      const isMember = await sources.isInTeam(event, need.actor, need.team);
      if (isLater(isMember)) return isMember;
      facts.teams.set(need.team, isMember);
      return;
    }
    case "writer": {
      const writes = await sources.hasWrite(event, need.actor);
      if (isLater(writes)) return writes;
      facts.writers.set(need.actor.id, writes);
      return;
    }
    case "confirmation": {
      const confirmation = await sources.confirm(event);
      if (isLater(confirmation)) return confirmation;
      facts.confirmation = confirmation;
      return;
    }
    case "withdrawal": {
      const withdrawal = await sources.confirmWithdrawal(need.heard);
      if (isLater(withdrawal)) return withdrawal;
      facts.withdrawals.set(withdrawalName(need.heard), withdrawal);
      return;
    }
  }
}

// The loop around the gate: decide, fetch the fact that it asks for, and decide again.
import { decide } from "./decide.ts";
import type { Actor, Event } from "./event.ts";
import { type Confirmation } from "./confirmation.ts";
import { type Facts, type Ledger, type Meter, meterName, type Need, type Use } from "./facts.ts";
import { type Match, match } from "./match.ts";
import type { Refusal, Wait } from "./reasons.ts";
import type { Policy } from "./rule.ts";
import type { Verdict } from "./verdict.ts";

/** How long an event waits. It backs off as after a failure, unless a `delay` is given. */
export interface Pause {
  delay?: number;
  atMost?: number;
  /** What the history says of it. Without this, the wait leaves no line. */
  detail?: string;
}

/** Not an answer, and not a failure: the question is to be asked again. */
export class Later {
  readonly kind = "later";
  readonly reason: Wait;
  readonly pause: Pause;

  constructor(reason: Wait, pause: Pause) {
    this.reason = reason;
    this.pause = pause;
  }
}

/** Where facts come from. Each throws when it gets no answer. */
export interface Sources {
  /** On the forge's clock. */
  now(): number;
  ledger(event: Event): Promise<Ledger>;
  meter(event: Event, meter: Meter): Promise<Use[]>;
  isLive(job: string): Promise<boolean>;
  ownIds(): Promise<Actor["id"][]>;
  hasWrite(event: Event, actor: Actor): Promise<boolean | Later>;
  isInTeam(event: Event, actor: Actor, team: string): Promise<boolean | Later>;
  confirm(event: Event): Promise<Confirmation | Later>;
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
    // Under another identity it may have ended already.
    if (facts.confirmation.event.id !== event.id) facts.ledger = undefined;
    event = facts.confirmation.event;
    matches = match(event, policy);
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
    case "live":
      facts.live.set(need.job, await sources.isLive(need.job));
      return;
    case "team": {
      const isMember = await sources.isInTeam(event, need.actor, need.team);
      if (isMember instanceof Later) return isMember;
      facts.teams.set(need.team, isMember);
      return;
    }
    case "writer": {
      const writes = await sources.hasWrite(event, need.actor);
      if (writes instanceof Later) return writes;
      facts.writers.set(need.actor.id, writes);
      return;
    }
    case "confirmation": {
      const confirmation = await sources.confirm(event);
      if (confirmation instanceof Later) return confirmation;
      facts.confirmation = confirmation;
      return;
    }
  }
}

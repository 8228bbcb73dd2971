// Takes an event through the gate without a store, so nothing is queued or remembered.
import { type Connection, ForgeError } from "../../forges/forge.ts";
import { decide } from "../../gate/decide.ts";
import type { Event } from "../../gate/event.ts";
import type { Facts, Need } from "../../gate/facts.ts";
import type { Job } from "../../gate/job.ts";
import { match } from "../../gate/match.ts";
import { type Explanation, HOLDS, type Refusal, REFUSALS } from "../../gate/reasons.ts";
import type { Policy } from "../../gate/rule.ts";

export interface Rehearsal extends Partial<Explanation> {
  outcome: "queued" | "ignored" | "refused" | "held" | "waiting";
  reason?: string;
  rule?: number;
  jobs?: Job[];
  /** What the forge said, and what was taken for granted, in sentences. */
  lookedUp: string[];
  assumed: string[];
}

type Notes = Pick<Rehearsal, "lookedUp" | "assumed">;

export const ignored = (reason: Refusal): Rehearsal => (
  { outcome: "ignored", reason, ...REFUSALS[reason], lookedUp: [], assumed: [] }
);

/** With `forge`, the gate's questions go to it. Without, each gets the likely answer, and that is noted. */
export async function rehearse(delivered: Event, policy: Policy, forge?: Connection): Promise<Rehearsal> {
  const first = match(delivered, policy);
  if (typeof first === "string") return ignored(first);
  const facts: Facts = {
    now: delivered.at,
    waived: {},
    writers: new Map(),
    ledger: { onItem: [], bySelf: [], spent: [] },
  };
  const notes: Notes = { lookedUp: [], assumed: [] };
  try {
    for (;;) {
      const event = facts.confirmation?.event ?? delivered;
      const step = decide(event, match(event, policy), policy, facts);
      if (step.kind === "need") {
        await (forge ? lookUp(step, event, facts, notes, forge) : assume(step, event, facts, notes, policy));
      } else if (step.kind === "accept") {
        notes.assumed.push("it has just arrived, is no repeat, and stays under the hourly limits");
        return { outcome: "queued", rule: step.match.rule.index, jobs: step.jobs, ...notes };
      } else if (step.kind === "refuse" || step.kind === "hold") {
        const outcome = step.kind === "hold" ? "held" : "refused";
        const { reason, rule } = step;
        return { outcome, reason, ...{ ...REFUSALS, ...HOLDS }[reason], rule: rule?.index, ...notes };
      } else throw new Error(`an empty ledger made a ${step.kind}`);
    }
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    const means = `The forge could not answer for it: ${error.message}.`;
    const advice = "To try the rules alone, add --offline.";
    return {
      outcome: "waiting",
      reason: "lookup-failed",
      means,
      advice,
      rule: first[0].rule.index,
      ...notes,
    };
  }
}

const access = (login: string, writes: boolean): string => `${login} has ${writes ? "" : "no "}write access`;

async function lookUp(
  need: Need,
  event: Event,
  facts: Facts,
  { lookedUp }: Notes,
  forge: Connection,
): Promise<void> {
  if (need.fact === "writer") {
    const writes = await forge.hasWrite(event, need.actor);
    facts.writers.set(need.actor.id, writes);
    lookedUp.push(access(need.actor.login, writes));
  } else if (need.fact === "ownIds") {
    const { ids, login } = await forge.identify();
    facts.ownIds = ids;
    lookedUp.push(`postern signs in as ${login}`);
  } else {
    facts.confirmation = await forge.confirm!(event, event.at);
    if (!facts.confirmation.lapsed) lookedUp.push("the forge confirms the event");
  }
}

function assume(need: Need, event: Event, facts: Facts, { assumed }: Notes, { self }: Policy): void {
  if (need.fact === "writer") {
    // No forge gives a bot a role.
    facts.writers.set(need.actor.id, !need.actor.bot);
    assumed.push(access(need.actor.login, !need.actor.bot));
  } else if (need.fact === "ownIds") {
    facts.ownIds = [];
    if (self === "credential") assumed.push(`${event.actor?.login ?? "whoever did it"} is not the agent`);
  } else {
    const { id = "EVENT-ID", actor = { id: "ACTOR-ID", login: "whoever did it" } } = event;
    facts.confirmation = { event: { ...event, partial: undefined, id, actor } };
    assumed.push("the forge confirms the event, and it has not been taken back");
    if (event.kind === "labeled" && !event.added) assumed.push("the label added is one that the rule names");
  }
}

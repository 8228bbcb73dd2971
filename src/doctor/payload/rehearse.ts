// Takes an event through the gate without a store, so nothing is queued or remembered.
import { type Connection, ForgeError } from "../../forges/forge.ts";
import { bestSoFar, DOUBTS } from "../../gate/confirmation.ts";
import type { Event } from "../../gate/event.ts";
import { noFacts } from "../../gate/facts.ts";
import type { Job } from "../../gate/job.ts";
import { judge, type Sources } from "../../gate/judge.ts";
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
  const notes: Notes = { lookedUp: [], assumed: [] };
  const sources: Sources = {
    now: () => delivered.at,
    ledger: () => Promise.resolve({ onItem: [], withdrawals: [], spent: [] }),
    meter: () => Promise.resolve([]),
    progress: () => Promise.resolve("done"),
    confirmWithdrawal: () => Promise.resolve(null),
    ...forge ? asking(forge, policy, notes.lookedUp) : assuming(delivered, policy, notes.assumed),
  };
  try {
    const verdict = await judge(delivered, policy, noFacts(delivered.at), sources, first);
    if (verdict.kind === "accept") {
      notes.assumed.push("it has just arrived, is no repeat, and stays under the hourly and daily limits");
      return { outcome: "queued", rule: verdict.match.rule.index, jobs: verdict.jobs, ...notes };
    }
    if (verdict.kind !== "refuse" && verdict.kind !== "hold") {
      throw new Error(`an empty ledger made a ${verdict.kind}`);
    }
    const { kind, reason, rule } = verdict;
    const outcome = kind === "hold" ? "held" : "refused";
    return { outcome, reason, ...{ ...REFUSALS, ...HOLDS }[reason], rule: rule?.index, ...notes };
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

const membership = (login: string, team: string, isMember: boolean): string =>
  `${login} is ${isMember ? "" : "not "}in ${team}`;

type ForgeSources = Pick<Sources, "ownIds" | "hasWrite" | "isInTeam" | "confirm">;

const asking = (forge: Connection, policy: Policy, said: string[]): ForgeSources => ({
  async ownIds() {
    const { ids, login } = await forge.identify();
    said.push(`postern signs in as ${login}`);
    return ids;
  },
  async hasWrite(event, actor) {
    const writes = await forge.hasWrite(event, actor);
    said.push(access(actor.login, writes));
    return writes;
  },
  async isInTeam(event, actor, team) {
    const isMember = !!await forge.isInTeam?.(event, actor, team);
    said.push(membership(actor.login, team, isMember));
    return isMember;
  },
  async confirm(event) {
    const answer = await forge.confirm?.(event, event.at, policy);
    if (!answer) throw new ForgeError(`${event.forge} cannot confirm an event`, "never");
    if ("notYet" in answer && !answer.provisional) throw new ForgeError(DOUBTS[answer.notYet], "missing");
    const confirmation = bestSoFar(answer)!;
    if (!confirmation.lapsed) said.push("the forge confirms the event");
    return confirmation;
  },
});

const assuming = ({ actor }: Event, { self }: Policy, assumed: string[]): ForgeSources => ({
  ownIds() {
    if (self === "credential") assumed.push(`${actor?.login ?? "whoever did it"} is not the agent`);
    return Promise.resolve([]);
  },
  hasWrite(_, { login, bot }) {
    // No forge gives a bot a role.
    assumed.push(access(login, !bot));
    return Promise.resolve(!bot);
  },
  isInTeam(_, { login }, team) {
    assumed.push(membership(login, team, true));
    return Promise.resolve(true);
  },
  confirm(event) {
    const { id = "EVENT-ID", actor = { id: "ACTOR-ID", login: "whoever did it" } } = event;
    assumed.push("the forge confirms the event, and it has not been taken back");
    if (event.kind === "labeled" && !event.added) assumed.push("the label added is one that the rule names");
    return Promise.resolve({ event: { ...event, partial: undefined, id, actor } });
  },
});

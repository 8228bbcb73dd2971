import type { Door, Event, ItemType } from "../gate/event.ts";
import type { Kind } from "../gate/kinds.ts";
import { DAY, HOUR } from "../system/clock.ts";

export const OUTCOMES = [
  "queued",
  "ignored",
  "refused",
  "held",
  "waiting",
  "duplicate",
  "coalesced",
  "released",
  "discarded",
  "error",
] as const;
export type Outcome = typeof OUTCOMES[number];

/** Where a writer asked, so that they can be answered there. */
export interface Request extends Pick<Event, "forge" | "connection" | "repo" | "anchor" | "extra"> {
  /** The same in every line about one event. */
  key: string;
  type: ItemType;
  number: number;
}

/** One line of history. It never holds a title or a body. */
export interface Decision {
  at: number;
  door: Door;
  forge: string;
  delivery: string;
  /** In the forge's words, such as `issues.labeled`. */
  event: string;
  kind?: Kind;
  /** When it was done, on the forge's clock. */
  doneAt?: number;
  outcome: Outcome;
  /** From when the door received it. */
  ms: number;
  repo?: string;
  /** Survives renames. */
  repoId?: string;
  connection?: string;
  type?: ItemType;
  number?: number;
  actor?: string;
  labels?: string[];
  reason?: string;
  /** The failure behind a `waiting` or an `error`, or behind a hold for a failed lookup. */
  detail?: string;
  rule?: number;
  flow?: string;
  /** The jobs it became, or those that already serve it. */
  jobs?: string[];
  /** For a duplicate, the door that the event first came through. */
  firstDoor?: Door;
  /** The event's key in the inbox, while it is waiting or held. */
  inbox?: string;
  /** Only once its actor is known to have write access, since strangers get no answer. */
  request?: Request;
  /** An earlier line already counted this delivery. */
  again?: true;
}

/** `seq` rises with every line recorded. */
export type Recorded = Decision & { seq: number };

export const itemTerm = (repo: string, number: number): string => `${repo.toLowerCase()}#${number}`;
export const outcomeTerm = (outcome: Outcome): string => `is:${outcome}`;

/** What a line can be looked up by. Most deliveries are ignored, so those carry the fewest terms. */
export function termsOf({ delivery, repo, number, outcome, jobs = [] }: Decision): string[] {
  const terms = [delivery, ...jobs];
  if (repo && number) terms.push(itemTerm(repo, number));
  if (outcome !== "ignored") terms.push(outcomeTerm(outcome));
  return terms;
}

export const hourOf = (time: number): number => Math.floor(time / HOUR);

/**
 * What these lines add to the counters, named `<period> <door> <what>`. The period is `all` or an `hourOf`.
 * `what` is an outcome, `seen` (deliveries), `ms` (their latencies), `queued-ms`, or `late` (a duplicate of
 * a job that the other door had started).
 */
export function tally(decisions: Decision[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const [hourAndDoor, group] of Map.groupBy(decisions, ({ at, door }) => `${hourOf(at)} ${door}`)) {
    const counts = new Map<string, number>();
    const add = (what: string, amount: number): unknown => counts.set(what, (counts.get(what) ?? 0) + amount);
    for (const { door, outcome, ms, again, firstDoor, jobs } of group) {
      add(outcome, 1);
      if (firstDoor && firstDoor !== door && jobs) add("late", 1);
      if (outcome === "queued") add("queued-ms", ms);
      if (again) continue;
      add("seen", 1);
      add("ms", ms);
    }
    for (const [what, count] of counts) {
      const total = `all ${group[0].door} ${what}`;
      sums[total] = (sums[total] ?? 0) + count;
      sums[`${hourAndDoor} ${what}`] = count;
    }
  }
  return sums;
}

export const isOldCounter = (name: string, now: number): boolean => parseInt(name) < hourOf(now - 2 * DAY);

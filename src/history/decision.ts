import type { Door, Event, ItemType } from "../gate/event.ts";
import type { Kind } from "../gate/kinds.ts";
import { DAY, HOUR } from "../system/clock.ts";

/** What becomes of a job once it is queued. `retrying` is a failed attempt, and `retried` an operator's doing. */
export const JOB_OUTCOMES = [
  "running",
  "succeeded",
  "failed",
  "retrying",
  "cancelled",
  "taken",
  "retried",
] as const;
export type JobOutcome = typeof JOB_OUTCOMES[number];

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
  ...JOB_OUTCOMES,
] as const;
export type Outcome = typeof OUTCOMES[number];

/** Where a writer asked, so that they can be answered there. */
export interface Request extends Pick<Event, "forge" | "connection" | "repo" | "anchor" | "extra"> {
  /** The same in every line about one event. */
  key: string;
  type: ItemType;
  number: number;
}

/** What tells an event's comment or review from the others on its item. */
export interface CommentIds extends Pick<Event, "anchor"> {
  review?: number;
  lineComments?: number[];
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
  /** From when the door received it, or on a line about a job's progress, from when that was queued. */
  ms: number;
  repo?: string;
  /** Survives renames. */
  repoId?: string;
  connection?: string;
  type?: ItemType;
  number?: number;
  actor?: string;
  labels?: string[];
  comment?: CommentIds;
  /** It is a comment with postern's mark, whichever account posted it. */
  byPostern?: true;
  reason?: string;
  /** The failure behind a `waiting` or an `error`, or behind a hold for a failed lookup. */
  detail?: string;
  rule?: number;
  flow?: string;
  /** The jobs it became, or those that already serve it. */
  jobs?: string[];
  /** On a line about one job's progress: every job of its request, where there are several. */
  replicas?: string[];
  /** On such a line, how often the job has started. */
  attempt?: number;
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

/** Every comment of postern's ends in a digest, hidden or in small print. */
const POSTERN_MARK = /(<!-- [0-9a-f]{20} -->|<small>[0-9a-f]{20}<\/small>\s*<\/div>)\s*$/;

/** What a line keeps of an event's comment or review. */
export function aboutComment({ anchor, review, comment }: Event): Pick<Decision, "comment" | "byPostern"> {
  if (!comment && !review) return {};
  return {
    comment: { anchor, review: review?.id, lineComments: review?.comments?.map(({ id }) => id) },
    byPostern: POSTERN_MARK.test(comment?.body.slice(-200) ?? "") || undefined,
  };
}

export const itemTerm = (repo: string, number: number): string => `${repo.toLowerCase()}#${number}`;
/** On every line that has a `request`. */
export const REQUEST_TERM = "has:request";
export const outcomeTerm = (outcome: Outcome): string => `is:${outcome}`;

/** What a line can be looked up by. Most deliveries are ignored, so those carry the fewest terms. */
export function termsOf({ delivery, repo, number, outcome, jobs = [], request }: Decision): string[] {
  const terms = [delivery, ...jobs];
  if (repo && number) terms.push(itemTerm(repo, number));
  if (outcome !== "ignored") terms.push(outcomeTerm(outcome));
  if (request) terms.push(REQUEST_TERM);
  return terms;
}

export const hourOf = (time: number): number => Math.floor(time / HOUR);

const COUNTED_BY_FLOW: Outcome[] = ["queued", "succeeded", "failed", "cancelled", "taken"];

/**
 * What these lines add to the counters, which are named:
 * - `<period> <door> <what>`. The period is `all` or an `hourOf`. `what` is an outcome, `seen` (deliveries), `ms`
 *   (their latencies), `queued-ms`, or `late` (a duplicate of a job that the other door had started).
 * - `<hour> <door> queued <forge>` and `<hour> <door> late <forge>`.
 * - `forge <forge> <door> <what>`, for `seen` and the outcomes.
 * - `flow <forge> <outcome> <flow>`, which counts jobs.
 */
export function tally(decisions: Decision[]): Record<string, number> {
  const sums: Record<string, number> = {};
  const add = (name: string, amount: number): void => {
    sums[name] = (sums[name] ?? 0) + amount;
  };
  // Most lines are alike, and building a counter's name for each would cost more than the rest.
  for (
    const group of Map.groupBy(decisions, ({ at, door, forge }) => `${hourOf(at)} ${door} ${forge}`).values()
  ) {
    const { at, door, forge } = group[0];
    const hour = hourOf(at);
    for (const [what, count] of countsOf(group)) {
      add(`all ${door} ${what}`, count);
      add(`${hour} ${door} ${what}`, count);
      if (what === "queued" || what === "late") add(`${hour} ${door} ${what} ${forge}`, count);
      if (what !== "late" && !what.endsWith("ms")) add(`forge ${forge} ${door} ${what}`, count);
    }
  }
  for (const { forge, outcome, flow = "", jobs } of decisions) {
    if (jobs && COUNTED_BY_FLOW.includes(outcome)) add(`flow ${forge} ${outcome} ${flow}`, jobs.length);
  }
  return sums;
}

function countsOf(decisions: Decision[]): Map<string, number> {
  const counts = new Map<string, number>();
  const add = (what: string, amount: number): unknown => counts.set(what, (counts.get(what) ?? 0) + amount);
  for (const { door, outcome, ms, again, firstDoor, jobs } of decisions) {
    add(outcome, 1);
    if (firstDoor && firstDoor !== door && jobs) add("late", 1);
    if (outcome === "queued") add("queued-ms", ms);
    if (again) continue;
    add("seen", 1);
    add("ms", ms);
  }
  return counts;
}

export const isOldCounter = (name: string, now: number): boolean => parseInt(name) < hourOf(now - 2 * DAY);

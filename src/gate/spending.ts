// What an approved request may still spend: coalescing, its age, and the limits. Windows go by the events' own times.
import { DAY, HOUR, MINUTE } from "../system/clock.ts";
import { hasName } from "../system/text.ts";
import type { Case } from "./decide.ts";
import { type ConfirmedEvent, type Event, isOneAct } from "./event.ts";
import { type Meter, meterName, type Need, type PastRequest, type Use } from "./facts.ts";
import { type Job, jobsFor } from "./job.ts";
import { KINDS } from "./kinds.ts";
import { type Match, rulesOf } from "./match.ts";
import type { Hold } from "./reasons.ts";
import type { Rule } from "./rule.ts";
import type { Verdict } from "./verdict.ts";
import { labelsNeeded, replacedBy, replaces } from "./withdrawal.ts";

const COALESCE_WINDOW = 10 * MINUTE;
/** The record of an older job may have expired, which would look as if the job were on its way to the queue. */
const LONGEST_UNFINISHED = 30 * DAY;
const HEADS_REMEMBERED = 10;
export const FUSE_WINDOW = HOUR;
const SELF_FUSE = { meter: "self", most: 30, window: FUSE_WINDOW, count: 1, hold: "self-fuse" } as const;

interface Limit {
  meter: Meter;
  most: number;
  window: number;
  /** How much this request adds. */
  count: number;
  hold: Hold;
  rule: Rule;
}

export type OverLimit = { kind: "hold"; reason: Hold; rule: Rule };
export type NeedsMeter = Extract<Need, { fact: "meter" }>;

export function checkSpending(matter: Case, event: ConfirmedEvent, match: Match): Verdict | Need {
  const { policy, facts: { now, ledger, waived } } = matter;
  const coalesced = coalesce(matter, match);
  if (coalesced) return coalesced;

  const { rule } = match;
  const jobs = jobsFor(event, match);
  const request = remembered(event, match, jobs, now);
  const replaced = replacedBy(request, ledger.onItem);
  const isNewer = (other: PastRequest): boolean => replaces(other, request) && !replaced.includes(other);
  if (event.kind === "pushed" && ledger.onItem.some(isNewer)) {
    return { kind: "refuse", reason: "newer-push", rule, replaced };
  }

  const isStale = now - event.at > policy.maxAge && waived.holds.stale === undefined;
  if (isStale) return { kind: "hold", reason: "stale", rule };
  const meters = checkLimits(matter, event, match, jobs.length);
  return Array.isArray(meters) ? { kind: "accept", event, match, jobs, meters, request, replaced } : meters;
}

/** The shared limits that count these `jobs`, if the item's fuse and those limits have room for them. */
export function checkLimits(
  matter: Case,
  event: ConfirmedEvent,
  match: Match,
  jobs: number,
): Meter[] | OverLimit | NeedsMeter {
  const { policy, facts: { ledger, meters, waived } } = matter;
  const { rule } = match;
  const applies = (hold: Hold): boolean => waived.holds[hold] === undefined;
  if (applies("item-fuse") && busiest(ledger.onItem, event.at, FUSE_WINDOW) >= policy.maxJobsPerItem) {
    return { kind: "hold", reason: "item-fuse", rule };
  }

  // What an operator releases is not counted, so a thousand releases do not take turns at one row.
  const limits = sharedLimits(matter, event, match, jobs).filter(({ hold }) => applies(hold));
  for (const { meter, most, window, count, hold, rule } of limits) {
    const uses = meters.get(meterName(meter));
    if (!uses) return { kind: "need", fact: "meter", meter };
    if (busiest(uses, event.at, window) + count > most) return { kind: "hold", reason: hold, rule };
  }
  return limits.map(({ meter }) => meter);
}

function sharedLimits(
  { policy, facts }: Case,
  { actor }: ConfirmedEvent,
  match: Match,
  jobs: number,
): Limit[] {
  const daily = rulesOf(match).flatMap((rule): Limit[] => {
    const most = rule.on.maxPerDay;
    if (!most) return [];
    return [{ meter: { rule: rule.id }, most, window: DAY, count: jobs, hold: "daily-limit", rule }];
  });
  const isOwn = policy.self === "none" && facts.ownIds.includes(actor.id);
  return isOwn ? [...daily, { ...SELF_FUSE, rule: match.rule }] : daily;
}

/** The most that any window around `at` already holds. Events may arrive in any order. */
export function busiest(uses: Use[], at: number, window: number): number {
  const near = uses.filter((use) => Math.abs(use.at - at) < window).sort((a, b) => a.at - b.at);
  let most = 0;
  let sum = 0;
  let first = 0;
  for (const { at: last, count = 1 } of near) {
    sum += count;
    while (last - near[first].at >= window) sum -= near[first++].count ?? 1;
    most = Math.max(most, sum);
  }
  return most;
}

/** Whether an operator asks for what `earlier` did: the same rule's job, on the same commit. */
const repeatsByHand = (earlier: PastRequest, { kind, item, at }: Event, { rule }: Match): boolean =>
  kind === "requested" && earlier.rule === rule.id && earlier.head?.sha === item.head?.sha &&
  at - earlier.at < LONGEST_UNFINISHED;

/** Whether an operator's `request` was made for a label whose own event has only come now. */
const standsInFor = (request: PastRequest, { kind, at }: Event, { rule, label }: Match): boolean =>
  request.kind === "requested" && kind !== "requested" && !!label && request.labelRule === rule.id &&
  at <= request.at;

/** An earlier job serves a repeated request until it ends, and the rest of its own act unless it is dead. */
function coalesce({ event, facts: { ledger, progress } }: Case, match: Match): Verdict | Need | undefined {
  const repeats = ({ labelRule, at }: PastRequest): boolean =>
    !!match.label && event.kind !== "requested" && labelRule === match.rule.id &&
    Math.abs(at - event.at) < COALESCE_WINDOW;
  const sharesAct = (earlier: PastRequest): boolean => {
    const joinsOpening = earlier.opening && KINDS[event.kind].comesWithOpening;
    const opensAfter = asksByOpening(event, match) && earlier.kind && KINDS[earlier.kind].comesWithOpening;
    const joinsReview = event.endsReview && (earlier.kind === "review" || earlier.kind === "comment");
    const isFurtherLabel = repeats(earlier) &&
      !event.added?.some((label) => hasName(earlier.added ?? [], label));
    return !!(joinsOpening || opensAfter || joinsReview || isFurtherLabel) && isOneAct(earlier, event);
  };
  for (const into of ledger.onItem.toReversed()) {
    const isLateLabel = standsInFor(into, event, match);
    const asksAgain = repeats(into) || isLateLabel || repeatsByHand(into, event, match);
    if (into.withdrawn || !(asksAgain || sharesAct(into))) continue;
    const state = progress.get(into.job);
    if (!state) return { kind: "need", fact: "progress", job: into.job };
    if (state === "unfinished" || (state === "done" && (sharesAct(into) || isLateLabel))) {
      return { kind: "coalesce", match, into, oneAct: asksAgain ? undefined : true };
    }
  }
}

/** A rule for every new pull request is a standing order, and a label beside it is a second request. */
const asksByOpening = ({ kind }: Pick<ConfirmedEvent, "kind">, { rule }: Match): boolean =>
  kind === "opened" && rule.on.type !== "pull_request";

/** How the item remembers a request. */
function remembered(
  event: ConfirmedEvent,
  match: Match,
  [{ id }, ...twins]: Job[],
  now: number,
): PastRequest {
  const { rule, label } = match;
  return {
    at: event.at,
    job: id,
    twins: twins.length ? twins.map((twin) => twin.id) : undefined,
    kind: event.kind,
    by: event.actor.id,
    rule: rule.id,
    labelRule: label && rule.id,
    labels: labelsNeeded(event, match),
    added: event.added,
    head: headOf(event, now),
    opening: asksByOpening(event, match) || undefined,
  };
}

function headOf(
  { item, kind, at, undated, earlierHeads }: ConfirmedEvent,
  now: number,
): PastRequest["head"] {
  if (!item.head?.sha) return undefined;
  // Any request but a push may carry a head that was read some time after it was made.
  const wasHeadAt = kind === "pushed" ? at : now;
  return {
    sha: item.head.sha,
    at: undated ? undefined : wasHeadAt,
    follows: earlierHeads?.slice(-HEADS_REMEMBERED),
  };
}

/** `request`, once a later one has coalesced into it. */
export function askedAgain(
  request: PastRequest,
  { at, kind, added = [] }: Pick<ConfirmedEvent, "at" | "kind" | "added">,
  { on }: Rule,
): PastRequest {
  const [any, ...all] = request.labels ?? [];
  const more = added.filter((label) => hasName(on.any ?? [], label) && any && !hasName(any, label));
  return {
    ...request,
    askedAgain: Math.max(at, request.askedAgain ?? request.at),
    added: [...new Set([...request.added ?? [], ...added])],
    // What the opening asks for needs no label.
    labels: any && kind !== "opened" ? [[...any, ...more], ...all] : undefined,
  };
}
